// More arguments than there are registers: rotated through recursion, overflowing, missing and in excess.
function rotate(n, a, b, c, d, e, f, g, h, i, j, k) {
  if (n == 0) { return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k; }
  return rotate(n - 1, b, c, d, e, f, g, h, i, j, k, a + 1);
}
function last(a, b, c, d, e, f, g, h, i, j, k) { return k; }
function main() {
  sum = 0;
  missing = 0;
  n = 0;
  while (n < 10000) {
    tenth = n;
    if (n > 9990) { tenth = 9223372036854775807; }
    sum = sum + rotate(n - n / 13 * 13, 1, 2, 3, 4, 5, 6, 7, 8, 9, tenth, sum / 1000000000);
    sum = sum + last(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, n, "extra", new());
    if (isNull(last(1, 2, 3, 4, 5, 6, 7, 8, 9, 10))) { missing = missing + 1; }
    n = n + 1;
  }
  println(sum);
  println(missing);
}
