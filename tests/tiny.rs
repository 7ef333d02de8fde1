//! The example language gives the same results in every tier, and stays small.

#[path = "../examples/tiny.rs"]
#[expect(dead_code, reason = "the tests do without its `main`")]
mod tiny;

use std::io::{self, Read};
use std::num::NonZeroU32;

use lagotto::{Context, Options, Source, Streams};

/// Checks that in every tier `program` prints `expected`, with any error as its last line.
/// Returns how many compilations there were in all.
#[track_caller]
fn check(program: &str, expected: &str) -> u64 {
    let compiled = Options { compile_alot: true, ..Options::default() };
    let tiers = [
        Options { jit: false, ..Options::default() },
        Options::default(),
        Options { deopt_alot: NonZeroU32::new(7), ..compiled.clone() },
        Options { gc_alot: NonZeroU32::new(1), ..compiled.clone() },
        compiled,
    ];
    let mut compilations = 0;
    for options in tiers {
        let (mut reader, writer) = io::pipe().unwrap();
        let streams = Streams { output: Box::new(writer), ..Streams::default() };
        let context = Context::with_streams(options.clone(), streams);
        let error = context.run(&tiny::Tiny, &Source::new("test.tiny", program)).err();
        let error = error.map(|error| format!("{}: {error}\n", error.position().unwrap()));
        let statistics = context.statistics();
        drop(context);

        let mut output = String::new();
        reader.read_to_string(&mut output).unwrap();
        assert_eq!(output + &error.unwrap_or_default(), expected, "with {options:?}");
        assert_eq!(statistics.bailouts, 0, "with {options:?}");
        compilations += statistics.compilations;
    }
    compilations
}

#[test]
fn the_sample_program_is_compiled() {
    assert!(check(include_str!("../examples/fib.tiny"), "46368\n1.618033988749895\n") > 0);
}

#[test]
fn two_integers_are_never_cast() {
    let program = "fn divide(a, b) { a / b };
        i = 0; while i < 50 { divide(7.0, 2); divide(7, 2.0); i = i + 1 };
        print divide(7.0, 2); print divide(7, 2.0); print divide(7.0, 2.0); print divide(7, 2)";
    assert!(check(program, "3.5\n3.5\n3.5\n3\n") > 0);
}

#[test]
fn operators_bind_as_usual() {
    check("print 10 - 2 - 3 * (1 + 1); print 1 + 1 == 2; print 2.5 < 2", "2\ntrue\nfalse\n");
}

#[test]
fn a_function_can_be_redefined_in_a_hot_loop() {
    let program = "fn step() { 1 };
        i = 0; sum = 0;
        while i < 100 { sum = sum + step(); i = i + 1; if i == 60 { fn step() { 0.5 } } };
        print sum";
    assert!(check(program, "80.0\n") > 0);
}

#[test]
fn overflow_is_an_error() {
    check(
        "n = 1; while 0 < n { n = n * 2 }",
        "test.tiny:1:26: this operation has no result for 4611686018427387904 and 2\n",
    );
}

#[test]
fn syntax_errors_have_positions() {
    check("print (1 + 2", "test.tiny:1:13: expected `)`\n");
    check("x = 1;\nfn f() { x }", "test.tiny:2:10: there is no variable `x`\n");
    check("1 + €", "test.tiny:1:5: expected an expression\n");
    check(&"(".repeat(201), "test.tiny:1:201: nesting is deeper than the limit of 200 levels\n");
}

/// If a language no longer fits, the API has grown too heavy.
#[test]
fn it_fits_in_300_lines() {
    assert!(include_str!("../examples/tiny.rs").lines().count() <= 300);
}
