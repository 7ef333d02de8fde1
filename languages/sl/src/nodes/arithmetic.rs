//! `+`, `-`, `*` and `/`.
//!
//! A `#[node]` is a struct whose `Child` fields are its operands. `#[specialize]` evaluates the
//! children that it names, in order, and hands their values to the first *active* case that accepts
//! them. A node starts with no case active. When none accepts, it leaves compiled code and
//! activates the first one that does; so the compiler sees only the cases that this one node has
//! needed. Cases go from fast to general, and where two accept the same operands they must agree.

use lagotto::prelude::*;

use crate::runtime::{Big, Integer, to_str, type_error};

#[node]
pub struct Add {
    left: Child,
    right: Child,
}

#[specialize(left, right)]
impl Add {
    /// The types of its parameters select this case. It is `partial`: on `None` the operands go on
    /// to the next one. Until that happens, it compiles to an `add` and a jump on overflow.
    #[case(partial)]
    fn small(left: i64, right: i64) -> Option<i64> {
        left.checked_add(right)
    }

    /// A case may be a `#[boundary]`: any Rust, which compiled code calls.
    #[case]
    #[boundary]
    fn big(cx: &Cx, left: Integer<'_>, right: Integer<'_>) -> Value {
        Big::value(cx, &*left.get() + &*right.get())
    }

    /// A guard is a condition beyond the types. It is staged code too.
    #[case(guard = left.downcast::<Str>().is_some() || right.downcast::<Str>().is_some())]
    #[boundary]
    fn concatenate(&self, cx: &Cx, left: Value, right: Value) -> Result<&Str, Thrown> {
        to_str(cx, left).concat(cx, self.node(), to_str(cx, right))
    }

    /// The fallback takes what no case would, active or not.
    #[fallback]
    fn mismatch(&self, cx: &Cx, left: Value, right: Value) -> Thrown {
        type_error(cx, self.node(), "+", left, Some(right))
    }
}

#[node]
pub struct Subtract {
    left: Child,
    right: Child,
}

#[specialize(left, right)]
impl Subtract {
    #[case(partial)]
    fn small(left: i64, right: i64) -> Option<i64> {
        left.checked_sub(right)
    }

    #[case]
    #[boundary]
    fn big(cx: &Cx, left: Integer<'_>, right: Integer<'_>) -> Value {
        Big::value(cx, &*left.get() - &*right.get())
    }

    #[fallback]
    fn mismatch(&self, cx: &Cx, left: Value, right: Value) -> Thrown {
        type_error(cx, self.node(), "-", left, Some(right))
    }
}

#[node]
pub struct Multiply {
    left: Child,
    right: Child,
}

#[specialize(left, right)]
impl Multiply {
    #[case(partial)]
    fn small(left: i64, right: i64) -> Option<i64> {
        left.checked_mul(right)
    }

    #[case]
    #[boundary]
    fn big(&self, cx: &Cx, left: Integer<'_>, right: Integer<'_>) -> Result<Value, Thrown> {
        left.times(cx, self.node(), right)
    }

    #[fallback]
    fn mismatch(&self, cx: &Cx, left: Value, right: Value) -> Thrown {
        type_error(cx, self.node(), "*", left, Some(right))
    }
}

#[node]
pub struct Divide {
    left: Child,
    right: Child,
}

#[specialize(left, right)]
impl Divide {
    /// With a constant on the right, the checks fold away and the division becomes a multiplication.
    #[case(partial)]
    fn small(left: i64, right: i64) -> Option<i64> {
        left.checked_div(right)
    }

    #[case]
    #[boundary]
    fn big(&self, cx: &Cx, left: Integer<'_>, right: Integer<'_>) -> Result<Value, Thrown> {
        match right {
            Integer::Small(0) => Err(cx.raise(self.node(), "Division by zero")),
            _ => Ok(Big::value(cx, &*left.get() / &*right.get())),
        }
    }

    #[fallback]
    fn mismatch(&self, cx: &Cx, left: Value, right: Value) -> Thrown {
        type_error(cx, self.node(), "/", left, Some(right))
    }
}
