//! What a host sees: languages, and contexts that run their programs.

#![forbid(unsafe_code)]

mod io;

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use crate::context::{Alarm, Cx, Options, Shared, Statistics, Streams, Thread};
use crate::jit;
use crate::node::{ErrorKind, GuestError, Target, Thrown};
use crate::source::{Position, Source, SyntaxError};
use crate::value::{Root, Value};

/// A guest language. Its state is per context: see [`Cx::local`].
pub trait Language: Sync {
    /// Its short name, which is also the extension of its files.
    fn name(&self) -> &'static str;

    /// Turns a program into a target that runs it.
    fn parse<'v>(&self, cx: &'v Cx, source: &Arc<Source>) -> Result<&'v Target, SyntaxError>;

    /// As [`Language::parse`], for one input of an interactive session.
    fn parse_input<'v>(&self, cx: &'v Cx, source: &Arc<Source>) -> Result<&'v Target, SyntaxError> {
        self.parse(cx, source)
    }

    /// Whether the launcher prints the result of a program, as it does that of an interactive input.
    fn shows_result(&self) -> bool {
        false
    }

    /// How the launcher shows `value`.
    fn display(&self, _cx: &Cx, value: Value) -> String {
        format!("{value:?}")
    }

    /// Runs whatever the program has left for its end.
    fn shut_down(&self, _cx: &mut Cx) -> Result<(), Thrown> {
        Ok(())
    }
}

/// A heap, the trees and code in it, and the threads that run them. Clones refer to the same one,
/// and several threads may be inside at once.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

impl Context {
    /// A context that uses the process's standard streams.
    pub fn new(options: Options) -> Context {
        Context::with_streams(options, Streams::default())
    }

    /// A context that uses these streams.
    pub fn with_streams(options: Options, streams: Streams) -> Context {
        if options.jit {
            jit::start();
        }
        Context(Arc::new(Shared::new(options, streams)))
    }

    /// Runs `f` inside the context, on the current thread. A guest error or a panic ends it with an
    /// error, and leaves the context usable.
    ///
    /// `f` and its result are `Send` so that no guest reference can pass between contexts.
    pub fn enter<R: Send>(
        &self,
        f: impl FnOnce(&mut Cx) -> Result<R, Thrown> + Send,
    ) -> Result<R, GuestError> {
        let internal = |message: String| GuestError::new(ErrorKind::Internal, message, None);
        let run = || Thread::run(&self.0, |cx| f(cx).map_err(|thrown| cx.take_error(thrown)));
        let result = match panic::catch_unwind(AssertUnwindSafe(run)) {
            Ok(Ok(result)) => result,
            Ok(Err(error)) => Err(internal(format!("no memory for the guest's stack: {error}"))),
            Err(payload) => {
                let text = payload
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(payload.downcast_ref::<&str>().copied());
                Err(internal(format!("panic: {}", text.unwrap_or("no message"))))
            }
        };
        let flushed = self.0.output.lock().flush();
        result.and_then(|result| flushed.map(|()| result).map_err(|error| internal(io::cannot_write(&error))))
    }

    /// Runs a program to its end, with what it has left for then, and returns its result.
    pub fn run(&self, language: &dyn Language, source: &Arc<Source>) -> Result<Root, GuestError> {
        self.run_then(language, source, |_, result| Ok(result))
    }

    /// As [`Context::run`], but `finish` gets the result before the language shuts down.
    pub(crate) fn run_then<R: Send>(
        &self,
        language: &dyn Language,
        source: &Arc<Source>,
        finish: impl FnOnce(&Cx, Root) -> Result<R, Thrown> + Send,
    ) -> Result<R, GuestError> {
        let result = self.enter(|cx| {
            let result = cx.parse(source, |cx| language.parse(cx, source))?.call(cx, &[])?;
            finish(cx, result)
        });
        if !matches!(&result, Err(error) if matches!(error.kind(), ErrorKind::Cancelled | ErrorKind::TimedOut))
        {
            let shut_down = self.enter(|cx| language.shut_down(cx));
            return result.and_then(|result| shut_down.map(|()| result));
        }
        result
    }

    /// Ends what every thread inside is running, at its next safepoint, with [`ErrorKind::Cancelled`].
    pub fn cancel(&self) {
        self.0.rendezvous.raise_alarm(Alarm::Cancelled);
    }

    /// As [`Context::cancel`], with [`ErrorKind::TimedOut`].
    pub fn time_out(&self) {
        self.0.rendezvous.raise_alarm(Alarm::TimedOut);
    }

    /// Writes out what the program has printed, unless it is stuck in writing.
    #[cfg(feature = "launcher")]
    pub(crate) fn salvage_output(&self) {
        let _ = self.0.output.try_lock().map(|mut output| output.flush());
    }

    /// What the context has done so far.
    pub fn statistics(&self) -> Statistics {
        let mut statistics = self.0.statistics.lock().clone();
        statistics.allocated_bytes = self.0.space.lock().allocated() as u64;
        statistics
    }
}

impl Cx {
    /// Runs a parser on `source`, and raises its error if it has one.
    pub fn parse(
        &self,
        source: &Arc<Source>,
        parser: impl FnOnce(&Cx) -> Result<&Target, SyntaxError>,
    ) -> Result<Root<Target>, Thrown> {
        if source.text().len() > Source::MAX_LEN {
            let message = format!("{} is longer than the limit of {} bytes", source.name(), Source::MAX_LEN);
            return Err(self.raise_kind(ErrorKind::Syntax, None, message));
        }
        match parser(self) {
            Ok(target) => Ok(Root::new(self, target)),
            Err(error) => Err(self.raise_syntax_error(source, error)),
        }
    }

    /// Raises an error that a parser found in `source`.
    pub fn raise_syntax_error(&self, source: &Arc<Source>, error: SyntaxError) -> Thrown {
        self.raise_error(
            None,
            GuestError::new(ErrorKind::Syntax, error.message, Some(Position::new(source, error.span))),
        )
    }
}
