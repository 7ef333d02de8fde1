// Objects that compiled code never allocates, until a rare path, a deoptimization or a stack walk needs them.
function pair(a, b) { p = new(); p.a = a; p.b = b; return p; }

// The two refer to each other, and an overflow rebuilds them halfway through the sum.
function ring(step) {
  p = pair(1, 0);
  q = pair(2, p);
  p.b = q;
  p.a = p.a + step;
  q.b.a = q.b.a + 1;
  if (p.b.b == p) { return p.a + q.a; }
}

// A field changes in a loop and in a branch, and the object escapes in one iteration only.
function tally(n, keepAt, shelf) {
  t = pair(0, pair(0, 0));
  i = 0;
  while (i < n) {
    if (i / 2 * 2 == i) { t.a = t.a + i; } else { t.b.a = t.b.a + 1; }
    if (i == keepAt) { shelf.a = t; }
    i = i + 1;
  }
  return t.a * 100 + t.b.a;
}

function look(loud) { if (loud) { println(stacktrace()); } }
function watched(i, loud) { p = pair(i, 1); alias = p; look(loud); alias.a = alias.a + 1; return p.a; }

function main() {
  shelf = pair(0, 0);
  sum = 0;
  i = 0;
  while (i < 20000) {
    sum = sum + ring(i) + tally(7, 9, shelf) + watched(i, i == 19999);
    i = i + 1;
  }
  println(sum);
  println(ring(9223372036854775807));
  println(tally(7, 2, shelf));
  println(shelf.a.a + " " + shelf.a.b.a);
  i = 0;
  while (i < 20000) { sum = tally(7, i - i / 11 * 11, shelf) + shelf.a.a; i = i + 1; }
  println(sum);
}
