//! Conversions between values and the Rust types that cases take and return.

use lagotto_macros::staged;

use super::Value;
use crate::context::Cx;
use crate::heap::HeapType;
use crate::stage::Staged;

/// A type that an operand of a `#[case]` can have.
#[staged]
#[diagnostic::on_unimplemented(
    message = "an operand cannot be a `{Self}`",
    note = "use `Value`, `i64`, `f64`, `bool` or a reference to a heap type, or implement `FromValue`"
)]
pub trait FromValue<'v>: Staged + Sized {
    /// `value` as this type, if it is one.
    fn from_value(value: Value) -> Option<Self>;
}

/// A type that can become a value.
#[staged]
pub trait IntoValue<'v>: Staged {
    /// The value of `self`.
    fn into_value(self, cx: &Cx) -> Value;
}

macro_rules! conversions {
    ($([$($generics:tt)*] $type:ty: |$value:ident| $from:expr, |$this:ident, $cx:ident| $into:expr;)*) => {$(
        #[staged]
        impl<'v, $($generics)*> FromValue<'v> for $type {
            #[inline(always)]
            fn from_value($value: Value) -> Option<Self> {
                $from
            }
        }

        #[staged]
        impl<'v, $($generics)*> IntoValue<'v> for $type {
            #[inline(always)]
            fn into_value(self, $cx: &Cx) -> Value {
                let $this = self;
                $into
            }
        }
    )*};
}
conversions! {
    [] Value<'v>: |value| Some(value), |value, _cx| value;
    [] i64: |value| value.as_int(), |int, cx| Value::int(cx, int);
    [] f64: |value| value.as_float(), |float, cx| Value::float(cx, float);
    [] bool: |value| value.as_bool(), |truth, _cx| Value::bool(truth);
    [] (): |value| if value.is_nil() { Some(()) } else { None }, |_unit, _cx| Value::NIL;
    [T: HeapType] &'v T: |value| value.downcast(), |cell, _cx| Value::of(cell);
}
