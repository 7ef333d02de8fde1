//! The locals of one activation. In compiled code they are SSA values, and no frame exists.

use std::cell::Cell;
use std::ptr;

use lagotto_macros::staged;

use super::{Flow, ListSlot, Node, Slot, Slots, TailCallSlot, Target, Unwind};
use crate::context::{Cx, Thread};
use crate::stage::body::{Access, Intrinsic};
use crate::stage::library::OptionMethods as _;
use crate::stage::portable::{Ambient, Argument};
use crate::stage::types::ambient_parameter;
use crate::stage::{ops, unrolled};
use crate::value::{Value, Values};
use crate::word::encoding;

/// One record of a thread's guest stack: an interpreter frame, or an entry into compiled code.
#[repr(C)]
pub(crate) struct Link {
    pub outer: *const Link,
    /// The node that made the call, if the interpreter did.
    pub called_from: *const Node,
    /// Null in an entry into compiled code.
    pub target: *const Target,
}

/// Unlinks a record, also when unwinding.
struct Linked<'a>(&'a Thread, *const Link);

impl Drop for Linked<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.top.set(self.1.cast());
    }
}

impl Link {
    /// The record that goes on top of the thread's stack now.
    #[inline(always)]
    pub fn new(cx: &Cx, called_from: *const Node, target: *const Target) -> Link {
        Link { outer: cx.thread().top.get().cast(), called_from, target }
    }

    /// Runs `f` with `link` on top of the stack.
    ///
    /// # Safety
    ///
    /// `link` is from [`Link::new`], and starts a frame or an entry that outlives the call.
    #[inline(always)]
    pub unsafe fn enter<R>(link: *const Link, cx: &mut Cx, f: impl FnOnce(&mut Cx) -> R) -> R {
        // SAFETY: the caller vouches for the link, and the thread outlives its `Cx`.
        let linked = unsafe { Linked(&*ptr::from_ref(cx.thread()), (*link).outer) };
        linked.0.top.set(ptr::with_exposed_provenance(link.expose_provenance()));
        f(cx)
    }
}

/// The locals of the running function. Only staged code can use it.
#[repr(C)]
pub struct Frame {
    pub(crate) link: Link,
    len: usize,
    /// The slots follow.
    slots: [Cell<u64>; 0],
}

/// A frame with room for `N` slots.
#[repr(C)]
struct InlineFrame<const N: usize>(Frame, [Cell<u64>; N]);

/// A frame of any size, off the native stack.
pub(crate) struct FrameBuffer(Box<[Cell<u64>]>);

impl Frame {
    pub(crate) const SLOTS: usize = size_of::<Frame>();

    #[inline(always)]
    fn header(cx: &Cx, called_from: *const Node, target: &Target) -> Frame {
        Frame { link: Link::new(cx, called_from, target), len: target.slot_count(), slots: [] }
    }

    /// Runs `f` in a new frame on the native stack.
    ///
    /// # Safety
    ///
    /// `target` has at most `N` slots.
    #[inline(always)]
    pub(super) unsafe fn on_stack<const N: usize, R>(
        cx: &mut Cx,
        called_from: *const Node,
        target: &Target,
        f: impl FnOnce(&mut Cx, &Frame) -> R,
    ) -> R {
        let frame =
            InlineFrame(Frame::header(cx, called_from, target), [const { Cell::new(encoding::UNSET) }; N]);
        // SAFETY: the frame is new, and has room for its slots.
        unsafe { Link::enter(ptr::from_ref(&frame).cast(), cx, |cx| f(cx, &frame.0)) }
    }

    #[inline(always)]
    pub(crate) fn slots(&self) -> &[Cell<u64>] {
        // SAFETY: that many slots follow the frame, whose address was exposed when it was linked.
        unsafe {
            std::slice::from_raw_parts(ptr::with_exposed_provenance(self.slots.as_ptr().addr()), self.len)
        }
    }

    #[inline(always)]
    fn slot(&self, slot: Slot) -> &Cell<u64> {
        self.slots().get(slot.index()).unwrap_or_else(|| ops::panic("a slot of another function's layout"))
    }

