//! The state of one thread inside one context. Compiled code keeps a register pointing to it.

use std::any::Any;
use std::cell::{Cell, RefCell, UnsafeCell};
use std::io;
use std::mem::offset_of;
use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};

use corosensei::stack::{DefaultStack, Stack};
use parking_lot::Mutex;

use super::{Cx, Shared};
use crate::heap::Allocator;
use crate::os;
use crate::word::encoding;

/// Stack beyond the limit, for the native code that runs between two checks: a parser, or the
/// compiler. Only the pages that are touched take memory.
const STACK_RESERVE: usize = 16 << 20;

/// The size of the buffer for multiple results.
pub(crate) const RESULT_WORDS: usize = 10;

/// Why a thread must unwind at its next safepoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Alarm {
    Cancelled,
    TimedOut,
    OutOfMemory { is_fatal: bool },
}

/// Other threads touch only `limit` and `alarm`, unless this one is parked.
#[repr(C)]
pub(crate) struct Thread {
    /// The lowest allowed stack pointer, or the highest address to ask for a safepoint: one
    /// comparison serves both.
    limit: AtomicUsize,
    /// The stack pointer of the compiled frame that last called native code.
    pub exit: Cell<usize>,
    /// The innermost record of the guest stack.
    pub top: Cell<*const ()>,
    /// Counts down to the next forced deoptimization.
    pub deopt_countdown: Cell<u64>,
    /// A list of values: its length, then values.
    pub results: [Cell<u64>; RESULT_WORDS],
    pub(super) allocator: UnsafeCell<Allocator>,
    shared: *const Shared,
    pub stack: Range<usize>,
    /// The stack pointer, while the thread is parked.
    pub(super) parked_at: Cell<usize>,
    /// Buffers off the stack that the collector scans like it.
    pub(super) scanned: RefCell<Vec<Range<usize>>>,
    /// Their size. They are frames, so they count against the stack's limit.
    pub(super) scanned_bytes: Cell<usize>,
    pub(super) allocations: Cell<u32>,
    pub(super) alarm: Mutex<Option<Alarm>>,
    /// The guest error on its way up.
    pub error: Cell<Option<Box<dyn Any + Send>>>,
    /// The panic on its way past compiled frames.
    pub panic: Cell<Option<Box<dyn Any + Send>>>,
}

impl Thread {
    pub const LIMIT: usize = offset_of!(Thread, limit);
    pub const EXIT: usize = offset_of!(Thread, exit);
    pub const TOP: usize = offset_of!(Thread, top);
    pub const DEOPT_COUNTDOWN: usize = offset_of!(Thread, deopt_countdown);
    pub const RESULTS: usize = offset_of!(Thread, results);
    pub const ALLOCATOR: usize = offset_of!(Thread, allocator);

    /// Runs `f` inside the context, on a stack whose bounds are known.
    pub fn run<R>(shared: &Shared, f: impl FnOnce(&mut Cx) -> R) -> io::Result<R> {
        let mut stack =
            DefaultStack::new(shared.options.max_stack.saturating_add(STACK_RESERVE).min(1 << 46))?;
        let thread = Thread {
            limit: AtomicUsize::new(usize::MAX),
            exit: Cell::new(0),
            top: Cell::new(ptr::null()),
            deopt_countdown: Cell::new(shared.options.deopt_alot.map_or(0, |period| period.get().into())),
            results: std::array::from_fn(|word| Cell::new(if word == 0 { 0 } else { encoding::NIL })),
            allocator: UnsafeCell::new(Allocator::new(shared.options.gc_alot.is_some())),
            shared,
            stack: stack.limit().get()..stack.base().get(),
            parked_at: Cell::new(0),
            scanned: RefCell::default(),
            scanned_bytes: Cell::new(0),
            allocations: Cell::new(0),
            alarm: Mutex::new(None),
            error: Cell::new(None),
            panic: Cell::new(None),
        };
        shared.rendezvous.join(&thread);
        let _membership = Membership(&thread);
        // SAFETY: this is the thread's only context.
        Ok(corosensei::on_stack(&mut stack, || f(unsafe { Cx::of(&thread) })))
    }

    #[inline(always)]
    pub fn shared(&self) -> &Shared {
        // SAFETY: `run` borrows it for longer than the thread exists.
        unsafe { &*self.shared }
    }

    fn stack_limit(&self) -> usize {
        self.stack.start + STACK_RESERVE
    }

    /// Whether a safepoint is wanted or the stack is used up.
    #[inline(always)]
    pub fn needs_attention(&self) -> bool {
        os::stack_pointer() < self.limit.load(Ordering::Relaxed)
    }

    pub fn is_out_of_stack(&self) -> bool {
        os::stack_pointer() < self.stack_limit() + self.scanned_bytes.get()
    }

    pub(super) fn request_safepoint(&self) {
        self.limit.store(usize::MAX, Ordering::SeqCst);
    }

    /// Done before looking at the requests, so that none is lost.
    pub(super) fn clear_safepoint_request(&self) {
        self.limit.swap(self.stack_limit(), Ordering::SeqCst);
    }

    pub fn raise_alarm(&self, alarm: Alarm) {
        let mut current = self.alarm.lock();
        if matches!(*current, None | Some(Alarm::OutOfMemory { is_fatal: false })) {
            *current = Some(alarm);
        }
        self.request_safepoint();
    }

    pub fn has_alarm(&self) -> bool {
        self.alarm.lock().is_some()
    }

    pub fn take_alarm(&self) -> Option<Alarm> {
        self.alarm.lock().take()
    }
}

/// Leaves the context, also when unwinding.
struct Membership<'a>(&'a Thread);

impl Drop for Membership<'_> {
    fn drop(&mut self) {
        let shared = self.0.shared();
        // SAFETY: the thread is running, so no collector is.
        unsafe { (*self.0.allocator.get()).retire(&mut shared.space.lock()) };
        shared.rendezvous.leave(self.0);
    }
}
