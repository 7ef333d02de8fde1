// A hot call site meets a function that has no definition. Its arguments are evaluated first.
function same(n) { return n; }
function loud(n) {
  if (n >= 24999) { println(n); }
  return n;
}
function main() {
  f = same;
  i = 0;
  while (i < 30000) {
    if (i == 25000) { f = absent; }
    f(loud(i));
    i = i + 1;
  }
}
