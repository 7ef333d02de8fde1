//! Trees that cannot be compiled, panics, and the limits that protect a host.

use std::sync::mpsc;
use std::thread;

use lagotto::prelude::*;
use lagotto::{ErrorKind, Options};

use crate::harness::{Mode, Program};

/// Chooses its child by a run-time index, so the compiler cannot know which.
#[node]
struct Choose {
    index: Child,
    choices: Children,
}

#[specialize(index)]
impl Choose {
    #[case]
    fn choose(&self, cx: &mut Cx, frame: &Frame, index: i64) -> Flow {
        let Some(choice) = self.choices.get(index as usize) else { panic!("no such choice") };
        choice.execute(cx, frame) // not a constant
    }
}

#[staged]
fn factorial(n: i64) -> i64 {
    if n < 2 { 1 } else { n * factorial(n - 1) } // recursion
}

#[boundary]
fn refuse(n: i64) -> i64 {
    assert!(n >= 0, "the boundary refuses {n}");
    n
}

/// Defines nodes that are a function of one integer.
macro_rules! integer_nodes {
    ($($name:ident: |$n:ident| $body:block)*) => {$(
        #[node]
        struct $name {
            operand: Child,
        }

        #[specialize(operand)]
        impl $name {
            #[case]
            fn int($n: i64) -> i64 $body
        }
    )*};
}
integer_nodes! {
    Factorial: |n| { factorial(n) }
    Refuse: |n| { refuse(n) }
    Assert: |n| { assert!(n >= 0, "the node refuses"); n }
    Reciprocal: |n| { 100 / n }
    Index: |n| { [10, 20][n as usize] }
    Stubborn: |n| {
        if n < 0 {
            deoptimize(); // learns nothing
        }
        n
    }
}

