//! Guest errors. While one unwinds, it waits in its thread, and nodes pass on only a [`Thrown`].

use std::fmt;
use std::ops::ControlFlow;

use lagotto_macros::{heap, staged};

use super::{Node, Thrown};
use crate::context::Cx;
use crate::source::Position;
use crate::value::{Host, HostData, Ref, Root, Value};

/// A stack trace keeps this many of the innermost activations.
const MAX_TRACE: usize = 32;

/// What went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The source could not be parsed.
    Syntax,
    /// The language or the program raised it.
    Runtime,
    /// The stack passed its limit.
    StackOverflow,
    /// The heap passed its limit.
    OutOfMemory,
    /// The host cancelled the program.
    Cancelled,
    /// The program's time ran out.
    TimedOut,
    /// The program asked to end with this status.
    Exit(i32),
    /// Rust code panicked, or the system refused what the engine needs.
    Internal,
}

impl ErrorKind {
    /// Whether a guest's own handlers and cleanups see it. They stop seeing `OutOfMemory` once the
    /// heap has stayed over its limit and grown a quarter beyond it.
    pub fn is_catchable(self) -> bool {
        matches!(
            self,
            ErrorKind::Syntax | ErrorKind::Runtime | ErrorKind::StackOverflow | ErrorKind::OutOfMemory
        )
    }
}

/// One activation in a stack trace.
#[derive(Clone, Debug)]
pub struct TraceEntry {
    /// The name of its function.
    pub function: String,
    /// Where it was.
    pub position: Option<Position>,
}

/// An error that a guest program ended with. It displays as its message.
#[derive(Clone, Debug)]
pub struct GuestError {
    kind: ErrorKind,
    message: String,
    position: Option<Position>,
    trace: Vec<TraceEntry>,
    is_trace_cut: bool,
    is_catchable: bool,
    payload: Option<Root>,
}

impl GuestError {
    /// An error with no stack trace.
    pub fn new(kind: ErrorKind, message: impl Into<String>, position: Option<Position>) -> GuestError {
        GuestError {
            kind,
            message: message.into(),
            position,
            trace: Vec::new(),
            is_trace_cut: false,
            is_catchable: kind.is_catchable(),
            payload: None,
        }
    }

    /// The same error, but one that no guest can catch.
    pub(super) fn fatal(self) -> GuestError {
        GuestError { is_catchable: false, ..self }
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The language's words for it.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The innermost place in guest source that it came from.
    pub fn position(&self) -> Option<&Position> {
        self.position.as_ref()
    }

    /// The activations when it was raised, innermost first: at most 32.
    pub fn trace(&self) -> &[TraceEntry] {
        &self.trace
    }

    /// The value that the program threw, if it threw one.
    pub fn payload(&self) -> Option<&Root> {
        self.payload.as_ref()
    }

    /// The message, the source that it points to, and the stack trace.
    pub fn report(&self) -> String {
        let mut report = match &self.position {
            Some(position) => position.excerpt(&self.message),
            None => format!("error: {}", self.message),
        };
        for TraceEntry { function, position } in &self.trace {
            report += &match position {
                Some(position) => format!("\n    at {function} ({position})"),
                None => format!("\n    at {function}"),
            };
        }
        if self.is_trace_cut {
            report += "\n    ...";
        }
        report
    }
}

impl fmt::Display for GuestError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for GuestError {}

impl HostData for GuestError {
    fn outside_bytes(&self) -> usize {
        self.message.outside_bytes() + self.trace.outside_bytes()
    }
}

impl Cx {
    /// Raises a run-time error at `node`, which is in the running function.
    pub fn raise(&self, node: &Node, message: impl Into<String>) -> Thrown {
        self.raise_kind(ErrorKind::Runtime, Some(node), message)
    }

    /// Raises an error of any kind.
    pub fn raise_kind(&self, kind: ErrorKind, node: Option<&Node>, message: impl Into<String>) -> Thrown {
        self.raise_error(node, GuestError::new(kind, message, None))
    }

    /// Raises a run-time error that carries `payload` to whatever catches it.
    pub fn throw(&self, node: &Node, message: impl Into<String>, payload: Value) -> Thrown {
        let error = GuestError::new(ErrorKind::Runtime, message, None);
        self.raise_error(Some(node), GuestError { payload: Some(Root::new(self, payload)), ..error })
    }

    /// Raises `error`, with the current stack as its trace.
    pub fn raise_error(&self, node: Option<&Node>, mut error: GuestError) -> Thrown {
        error.trace.clear();
        self.walk_stack(node, |activation| {
            error.is_trace_cut = error.trace.len() == MAX_TRACE;
            if error.is_trace_cut {
                return ControlFlow::Break(());
            }
            error.trace.push(TraceEntry {
                function: activation.target().name().into(),
                position: activation.position(),
            });
            ControlFlow::Continue(())
        });
        error.position =
            error.position.or_else(|| error.trace.iter().find_map(|entry| entry.position.clone()));
        self.set_pending(error)
    }

    fn set_pending(&self, error: GuestError) -> Thrown {
        self.thread().error.set(Some(Box::new(error)));
        Thrown::PENDING
    }

    /// Ends the unwinding, and returns its error. This is for hosts: it takes even those that a
    /// guest must not catch.
    pub fn take_error(&self, _: Thrown) -> GuestError {
        let error = self.thread().error.take().and_then(|error| error.downcast().ok());
        error.map_or_else(
            || GuestError::new(ErrorKind::Internal, "a node unwound without an error", None),
            |error| *error,
        )
    }
}

/// An error that a guest has caught.
#[heap]
pub struct Caught {
    payload: Ref,
    has_payload: bool,
    error: Host<GuestError>,
}

#[staged]
impl Caught {
    /// Catches the pending error. If a guest may not, it stays pending.
    #[boundary]
    pub fn take(cx: &Cx) -> Result<&Caught, Thrown> {
        let mut error = cx.take_error(Thrown::PENDING);
        if !error.is_catchable {
            return Err(cx.set_pending(error));
        }
        // A root inside the heap would keep a cycle alive.
        let payload = error.payload.take().map(|payload| payload.get(cx));
        Ok(Caught::alloc(cx, payload.unwrap_or(Value::NIL), payload.is_some(), error))
    }

    /// The value that was thrown, if one was.
    pub fn payload(&self) -> Option<Value> {
        if self.has_payload { Some(self.payload.get()) } else { None }
    }

    /// Raises it again, with the trace that it had.
    #[boundary]
    pub fn rethrow(&self, cx: &Cx) -> Thrown {
        let payload = self.payload().map(|payload| Root::new(cx, payload));
        cx.set_pending(GuestError { payload, ..self.error().clone() })
    }
}

impl Caught {
    /// Its kind, message and trace.
    pub fn error(&self) -> &GuestError {
        self.error.get()
    }
}
