//! Arguments, varargs, multiple results and tail calls.

use lagotto::Options;

use crate::harness::{Mode, Program};

/// Past the registers, and past the values that a list holds without allocating.
const MAX_ARGUMENTS: usize = 12;

fn joined(items: impl Iterator<Item = String>, separator: &str) -> String {
    items.collect::<Vec<_>>().join(separator)
}

#[test]
fn missing_arguments_are_nil_and_extra_ones_are_dropped() {
    for parameters in 0..=MAX_ARGUMENTS {
        let names = joined((0..parameters).map(|index| format!("p{index}")), " ");
        // `callee` is too deep in recursion to be inlined, so both sides of a real call are compiled.
        let text = format!(
            "(def callee ({names}) (values 'got {names}))
             (def deep (n call) (if (< 0 n) (deep (- n 1) call) (call callee)))"
        );
        let counts = [0, parameters.saturating_sub(1), parameters, parameters + 1, MAX_ARGUMENTS];
        Program::new(&text).in_every_mode(|machine| {
            for count in counts {
                let arguments = joined((0..count).map(|index| index.to_string()), " ");
                let received = (0..parameters)
                    .map(|index| if index < count { format!(", {index}") } else { ", nil".into() });
                let expected = format!("got{}", joined(received, ""));
                machine.expect(&format!("(callee {arguments})"), &expected);
                machine.expect(&format!("(deep 1 (fn (f) () (f {arguments})))"), &expected);
            }
        });
    }
}

#[test]
fn arguments_are_permuted_through_calls_that_are_not_inlined() {
    Program::new(
        "(def rotate (n a b c d e f g h i j k)
           (if (< 0 n) (rotate (- n 1) b c d e f g h i j k a) (values a b c d e f g h i j k)))
         (def swap (n a b c) (if (< 0 n) (swap (- n 1) c a b) (values a b c)))",
    )
    .check(&[
        ("(rotate 13 1 2 3 4 5 6 7 8 9 10 11)", "3, 4, 5, 6, 7, 8, 9, 10, 11, 1, 2"),
        (
            "(rotate 12 1.5 'b 9223372036854775807)",
            "b, 9223372036854775807, nil, nil, nil, nil, nil, nil, nil, nil, 1.5",
        ),
        ("(swap 10 1 2.5 'c)", "c, 1, 2.5"),
    ]);
}

#[test]
fn arguments_are_evaluated_once_and_in_order() {
    Program::new(
        "(def sum (a b) (+ a b)) (def f (x) ((do (note 'callee) sum) (note x) (note x) (note 'extra)))",
    )
    .check(&[("(f 1)", "callee 1 1 extra => 2"), ("(f 1.5)", "callee 1.5 1.5 extra => 3.0")]);
}

#[test]
fn varargs_and_results_keep_their_length() {
    Program::new(
        "(def rest (first ...) ...)
         (def prepend (...) (spread 0 ...))
         (def size (...) (count (apply prepend ...)))
         (def upto (n ...) (if (< 0 n) (apply upto (spread (- n 1) n ...)) ...))
         (def middle (...) (receive (a b c) (apply rest ...)) (values c b a))",
    )
    .check(&[
        ("(count (rest))", "0"),
        ("(rest 1 2)", "2"),
        ("(rest 1 nil nil)", "nil, nil"),
        ("(rest 1 2 3 4 5 6 7 8 9 10 11 12)", "2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12"),
        ("(size)", "1"),
        ("(size 1 2 3 4 5 6 7 8)", "9"),
        ("(upto 12)", "1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12"),
        ("(middle 1 2.5 'c)", "nil, c, 2.5"),
        ("(middle 1 2 3 4 5 6 7 8 9 10)", "4, 3, 2"),
    ]);
}

