//! Catching, cleaning up, and jumps.

use lagotto::prelude::*;
use lagotto::{ErrorKind, Options};

use crate::harness::{Mode, Program};

/// Ends the program with an error that no guest can catch.
#[node]
struct Exit {
    status: Child,
}

#[specialize(status)]
impl Exit {
    #[case]
    #[boundary]
    fn exit(&self, cx: &Cx, status: i64) -> Thrown {
        cx.raise_kind(ErrorKind::Exit(status as i32), Some(self.node()), "exit")
    }
}

fn nodes<'v>(cx: &'v Cx, name: &str, children: &[&'v Node]) -> Option<&'v Node> {
    (name == "exit").then(|| Exit::new(cx, children[0]))
}

#[test]
fn catch_takes_errors_from_any_depth() {
    Program::new(
        "(def risky (x) (note 'in) (if (< x 0) (throw x)) (note 'out) x)
         (def deep (n x) (if (< 0 n) (+ 1 (deep (- n 1) x)) (risky x)))
         (def guarded (n x) (set y 1) (catch (do (set y 2) (deep n x) (set y 3)) e (note e)) y)
         (def again (x) (catch (catch (risky x) e (throw (- e 1))) e (values 'outer e)))
         (def mistyped (x) (catch (+ x 1) e e))",
    )
    .check(&[
        ("(guarded 0 5)", "in out => 3"),
        ("(guarded 0 -5)", "in -5 => 2"),
        ("(guarded 9 -6)", "in -6 => 2"),
        ("(again 1)", "in out => 1"),
        ("(again -1)", "in => outer, -2"),
        ("(mistyped 1)", "2"),
        ("(mistyped nil)", "no case of Add accepts these operands"),
        ("(deep 3 -1)", "in => error: threw -1"),
    ]);
}

#[test]
fn finally_runs_however_the_body_ends() {
    Program::new(
        "(def clobber () (catch (throw 'inner) e nil) (return (values 7 8 9)))
         (def f (how)
           (set i 0)
           (while (< i 2)
             (set i (+ i 1))
             (finally
               (do (if (is how 1) (break))
                   (if (is how 2) (continue))
                   (if (is how 3) (return (values 'returned i)))
                   (if (is how 4) (throw i))
                   (note 'body))
               (do (clobber) (note 'cleanup)))
             (note 'after))
           i)
         (def results (x) (finally (values x 2) (clobber)))
         (def overriding (x) (finally (throw 'lost) (if (< x 0) (return x) (throw x))))",
    )
    .check(&[
        ("(f 0)", "body cleanup after body cleanup after => 2"),
        ("(f 1)", "cleanup => 1"),
        ("(f 2)", "cleanup cleanup => 2"),
        ("(f 3)", "cleanup => returned, 1"),
        ("(f 4)", "cleanup => error: threw 1"),
        ("(catch (f 4) e e)", "cleanup => 1"),
        ("(results 1.5)", "1.5, 2"),
        ("(overriding -1)", "-1"),
        ("(overriding 1)", "error: threw 1"),
    ]);
}

#[test]
fn handlers_and_cleanups_do_not_see_an_uncatchable_error() {
    let text = "(def end (x) (if (< x 0) (throw x) (exit x)))
                (def f (x) (catch (finally (end x) (note 'cleanup)) e (note 'handler)))";
    Program::with(nodes, text).in_every_mode(|machine| {
        machine.expect("(f -1)", "cleanup handler => handler");
        machine.expect("(f 3)", "error: exit");
        assert_eq!(machine.run("(f 3)").unwrap_err().kind(), ErrorKind::Exit(3));
    });
}

#[test]
fn an_error_keeps_its_trace_through_inlining_and_cleanups() {
    let text = "(def inner (x) (if (< x 0) (throw x) x))\n(def outer (x) (finally (inner x) nil))";
    Program::new(text).in_every_mode(|machine| {
        machine.expect("(outer 1)", "1");
        for _ in 0..12 {
            let error = machine.run("(outer -1)").unwrap_err();
            let places =
                error.trace().iter().map(|at| format!("{} {}", at.function, at.position.as_ref().unwrap()));
            assert_eq!(places.collect::<Vec<_>>(), ["inner test:1:28", "outer test:2:25", "main test:1:1"]);
        }
    });
}

/// The loop of sections 1 and 2 can be entered at either.
const IRREDUCIBLE: &str = "
    (def f (n skip)
      (set x 0)
      (labels
        (if skip (goto 2))
        (set x (+ x 1))
        (do (set x (+ x 1000000)) (set n (- n 1)) (if (< 0 n) (goto 1))))
      x)";

#[test]
fn an_irreducible_loop_is_entered_at_both_ends() {
    Program::new(IRREDUCIBLE).check(&[
        ("(f 1 false)", "1000001"),
        ("(f 1 true)", "1000000"),
        ("(f 9 false)", "9000009"),
        ("(f 9 true)", "9000008"),
    ]);
}

#[test]
fn jumps_leave_loops_and_cleanups() {
    Program::new(
        "(def f (n)
           (labels
             (note 'a)
             (while true (set n (- n 1)) (finally (if (< n 0) (goto 3) (if (is n 2) (goto 0) (goto 2))) (note n)))
             (do (note 'c) (goto 1))
             (note 'd))
           n)",
    )
    .check(&[("(f 0)", "a -1 d => -1"), ("(f 4)", "a 3 c 2 a 1 c 0 c -1 d => -1")]);
}

#[test]
fn an_irreducible_loop_is_replaced_while_it_runs() {
    for mode in Mode::all().filter(|&mode| mode != Mode::Interpreted) {
        // The resume interpreter must hand the loop back without deepening the stack.
        let machine = Program::new(IRREDUCIBLE).start_with(Options { max_stack: 64 << 10, ..mode.options() });
        machine.expect_once("(f 3000 true)", "3000002999");
        machine.assert_mode_took_effect();
        assert!(machine.take_log().contains("opt done   loop in f"), "{mode:?}");
    }
}
