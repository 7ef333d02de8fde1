//! The one-word elements that follow a cell whose size varies.

use std::convert::Infallible;
use std::marker::PhantomData;
use std::ptr;

use lagotto_macros::staged;

use super::raw::{address_of, load_immutable, reinterpret};
use super::{Stored, opaque_resident};
use crate::context::Cx;
use crate::heap::{Embedded, Managed, Tracer};
use crate::stage::portable::Resident;

/// The last field of such a cell: the number of elements, which never changes.
#[repr(C)]
pub(crate) struct Tail<T>(usize, Embedded, PhantomData<T>);

opaque_resident!([T] Tail<T>);

impl<T: Stored> Tail<T> {
    /// Moves the cell that `build` makes around its tail into the heap, followed by `elements`.
    ///
    /// # Safety
    ///
    /// As for [`Cx::place`]. The tail is the cell's last field, and `elements` does not panic.
    pub unsafe fn place<C: Managed>(
        cx: &Cx,
        elements: impl ExactSizeIterator<Item = T>,
        build: impl FnOnce(Tail<T>) -> C,
    ) -> &C {
        const { assert!(size_of::<T>() == 8) };
        // SAFETY: the caller vouches for the cell, and every element is written.
        unsafe {
            let cell = cx.place_with_tail(
                build(Tail(elements.len(), Embedded::new(), PhantomData)),
                elements.len() * 8,
            );
            let first = ptr::with_exposed_provenance_mut::<T>(address_of(cell) + size_of::<C>());
            elements.enumerate().for_each(|(index, element)| first.add(index).write(element));
            cell
        }
    }

    pub fn as_slice(&self) -> &[T] {
        // SAFETY: that many elements follow.
        unsafe { std::slice::from_raw_parts(ptr::with_exposed_provenance(self.address_at(0)), self.0) }
    }
}

#[staged]
impl<T: Stored> Tail<T> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        // SAFETY: it starts with its length.
        unsafe { load_immutable(address_of(self)) }
    }

    #[inline(always)]
    pub fn address_at(&self, index: usize) -> usize {
        address_of(self) + index * 8 + 8
    }
}

#[staged]
impl<T: Stored + Resident> Tail<T> {
    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<&T> {
        // SAFETY: that many elements follow.
        if index < self.len() { Some(unsafe { reinterpret(self.address_at(index)) }) } else { None }
    }
}

// SAFETY: it traces the elements.
unsafe impl<T: Stored> Stored for Tail<T> {
    /// Only [`Tail::place`] makes one.
    type Init<'v> = Infallible;

    unsafe fn store(_: &Cx, never: Infallible) -> Self {
        match never {}
    }

    fn trace(&self, tracer: &mut Tracer) {
        self.as_slice().iter().for_each(|element| element.trace(tracer));
    }
}
