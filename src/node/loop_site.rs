//! The back edge of a guest loop.

use lagotto_macros::{part, staged};

use super::tier::compiler_for;
use super::{Flow, Frame, Node, Tier, Unwind, poll};
use crate::context::Cx;
use crate::stage::body::{Effect, Intrinsic};

/// Makes a loop in a node's `execute` a guest loop: it polls, counts, and moves between the
/// interpreter and compiled code.
///
/// The node must keep all of the loop's state in the frame, so that running the node again from
/// its start is the same as going on with the loop.
#[part]
pub struct LoopSite {
    pub(crate) tier: Tier,
}

#[staged]
impl LoopSite {
    /// Call this before each jump back. If it gives a flow, the rest of the loop has run elsewhere,
    /// and `node` must end with that flow. If it gives none, some iterations may still have run
    /// elsewhere, so read the loop's state from the frame again.
    #[intrinsic(Intrinsic::Effect(Effect::Repeat))]
    #[inline(always)]
    pub fn repeat(&self, cx: &mut Cx, frame: &Frame, node: &Node) -> Option<Flow> {
        if poll(cx, node).is_err() {
            return Some(Err(Unwind::ERROR));
        }
        if self.tier.tick(cx) { self.hot(cx, frame, node) } else { None }
    }
}

impl LoopSite {
    #[cold]
    #[inline(never)]
    fn hot<'v>(&self, cx: &'v mut Cx, frame: &Frame, node: &Node) -> Option<Flow<'v>> {
        compiler_for(cx, &self.tier)?.hot_loop(cx, frame, self, node)
    }
}
