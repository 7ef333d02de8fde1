// `helloEqualsWorld` writes a local of its direct caller, even one that compiled code holds as a constant.
function rarely(n) {
  hello = 1;
  if (n == 25000) { helloEqualsWorld(); }
  return hello + n;
}
function always(n) {
  hello = n;
  // The left operand has been read by the time that the local changes.
  return hello + helloEqualsWorld() + hello;
}
function hasNoHello() { return helloEqualsWorld(); }
function main() {
  hello = 0;
  i = 0;
  while (i < 30000) {
    a = rarely(i);
    b = always(i);
    hasNoHello();
    if (i == 29998) { helloEqualsWorld(); }
    hello = hello + 1;
    if (a != i + 1 || i >= 29997) { println(a + " " + b + " " + hello); }
    i = i + 1;
  }
}
