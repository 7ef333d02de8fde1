// `eval` defines functions, replaces one that a hot loop calls, and yields what its own `main` returns.
function step(n) { return n + 1; }
function main() {
  println(eval("sl", "function twice(n) { return n * 2; }"));
  sum = 0;
  i = 0;
  while (i < 30000) {
    if (i == 25000) { eval("sl", "function step(n) { return twice(n); }"); }
    sum = sum + step(i);
    i = i + 1;
  }
  println(sum);
  println(eval("sl", "function main() { return twice(21); }"));
}
