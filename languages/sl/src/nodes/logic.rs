//! Conditions. These nodes do not always run all their children, or need no cases, so they write
//! `execute` themselves.

use lagotto::prelude::*;

use crate::runtime::type_error;

/// The boolean in `value`. A `BranchProfile` keeps the error out of compiled code until it happens.
#[staged]
#[inline(always)]
fn truth(cx: &Cx, site: &Node, failed: &BranchProfile, value: Value) -> Result<bool, Thrown> {
    let Some(truth) = value.as_bool() else {
        failed.enter(cx);
        return Err(type_error(cx, site, "toBoolean", value, None));
    };
    Ok(truth)
}

/// The condition of an `if` or a `while`, which must be a boolean.
#[node]
pub struct ToBoolean {
    operand: Child,
    /// A `#[fresh]` field starts empty, and is no parameter of `new`.
    #[fresh]
    failed: BranchProfile,
}

#[staged]
impl Execute for ToBoolean {
    fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        let value = self.operand.execute(cx, frame)?;
        Ok(Value::bool(truth(cx, self.node(), &self.failed, value)?))
    }
}

/// The opposite of a comparison.
#[node]
pub struct Not {
    comparison: Child,
}

#[staged]
impl Execute for Not {
    fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        Ok(Value::bool(!self.comparison.execute(cx, frame)?.is_truthy()))
    }
}

/// `&&` and `||`.
#[node]
pub struct ShortCircuit {
    left: Child,
    right: Child,
    /// The value of `left` that is also the result. A plain field is a constant to the compiler.
    decisive: bool,
    #[fresh]
    is_decided: ConditionProfile,
    #[fresh]
    failed: BranchProfile,
}

#[staged]
impl Execute for ShortCircuit {
    fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        let left = self.left.execute(cx, frame)?;
        let left = truth(cx, self.node(), &self.failed, left)?;
        if self.is_decided.profile(cx, left == self.decisive) {
            return Ok(Value::bool(self.decisive));
        }
        let right = self.right.execute(cx, frame)?;
        Ok(Value::bool(truth(cx, self.node(), &self.failed, right)?))
    }
}
