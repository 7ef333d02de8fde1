//! Profiles: what the interpreter has seen, so that the compiler can leave out the rest.

use lagotto_macros::{intrinsic, part, staged};

use super::Stable;
use crate::context::Cx;
use crate::stage::body::{Access, Intrinsic};
use crate::stage::deoptimize;
use crate::value::{Field, Value};

/// Keeps a path out of compiled code until it has been taken.
#[part]
pub struct BranchProfile {
    taken: Stable<bool>,
}

#[staged]
impl BranchProfile {
    /// Call this at the start of the path.
    #[inline(always)]
    pub fn enter(&self, cx: &Cx) {
        if !self.taken.flag() {
            deoptimize();
            self.note(cx);
        }
    }

    #[boundary]
    #[cold]
    #[inline(never)]
    fn note(&self, cx: &Cx) {
        self.taken.update(cx, &"a branch was taken for the first time", |_| true);
    }
}

/// Keeps each side of a condition out of compiled code until it has been taken, and tells the
/// compiler which is taken more.
#[part]
pub struct ConditionProfile {
    when_true: BranchProfile,
    when_false: BranchProfile,
    trues: Field<u64>,
    falses: Field<u64>,
}

#[staged]
impl ConditionProfile {
    /// Returns `condition`.
    #[inline(always)]
    pub fn profile(&self, cx: &Cx, condition: bool) -> bool {
        if condition {
            self.when_true.enter(cx);
            count(cx, &self.trues, &self.falses);
            true
        } else {
            self.when_false.enter(cx);
            count(cx, &self.falses, &self.trues);
            false
        }
    }
}

/// The counts decide only the layout of code, so compiled code keeps none and depends on none.
#[intrinsic(Intrinsic::Access(Access::Count))]
#[inline(always)]
fn count(cx: &Cx, taken: &Field<u64>, _alternative: &Field<u64>) {
    taken.set(cx, taken.get(cx).wrapping_add(1));
}

/// Makes a value a constant in compiled code, for as long as it has always been the same.
#[part]
pub struct ValueProfile {
    /// How many different values there have been, up to two.
    seen: Stable<u32>,
    only: Stable,
}

#[staged]
impl ValueProfile {
    /// Returns `value`.
    pub fn profile(&self, cx: &Cx, value: Value) -> Value {
        let seen = self.seen.get(cx);
        if seen == 1 {
            let only = self.only.get(cx);
            if value.is(only) {
                return only;
            }
        }
        if seen < 2 {
            deoptimize();
            self.note(cx, value);
        }
        value
    }

    #[boundary]
    #[cold]
    fn note(&self, cx: &Cx, value: Value) {
        let cause = "a profile saw a new value";
        let is_first = self.seen.update(cx, &cause, |seen| Ord::min(seen + 1, 2)) == 0;
        self.only.update(cx, &cause, |_| if is_first { value } else { Value::NIL });
    }
}
