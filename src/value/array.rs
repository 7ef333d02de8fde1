//! Arrays of values, of a fixed length.

use lagotto_macros::{heap, staged};

use super::{Field, Stored, Tail, Value};
use crate::context::Cx;
use crate::heap::{Header, HeapType};

/// A mutable array of values whose length never changes, so that no race can reach past its end.
#[heap]
pub struct Array {
    elements: Tail<Field>,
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
        self.elements.len()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The element at `index`, if there is one.
    pub fn element(&self, index: usize) -> Option<&Field> {
        self.elements.get(index)
    }
}

impl Array {
    /// `element` must not panic, which would leave the array half written.
    fn from_fn<'v>(cx: &'v Cx, len: usize, element: impl Fn(usize) -> Value<'v>) -> &'v Array {
        assert!(len <= cx.options().max_heap / 8, "an array of {len} values is larger than the heap's limit");
        // SAFETY: the header is right, and the fields go straight into the heap.
        unsafe {
            let fields = (0..len).map(|index| Field::store(cx, element(index)));
            Tail::place(cx, fields, |elements| Array { __header: Header::new(Array::CLASS), elements })
        }
    }
}
