//! The nodes that most operands and statements are. The interpreter fuses them into their parents.

use lagotto_macros::{node, staged};

use super::{Child, Execute, Flow, Frame, Slot};
use crate::context::Cx;
use crate::value::Ref;

/// A value that is known when the tree is built.
#[node]
pub struct Constant {
    value: Ref,
}

#[staged]
impl Execute for Constant {
    #[inline(always)]
    fn execute(&self, _: &mut Cx, _: &Frame) -> Flow {
        Ok(self.value.get())
    }
}

/// The value of a local.
#[node]
pub struct ReadLocal {
    slot: Slot,
}

#[staged]
impl Execute for ReadLocal {
    #[inline(always)]
    fn execute(&self, _: &mut Cx, frame: &Frame) -> Flow {
        Ok(frame.get(self.slot))
    }
}

/// Assigns a local, and has the value that it assigned.
#[node]
pub struct WriteLocal {
    slot: Slot,
    value: Child,
}

#[staged]
impl Execute for WriteLocal {
    #[inline(always)]
    fn execute(&self, cx: &mut Cx, frame: &Frame) -> Flow {
        let value = self.value.execute(cx, frame)?;
        frame.set(self.slot, value);
        Ok(value)
    }
}
