//! `#[specialize]`: which case runs. The cases here disagree on purpose, so that results show it.

use lagotto::prelude::*;

use crate::harness::{Mode, Program};

#[node]
struct Ordered {
    operand: Child,
}

#[specialize(operand)]
impl Ordered {
    #[case(guard = int > 0, guard = int % 2 == 0)]
    fn even(int: i64) -> i64 {
        1
    }

    #[case(guard = int > 0)]
    fn positive(int: i64) -> i64 {
        2
    }

    #[case(partial)]
    fn small(float: f64) -> Option<i64> {
        if float < 1.0 { Some(3) } else { None }
    }

    #[case]
    fn float(_: f64) -> i64 {
        4
    }

    #[fallback]
    fn other(_: Value) -> i64 {
        5
    }
}

#[node]
struct Widening {
    operand: Child,
}

#[specialize(operand)]
impl Widening {
    #[case(rewrite_on_none)]
    fn tiny(int: i64) -> Option<i64> {
        if int < 10 { Some(1) } else { None }
    }

    #[case(guard = int < 100, replaces = tiny)]
    fn medium(int: i64) -> i64 {
        2
    }

    #[case(replaces = medium)]
    fn number(_: f64) -> i64 {
        3
    }

    #[case]
    fn int(_: i64) -> i64 {
        4
    }
}

#[boundary]
fn announce(cx: &Cx, site: &Node, int: i64) -> i64 {
    cx.print(site, &[format!("caching {int} ").as_bytes()]).expect("notes can be written");
    int * int
}

#[node]
struct Square {
    operand: Child,
}

#[specialize(operand)]
impl Square {
    #[case(guard = int == seen, limit = 2)]
    fn cached(
        int: i64,
        #[cached(int)] seen: i64,
        #[cached(announce(cx, self.node(), seen))] square: i64,
    ) -> i64 {
        square
    }

    #[case(replaces = cached)]
    fn computed(int: i64) -> i64 {
        -int * int
    }
}

#[staged]
fn float_of_int(_: &Cx, int: i64) -> f64 {
    int as f64
}

#[staged]
fn float_of_bool(_: &Cx, truth: bool) -> f64 {
    if truth { 1.0 } else { 0.0 }
}

#[node]
struct Divide {
    left: Child,
    right: Child,
}

#[specialize(left, right)]
impl Divide {
    #[case]
    fn floats(#[cast(float_of_int, float_of_bool)] left: f64, #[cast(float_of_int)] right: f64) -> f64 {
        left / right
    }

    #[fallback]
    fn mismatch(_: Value, _: Value) {}
}

fn nodes<'v>(cx: &'v Cx, name: &str, children: &[&'v Node]) -> Option<&'v Node> {
    Some(match (name, children) {
        ("ordered", &[operand]) => Ordered::new(cx, operand),
        ("widening", &[operand]) => Widening::new(cx, operand),
        ("square", &[operand]) => Square::new(cx, operand),
        ("/", &[left, right]) => Divide::new(cx, left, right),
        _ => return None,
    })
}

/// Runs each sequence of calls of `f`, which is `body`, on a tree that has seen nothing.
fn check_histories(body: &str, histories: &[&[(&str, &str)]]) {
    for history in histories {
        Program::with(nodes, &format!("(def f (x y) {body})")).in_every_mode(|machine| {
            history
                .iter()
                .for_each(|(arguments, outcome)| machine.expect(&format!("(f {arguments})"), outcome));
        });
    }
}

#[test]
fn the_first_active_case_that_accepts_runs() {
    check_histories(
        "(ordered x)",
        &[
            &[("2", "1"), ("3", "2"), ("2", "1")],
            // An active case that accepts the operands keeps an earlier one from becoming active.
            &[("3", "2"), ("2", "2")],
        ],
    );
}

#[test]
fn a_partial_case_declines_and_stays_active() {
    check_histories(
        "(ordered x)",
        &[&[("0.5", "3"), ("1.5", "4"), ("0.5", "3")], &[("1.5", "4"), ("0.5", "3")]],
    );
}

#[test]
fn the_fallback_takes_only_what_no_case_would() {
    check_histories(
        "(ordered x)",
        &[&[("nil", "5"), ("-2", "5"), ("2", "1"), ("0.5", "3"), ("1.5", "4"), ("0", "5")]],
    );
}

#[test]
fn a_case_that_rewrites_on_none_never_runs_again() {
    check_histories("(widening (note x))", &[&[("1", "1 => 1"), ("500", "500 => 4"), ("1", "1 => 4")]]);
}

#[test]
fn replacement_is_transitive() {
    check_histories(
        "(widening x)",
        &[
            &[("1", "1"), ("50", "2"), ("1", "2"), ("0.5", "3"), ("1", "4")],
            &[("1", "1"), ("0.5", "3"), ("1", "4")],
        ],
    );
}

#[test]
fn operands_that_no_case_accepts_are_an_error() {
    let refusal = "error: no case of Widening accepts these operands";
    check_histories("(widening x)", &[&[("1", "1"), ("nil", refusal), ("1", "1")]]);
}

#[test]
fn cached_values_are_computed_once_up_to_the_limit() {
    Program::with(nodes, "(def f (x) (square x))").in_every_mode(|machine| {
        machine.expect_once("(f 3)", "caching 3 => 9");
        machine.expect("(f 3)", "9");
        machine.expect_once("(f 4)", "caching 4 => 16");
        machine.expect("(values (f 3) (f 4))", "9, 16");
        machine.expect("(values (f 5) (f 3))", "-25, -9");
    });
}

#[test]
fn casts_convert_each_operand_from_its_own_sources() {
    let history =
        [("1.0 4.0", "0.25"), ("1 4.0", "0.25"), ("1.0 true", "nil"), ("true 2", "0.5"), ("3 2", "1.5")];
    check_histories("(/ x y)", &[&history]);
}

#[test]
fn rewrites_are_traced_with_their_place() {
    let machine = Program::with(nodes, "(def f (x) (widening x))").start(Mode::Interpreted);
    machine.expect_once("(values (f 1) (f 50))", "1, 2");
    let expected = ["[tiny]", "[]", "[medium]"]
        .map(|cases| format!("[engine] rewrite Widening {cases} | In f (test:1:12)"));
    assert_eq!(machine.take_log().lines().collect::<Vec<_>>(), expected);
}
