//! Runs programs in every mode, and checks that each mode did what it is for.
//!
//! The outcome of an expression is a line of text: whatever it noted, in order, and then its results
//! or its error. `(+ (note 1) (note 2))` has the outcome `1 2 => 3`.

mod nodes;
mod reader;
mod translate;

use std::io::{self, Write};
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};

use lagotto::prelude::*;
use lagotto::{Context, GuestError, Options, Source, Statistics, Streams};
pub use translate::{Extension, target};

/// Enough runs for `compile_alot` to compile a function and then run its code.
const REPEATS: usize = 6;

/// Each period leaves compiled code at a different branch of a function.
const DEOPT_PERIODS: [u32; 12] = [1, 2, 3, 4, 5, 6, 7, 9, 11, 14, 19, 31];
/// Any program takes this many branches in compiled code.
const FEWEST_BRANCHES: u32 = 2;

/// A way to run a program.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Interpreted,
    Compiled,
    Deoptimizing {
        period: u32,
    },
    Collecting,
    /// Collects while values are on their way from compiled frames to the interpreter's.
    CollectingAndDeoptimizing {
        period: u32,
    },
}

impl Mode {
    /// One mode for each way in which staged code runs: natively, compiled and resumed.
    pub const TIERS: [Mode; 3] = [Mode::Interpreted, Mode::Compiled, Mode::Deoptimizing { period: 1 }];

    pub fn all() -> impl Iterator<Item = Mode> {
        let deoptimizing = DEOPT_PERIODS.map(|period| Mode::Deoptimizing { period });
        let both = [2, 7].map(|period| Mode::CollectingAndDeoptimizing { period });
        [Mode::Interpreted, Mode::Compiled, Mode::Collecting].into_iter().chain(deoptimizing).chain(both)
    }

    pub fn options(self) -> Options {
        let (deopt_period, gc_period) = match self {
            Mode::Interpreted | Mode::Compiled => (0, 0),
            Mode::Deoptimizing { period } => (period, 0),
            Mode::Collecting => (0, 1),
            Mode::CollectingAndDeoptimizing { period } => (period, 1),
        };
        Options {
            jit: self != Mode::Interpreted,
            compile_alot: self != Mode::Interpreted,
            deopt_alot: NonZeroU32::new(deopt_period),
            gc_alot: NonZeroU32::new(gc_period),
            trace_rewrites: true,
            trace_compilation: true,
            trace_deopt: self == Mode::Compiled,
            trace_invalidations: true,
            ..Options::default()
        }
    }
}

/// A stream that can be read back.
#[derive(Clone, Default)]
struct Recording(Arc<Mutex<Vec<u8>>>);

impl Recording {
    fn take(&self) -> String {
        String::from_utf8(std::mem::take(&mut self.0.lock().unwrap())).unwrap()
    }
}

impl Write for Recording {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Definitions, and the nodes that they use beyond the harness's own.
#[derive(Clone, Copy)]
pub struct Program<'a> {
    text: &'a str,
    extension: Extension,
}

impl Program<'_> {
    pub fn new(text: &str) -> Program<'_> {
        Program::with(|_, _, _| None, text)
    }

    pub fn with(extension: Extension, text: &str) -> Program<'_> {
        Program { text, extension }
    }

    pub fn start(self, mode: Mode) -> Machine {
        self.start_with(mode.options())
    }

    /// A new context in which the definitions have run.
    pub fn start_with(self, options: Options) -> Machine {
        let (notes, log) = (Recording::default(), Recording::default());
        let streams = Streams {
            input: Box::new(io::empty()),
            output: Box::new(notes.clone()),
            log: Box::new(log.clone()),
        };
        let context = Context::with_streams(options.clone(), streams);
        let machine = Machine { context, options, extension: self.extension, notes, log };
        machine.run(self.text).expect("the definitions run");
        machine
    }

    /// Runs `scenario` in every mode, each time in a new context.
    pub fn in_every_mode(self, scenario: impl Fn(&Machine)) {
        for mode in Mode::all() {
            let machine = self.start(mode);
            scenario(&machine);
            machine.assert_mode_took_effect();
        }
    }

    /// Checks the outcomes of expressions in every mode. In the first pass each expression meets
    /// code that was compiled for those before it, and in the second, code that has seen them all.
    pub fn check(self, cases: &[(&str, &str)]) {
        self.in_every_mode(|machine| {
            cases.iter().chain(cases).for_each(|(expression, outcome)| machine.expect(expression, outcome));
        });
    }
}

