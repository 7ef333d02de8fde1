// A type error deep in compiled code comes after every effect before it, and names its own operation.
function scale(v, n) { return 1 + ((v) * n); }
function step(o, i) {
  if (i == 25000) { o.v = println("seven"); }
  return scale(o.v, i);
}
function main() {
  o = new();
  o.v = 7;
  sum = 0;
  i = 0;
  while (i < 30000) {
    if (i >= 24999) { println(sum); }
    sum = sum + step(o, i);
    i = i + 1;
  }
}
