//! What can be a field of a heap type.

use std::marker::PhantomData;

use crate::context::Cx;
use crate::heap::{Embedded, Tracer};
use crate::stage::describe::read_plain;
use crate::stage::portable::Shim;
use crate::stage::types::{ResidentField, Type};
use crate::stage::{Portable, Staged};

/// The type of a field of a `#[heap]`, `#[node]` or `#[part]` struct.
///
/// # Safety
///
/// `trace` reports every guest reference in it, and it may be shared between threads.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot be a field of a heap type",
    label = "not a stored type",
    note = "hold guest references in a `Ref`, `Field` or `Child`, and other Rust data in a `Host`"
)]
pub unsafe trait Stored: Staged + Sized + 'static {
    /// What the constructor takes for this field.
    type Init<'v>;

    #[doc(hidden)]
    const READ: Option<Shim> = None;

    /// # Safety
    ///
    /// The result must go straight into the heap.
    #[doc(hidden)]
    unsafe fn store<'v>(cx: &'v Cx, init: Self::Init<'v>) -> Self;

    #[doc(hidden)]
    fn trace(&self, _tracer: &mut Tracer) {}

    #[doc(hidden)]
    fn describe(name: &'static str, offset: usize) -> ResidentField {
        ResidentField { name, offset, ty: Self::ty, read: Self::READ }
    }
}

/// A field that can start empty. Mark it `#[fresh]`, and the constructor does not take it.
///
/// # Safety
///
/// As for [`Stored`].
pub unsafe trait Fresh: Stored {
    /// # Safety
    ///
    /// The result must go straight into the heap.
    #[doc(hidden)]
    unsafe fn fresh() -> Self;
}

// SAFETY: a portable type that is `'static` holds no guest reference, and never changes.
#[diagnostic::do_not_recommend]
unsafe impl<T: Portable + 'static> Stored for T {
    type Init<'v> = T;
    const READ: Option<Shim> = Some(read_plain::<T>);

    #[inline(always)]
    unsafe fn store(_: &Cx, init: T) -> T {
        init
    }
}

/// Implements [`Staged`] and `Resident` for a field type that staged code cannot look into.
macro_rules! opaque_resident {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        // SAFETY: it is used by its address.
        unsafe impl<$($generics)*> $crate::stage::Staged for $type {
            fn ty() -> $crate::stage::types::Type {
                $crate::stage::types::Type::resident(stringify!($type), Vec::new())
            }
        }

        // SAFETY: it has private fields, and only unsafe functions make one.
        unsafe impl<$($generics)*> $crate::stage::portable::Resident for $type {}
    )*};
}
pub(crate) use opaque_resident;

// SAFETY: it has no words.
unsafe impl<T> Staged for PhantomData<T> {
    fn ty() -> Type {
        Type::opaque::<Self>(&[])
    }
}

// SAFETY: it has no words.
unsafe impl<T> Portable for PhantomData<T> {
    const WORDS: usize = 0;

    unsafe fn write(self, _: *mut u64) {}

    unsafe fn read(_: *const u64) -> Self {
        PhantomData
    }
}

// SAFETY: it holds nothing.
unsafe impl<T: 'static> Fresh for PhantomData<T> {
    unsafe fn fresh() -> Self {
        PhantomData
    }
}

/// Ordinary Rust data that a [`Host`] field can own.
pub trait HostData: Send + Sync + 'static {
    /// The memory that it owns when it is stored, which counts towards collections and the heap limit.
    fn outside_bytes(&self) -> usize {
        0
    }
}

impl HostData for String {
    fn outside_bytes(&self) -> usize {
        self.capacity()
    }
}

impl<T: Send + Sync + 'static> HostData for Vec<T> {
    fn outside_bytes(&self) -> usize {
        self.capacity() * size_of::<T>()
    }
}

impl<T: Send + Sync + ?Sized + 'static> HostData for std::sync::Arc<T> {}

/// A field that owns ordinary Rust data, which is dropped when the cell is collected. Staged code
/// reaches it through a `#[boundary]` function.
pub struct Host<T> {
    data: T,
    /// Asked for once, so that no author's code runs while the collector marks.
    outside_bytes: usize,
    _embedded: Embedded,
}

opaque_resident!([T] Host<T>);

impl<T> Host<T> {
    /// The data.
    pub fn get(&self) -> &T {
        &self.data
    }
}

// SAFETY: guest references are neither `Send` nor `'static`, so it holds none.
unsafe impl<T: HostData> Stored for Host<T> {
    type Init<'v> = T;

    unsafe fn store(cx: &Cx, data: T) -> Self {
        let outside_bytes = data.outside_bytes();
        cx.note_outside_memory(outside_bytes);
        // SAFETY: the caller puts it in the heap.
        Host { data, outside_bytes, _embedded: unsafe { Embedded::new() } }
    }

    fn trace(&self, tracer: &mut Tracer) {
        tracer.outside(self.outside_bytes);
    }
}

// SAFETY: as above.
unsafe impl<T: HostData + Default> Fresh for Host<T> {
    unsafe fn fresh() -> Self {
        // SAFETY: the caller puts it in the heap.
        Host { data: T::default(), outside_bytes: 0, _embedded: unsafe { Embedded::new() } }
    }
}
