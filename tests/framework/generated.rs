//! Random programs that mix what the other topics test apart. The interpreter says what they mean.

use std::ops::Range;

use lagotto::prelude::*;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::harness::{Mode, Program};

/// Set `LAGOTTO_SEEDS` to a range such as `1000..5000` for a longer search.
const SEEDS: Range<u64> = 0..30;
const FUNCTIONS: usize = 3;
const DEPTH: usize = 4;

const LOCALS: [&str; 4] = ["a", "b", "c", "d"];
const CONSTANTS: [&str; 10] =
    ["0", "1", "-3", "7", "4611686018427387905", "0.5", "-0.0", "NaN", "nil", "false"];
const ARGUMENTS: [&str; 4] = ["1 2", "0.5 -1.5 3", "5", "9 2.0 3 4 5 6 7 8 9 10 11 12"];

/// Takes from the function's fuel, and says whether there was any. It guards every jump back.
const SPEND: &str = "(< 0 (set fuel (- fuel 1)))";

#[staged]
fn float_of_int(_: &Cx, int: i64) -> f64 {
    int as f64
}

/// Arithmetic on any two values, so that few programs end early in an error.
#[node]
struct Mix {
    left: Child,
    right: Child,
}

#[specialize(left, right)]
impl Mix {
    #[case(partial)]
    fn ints(left: i64, right: i64) -> Option<i64> {
        left.checked_mul(3)?.checked_sub(right)
    }

    #[case(guard = left.as_float().is_some())]
    fn floats(left: Value, #[cast(float_of_int)] right: f64) -> f64 {
        left.as_float().unwrap_or(0.0) * 0.5 + right
    }

    #[fallback]
    fn other(left: Value, right: Value) -> Value {
        if left.is_truthy() { left } else { right }
    }
}

/// What an expression may do where it stands.
#[derive(Clone, Copy, Default)]
struct Scope {
    /// It may call the functions before this one.
    function: usize,
    is_in_loop: bool,
    labels: usize,
    /// A handler or a cleanup waits, so there can be no tail call.
    is_protected: bool,
}

struct Generator(TestRng);

impl Generator {
    fn below(&mut self, end: usize) -> usize {
        self.0.next_u32() as usize % end
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.below(choices.len())]
    }

    fn several(&mut self, count: usize, depth: usize, scope: Scope) -> String {
        (0..count).map(|_| self.single(depth, scope)).collect::<Vec<_>>().join(" ")
    }

    /// An expression with any number of results.
    fn list(&mut self, depth: usize, scope: Scope) -> String {
        let count = [0, 1, 2, 2, 3, 9][self.below(6)];
        let singles = self.several(count, if count > 3 { 0 } else { depth }, scope);
        let callee = self.below(scope.function.max(1));
        match self.below(if scope.function == 0 { 2 } else { 5 }) {
            0 => format!("(values {singles})"),
            1 => format!("(spread {singles} ...)"),
            2 => format!("(apply f{callee} (spread {singles} ...))"),
            3 if !scope.is_protected => format!("(tail f{callee} {singles})"),
            _ => format!("(f{callee} {singles})"),
        }
    }

    fn jump(&mut self, depth: usize, scope: Scope) -> String {
        match self.below(6) {
            0 | 1 if scope.labels > 0 => format!("(if {SPEND} (goto {}))", self.below(scope.labels)),
            2 | 3 if scope.is_in_loop => self.pick(&["(break)", "(continue)"]).to_owned(),
            4 => format!("(return {})", self.list(depth, scope)),
            5 => format!("(throw {})", self.single(depth, scope)),
            _ => self.single(depth, scope),
        }
    }

    /// An expression with one result.
    fn single(&mut self, depth: usize, scope: Scope) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return if self.below(3) == 0 { self.pick(&CONSTANTS) } else { self.pick(&LOCALS) }.to_owned();
        };
        let (local, protected) = (self.pick(&LOCALS), Scope { is_protected: true, ..scope });
        match self.below(14) {
            0 | 1 => format!("(set {local} (mix {}))", self.several(2, depth, scope)),
            2 => format!("(mix {})", self.several(2, depth, scope)),
            3 => format!("(note {})", self.single(depth, scope)),
            4 => format!("(if (is {local} {}) {})", self.single(0, scope), self.several(2, depth, scope)),
            5 | 6 => format!("(if (is fuel {}) {} {local})", self.below(6), self.jump(depth, scope)),
            7 => format!("(while {SPEND} {})", self.several(2, depth, Scope { is_in_loop: true, ..scope })),
            8 => {
                let scope = Scope { labels: 3, ..scope };
                let sections = [(); 3].map(|()| {
                    format!("(do {} (if {SPEND} (goto {})))", self.single(depth, scope), self.below(3))
                });
                format!("(labels {})", sections.join(" "))
            }
            9 => format!("(catch {} {local} {})", self.single(depth, protected), self.single(depth, scope)),
            10 => format!("(finally {} {})", self.single(depth, protected), self.single(depth, protected)),
            11 => format!("(do (receive ({local} c) {}) {local})", self.list(depth, scope)),
            12 => {
                format!("(put o {local} (mix (get o {}) {}))", self.pick(&LOCALS), self.single(depth, scope))
            }
            _ => {
                format!("(store shared (mix ((fn () (shared) (load shared))) {}))", self.single(depth, scope))
            }
        }
    }

    fn function(&mut self, function: usize) -> String {
        let scope = Scope { function, ..Scope::default() };
        format!(
            "(def f{function} (a b ...) (set c 1) (set d 1.5) (set fuel 5) (set o (object)) (set shared (cell a))
               {} (note a) (note b) (note c) (note d) {})\n",
            self.several(2, DEPTH, scope),
            self.list(1, scope),
        )
    }
}

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("LAGOTTO_SEEDS") else { return SEEDS };
    let parse = |(start, end): (&str, &str)| Some(start.parse().ok()?..end.parse().ok()?);
    range.split_once("..").and_then(parse).expect("LAGOTTO_SEEDS is a range")
}

#[test]
fn every_mode_agrees_with_the_interpreter() {
    for seed in seeds() {
        let mut generator =
            Generator(TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4)));
        let text: String = (0..FUNCTIONS).map(|function| generator.function(function)).collect();
        println!("program {seed}:\n{text}");
        let program = Program::with(
            |cx, name, children| (name == "mix").then(|| Mix::new(cx, children[0], children[1])),
            &text,
        );

        let reference = program.start(Mode::Interpreted);
        let calls = ARGUMENTS.map(|arguments| format!("(f{} {arguments})", FUNCTIONS - 1));
        let outcomes = calls.each_ref().map(|call| reference.outcome_of(call));
        println!("outcomes: {outcomes:#?}");
        let [early, late] = [10, 100].map(|end| 1 + generator.below(end) as u32);
        for mode in [
            Mode::Compiled,
            Mode::Deoptimizing { period: early },
            Mode::CollectingAndDeoptimizing { period: late },
        ] {
            let machine = program.start(mode);
            calls.iter().zip(&outcomes).for_each(|(call, outcome)| machine.expect(call, outcome));
            machine.assert_mode_took_effect();
        }
    }
}
