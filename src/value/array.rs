//! Arrays of values, of a fixed length.

use std::sync::atomic::Ordering;

use lagotto_macros::{heap, staged};

use super::raw::{address_of, atomic, reinterpret};
use super::{Field, Stored, Value, opaque_resident};
use crate::context::Cx;
use crate::heap::{Header, HeapType, Tracer};
use crate::value::raw::load_immutable;

/// The length of an array. The elements follow it.
#[repr(transparent)]
struct Elements(usize);

opaque_resident!([] Elements);

// SAFETY: it traces the elements, which are atomic words.
unsafe impl Stored for Elements {
    type Init<'v> = std::convert::Infallible;

    unsafe fn store(_: &Cx, never: Self::Init<'_>) -> Self {
        match never {}
    }

    fn trace(&self, tracer: &mut Tracer) {
        for index in 1..=self.0 {
            // SAFETY: that many values follow the length.
            unsafe { tracer.value(atomic(address_of(self) + index * 8).load(Ordering::Relaxed)) }
        }
    }
}

/// A mutable array of values whose length never changes, so that no race can reach past its end.
#[heap]
pub struct Array {
    elements: Elements,
}

#[staged]
impl Array {
    /// An array of `len` nils.
    ///
    /// # Panics
    ///
    /// If it alone is larger than the heap's limit, which [`Cx::check_allocation`] tells.
    #[boundary]
    pub fn new(cx: &Cx, len: usize) -> &Array {
        Array::from_fn(cx, len, |_| Value::NIL)
    }

    /// An array of `len` elements that starts with those of this one.
    #[boundary]
    pub fn resized(&self, cx: &Cx, len: usize) -> &Array {
        Array::from_fn(cx, len, |index| self.element(index).map_or(Value::NIL, |element| element.get(cx)))
    }

    /// How many elements it has.
    pub fn len(&self) -> usize {
        // SAFETY: the field is the length, and never changes.
        unsafe { load_immutable(address_of(&self.elements)) }
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The element at `index`, if there is one.
    pub fn element(&self, index: usize) -> Option<&Field> {
        // SAFETY: the elements follow the array, and are laid out as fields.
        if index < self.len() {
            Some(unsafe { reinterpret(address_of(self) + index * 8 + Array::ELEMENTS) })
        } else {
            None
        }
    }
}

impl Array {
    const ELEMENTS: usize = size_of::<Array>();

    /// `element` must not panic, which would leave the array half written.
    fn from_fn<'v>(cx: &'v Cx, len: usize, element: impl Fn(usize) -> Value<'v>) -> &'v Array {
        assert!(len <= cx.options().max_heap / 8, "an array of {len} values is larger than the heap's limit");
        // SAFETY: the header is right, and every element is written below.
        unsafe {
            let array = Array { __header: Header::new(Array::CLASS), elements: Elements(len) };
            let array = cx.place_with_tail(array, len * 8);
            let elements =
                std::ptr::with_exposed_provenance_mut::<Value>(address_of(array) + Array::ELEMENTS);
            (0..len).for_each(|index| elements.add(index).write(element(index)));
            array
        }
    }
}
