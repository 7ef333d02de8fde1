// `isNull`, `isExecutable` and `hasSize`, compiled for integers and then given everything else.
function nil() {}
function traits(v) {
  bits = 0;
  if (isNull(v)) { bits = bits + 1; }
  if (isExecutable(v)) { bits = bits + 10; }
  if (hasSize(v)) { bits = bits + 100; }
  return bits;
}
function main() {
  sum = 0;
  i = 0;
  while (i < 20000) {
    sum = sum + traits(i);
    i = i + 1;
  }
  println(sum);
  println(traits(nil()));
  println(traits());
  println(traits(nil));
  println(traits(println));
  println(traits(neverDefined));
  println(traits("text"));
  o = new();
  o[0] = 1;
  println(traits(o));
}
