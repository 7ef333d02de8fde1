//! What compiled code needs while it runs: entering it, its calls back into Rust, walking its
//! frames, and leaving it.

mod code;
mod deoptimize;
mod frames;
mod helpers;
mod resume;

use std::{panic, ptr};

pub use code::Code;
pub use frames::walk;
pub use helpers::HELPERS;

use super::abi::Entry;
use super::stubs;
use crate::context::Cx;
use crate::node::{Flow, Frame, Invocation, Link, Node, Outcome};
use crate::stage::Portable;
use crate::value::{Value, Values};

/// # Safety
///
/// `start` is valid code that takes `invocation`, or else `frame`, the innermost one.
unsafe fn enter(
    cx: &mut Cx,
    site: *const Node,
    start: usize,
    invocation: &Invocation,
    frame: *const Frame,
) -> (Outcome, Entry) {
    let outer_exit = cx.thread().exit.get();
    let mut entry =
        Entry { link: Link::new(cx, site, ptr::null()), outer_exit, stack_pointer: 0, frame, flow: [0; 3] };
    let record = &raw mut entry;
    // SAFETY: the caller vouches for the code, and the record outlives the call.
    let outcome = unsafe {
        Link::enter(record.cast(), cx, |cx| (stubs().enter)(cx.thread(), record, invocation, start))
    };
    cx.thread().exit.set(outer_exit);
    if let Some(payload) = cx.thread().panic.take() {
        frames::forget_below(cx, entry.stack_pointer);
        panic::resume_unwind(payload);
    }
    (outcome, entry)
}

/// # Safety
///
/// `start` is valid code for the invocation's target.
pub unsafe fn call(cx: &mut Cx, site: *const Node, start: usize, invocation: &Invocation) -> Outcome {
    // SAFETY: the caller vouches for it.
    unsafe { enter(cx, site, start, invocation, ptr::null()) }.0
}

/// The flow that the loop ended with, unless the interpreter is to go on with it.
///
/// # Safety
///
/// `start` is valid code for a loop of `frame`, the innermost one.
pub unsafe fn run_loop<'v>(cx: &'v mut Cx, frame: &Frame, start: usize) -> Option<Flow<'v>> {
    let unused = Invocation { target: frame.target(), callee: Value::NIL, arguments: Values::EMPTY };
    // SAFETY: the caller vouches for the code, which leaves a flow if it says that the loop ended.
    unsafe {
        let (outcome, entry) = enter(cx, ptr::null(), start, &unused, frame);
        (outcome == Entry::LOOP_ENDED).then(|| Flow::read(entry.flow.as_ptr()))
    }
}
