//! Captured variables, globals, objects and strings.

use lagotto::prelude::*;
use lagotto::{ErrorKind, Options};

use crate::harness::{Mode, Program};

#[node]
struct Concatenate {
    left: Child,
    right: Child,
}

#[specialize(left, right)]
impl Concatenate {
    #[case]
    fn texts(&self, cx: &Cx, left: &Str, right: &Str) -> Result<&Str, Thrown> {
        left.concat(cx, self.node(), right)
    }
}

#[node]
struct IsDictionary {
    object: Child,
}

#[specialize(object)]
impl IsDictionary {
    #[case]
    fn object(cx: &Cx, object: &Object) -> bool {
        object.shape(cx).is_dictionary()
    }
}

/// Gives an object the properties `p0` and on, each with its number.
#[node]
struct Fill {
    object: Child,
    count: Child,
}

#[specialize(object, count)]
impl Fill {
    #[case]
    #[boundary]
    fn object(cx: &Cx, object: &Object, count: i64) -> &Object {
        (0..count).for_each(|index| object.set(cx, Str::new(cx, format!("p{index}")), Value::int(cx, index)));
        object
    }
}

fn nodes<'v>(cx: &'v Cx, name: &str, children: &[&'v Node]) -> Option<&'v Node> {
    Some(match (name, children) {
        ("..", &[left, right]) => Concatenate::new(cx, left, right),
        ("dictionary", &[object]) => IsDictionary::new(cx, object),
        ("fill", &[object, count]) => Fill::new(cx, object, count),
        _ => return None,
    })
}

#[test]
fn closures_share_a_variable_that_outlives_its_frame() {
    Program::new(
        "(def counter (start)
           (set n (cell start))
           (values (fn (step) (n) (store n (+ (load n) step))) (fn () (n) (load n))))
         (def f (x)
           (receive (add peek) (counter x))
           (receive (other) (counter x))
           (add x) (other x) (add x)
           (peek))
         (def nested (x) (set n (cell x)) (((fn () (n) (fn () (n) (store n 'written))))) (load n))
         (def each (n) (set last nil)
           (while (< 0 n) (set last (fn () (n last) (note n) (if last (last)))) (set n (- n 1)))
           (last))",
    )
    .check(&[
        ("(f 1)", "3"),
        ("(f 0.5)", "1.5"),
        ("(f 3000000000000000000)", "9000000000000000000"),
        ("(nested 1)", "written"),
        ("(each 5)", "1 2 3 4 5 => nil"),
    ]);
}

#[test]
fn a_global_that_was_folded_changes_in_the_middle_of_an_expression() {
    let text = "(global g 1) (def assign (x) (global g x)) (def f (x) (values g (assign x) g))";
    Program::new(text).in_every_mode(|machine| {
        machine.expect("(f 1)", "1, 1, 1");
        machine.expect_once("(f 2)", "1, 2, 2");
        machine.expect("(f 2)", "2, 2, 2");
        machine.expect_once("(f nil)", "2, nil, nil");
    });
}

#[test]
fn a_global_that_was_read_before_it_was_defined_changes() {
    Program::new("(def f (x) (if x late 0))").in_every_mode(|machine| {
        machine.expect("(f true)", "nil");
        machine.expect_once("(global late 7) (f true)", "7");
    });
}

#[test]
fn cached_accesses_follow_an_object_that_becomes_a_dictionary() {
    let text = "(def f (count)
                  (set o (object))
                  (put o first 1)
                  (fill o count)
                  (put o first (+ (get o first) 1))
                  (put o last 'end)
                  (values (dictionary o) (get o first) (get o p5) (get o p99) (get o last)))";
    Program::with(nodes, text).check(&[
        ("(f 0)", "false, 2, nil, nil, end"),
        ("(f 6)", "false, 2, 5, nil, end"),
        ("(f 100)", "true, 2, 5, 99, end"),
        ("(f 62)", "false, 2, 5, nil, end"),
        ("(f 63)", "true, 2, 5, nil, end"),
    ]);
}

#[test]
fn ropes_keep_their_order() {
    let text = "(def f (n) (set s '|) (while (< 0 n) (set s (.. '< (.. s '>))) (set n (- n 1))) (.. s s))";
    let expected = |count| format!("{}|{}", "<".repeat(count), ">".repeat(count)).repeat(2);
    Program::with(nodes, text).check(&[("(f 1)", &expected(1)), ("(f 40)", &expected(40))]);
}

#[test]
fn a_deep_rope_is_marked_and_flattened_without_recursion() {
    let text = "(def f (n) (set s 'x) (while (< 0 n) (set s (.. s 'x)) (set n (- n 1))) s)";
    let options = Options { max_stack: 64 << 10, ..Options::default() };
    let machine = Program::with(nodes, text).start_with(options);
    assert!(machine.run("(f 500000)").unwrap() == "x".repeat(500_001));
    assert!(machine.statistics().gc_major > 0);
}

#[test]
fn a_rope_that_outgrows_the_heap_is_an_error() {
    let text = "(def f (s) (while true (set s (.. s s))))";
    for mode in Mode::TIERS {
        let machine = Program::with(nodes, text).start_with(Options { max_heap: 1 << 20, ..mode.options() });
        assert_eq!(machine.run("(f 'x)").unwrap_err().kind(), ErrorKind::OutOfMemory);
    }
}