    pub(crate) fn target(&self) -> &Target {
        // SAFETY: the frame keeps its target alive.
        unsafe { &*self.link.target }
    }
}

impl FrameBuffer {
    /// Runs `f` in a new frame.
    pub fn run<R>(
        cx: &mut Cx,
        called_from: *const Node,
        target: &Target,
        f: impl FnOnce(&mut Cx, &Frame) -> R,
    ) -> R {
        let buffer =
            FrameBuffer(vec![Cell::new(encoding::UNSET); Frame::SLOTS / 8 + target.slot_count()].into());
        let words = ptr::from_ref(&*buffer.0) as *mut [u64];
        // SAFETY: the buffer is all cells, and has room for the header and the slots.
        unsafe {
            words.cast::<Frame>().write(Frame::header(cx, called_from, target));
            cx.with_scanned(words, |cx| Link::enter(words.cast(), cx, |cx| f(cx, &*words.cast())))
        }
    }
}

#[staged]
impl Frame {
    /// The value in `slot`, which must be a constant to the compiler.
    #[intrinsic(Intrinsic::Access(Access::GetLocal))]
    #[inline(always)]
    pub fn get(&self, slot: Slot) -> Value {
        // SAFETY: slots hold values, and only staged code can have a frame.
        unsafe { Value::from_word(self.slot(slot).get()) }
    }

    /// Puts `value` in `slot`, which must be a constant to the compiler.
    #[intrinsic(Intrinsic::Access(Access::SetLocal))]
    #[inline(always)]
    pub fn set(&self, slot: Slot, value: Value) {
        self.slot(slot).set(value.word());
    }

    /// Ends the lifetime of the locals in `slots`, so that compiled code need not keep them.
    #[inline(always)]
    pub fn clear(&self, slots: Slots) {
        for index in unrolled(slots.count as usize) {
            self.set(slots.first.plus(index), Value::UNSET);
        }
    }

    /// The list in `slot`.
    pub fn list(&self, slot: ListSlot) -> Values {
        let mut list = Values::EMPTY;
        list.len = self.get(slot.0).as_int().unwrap_or(0) as usize;
        for index in unrolled(Values::INLINE) {
            list.inline[index] = self.get(slot.0.plus(1 + index));
        }
        list.rest = self.get(slot.0.plus(1 + Values::INLINE));
        list
    }

    /// Puts `list` in `slot`.
    pub fn set_list(&self, cx: &Cx, slot: ListSlot, list: Values) {
        self.set(slot.0, Value::int(cx, list.len as i64));
        for index in unrolled(Values::INLINE) {
            self.set(slot.0.plus(1 + index), list.inline[index]);
        }
        self.set(slot.0.plus(1 + Values::INLINE), list.rest);
    }

    /// The flow that returns `result` from the function.
    #[inline(always)]
    pub fn leave(&self, result: Value) -> Flow {
        self.set(Slot::RESULT, result);
        Err(Unwind::RETURN)
    }

    /// What the function is returning, while [`Unwind::RETURN`] unwinds.
    #[inline(always)]
    pub fn result(&self) -> Value {
        self.get(Slot::RESULT)
    }

    /// The flow that ends the function and then calls `target`, in constant stack space.
    pub fn tail_call(
        &self,
        cx: &Cx,
        slot: TailCallSlot,
        target: &Target,
        callee: Value,
        arguments: Values,
    ) -> Flow {
        self.set(slot.0, Value::of(target));
        self.set(slot.0.plus(1), callee);
        self.set_list(cx, ListSlot(slot.0.plus(2)), arguments);
        Err(Unwind::TAIL_CALL)
    }
}

ambient_parameter!(&Frame: Frame);

// SAFETY: it is not a boundary argument, so only the resume interpreter passes it, which has one.
unsafe impl Argument for &Frame {
    const WIDTH: usize = 0;
    type Held = ();

    fn hold(&self) {}

    unsafe fn receive(ambient: Ambient, _: *const u64) -> Self {
        // SAFETY: as above.
        unsafe { &*ambient.frame.cast() }
    }
}
