// A stack trace taken under hot, inlinable calls shows each frame, with locals that nothing else reads.
function inner(n, label) {
  unread = n * 3;
  if (n == 29998 || n == 5) { println(stacktrace()); }
  later = n + 1;
  return later;
}
function middle(n) {
  big = n * 9223372036854775807;
  even = n / 2 * 2 == n;
  return inner(n, "call " + n) - n;
}
function countDown(depth, n) {
  if (depth == 0) { return middle(n); }
  return countDown(depth - 1, n) + 1;
}
function main() {
  sum = 0;
  i = 0;
  while (i < 30000) {
    sum = sum + countDown(2, i);
    i = i + 1;
  }
  println(sum);
}