#[test]
fn short_lists_are_not_allocated() {
    const ITERATIONS: u64 = 50_000;
    let program = Program::new(
        "(def shift (first ...) (spread first ...))
         (def relay (depth ...) (if (< 0 depth) (apply relay (spread (- depth 1) ...)) (apply shift ...)))
         (def short (i) (receive (a b c d e f g) (relay 4 i 1 2 3 4 5 6)) (+ a g))
         (def long (i) (receive (a b c d e f g) (relay 0 i 1 2 3 4 5 6 7 8 9)) (+ a g))
         (def repeat (f n) (set i 0) (while (< i n) (set last (f i)) (set i (+ i 1))) last)",
    );
    for mode in Mode::TIERS {
        let machine = program.start(mode);
        let bytes_per_iteration = |function| {
            let before = machine.statistics().allocated_bytes;
            machine.expect_once(&format!("(repeat {function} {ITERATIONS})"), &(ITERATIONS + 5).to_string());
            (machine.statistics().allocated_bytes - before) / ITERATIONS
        };
        // Trees and code are allocated, but the smallest cell in each iteration would be 16 bytes.
        assert!(bytes_per_iteration("short") < 8, "{mode:?}");
        assert!(bytes_per_iteration("long") >= 16, "{mode:?}");
        machine.assert_mode_took_effect();
    }
}

const TAIL_CALLS: &str = "
    (def down (n total) (if (< 0 n) (tail down (- n 1) (+ total n)) total))
    (def even (n) (if (is n 0) true (tail odd (- n 1))))
    (def odd (n) (if (is n 0) false (tail even (- n 1))))
    (def narrow (n) (if (< 0 n) (tail wide n 1 2 3 4 5 6 7 8 9 10 11) 'done))
    (def wide (n a b c d e f g h i j k) (tail narrow (- n (- (+ a k) (+ e f)))))
    (def forward (n ...) (if (< 0 n) (tail-apply forward (spread (- n 1) ...)) ...))
    (def fail (n) (if (< 0 n) (tail fail (- n 1)) (throw 'bottom)))";

#[test]
fn tail_calls_pass_arguments_results_and_errors() {
    Program::new(TAIL_CALLS).check(&[
        ("(down 20 0)", "210"),
        ("(values (even 10) (even 11))", "true, false"),
        ("(narrow 5)", "done"),
        ("(forward 5 1 2.5 'c)", "1, 2.5, c"),
        ("(forward 5 1 2 3 4 5 6 7 8 9 10)", "1, 2, 3, 4, 5, 6, 7, 8, 9, 10"),
        ("(catch (fail 7) e (values 'caught e))", "caught, bottom"),
        ("(tail down 3 0)", "6"),
        ("(tail 3)", "error: 3 is not a function"),
    ]);
}

#[test]
fn tail_calls_run_in_constant_stack() {
    // With the default thresholds, the chain starts interpreted and goes on in compiled code.
    let modes = [Mode::Interpreted, Mode::Compiled]
        .into_iter()
        .chain([1, 2, 7].map(|period| Mode::Deoptimizing { period }));
    for options in modes.map(Mode::options).chain([Options::default()]) {
        let machine = Program::new(TAIL_CALLS).start_with(Options { max_stack: 256 << 10, ..options });
        machine.expect_once("(down 30000 0)", "450015000");
        machine.expect_once("(even 30001)", "false");
        machine.expect_once("(narrow 30000)", "done");
        machine.expect_once("(forward 30000 1 2)", "1, 2");
        machine.expect_once(
            "(def up (n) (if (< 0 n) (+ 1 (up (- n 1))) 0)) (up 30000)",
            "error: stack overflow: the stack's limit is 262144 bytes",
        );
        assert_eq!(machine.statistics().bailouts, 0);
    }
}

#[test]
fn tail_calls_cross_between_tiers_in_constant_stack() {
    // Each link of the chain is a new function, which is never compiled, and calls a compiled one.
    let links =
        joined((0..2000).map(|index| format!("(def link{index} () (tail hot link{}))", index + 1)), " ");
    let text = format!("(def hot (next) (tail next)) {links} (def link2000 () 'end)");
    let machine = Program::new(&text).start_with(Options { max_stack: 64 << 10, ..Mode::Compiled.options() });
    machine.expect_once("(link0)", "end");
    let log = machine.take_log();
    assert!(log.contains("opt done   hot") && !log.contains("opt done   link"), "{log}");
}
