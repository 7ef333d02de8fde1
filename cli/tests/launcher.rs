//! The launcher as its users meet it: where programs come from, how they end, and what it reports.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use lagotto_sl::syntax::MAX_NESTING;

const TIERS: [&[&str]; 3] = [&["--no-jit"], &[], &["--compile-alot"]];

const HELLO: &str = r#"function main() { println("hello"); }"#;

/// `add` gets hot on integers, and then meets a string.
const CHANGES_TYPE: &str = r#"function add(a, b) { return a + b; }
function main() {
    i = 0;
    while (i < 20) { i = add(i, 1); }
    println(add("i is ", i));
}"#;

#[derive(Debug)]
struct Ending {
    /// None if a signal ended the process.
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Ending {
    fn of(child: Child) -> Ending {
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ending { status: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    fn printed(&self, stdout: &str) -> &Ending {
        assert_eq!((self.status, self.stdout.as_str()), (Some(0), stdout), "{}", self.stderr);
        self
    }

    #[track_caller]
    fn failed(&self, status: i32, message: &str) -> &Ending {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        self.logged(&[message])
    }

    /// Checks that one line of the standard error has all of `pieces`.
    #[track_caller]
    fn logged(&self, pieces: &[&str]) -> &Ending {
        let found = self.stderr.lines().any(|line| pieces.iter().all(|piece| line.contains(piece)));
        assert!(found, "no line has {pieces:?} in\n{}", self.stderr);
        self
    }
}

fn scratch(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name)
}

fn launcher(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lagotto"));
    command.current_dir(scratch("")).args(arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn finish(mut child: Child, input: &str) -> Ending {
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    Ending::of(child)
}

fn launch(arguments: &[&str], input: &str) -> Ending {
    finish(launcher(arguments).spawn().unwrap(), input)
}

/// Runs `program` from the standard input.
fn run(options: &[&str], program: &str) -> Ending {
    launch(&[options, &["-"]].concat(), program)
}

/// Tests run side by side, so each must have a `name` of its own.
fn run_file(options: &[&str], name: &str, contents: impl AsRef<[u8]>) -> Ending {
    fs::write(scratch(name), contents).unwrap();
    launch(&[options, &[name]].concat(), "")
}

fn in_each_tier(options: &[&str], program: &str) -> [Ending; 3] {
    TIERS.map(|tier| run(&[tier, options].concat(), program))
}

mod sources {
    use super::*;

    #[test]
    fn a_program_comes_from_a_file_an_argument_or_the_input() {
        for ending in [run_file(&[], "hello.sl", HELLO), launch(&["-e", HELLO], ""), run(&[], HELLO)] {
            assert_eq!(ending.printed("hello\n").stderr, "");
        }
    }

    #[test]
    fn the_language_option_overrides_the_extension() {
        run_file(&["--language", "sl"], "hello.txt", HELLO).printed("hello\n");
        run_file(&[], "hello.txt", HELLO).failed(2, "choose a language with --language: sl");
        launch(&["--language", "cobol", "-e", HELLO], "").failed(2, "there is no language `cobol`");
    }

    #[test]
    fn the_case_of_an_extension_does_not_matter() {
        run_file(&[], "SHOUTED.SL", HELLO).printed("hello\n");
    }

    #[test]
    fn options_after_the_file_belong_to_the_program() {
        launch(&["-", "--no-such-option", "--trace-rewrites"], HELLO).printed("hello\n");
    }

    #[test]
    fn line_endings_and_byte_order_marks_change_nothing() {
        let program = "function main() { // a comment\n  println(\"é\");\n  missing();\n}\n";
        let variants =
            [program, program.trim_end(), &program.replace('\n', "\r\n"), &format!("\u{feff}{program}")];
        for variant in variants {
            let ending = run_file(&[], "endings.sl", variant);
            assert_eq!(
                ending.failed(1, "Undefined function: missing").logged(&["endings.sl:3:3"]).stdout,
                "é\n"
            );
        }
    }

    #[test]
    fn an_unreadable_file_is_named() {
        launch(&["absent.sl"], "").failed(2, "cannot read absent.sl");
        run_file(&[], "latin1.sl", b"// caf\xe9").failed(2, "cannot read latin1.sl").logged(&["UTF-8"]);
    }
}

mod endings {
    use super::*;

    #[test]
    fn wrong_usage_is_explained() {
        launch(&["--no-such-option"], "").failed(2, "--no-such-option");
        launch(&["--max-heap", "lots"], "").failed(2, "expected a size");
        launch(&["--timeout=-1"], "").failed(2, "expected a number of seconds");
        launch(&["--no-jit", "--compile-alot"], "").failed(2, "cannot be used with");
    }

    #[test]
    fn exit_sets_the_status_after_the_shutdown_hooks() {
        let program = r#"function hook() { println("hook"); }
            function main() { registerShutdownHook(hook); println("before"); exit(42); println("after"); }"#;
        for Ending { status, stdout, stderr } in in_each_tier(&[], program) {
            assert_eq!((status, &*stdout, &*stderr), (Some(42), "before\nhook\n", ""));
        }
    }

    #[test]
    fn the_result_of_main_is_printed_before_the_shutdown_hooks() {
        let program = r#"function hook() { println("hook"); }
            function main() { registerShutdownHook(hook); println("main"); return 6 * 7; }"#;
        run(&[], program).printed("main\n42\nhook\n");
    }

    #[test]
    fn a_syntax_error_shows_its_place_and_nothing_runs() {
        let ending = run_file(&[], "syntax.sl", "function main() {\n  println(1);\n  x = 1 +;\n}");
        ending.failed(1, "syntax.sl:3:10").logged(&["3 |   x = 1 +;"]).logged(&["  |          ^"]);
        assert_eq!(ending.stdout, "");
    }

    #[test]
    fn a_run_time_error_shows_its_place_and_its_callers() {
        let program = "function divide(n) {\n  return 1 / n;\n}\n\
                       function main() {\n  n = 5000;\n  while (0 < 1) { divide(n = n - 1); }\n}";
        let expected = "error: Division by zero\n --> <stdin>:2:10\n  |\n2 |   return 1 / n;\n  |          ^^^^^\n    \
                        at divide (<stdin>:2:10)\n    at main (<stdin>:6:19)\n    at <program>\n";
        for ending in in_each_tier(&[], program) {
            assert_eq!((ending.status, &*ending.stderr), (Some(1), expected));
        }
    }

    #[test]
    fn a_closed_output_is_an_error() {
        for program in [HELLO, "function main() { while (0 < 1) { println(1); } }"] {
            // The launcher reads all of its program first, so the pipe is closed before it prints.
            let mut child = launcher(&["-"]).spawn().unwrap();
            drop(child.stdout.take());
            finish(child, program).failed(1, "cannot write the program's output");
        }
    }
}

mod diagnostics {
    use super::*;

    fn trace(option: &str) -> Ending {
        let ending = run(&["--compile-alot", option], CHANGES_TYPE);
        ending.printed("i is 20\n");
        ending
    }

    #[test]
    fn rewrites_name_the_node_and_its_cases() {
        trace("--trace-rewrites")
            .logged(&["rewrite Add [small] | In add (<stdin>:1:29)"])
            .logged(&["rewrite Add [small, concatenate] | In add (<stdin>:1:29)"]);
    }

    #[test]
    fn compilations_name_the_function_or_the_loop() {
        trace("--trace-compilation")
            .logged(&["opt done   add (<stdin>:1:29)", "| Time ", "| Nodes ", "| Code "])
            .logged(&["opt done   loop in main (<stdin>:4:5)", "| Inlined 1 "]);
    }

    #[test]
    fn deoptimizations_name_the_node() {
        trace("--trace-deopt").logged(&[
            "opt deopt  add ",
            "a path that was not compiled",
            "Node Add",
            "| Rust ",
        ]);
    }

    #[test]
    fn invalidations_give_their_cause() {
        trace("--trace-invalidations").logged(&["opt inval. add ", "| Reason Add specialized"]);
    }

    #[test]
    fn collections_are_traced() {
        run(&["--gc-alot=1", "--trace-gc"], HELLO).printed("hello\n").logged(&["gc ", "| Live ", "| Pause "]);
    }

    #[test]
    fn each_stage_can_be_dumped() {
        trace("--dump=ast")
            .logged(&["ast of add "])
            .logged(&["Add [small]"])
            .logged(&["  ReadLocal slot=#1"]);
        trace("--dump=ir").logged(&["ir of add "]).logged(&["b0(", "):"]);
        trace("--dump=asm").logged(&["asm of add "]).logged(&[" ret"]);
        trace("--dump=ast,asm").logged(&["ast of add "]).logged(&["asm of add "]);
    }

    fn statistics(name: &str, options: &[&str], program: &str) -> impl Fn(&str) -> u64 + use<> {
        run(&[options, &["--stats-json", name]].concat(), program);
        let json: serde_json::Value = serde_json::from_slice(&fs::read(scratch(name)).unwrap()).unwrap();
        fs::remove_file(scratch(name)).unwrap();
        move |key| json[key].as_u64().unwrap_or_else(|| panic!("no `{key}` in {json}"))
    }

    #[test]
    fn statistics_count_what_happened() {
        let count = statistics("stressed.json", &["--compile-alot", "--gc-alot=1"], CHANGES_TYPE);
        for key in ["compilations", "deopts", "invalidations", "code_bytes", "gc_major", "allocated_bytes"] {
            assert!(count(key) > 0, "{key}");
        }
        assert!(count("compile_us") >= count("partial_evaluation_us"));
        assert_eq!(count("bailouts"), 0);
    }

    #[test]
    fn statistics_are_written_after_an_error_too() {
        let count = statistics("failed.json", &["--no-jit"], "function main() { missing(); }");
        assert_eq!(["compilations", "gc_minor", "gc_major", "gc_max_pause_us"].map(count), [0; 4]);
    }
}

mod limits {
    use super::*;

    #[test]
    fn stack() {
        let program = "function down(n) { return 1 + down(n + 1); } function main() { down(0); }";
        for (options, bytes) in [(&["--max-stack", "1M"][..], 1 << 20), (&[], 128 << 20)] {
            for ending in in_each_tier(options, program) {
                ending.failed(1, &format!("stack overflow: the stack's limit is {bytes} bytes"));
                assert_eq!(ending.stderr.matches("at down (<stdin>:1:").count(), 32);
            }
        }
    }

    #[test]
    fn memory() {
        let objects = "function main() { list = 0; while (0 < 1) { o = new(); o.next = list; list = o; } }";
        let text = r#"function main() { s = "x"; o = new(); while (0 < 1) { s = s + s; o[s] = 0; } }"#;
        for ending in
            [objects, text].into_iter().flat_map(|program| in_each_tier(&["--max-heap", "8M"], program))
        {
            ending.failed(1, "out of memory: the heap's limit is 8388608 bytes");
        }
    }

    #[test]
    fn memory_that_is_taken_on_the_way_out_of_a_recursion() {
        let program = "function f(n, keep) {
            if (n < 2) { return 1; }
            return keep[n] = n * f(n - 1, keep);
        }
        function main() { i = 0; while (i < 500) { f(30, new()); i = i + 1; } f(20000, new()); println(i); }";
        for ending in in_each_tier(&["--max-heap", "8M"], program) {
            ending.failed(1, "out of memory: the heap's limit");
        }
    }

    #[test]
    fn a_stack_trace_is_a_string_like_any_other() {
        let program = r#"function f(n, s) { if (n == 0) { stacktrace(); } else { f(n - 1, s); } }
            function main() { s = "x"; i = 0; while (i < 20) { s = s + s; i = i + 1; } f(100, s); }"#;
        for ending in in_each_tier(&["--max-heap", "8M"], program) {
            ending.failed(1, "out of memory: a string is limited to 8388608 bytes");
        }
    }

    #[test]
    fn large_frames_count_against_the_stack() {
        let locals: String = (0..3000).map(|index| format!("v{index} = n; ")).collect();
        let program =
            format!("function f(n) {{ println(n); f(n + 1); {locals} }} function main() {{ f(0); }}");
        let ending =
            Ending::of(launcher(&["--no-jit", "--max-stack", "1M", "-e", &program]).spawn().unwrap());
        ending.failed(1, "stack overflow");
        assert!((30..50).contains(&ending.stdout.lines().count()), "{}", ending.stdout);
    }

    #[test]
    fn computed_keys_do_not_fill_the_heap_with_shapes() {
        let program = r#"function main() {
            i = 0;
            while (i < 200000) { o = new(); o[i / 10000] = 0; o["a" + i / 100] = 0; o["b" + (i - i / 100 * 100)] = i; i = i + 1; }
            println(i);
        }"#;
        for ending in in_each_tier(&["--max-heap", "4M"], program) {
            ending.printed("200000\n");
        }
    }

    #[test]
    fn garbage_does_not_count_against_the_heap() {
        let program = "function main() {
            i = 0; while (i < 500000) { o = new(); o.i = i; i = o.i + 1; } println(i);
        }";
        for ending in in_each_tier(&["--max-heap", "8M"], program) {
            ending.printed("500000\n");
        }
    }

    #[test]
    fn time() {
        let looping = "function main() { while (0 < 1) {} }";
        let calling = "function f(n) { if (n > 0) { f(n - 1); f(n - 1); } } function main() { f(100); }";
        for ending in
            [looping, calling].into_iter().flat_map(|program| in_each_tier(&["--timeout", "0.2"], program))
        {
            ending.failed(124, "time limit exceeded");
        }
    }

    #[test]
    fn ctrl_c_keeps_the_output_and_shows_the_stack() {
        let program = "function main() { println(2); while (0 < 1) {} }";
        // The test itself may have been started with the signal ignored.
        let mut launcher = Command::new("env");
        launcher.args(["--default-signal=INT", env!("CARGO_BIN_EXE_lagotto"), "--timeout", "30"]);
        launcher.args(["--trace-compilation", "-e", program]).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = launcher.spawn().unwrap();
        // The first byte of the trace shows that the loop is running.
        std::io::Read::read_exact(child.stderr.as_mut().unwrap(), &mut [0]).unwrap();
        let kill = format!("kill -INT {}", child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        let ending = Ending::of(child);
        ending.failed(130, "cancelled");
        assert!(ending.stdout == "2\n" && ending.stderr.contains("at main"), "{}", ending.stderr);
    }

    #[test]
    fn time_spent_waiting_for_input() {
        let mut child =
            launcher(&["--timeout", "0.1", "-e", "function main() { readln(); }"]).spawn().unwrap();
        let _open_input = child.stdin.take();
        Ending::of(child).failed(124, "time limit exceeded");
    }

    #[test]
    fn nesting() {
        // The function's body, the statement and the argument are three of the levels.
        let nest =
            |open: &str, close: &str, levels: usize| (open.repeat(levels - 3), close.repeat(levels - 3));
        let sums = |levels| {
            let (open, close) = nest("1 + (", ")", levels);
            format!("function f() {{ println({open}3{close}); }} function main() {{ f(); f(); f(); f(); }}")
        };
        let branches = |levels| {
            let (open, close) = nest("if (0 < 1) {", "}", levels);
            format!(
                "function f() {{ {open} println({levels}); {close} }} function main() {{ f(); f(); f(); f(); }}"
            )
        };
        for program in [&sums as &dyn Fn(usize) -> String, &branches] {
            for ending in in_each_tier(&[], &program(MAX_NESTING)) {
                ending.printed(&format!("{MAX_NESTING}\n").repeat(4));
            }
            run(&[], &program(MAX_NESTING + 1)).failed(1, "nesting is deeper than the limit of 1000 levels");
        }
    }

    /// `f(1)` has `body`, which returns `result`. It is called often enough to get hot.
    fn check_large_function(body: &str, result: u64) {
        let program = |calls| {
            format!(
                "function f(x) {{ {body} }}
                 function main() {{ i = 0; sum = 0; while (i < {calls}) {{ sum = sum + f(1); i = i + 1; }} println(sum); }}"
            )
        };
        for (tier, calls) in TIERS.into_iter().zip([1, 1700, 5]) {
            run(tier, &program(calls)).printed(&format!("{}\n", calls * result));
        }
    }

    #[test]
    fn a_sum_of_50_000_terms() {
        check_large_function(&format!("return x{};", " + x".repeat(49_999)), 50_000);
    }

    #[test]
    fn a_function_of_100_000_statements() {
        check_large_function(&format!("{} return x;", "x = x + 1;\n".repeat(99_999)), 100_000);
    }
}

mod input {
    use super::*;

    #[test]
    fn readln_drops_line_endings_and_is_empty_at_the_end() {
        let program =
            r#"function main() { i = 0; while (i < 4) { println("<" + readln() + ">"); i = i + 1; } }"#;
        launch(&["-e", program], "one\ntwo\r\nthré").printed("<one>\n<two>\n<thré>\n<>\n");
    }

    #[test]
    fn a_session_keeps_definitions_and_shows_results() {
        let input = "function double(n) {\n  return 2 * n;\n}\n\nfunction main() { return double(21); }\n";
        assert_eq!(launch(&[], input).printed("42\n").stderr, "");
    }

    #[test]
    fn a_session_goes_on_after_errors() {
        let input =
            "function main() { 1 +; }\nfunction main() { missing(); }\nfunction main() { return 7; }\n";
        launch(&[], input).printed("7\n").logged(&["<input>:1:22"]).logged(&["Undefined function: missing"]);
    }

    #[test]
    fn a_session_reports_an_input_that_never_ends() {
        launch(&[], "function main() {\n").failed(1, "<input>:");
    }

    #[test]
    fn exit_ends_a_session() {
        let ending = launch(&[], &format!("function main() {{ exit(3); }}\n{HELLO}\n"));
        assert_eq!((ending.status, &*ending.stdout), (Some(3), ""));
    }
}
