// A function value exists before its definition, and keeps its identity through each new one.
function apply(f, n) { return f(n); }
function main() {
  held = new();
  held.f = later;
  sum = 0;
  version = 1;
  while (version <= 4) {
    println(defineFunction("function later(n) { return n * " + version + "; }"));
    i = 0;
    while (i < 10000) {
      sum = sum + apply(held.f, i);
      i = i + 1;
    }
    println(sum);
    version = version + 1;
  }
  println(held.f == later);
}
