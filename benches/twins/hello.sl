// Start-up and exit, and nothing else.
function main() {
  println("Hello, world!");
}
