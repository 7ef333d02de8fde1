//! Lists of values that stay in registers: arguments, varargs and multiple results.

use lagotto_macros::staged;

use super::raw::{load_thread, store_thread};
use super::{Array, Value};
use crate::context::{Cx, RESULT_WORDS, Thread};
use crate::stage::portable::{Ambient, Argument};
use crate::stage::{Portable, unrolled};

/// A list of values. Up to [`Values::INLINE`] of them it is flat, and nothing is allocated.
#[derive(Clone, Copy, lagotto_macros::Staged)]
#[repr(C)]
pub struct Values<'v> {
    pub(crate) len: usize,
    /// Nil from `len` on.
    pub(crate) inline: [Value<'v>; Values::INLINE],
    /// Nil, or an array of the number of values written to it, and then those values. Copies of a
    /// list share it; the count tells which of them may still append in place.
    pub(crate) rest: Value<'v>,
}

const _: () = assert!(Values::WORDS == RESULT_WORDS && size_of::<Values>() == RESULT_WORDS * 8);

impl Values<'_> {
    /// How many values a list holds without allocating.
    pub const INLINE: usize = 8;
}

#[staged]
impl<'v> Values<'v> {
    /// The list with no values.
    pub const EMPTY: Self = Values { len: 0, inline: [Value::NIL; Values::INLINE], rest: Value::NIL };

    /// How many values it has.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no values.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Appends `value`.
    #[inline(always)]
    pub fn push(&mut self, cx: &Cx, value: Value) {
        if self.len < Values::INLINE {
            self.inline[self.len] = value;
        } else {
            self.rest = append_rest(cx, self.rest, self.len - Values::INLINE, value);
        }
        self.len += 1;
    }

    /// What a function returns to return all of these values. The caller must ask for
    /// [`Values::of_result`] before it runs any other node.
    pub fn into_result(self, cx: &Cx) -> Value {
        if self.len == 1 {
            return self.inline[0];
        }
        // SAFETY: the buffer has room for a list, and the collector scans it.
        unsafe { store_thread(cx.thread_address() + Thread::RESULTS, self) };
        Value::MANY
    }

    /// The values that `result` stands for: those given to [`Values::into_result`], or just itself.
    pub fn of_result(cx: &Cx, result: Value) -> Self {
        if result.word() == Value::MANY.word() {
            // SAFETY: the marker exists only once a list has been stored there.
            return unsafe { load_thread(cx.thread_address() + Thread::RESULTS) };
        }
        let mut values = Values::EMPTY;
        values.push(cx, result);
        values
    }

    /// The value at `index`, or nil past the end.
    #[inline(always)]
    pub fn get(&self, cx: &Cx, index: usize) -> Value {
        if index < Values::INLINE {
            self.inline[index]
        } else if index < self.len
            && let Some(rest) = self.rest.downcast::<Array>()
            && let Some(element) = rest.element(index - Values::INLINE + 1)
        {
            element.get(cx)
        } else {
            Value::NIL
        }
    }

    /// The list without its first `count` values. `count` must be a constant to the compiler.
    pub fn skip(&self, cx: &Cx, count: usize) -> Self {
        if count == 0 {
            return *self;
        } else if self.len > Values::INLINE {
            return skip_long(cx, *self, count);
        }
        let mut remainder = Values::EMPTY;
        remainder.len = if self.len > count { self.len - count } else { 0 };
        for index in unrolled(Values::INLINE) {
            if index + count < Values::INLINE {
                remainder.inline[index] = self.inline[index + count];
            }
        }
        remainder
    }
}

#[lagotto_macros::boundary]
#[cold]
fn append_rest(cx: &Cx, rest: Value, count: usize, value: Value) -> Value {
    let is_latest = |array: &Array| {
        array.element(0).is_some_and(|written| written.get(cx).as_int() == Some(count as i64))
    };
    let array = match rest.downcast::<Array>() {
        Some(array) if is_latest(array) && count + 1 < array.len() => array,
        Some(array) => array.resized(cx, 2 * (count + 1)),
        None => Array::new(cx, Values::INLINE),
    };
    for (index, value) in [(0, Value::int(cx, count as i64 + 1)), (count + 1, value)] {
        array.element(index).expect("the array has room").set(cx, value);
    }
    Value::of(array)
}

#[lagotto_macros::boundary]
#[cold]
fn skip_long(cx: &Cx, values: Values, count: usize) -> Values {
    let mut remainder = Values::EMPTY;
    (count..values.len).for_each(|index| remainder.push(cx, values.get(cx, index)));
    remainder
}

// SAFETY: a list is laid out in memory as its words are, so the buffer itself can be borrowed. It
// is on the stack, and is not overwritten until the function has returned.
unsafe impl Argument for &Values<'_> {
    const WIDTH: usize = Values::WORDS;
    type Held = ();

    fn hold(&self) {}

    unsafe fn receive(_: Ambient, words: *const u64) -> Self {
        // SAFETY: as above.
        unsafe { &*words.cast() }
    }
}
