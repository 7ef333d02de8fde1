//! Calling a target from the interpreter.

use std::mem::MaybeUninit;
use std::ptr;

use lagotto_macros::{Staged, boundary, intrinsic, part, staged};

use super::tier::compiler_for;
use super::{Frame, FrameBuffer, Node, Target, Thrown, attend};
use crate::assumption::{BranchProfile, Stable};
use crate::context::Cx;
use crate::stage::body::{Effect, Intrinsic};
use crate::stage::{deoptimize, unrolled};
use crate::value::{Root, Value, Values, same};
use crate::word::encoding;

/// A call that is about to be made. Compiled code passes its words in registers.
#[derive(Clone, Copy, Staged)]
#[repr(C)]
pub(crate) struct Invocation<'v> {
    pub target: &'v Target,
    pub callee: Value<'v>,
    pub arguments: Values<'v>,
}

/// The indices of an invocation's words.
impl Invocation<'_> {
    pub const TARGET: usize = 0;
    pub const CALLEE: usize = 1;
    pub const LEN: usize = 2;
    pub const FIRST_ARGUMENT: usize = 3;
}

/// How an activation ends.
#[derive(Clone, Copy, Staged)]
pub(crate) enum Exit<'v> {
    Return(Value<'v>),
    Throw,
    TailCall(Invocation<'v>),
}

/// The discriminants of its first variants.
impl Exit<'_> {
    pub const RETURN: u64 = 0;
    pub const THROW: u64 = 1;
}

/// An [`Exit`] in one word: a value, or a marker. A tail call's invocation is left in a buffer.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub(crate) struct Outcome(pub u64);

impl Outcome {
    pub const THROWN: Outcome = Outcome(encoding::THROWN);
    pub const TAIL_CALL: Outcome = Outcome(encoding::TAIL_CALL);

    /// Ends an activation. It polls, since a deep recursion may do all its work on the way out.
    #[inline(always)]
    pub fn of(cx: &mut Cx, exit: Exit, tail_call: &mut MaybeUninit<Invocation<'static>>) -> Outcome {
        match exit {
            Exit::Return(_) if cx.thread().needs_attention() && attend(cx, None).is_err() => Outcome::THROWN,
            Exit::Return(value) => Outcome(value.word()),
            Exit::Throw => Outcome::THROWN,
            Exit::TailCall(invocation) => {
                // SAFETY: the buffer is on the stack, and is read before anything else happens.
                unsafe { tail_call.as_mut_ptr().cast::<Invocation>().write(invocation) };
                Outcome::TAIL_CALL
            }
        }
    }

    /// Makes any pending tail calls, and returns the result of the last.
    ///
    /// # Safety
    ///
    /// The outcome has just been returned, with this buffer.
    #[inline(always)]
    pub unsafe fn finish<'v>(
        mut self,
        cx: &mut Cx,
        site: *const Node,
        tail_call: &mut MaybeUninit<Invocation<'static>>,
    ) -> Result<Value<'v>, Thrown> {
        if self == Outcome::TAIL_CALL {
            // SAFETY: the caller vouches for the buffer.
            self = unsafe { trampoline(cx, site, tail_call) };
        }
        // SAFETY: any other outcome is a value.
        if self == Outcome::THROWN { Err(Thrown::PENDING) } else { Ok(unsafe { Value::from_word(self.0) }) }
    }
}

/// # Safety
///
/// `tail_call` holds an invocation.
#[inline(never)]
unsafe fn trampoline(
    cx: &mut Cx,
    site: *const Node,
    tail_call: &mut MaybeUninit<Invocation<'static>>,
) -> Outcome {
    loop {
        // SAFETY: the caller vouches for the first, and each outcome for the next.
        let Invocation { target, callee, arguments } = unsafe { tail_call.assume_init() };
        let outcome = activate(cx, site, target, callee, &arguments, tail_call);
        if outcome != Outcome::TAIL_CALL {
            return outcome;
        }
    }
}

/// One activation, in whichever tier the target is.
#[inline(always)]
fn activate(
    cx: &mut Cx,
    site: *const Node,
    target: &Target,
    callee: Value,
    arguments: &Values,
    tail_call: &mut MaybeUninit<Invocation<'static>>,
) -> Outcome {
    // SAFETY: the site is null or a node that is running.
    if cx.thread().needs_attention() && attend(cx, unsafe { site.as_ref() }).is_err() {
        return Outcome::THROWN;
    }
    if target.tier.tick(cx)
        && let Some(outcome) = hot_call(cx, site, target, callee, arguments)
    {
        return outcome;
    }
    interpret(cx, site, target, callee, arguments, tail_call)
}

#[cold]
#[inline(never)]
fn hot_call(
    cx: &mut Cx,
    site: *const Node,
    target: &Target,
    callee: Value,
    arguments: &Values,
) -> Option<Outcome> {
    compiler_for(cx, &target.tier)?.hot_call(cx, site, (target, callee, arguments))
}

