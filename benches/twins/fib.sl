// Calls: the doubly recursive Fibonacci function.
function fib(n) {
  if (n < 2) { return n; }
  return fib(n - 1) + fib(n - 2);
}

function main() {
  println(fib(38));
}
