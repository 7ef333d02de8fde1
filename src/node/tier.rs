//! How the interpreter hands hot trees to a compiler that it knows nothing about.

use std::sync::OnceLock;

use lagotto_macros::part;

use super::{Flow, Frame, Link, LoopSite, Node, Outcome, Target, Walk};
use crate::context::Cx;
use crate::value::{Field, Value, Values};

/// The compiler's record of one function or loop. Races on it cost only precision.
#[part]
pub(crate) struct Tier {
    /// Calls or iterations until the compiler wants to be told.
    pub countdown: Field<i64>,
    /// Calls and iterations so far, as of the last time it was told.
    pub heat: Field<u64>,
    /// The installed code, or nil.
    pub code: Field,
    /// Whatever else the compiler wants to remember.
    pub history: Field<u64>,
}

impl Tier {
    /// Counts one call or iteration, and says whether to tell the compiler.
    #[inline(always)]
    pub fn tick(&self, cx: &Cx) -> bool {
        let countdown = self.countdown.get(cx).wrapping_sub(1);
        self.countdown.set(cx, countdown);
        countdown < 0
    }
}

/// The compiler's entry points. Its state is in the context.
pub(crate) trait Compiler: Sync {
    /// The address to which compiled code jumps to call a function that has no code.
    fn interpreter_entry(&self) -> usize;

    /// `target`'s countdown ran out. Makes the call if the function has code by now.
    fn hot_call(
        &self,
        cx: &mut Cx,
        site: *const Node,
        invocation: (&Target, Value, &Values),
    ) -> Option<Outcome>;

    /// The loop's countdown ran out. Runs the rest of it if it has code by now.
    fn hot_loop<'v>(&self, cx: &'v mut Cx, frame: &Frame, site: &LoopSite, node: &Node) -> Option<Flow<'v>>;

    /// Visits the activations above `entry`, an entry into compiled code, and steps past it.
    ///
    /// # Safety
    ///
    /// `entry` is the walk's next record.
    unsafe fn walk(&self, walk: &mut Walk, entry: *const Link);
}

static COMPILER: OnceLock<&'static dyn Compiler> = OnceLock::new();

/// Makes `compiler` the one that contexts with the `jit` option use.
pub(crate) fn install_compiler(compiler: &'static dyn Compiler) {
    COMPILER.get_or_init(|| compiler);
}

pub(super) fn compiler(cx: &Cx) -> Option<&'static dyn Compiler> {
    COMPILER.get().copied().filter(|_| cx.options().jit)
}

/// The compiler, for a tier whose countdown ran out. Without one, it never runs out again.
pub(super) fn compiler_for(cx: &Cx, tier: &Tier) -> Option<&'static dyn Compiler> {
    compiler(cx).or_else(|| {
        tier.countdown.set(cx, i64::MAX);
        None
    })
}

pub(super) fn interpreter_entry(cx: &Cx) -> usize {
    compiler(cx).map_or(0, Compiler::interpreter_entry)
}
