//! Safepoint polls.

use lagotto_macros::intrinsic;

use super::{ErrorKind, GuestError, Node, Thrown};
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
    let alarm = cx.thread().take_alarm();
    let (kind, message) = match alarm {
        Some(Alarm::Cancelled) => (ErrorKind::Cancelled, "cancelled".to_owned()),
        Some(Alarm::TimedOut) => (ErrorKind::TimedOut, "time limit exceeded".to_owned()),
        Some(Alarm::OutOfMemory { .. }) => (ErrorKind::OutOfMemory, heap_limit(cx)),
        None if cx.thread().is_out_of_stack() => (
            ErrorKind::StackOverflow,
            format!("stack overflow: the stack's limit is {} bytes", cx.options().max_stack),
        ),
        None => return Ok(()),
    };
    let error = GuestError::new(kind, message, None);
    Err(cx.raise_error(
        at,
        if alarm == Some(Alarm::OutOfMemory { is_fatal: true }) { error.fatal() } else { error },
    ))
}

fn heap_limit(cx: &Cx) -> String {
    format!("out of memory: the heap's limit is {} bytes", cx.options().max_heap)
}

impl Cx {
    /// Raises an error at `site` if the heap could never hold `bytes`. Allocation itself does not
    /// fail, so ask this before any whose size a guest has chosen.
    pub fn check_allocation(&self, site: &Node, bytes: usize) -> Result<(), Thrown> {
        if bytes > self.options().max_heap {
            return Err(self.raise_kind(ErrorKind::OutOfMemory, Some(site), heap_limit(self)));
        }
        Ok(())
    }
}
