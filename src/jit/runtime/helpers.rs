//! The functions that compiled code calls.
//!
//! No panic unwinds into a compiled frame. A helper catches it and returns to a stub that drops all
//! the frames of the entry, which have nothing to clean up; the panic resumes from there.

use std::mem::MaybeUninit;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;

use super::deoptimize::deoptimize;
use super::frames::{CompiledFrame, return_address};
use crate::context::{Cx, Thread};
use crate::jit::abi::{Helpers, Registers};
use crate::jit::unit::Unit;
use crate::jit::{code_for, stubs};
use crate::node::{self, Invocation, Outcome};
use crate::stage::Portable;
use crate::stage::portable::{Ambient, Shim};
use crate::value::Value;
use crate::word::{Op, encoding};

/// Runs `f` for compiled code. Afterwards the thread's `exit` is the frame to return to.
#[inline(always)]
fn guarded(thread: &Thread, f: impl FnOnce(&mut Cx)) {
    // SAFETY: compiled code keeps its references on the stack.
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| f(unsafe { Cx::of(thread) }))) {
        thread.panic.set(Some(payload));
        // SAFETY: that frame is in a call, which is about to return.
        unsafe { return_address(thread.exit.get()).write(stubs().abandon) };
    }
}

/// A helper that turns the stub's word into its result.
macro_rules! helper {
    (|$cx:ident, $registers:ident, $word:pat_param| $result:expr) => {{
        unsafe extern "C" fn helper(thread: &Thread, $registers: *mut Registers) {
            // SAFETY: the stub passes the registers that it saved, for a caller that has set them up.
            guarded(thread, |$cx| unsafe {
                let $word = std::mem::replace(&mut (*$registers).word, Outcome::THROWN.0);
                (*$registers).word = $result;
            })
        }
        helper
    }};
}

pub static HELPERS: Helpers = Helpers {
    allocate: helper!(|cx, registers, bytes| cx.allocate_cell(bytes as usize) as u64),
    box_int: helper!(|cx, registers, int| Value::int(cx, int as i64).word()),
    box_float: helper!(|cx, registers, bits| Value::float(cx, f64::from_bits(bits)).word()),
    evaluate: helper!(|cx, registers, op| {
        let [a, b] = ptr::with_exposed_provenance::<[u64; 2]>(cx.thread().exit.get()).read();
        (*ptr::with_exposed_provenance::<Op>(op as usize)).evaluate([a, b, 0]).unwrap_or_default()
    }),
    poll: helper!(|cx, registers, _| poll(cx)),
    interpret: helper!(|cx, registers, _| interpret(cx, &mut (*registers).invocation).0),
    deoptimize: helper!(|cx, registers, _| deoptimize(cx, &mut (*registers).invocation).0),
    native,
};

/// It polls afterwards. Compiled code does not as it returns, and only a boundary can do unbounded
/// work on the way out of a recursion.
#[allow(improper_ctypes_definitions, reason = "compiled code only passes the shim along")]
unsafe extern "C" fn native(thread: &Thread, shim: Shim) {
    let ambient = Ambient { thread: ptr::from_ref(thread).cast(), frame: ptr::null() };
    // SAFETY: the caller has put the arguments at its stack pointer, and a boundary takes no frame.
    // Its results are then on the stack too.
    guarded(thread, |cx| unsafe {
        shim(ambient, ptr::with_exposed_provenance_mut(thread.exit.get()));
        if thread.needs_attention() {
            poll(cx);
        }
    });
}

/// # Safety
///
/// A compiled frame has called the running helper from a site.
unsafe fn poll(cx: &mut Cx) -> u64 {
    cx.serve_safepoint();
    // The interpreter polls again, and raises the error.
    if cx.thread().has_alarm() || cx.thread().is_out_of_stack() {
        // SAFETY: the caller vouches for the frame.
        unsafe { CompiledFrame::innermost(cx) }.evict();
    }
    0
}

/// Makes a call for compiled code, whose callee has no code or has to poll first.
///
/// # Safety
///
/// `buffer` holds the words of an invocation that its target reads.
unsafe fn interpret(cx: &mut Cx, buffer: &mut MaybeUninit<Invocation<'static>>) -> Outcome {
    let words = buffer.as_mut_ptr().cast::<[u64; Invocation::WORDS]>();
    // SAFETY: the target is always passed, and the other words are made valid before they are read.
    let Invocation { target, callee, arguments } = unsafe {
        let target = <&node::Target>::read(words.cast());
        for (index, word) in (*words).iter_mut().enumerate().filter(|&(index, _)| !target.reads_word(index)) {
            *word = if index == Invocation::LEN { 0 } else { encoding::NIL };
        }
        buffer.assume_init()
    };
    if cx.thread().needs_attention() && node::attend(cx, None).is_err() {
        return Outcome::THROWN;
    }
    if target.tier.tick(cx) && code_for(cx, Unit::function(target)).is_some() {
        return Outcome::TAIL_CALL;
    }
    node::interpret(cx, ptr::null(), target, callee, &arguments, buffer)
}
