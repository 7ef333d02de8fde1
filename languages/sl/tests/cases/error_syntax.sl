// A syntax error anywhere stops the program before any of it runs.
function main() { println("never printed"); }
function unused() { return 1 +; }
