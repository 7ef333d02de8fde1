// A cached property read meets an object that lacks the property.
function make(i) {
  o = new();
  o.id = i;
  if (i != 25000) { o.weight = 2; }
  return o;
}
function main() {
  sum = 0;
  i = 0;
  while (i < 30000) {
    if (i >= 24999) { println(sum); }
    sum = sum + make(i).weight;
    i = i + 1;
  }
}