/// One activation, in the interpreter.
#[inline(always)]
pub(crate) fn interpret(
    cx: &mut Cx,
    site: *const Node,
    target: &Target,
    callee: Value,
    arguments: &Values,
    tail_call: &mut MaybeUninit<Invocation<'static>>,
) -> Outcome {
    /// With `N` zero, the frame goes off the stack.
    #[inline(never)]
    unsafe fn in_frame<const N: usize>(
        cx: &mut Cx,
        site: *const Node,
        target: &Target,
        callee: Value,
        arguments: &Values,
        tail_call: &mut MaybeUninit<Invocation<'static>>,
    ) -> Outcome {
        let run = |cx: &mut Cx, frame: &Frame| {
            // SAFETY: the exit is on the stack, where a collection finds it.
            Outcome::of(unsafe { Cx::of(cx.thread()) }, target.run(cx, frame, callee, arguments), tail_call)
        };
        if N == 0 {
            FrameBuffer::run(cx, site, target, run)
        } else {
            // SAFETY: the caller chose `N` for the target.
            unsafe { Frame::on_stack::<N, _>(cx, site, target, run) }
        }
    }

    // SAFETY: each size has room.
    unsafe {
        match target.slot_count() {
            0..=6 => in_frame::<6>(cx, site, target, callee, arguments, tail_call),
            7..=16 => in_frame::<16>(cx, site, target, callee, arguments, tail_call),
            17..=48 => in_frame::<48>(cx, site, target, callee, arguments, tail_call),
            _ => in_frame::<0>(cx, site, target, callee, arguments, tail_call),
        }
    }
}

#[inline(always)]
fn call_from<'v>(
    cx: &'v mut Cx,
    site: *const Node,
    target: &Target,
    callee: Value,
    arguments: &Values,
) -> Result<Value<'v>, Thrown> {
    let mut tail_call = MaybeUninit::uninit();
    // SAFETY: the outcome is fresh.
    unsafe { activate(cx, site, target, callee, arguments, &mut tail_call).finish(cx, site, &mut tail_call) }
}

/// Calls `target`. Stack traces place the call at `site`, and the function can read `callee` from
/// its [callee slot](super::FrameLayout::callee).
///
/// The compiler may inline the call if `target` is a constant, which a [`CallSite`] sees to.
#[intrinsic(Intrinsic::Effect(Effect::Call))]
#[inline]
pub fn call(
    cx: &mut Cx,
    site: &Node,
    target: &Target,
    callee: Value,
    arguments: &Values,
) -> Result<Value, Thrown> {
    call_from(cx, site, target, callee, arguments)
}

impl Root<Target> {
    /// Calls the target from plain Rust, with nil as the callee.
    pub fn call(&self, cx: &mut Cx, arguments: &[Root]) -> Result<Root, Thrown> {
        // SAFETY: the roots keep these alive, and the list and the result are on the stack.
        let same_thread: &Cx = unsafe { Cx::of(cx.thread()) };
        let mut list = Values::EMPTY;
        arguments.iter().for_each(|argument| list.push(same_thread, argument.get(same_thread)));
        let result = call_from(cx, ptr::null(), self.get(same_thread), Value::NIL, &list)?;
        Ok(Root::new(same_thread, result))
    }
}

/// An inline cache of the targets that one node has called.
#[part]
pub struct CallSite {
    first: Stable<Option<Target>>,
    second: Stable<Option<Target>>,
    third: Stable<Option<Target>>,
    megamorphic: BranchProfile,
}

#[staged]
impl CallSite {
    /// As [`call`], but each of the first three targets is a constant to the compiler.
    #[inline(always)]
    pub fn call(
        &self,
        cx: &mut Cx,
        site: &Node,
        target: &Target,
        callee: Value,
        arguments: &Values,
    ) -> Result<Value, Thrown> {
        for index in unrolled(3) {
            let entry = match index {
                0 => &self.first,
                1 => &self.second,
                _ => &self.third,
            };
            let Some(known) = entry.get(cx) else {
                deoptimize();
                remember(cx, entry, target);
                return call_rarely(cx, site, target, callee, arguments);
            };
            if same(known, target) {
                return call(cx, site, known, callee, arguments);
            }
        }
        self.megamorphic.enter(cx);
        call_rarely(cx, site, target, callee, arguments)
    }
}

#[boundary]
#[cold]
fn remember(cx: &Cx, entry: &Stable<Option<Target>>, target: &Target) {
    entry.update(cx, &format_args!("a call site met {:?}", target.name()), |known| known.or(Some(target)));
}

/// Keeps the interpreter's code for a call site small.
#[staged]
#[inline(never)]
fn call_rarely(
    cx: &mut Cx,
    site: &Node,
    target: &Target,
    callee: Value,
    arguments: &Values,
) -> Result<Value, Thrown> {
    call(cx, site, target, callee, arguments)
}
