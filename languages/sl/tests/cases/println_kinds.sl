// Each kind of value as `println` shows it and as `+` turns it into text. `println` yields its argument.
function nil() {}
function show(v) {
  println(v);
  println("<" + v + ">");
}
function main() {
  show(0 - 42);
  show(123456789012345678901234567890);
  show("back\slash, é and ∑");
  show("");
  show(1 < 2);
  show(2 < 1);
  show(nil());
  show(show);
  show(neverDefined);
  println(new());
  println(println(20) + println(22));
  println();
}
