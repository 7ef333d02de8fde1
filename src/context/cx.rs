//! The handle through which a thread uses its context.

use std::cell::UnsafeCell;
use std::marker::{PhantomData, PhantomPinned};
use std::ptr;
use std::sync::OnceLock;

use lagotto_macros::intrinsic;

use super::{Options, Service, Shared, Thread};
use crate::heap::Managed;
use crate::stage::body::{Access, Intrinsic};
use crate::stage::portable::{Ambient, Argument, BoundaryArgument};
use crate::stage::types::ambient_parameter;

/// A thread's access to the context that it is in.
///
/// Guest references borrow from `&Cx`, and nothing that takes `&Cx` collects garbage. What may
/// collect takes `&mut Cx`, so the borrow checker asks for a [`Root`](crate::Root) exactly where one
/// is needed. Staged code needs none.
#[repr(C)]
pub struct Cx {
    /// It has no bytes: its address is that of its thread's state. The cell and the pin tell rustc
    /// that this state changes behind any reference to it.
    thread: UnsafeCell<PhantomData<*const Thread>>,
    aliased: PhantomPinned,
}

/// Wraps an author's state, which the collector has no need to see.
struct Local<T>(OnceLock<T>);

impl<T> Default for Local<T> {
    fn default() -> Self {
        Local(OnceLock::new())
    }
}

impl<T: Send + Sync + 'static> Service for Local<T> {}

impl Cx {
    /// # Safety
    ///
    /// `thread` is the current thread's, and no guest reference borrows from another `Cx` of it.
    #[inline(always)]
    pub(crate) unsafe fn of<'a>(thread: *const Thread) -> &'a mut Cx {
        // SAFETY: any aligned address is valid for a type with no bytes.
        unsafe { &mut *ptr::with_exposed_provenance_mut(thread.expose_provenance()) }
    }

    #[inline(always)]
    pub(crate) fn thread(&self) -> &Thread {
        // SAFETY: a `Cx` is only ever made at the address of its thread.
        unsafe { &*ptr::with_exposed_provenance(ptr::from_ref(self).addr()) }
    }

    #[inline(always)]
    pub(crate) fn shared(&self) -> &Shared {
        self.thread().shared()
    }

    /// The context's settings.
    pub fn options(&self) -> &Options {
        &self.shared().options
    }

    /// The context's one `T`, which `init` makes when it is first asked for. A language keeps its
    /// global state here.
    pub fn local<T: Send + Sync + 'static>(&self, init: impl FnOnce() -> T) -> &T {
        let Local(local) = self.shared().service::<Local<T>>();
        // Waiting for another thread's `init` could hold up a handshake that it has started.
        local.get().unwrap_or_else(|| {
            let value = init();
            local.get_or_init(|| value)
        })
    }

    /// The address of a new cell of at least `bytes`, which must be written before the next safepoint.
    #[inline(always)]
    fn allocate(&self, bytes: usize) -> usize {
        // SAFETY: only this thread uses its allocator while it runs, and `bump` calls nothing.
        unsafe { (*self.thread().allocator.get()).bump(bytes) }.unwrap_or_else(|| self.allocate_slowly(bytes))
    }

    #[cold]
    fn allocate_slowly(&self, bytes: usize) -> usize {
        let thread = self.thread();
        // SAFETY: only this thread uses its allocator while it runs, and `refill` does not call back.
        let (cell, mut due) = unsafe { (*thread.allocator.get()).refill(bytes, &self.shared().space) };
        if let Some(period) = self.options().gc_alot {
            thread.allocations.set((thread.allocations.get() + 1) % period);
            due |= thread.allocations.get() == 0;
        }
        if due {
            self.request_collection();
        }
        cell
    }

    /// Moves `value` into the heap.
    ///
    /// # Safety
    ///
    /// Its header names its class, and its references are this context's.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn place<T: Managed>(&self, value: T) -> &T {
        // SAFETY: the caller vouches for the value, and there is no tail.
        unsafe { self.place_with_tail(value, 0) }
    }

    /// As [`Cx::place`], with room for `tail` more bytes after the value.
    ///
    /// # Safety
    ///
    /// The caller also writes as much of the tail as `T` traces, before the next safepoint.
    #[inline(always)]
    pub(crate) unsafe fn place_with_tail<T: Managed>(&self, value: T, tail: usize) -> &T {
        let address = self.allocate(size_of::<T>().saturating_add(tail));
        let cell = ptr::with_exposed_provenance_mut::<T>(address);
        // SAFETY: the cell is fresh, large enough and aligned, and the allocator is this thread's.
        unsafe {
            cell.write(value);
            if T::HAS_HOST_DATA {
                (*self.thread().allocator.get()).note_host_data(address);
            }
            &*cell
        }
    }

    /// Counts `bytes` outside the heap towards the next collection.
    pub(crate) fn note_outside_memory(&self, bytes: usize) {
        // SAFETY: only this thread uses its allocator while it runs, and this does not call back.
        if unsafe { (*self.thread().allocator.get()).note_outside(bytes, &self.shared().space) } {
            self.request_collection();
        }
    }

    /// Runs `f` while the collector scans `words` as it does the stack.
    pub(crate) fn with_scanned<R>(&mut self, words: *const [u64], f: impl FnOnce(&mut Cx) -> R) -> R {
        struct Scanned<'a>(&'a mut Cx);

        impl Drop for Scanned<'_> {
            fn drop(&mut self) {
                let thread = self.0.thread();
                let bytes = thread.scanned.borrow_mut().pop().map_or(0, |buffer| buffer.len());
                thread.scanned_bytes.update(|total| total - bytes);
            }
        }

        let (thread, start, bytes) = (self.thread(), words.expose_provenance(), words.len() * 8);
        thread.scanned.borrow_mut().push(start..start + bytes);
        thread.scanned_bytes.update(|total| total + bytes);
        if thread.is_out_of_stack() {
            thread.request_safepoint();
        }
        f(Scanned(self).0)
    }
}

/// The address of the thread's state.
#[intrinsic(Intrinsic::Access(Access::Thread))]
fn address(cx: &Cx) -> usize {
    ptr::from_ref(cx).addr()
}

/// # Safety
///
/// The cell must be written in full before the next branch or safepoint, and have no host data.
#[intrinsic(Intrinsic::Access(Access::Allocate))]
unsafe fn allocate(cx: &Cx, bytes: usize) -> usize {
    cx.allocate(bytes)
}

#[lagotto_macros::staged]
impl Cx {
    pub(crate) fn thread_address(&self) -> usize {
        address(self)
    }

    /// The address of a new cell of `bytes`, a small constant.
    ///
    /// # Safety
    ///
    /// The cell must be written in full before the next branch or safepoint, and have no host data.
    pub(crate) unsafe fn allocate_cell(&self, bytes: usize) -> usize {
        // SAFETY: the caller vouches for it.
        unsafe { allocate(self, bytes) }
    }
}

ambient_parameter!(&Cx: Plain, &mut Cx: Collects);

macro_rules! context_argument {
    ($($type:ty),*) => {$(
        impl BoundaryArgument for $type {}

        // SAFETY: it takes no words, and comes from the running thread.
        unsafe impl Argument for $type {
            const WIDTH: usize = 0;
            const IS_CONTEXT: bool = true;
            type Held = ();

            fn hold(&self) {}

            unsafe fn receive(ambient: Ambient, _: *const u64) -> Self {
                // SAFETY: the caller is staged code, whose references are all on the stack.
                unsafe { Cx::of(ambient.thread.cast()) }
            }
        }
    )*};
}
context_argument!(&Cx, &mut Cx);
