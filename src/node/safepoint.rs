//! Safepoint polls.

use lagotto_macros::intrinsic;

use super::{ErrorKind, Node, Thrown};
use crate::context::{Alarm, Cx};
use crate::stage::body::{Effect, Intrinsic};

/// A safepoint: lets other threads collect or invalidate, and fails if this one must stop.
///
/// Calls and guest loops poll by themselves. Any other loop that can run for long must call this.
#[intrinsic(Intrinsic::Effect(Effect::Poll))]
#[inline(always)]
pub fn poll(cx: &mut Cx, at: &Node) -> Result<(), Thrown> {
    if cx.thread().needs_attention() { attend(cx, Some(at)) } else { Ok(()) }
}

/// The slow path of a poll.
#[cold]
#[inline(never)]
pub(crate) fn attend(cx: &mut Cx, at: Option<&Node>) -> Result<(), Thrown> {
    cx.serve_safepoint();
    let options = cx.options();
    let (kind, message) = match cx.thread().take_alarm() {
        Some(Alarm::Cancelled) => (ErrorKind::Cancelled, "cancelled".to_owned()),
        Some(Alarm::TimedOut) => (ErrorKind::TimedOut, "time limit exceeded".to_owned()),
        Some(Alarm::OutOfMemory) => {
            (ErrorKind::OutOfMemory, format!("out of memory: the heap's limit is {} bytes", options.max_heap))
        }
        None if cx.thread().is_out_of_stack() => (
            ErrorKind::StackOverflow,
            format!("stack overflow: the stack's limit is {} bytes", options.max_stack),
        ),
        None => return Ok(()),
    };
    Err(cx.raise_kind(kind, at, message))
}
