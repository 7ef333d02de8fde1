// Hooks run after `main`, in the order that they were registered, with their latest definitions.
function first() { println("first"); }
function second() { println("replaced, so never printed"); }
function main() {
  println(registerShutdownHook(first));
  registerShutdownHook(second);
  registerShutdownHook(first);
  defineFunction("function second() { println(2); }");
  println("end of main");
}
