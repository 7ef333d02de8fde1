// `typeOf` and `isInstance` at sites that see only small integers until they are hot, and then every kind.
function nil() {}
function sample(k) {
  if (k == 0) { return 7; }
  if (k == 1) { return 9223372036854775807 + 1; }
  if (k == 2) { return "7"; }
  if (k == 3) { return k == 3; }
  if (k == 4) { return nil; }
  if (k == 5) { return new(); }
  return nil();
}
function matches(v) {
  row = "";
  k = 0;
  while (k < 7) {
    if (isInstance(typeOf(sample(k)), v)) { row = row + "x"; } else { row = row + "."; }
    k = k + 1;
  }
  return row;
}
function isNumber(v) { return isInstance(typeOf(0), v); }
function main() {
  numbers = 0;
  i = 0;
  while (i < 20007) {
    v = i;
    if (i >= 20000) {
      v = sample(i - 20000);
      println(typeOf(v));
      println(matches(v));
    }
    if (isNumber(v)) { numbers = numbers + 1; }
    i = i + 1;
  }
  println(numbers);
}
