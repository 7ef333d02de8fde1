// An assignment is an operand, so it can change a variable that the expression around it has already read.
function pair(a, b) { return a * 1000 + b; }
function main() {
  o = new();
  p = new();
  sum = 0;
  i = 0;
  while (i < 20000) {
    x = i;
    sum = sum + x + (x = 3) * x + pair(x, x = x + 1);
    sum = sum + x = 2 * x + 1;
    target = o;
    target.field = target = p;
    target[x] = x = i;
    i = i + 1;
  }
  println(sum);
  println(o.field == p);
  println(p[9]);
}