/// A context that has loaded a program.
pub struct Machine {
    pub context: Context,
    pub options: Options,
    extension: Extension,
    notes: Recording,
    log: Recording,
}

impl Machine {
    fn translate(&self, cx: &Cx, text: &str) -> Root<Target> {
        Root::new(cx, translate::program(cx, &Source::new("test", text), self.extension))
    }

    /// Runs `text` once, and returns the text of its results.
    pub fn run(&self, text: &str) -> Result<String, GuestError> {
        self.context.enter(|cx| results_of(cx, &self.translate(cx, text)))
    }

    fn outcome(&self, ending: Result<String, GuestError>) -> String {
        let notes = self.notes.take();
        let ending = ending.unwrap_or_else(|error| format!("error: {error}"));
        if notes.is_empty() { ending } else { format!("{notes}=> {ending}") }
    }

    /// Runs `expression` once.
    pub fn outcome_of(&self, expression: &str) -> String {
        self.outcome(self.run(expression))
    }

    /// Runs `expression` once, and checks its outcome.
    #[track_caller]
    pub fn expect_once(&self, expression: &str, expected: &str) {
        assert_eq!(self.outcome_of(expression), expected, "{expression} {}", self.describe());
    }

    /// Checks the outcome of `expression` again and again. At first its tree is new each time, so
    /// the functions that it calls are compiled for any arguments. Then one tree is kept, so they
    /// are inlined with its constants.
    #[track_caller]
    pub fn expect(&self, expression: &str, expected: &str) {
        let outcomes = self.context.enter(|cx| {
            let kept = self.translate(cx, expression);
            let run = |round| {
                let target = if round < REPEATS { self.translate(cx, expression) } else { kept.clone() };
                self.outcome(results_of(cx, &target).map_err(|thrown| cx.take_error(thrown)))
            };
            Ok((0..2 * REPEATS).map(run).collect::<Vec<_>>())
        });
        for (round, outcome) in outcomes.expect("nothing panics").iter().enumerate() {
            assert_eq!(outcome, expected, "{expression} in round {round} {}", self.describe());
        }
    }

    pub fn statistics(&self) -> Statistics {
        self.context.statistics()
    }

    /// What was traced since the last time this was asked.
    pub fn take_log(&self) -> String {
        self.log.take()
    }

    /// Checks that the stress options had something to work on, and that everything compiled.
    #[track_caller]
    pub fn assert_mode_took_effect(&self) {
        let (options, statistics) = (&self.options, self.statistics());
        let must_deoptimize = options.deopt_alot.is_some_and(|period| period.get() <= FEWEST_BRANCHES);
        let demands = [
            (statistics.bailouts == 0, "something could not be compiled"),
            ((statistics.compilations > 0) == options.jit, "compilation did not follow the options"),
            (statistics.deopts > 0 || !must_deoptimize, "nothing was deoptimized"),
            (statistics.gc_major > 0 || options.gc_alot.is_none(), "nothing was collected"),
        ];
        for (is_met, complaint) in demands {
            assert!(is_met, "{complaint} {}\n{}", self.describe(), self.take_log());
        }
    }

    pub fn describe(&self) -> String {
        let Options { jit, deopt_alot, gc_alot, .. } = self.options;
        format!("(jit {jit}, deopt_alot {deopt_alot:?}, gc_alot {gc_alot:?})")
    }
}

fn results_of(cx: &mut Cx, target: &Root<Target>) -> Result<String, Thrown> {
    let result = target.call(cx, &[])?;
    let results = Values::of_result(cx, result.get(cx));
    Ok((0..results.len()).map(|index| nodes::show(cx, results.get(cx, index))).collect::<Vec<_>>().join(", "))
}
