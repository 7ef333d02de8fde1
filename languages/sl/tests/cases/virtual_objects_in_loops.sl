// Objects that a loop carries round without allocating them must keep their identities.
function cell(v, next) { c = new(); c.v = v; c.next = next; return c; }

function swap(n) {
  a = cell(1, 0); b = cell(2, 0);
  while (n > 0) { t = a; a = b; b = t; a.v = a.v * 3; n = n - 1; }
  return a.v * 1000 + b.v;
}

// The first object has a second name, and from some iteration on, so has the other.
function alias(n, joinAt) {
  first = cell(1, 0); a = first; b = cell(5, 0);
  while (n > 0) {
    a.v = a.v + 1;
    a = cell(a.v + b.v, 0);
    if (n == joinAt) { b = a; }
    n = n - 1;
  }
  return first.v + " " + a.v + " " + b.v + " " + (a == b);
}

function chain(n) {
  c = cell(0, 0);
  while (n > 0) { c = cell(n, c); c.next.v = c.next.v + 100; n = n - 1; }
  return c.v + c.next.v + c.next.next.v;
}

// The sum overflows while both objects are in registers.
function total(n, start) {
  sum = cell(start, 0);
  while (n > 0) { if (n / 2 * 2 == n) { sum = cell(sum.v + n, 0); } else { sum.v = sum.v + 1; } n = n - 1; }
  return sum.v;
}

function main() {
  i = 0;
  while (i < 10000) {
    line = swap(3 + i / 9999) + " " + alias(4, i - i / 5 * 5) + " " + chain(3) + " " + total(6, i);
    if (i > 9994) { println(line); }
    i = i + 1;
  }
  println(total(6, 9223372036854775800));
}
