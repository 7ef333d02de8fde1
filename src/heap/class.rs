//! What the collector knows of a cell's type.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::mem::needs_drop;

use super::Tracer;
use crate::stage::portable::{Resident, one_word};
use crate::stage::types::Type;
use crate::word::Scalar;

/// The type of a cell.
pub struct Class {
    pub(crate) name: &'static str,
    pub(crate) trace: unsafe fn(*const Header, &mut Tracer),
    pub(super) drop: unsafe fn(*mut Header),
}

impl Class {
    /// The class of `T`.
    pub const fn of<T: Managed>(name: &'static str) -> Class {
        const { assert!(align_of::<T>() <= 16, "heap cells are aligned to 16 bytes") };
        Class {
            name,
            // SAFETY: the collector passes a live cell of this class.
            trace: |cell, tracer| unsafe { (*cell.cast::<T>()).trace(tracer) },
            // SAFETY: the collector passes a dead cell of this class, once.
            drop: |cell| unsafe { cell.cast::<T>().drop_in_place() },
        }
    }
}

one_word! {
    impl for &'static Class: Type::scalar(Scalar::U64),
        |class| std::ptr::from_ref(class).expose_provenance() as u64,
        // SAFETY: the word was written from a class.
        |word| unsafe { &*std::ptr::with_exposed_provenance(word as usize) };
}

/// Keeps guest references on their thread, which also keeps them out of other contexts. The cell
/// tells rustc that what follows a header may change behind a shared reference.
type ThisThread = UnsafeCell<PhantomData<*const ()>>;

/// The first word of every cell. Safe code cannot make one, so it cannot make a heap type either.
#[repr(C)]
pub struct Header {
    pub(crate) class: &'static Class,
    thread: ThisThread,
}

impl Header {
    /// # Safety
    ///
    /// It must go into a struct of that class, which must go straight into the heap.
    #[inline(always)]
    pub unsafe fn new(class: &'static Class) -> Header {
        Header { class, thread: ThisThread::default() }
    }
}

/// The first field of a type that exists only as a field of a cell.
pub struct Embedded(ThisThread);

impl Embedded {
    /// # Safety
    ///
    /// What holds it must go straight into the heap.
    #[inline(always)]
    pub unsafe fn new() -> Embedded {
        Embedded(ThisThread::default())
    }
}

/// A type whose values are whole heap cells. `#[heap]` and `#[node]` implement it.
///
/// # Safety
///
/// It starts with a header, and `trace` reports every guest reference in it.
pub unsafe trait Managed: Resident + Sized + 'static {
    #[doc(hidden)]
    const HAS_HOST_DATA: bool = needs_drop::<Self>();

    #[doc(hidden)]
    fn trace(&self, tracer: &mut Tracer);
}

/// A managed type that a [`Value`](crate::Value) can hold. `#[heap]` implements it.
///
/// # Safety
///
/// `CLASS` is a static that only cells of this type point to.
pub unsafe trait HeapType: Managed {
    #[doc(hidden)]
    const CLASS: &'static Class;
}

/// Conflicts with `Drop`, which could follow a reference to a cell that is already swept.
pub trait HeapTypesCannotImplementDrop {}

#[allow(drop_bounds, reason = "it is the `Drop` impl itself that is forbidden")]
impl<T: Drop> HeapTypesCannotImplementDrop for T {}