fn nodes<'v>(cx: &'v Cx, name: &str, children: &[&'v Node]) -> Option<&'v Node> {
    Some(match (name, children) {
        ("choose", [index, choices @ ..]) => Choose::new(cx, index, choices.to_vec()),
        ("factorial", &[n]) => Factorial::new(cx, n),
        ("refuse", &[n]) => Refuse::new(cx, n),
        ("assert", &[n]) => Assert::new(cx, n),
        ("reciprocal", &[n]) => Reciprocal::new(cx, n),
        ("index", &[n]) => Index::new(cx, n),
        ("stubborn", &[n]) => Stubborn::new(cx, n),
        _ => return None,
    })
}

/// The place of the line of this file that ends in `comment`.
fn rust_line(comment: &str) -> String {
    let index = include_str!("failures.rs").lines().position(|line| line.ends_with(&format!("// {comment}")));
    format!("{}:{}", file!(), index.expect("a line has the comment") + 1)
}

#[test]
fn a_function_that_cannot_be_compiled_is_named_and_stays_interpreted() {
    let culprits = [
        ("(choose x 10 20)", "21", "is not a constant", "Choose", "not a constant"),
        ("(factorial (+ x 3))", "25", "recursion", "Factorial", "recursion"),
        ("(stubborn (- 0 x))", "0", "keeps deoptimizing", "Stubborn", "learns nothing"),
    ];
    for (body, result, reason, node, comment) in culprits {
        let text = format!(
            "(def bad (x) {body})
             (def good (n) (while (< 0 n) (set r (+ 1 (bad 1))) (set n (- n 1))) r)"
        );
        let machine = Program::with(nodes, &text).start(Mode::Compiled);
        machine.expect_once("(good 20000)", result);

        let log = machine.take_log();
        let failure = log.lines().find(|line| line.contains("opt failed")).unwrap_or_else(|| panic!("{log}"));
        for part in [reason, &format!("Node {node} in bad (test:1:14)"), &rust_line(comment)] {
            assert!(failure.contains(part), "{failure} lacks {part}");
        }
        let before = machine.statistics();
        machine.expect("(good 100)", result);
        assert_eq!(machine.statistics().deopts, before.deopts, "{log}");
        assert_eq!(machine.statistics().bailouts, 1, "only the culprit is given up on: {log}");
    }
}

#[test]
fn a_panic_reaches_the_host_and_leaves_the_context_usable() {
    let panics = [
        ("refuse", "-1", "1", "the boundary refuses -1"),
        ("assert", "-1", "1", "the node refuses"),
        ("reciprocal", "0", "100", "division by zero in staged code"),
        ("index", "2", "20", "index out of bounds in staged code"),
    ];
    for (node, bad, result, message) in panics {
        let text = format!(
            "(def f (n x)
               (catch (finally (if (< 0 n) (f (- n 1) x) ({node} x)) (if (is x {bad}) (note 'cleanup))) e (note e)))
             (def in-loop (x) (set i 0) (while (< i 9) (set r (f 1 (if (is i 8) x 1))) (set i (+ i 1))) r)"
        );
        Program::with(nodes, &text).in_every_mode(|machine| {
            for call in ["f 5", "in-loop"] {
                machine.expect(&format!("({call} 1)"), result);
                machine.expect_once(&format!("({call} {bad})"), &format!("error: panic: {message}"));
                assert_eq!(machine.run(&format!("({call} {bad})")).unwrap_err().kind(), ErrorKind::Internal);
                machine.expect(&format!("({call} 1)"), result);
            }
        });
    }
}

#[test]
fn a_guest_catches_the_overflow_of_its_stack() {
    let text = "(def down (n) (if (is n 0) 0 (+ 1 (down (- n 1)))))";
    let overflow = "stack overflow: the stack's limit is 262144 bytes";
    for mode in Mode::all() {
        let machine = Program::new(text).start_with(Options { max_stack: 256 << 10, ..mode.options() });
        machine.expect("(down 20)", "20");
        machine.expect("(values (catch (down -1) e e) (down 20))", &format!("{overflow}, 20"));
        assert_eq!(machine.run("(down -1)").unwrap_err().kind(), ErrorKind::StackOverflow);
        machine.assert_mode_took_effect();
    }
}

/// Tells the host that a guest has been running for a while.
struct Signal(mpsc::Sender<()>);

#[node]
struct Signals {
    when: Child,
}

#[specialize(when)]
impl Signals {
    #[case]
    fn send_if(cx: &Cx, when: bool) {
        if when {
            send(cx);
        }
    }
}

#[boundary]
fn send(cx: &Cx) {
    cx.local::<Signal>(|| unreachable!("the host has set it")).0.send(()).expect("the host is waiting");
}

#[test]
fn the_host_cancels_endless_guests() {
    let text = "(def step (i) (signal (is i 1000)) (+ i 1))
                (def looping (i) (while true (set i (step i))))
                (def jumping (i) (labels (do (set i (step i)) (goto 0))))
                (def calling (i) (tail calling (step i)))";
    let program =
        Program::with(|cx, name, children| (name == "signal").then(|| Signals::new(cx, children[0])), text);
    for mode in Mode::TIERS {
        let (machine, (sender, signal)) = (program.start(mode), mpsc::channel());
        machine.context.enter(|cx| Ok(_ = cx.local(|| Signal(sender)))).unwrap();
        for function in ["looping", "jumping", "calling"] {
            thread::scope(|scope| {
                let guest = scope.spawn(|| machine.run(&format!("(catch ({function} 0) e 'caught)")));
                signal.recv().unwrap();
                machine.context.cancel();
                assert_eq!(guest.join().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
            });
            machine.expect_once("(step 1)", "2");
        }
        machine.assert_mode_took_effect();
    }
}

#[test]
fn catching_the_heap_limit_does_not_lift_it() {
    let text = "(def hoard (list) (while true (set list (cell list))))
                (def recover () (catch (hoard nil) e 'recovered))
                (def persist (list) (while true (catch (while true (set list (cell list))) e nil)))";
    for mode in Mode::TIERS {
        let machine = Program::new(text).start_with(Options { max_heap: 1 << 20, ..mode.options() });
        machine.expect_once("(recover)", "recovered");
        assert_eq!(machine.run("(persist nil)").unwrap_err().kind(), ErrorKind::OutOfMemory);
    }
}

#[test]
fn the_heap_limit_counts_only_what_stays_live() {
    let text = "(def hoard (list) (while true (set list (cell list))))
                (def litter (n) (while (< 0 n) (global last (cell n)) (set n (- n 1))) 'done)";
    for mode in Mode::TIERS {
        let machine = Program::new(text).start_with(Options { max_heap: 1 << 20, ..mode.options() });
        machine.expect_once("(hoard nil)", "error: out of memory: the heap's limit is 1048576 bytes");
        machine.expect_once("(litter 200000)", "done");
        machine.assert_mode_took_effect();
    }
}
