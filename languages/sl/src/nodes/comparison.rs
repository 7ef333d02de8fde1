//! `<`, `<=` and `==`. The other comparisons are their negations, as SL's errors show.

use lagotto::prelude::*;

use crate::runtime::{Big, Integer, type_error};

#[node]
pub struct Less {
    left: Child,
    right: Child,
}

#[specialize(left, right)]
impl Less {
    /// Under an `if` or a `while`, no boolean is made: this is one compare and branch.
    #[case]
    fn small(left: i64, right: i64) -> bool {
        left < right
    }

    /// An active case hides an earlier one that is not, and this one would take small pairs too.
    #[case(guard = has_big(left, right))]
    #[boundary]
    fn big(left: Integer<'_>, right: Integer<'_>) -> bool {
        left.get() < right.get()
    }

    #[fallback]
    fn mismatch(&self, cx: &Cx, left: Value, right: Value) -> Thrown {
        type_error(cx, self.node(), "<", left, Some(right))
    }
}

#[node]
pub struct LessOrEqual {
    left: Child,
    right: Child,
}

#[specialize(left, right)]
impl LessOrEqual {
    #[case]
    fn small(left: i64, right: i64) -> bool {
        left <= right
    }

    #[case(guard = has_big(left, right))]
    #[boundary]
    fn big(left: Integer<'_>, right: Integer<'_>) -> bool {
        left.get() <= right.get()
    }

    #[fallback]
    fn mismatch(&self, cx: &Cx, left: Value, right: Value) -> Thrown {
        type_error(cx, self.node(), "<=", left, Some(right))
    }
}

/// A `#[staged]` function is inlined into the staged code that calls it.
#[staged]
fn has_big(left: Integer<'_>, right: Integer<'_>) -> bool {
    !matches!((left, right), (Integer::Small(_), Integer::Small(_)))
}

#[node]
pub struct Equal {
    left: Child,
    right: Child,
}

#[specialize(left, right)]
impl Equal {
    #[case]
    fn small(left: i64, right: i64) -> bool {
        left == right
    }

    #[case]
    fn objects(left: &Object, right: &Object) -> bool {
        same(left, right)
    }

    #[case]
    fn strings(cx: &Cx, left: &Str, right: &Str) -> bool {
        left.equals(cx, right)
    }

    #[case]
    #[boundary]
    fn big(left: &Big, right: &Big) -> bool {
        left.get() == right.get()
    }

    /// A case that took any two values would also take two strings before `strings` was active.
    #[fallback]
    fn identical(left: Value, right: Value) -> bool {
        left.is(right)
    }
}
