//! Runs a program in a context of its own, and keeps all that can be observed of it.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use lagotto::{Context, ErrorKind, Options, Source, Statistics, Streams};
use lagotto_sl::SimpleLanguage;

pub struct Run {
    pub output: String,
    pub error: Option<Failure>,
    pub statistics: Statistics,
}

#[derive(Debug, PartialEq)]
pub struct Failure {
    pub kind: ErrorKind,
    /// The message, the position with its excerpt, and the stack trace.
    report: String,
}

pub fn run(program: &str, options: Options) -> Run {
    let output = Capture::default();
    let streams = Streams { output: Box::new(output.clone()), ..Streams::default() };
    let context = Context::with_streams(options, streams);
    let error = context.run(&SimpleLanguage, &Source::new("generated.sl", program)).err();
    let error = error.map(|error| Failure { kind: error.kind(), report: error.report() });
    Run { output: output.text(), error, statistics: context.statistics() }
}

impl Run {
    /// The first line of output that is not as `expected` has it. Whole outputs are too long to read.
    pub fn first_difference(&self, expected: &Run) -> Option<String> {
        let [found, expected] = [self, expected].map(|run| run.output.split('\n').map(Some).chain([None]));
        let (line, (found, expected)) = (1..).zip(found.zip(expected)).find(|(_, (a, b))| a != b)?;
        Some(format!("line {line} is {found:?} instead of {expected:?}"))
    }
}

#[derive(Clone, Default)]
struct Capture(Arc<Mutex<Vec<u8>>>);

impl Capture {
    fn text(&self) -> String {
        String::from_utf8(self.0.lock().unwrap().clone()).expect("the programs print only UTF-8")
    }
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
