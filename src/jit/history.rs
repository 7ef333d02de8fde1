//! What the compiler remembers of a unit, and when it wants to compile it.

use super::unit::Unit;
use crate::context::Cx;
use crate::node::Tier;

/// The calls and loop iterations after which a function is compiled.
const FUNCTION_THRESHOLD: u64 = 1500;
/// The iterations after which a loop is compiled while it runs.
const LOOP_THRESHOLD: u64 = 4000;
const ALOT_THRESHOLD: u64 = 2;
/// The interpreter reports at least this often, so that finished code is soon installed.
const STRIDE: u64 = 128;

/// What one run of a loop's code counts for in its function.
pub const HEAT_OF_COMPILED_LOOP: u64 = 64;

/// The threshold doubles with each this many discards, so recompiling takes a shrinking share of time.
pub const DISCARDS_PER_DOUBLING: u8 = 4;
const MAX_DOUBLINGS: u8 = 12;

#[derive(Clone, Copy, PartialEq)]
pub struct History {
    pub is_queued: bool,
    /// It stays interpreted.
    pub has_failed: bool,
    pub may_inline: bool,
    pub may_speculate: bool,
    /// How often its code has been discarded.
    pub discards: u8,
}

impl History {
    pub fn of(cx: &Cx, tier: &Tier) -> History {
        let [queued, failed, uninlinable, misled, discards, ..] = tier.history.get(cx).to_le_bytes();
        History {
            is_queued: queued != 0,
            has_failed: failed != 0,
            may_inline: uninlinable == 0,
            may_speculate: misled == 0,
            discards,
        }
    }

    pub fn update(cx: &Cx, tier: &Tier, change: impl FnOnce(&mut History)) {
        let mut history = History::of(cx, tier);
        change(&mut history);
        let History { is_queued, has_failed, may_inline, may_speculate, discards } = history;
        let bytes = [
            is_queued.into(),
            has_failed.into(),
            (!may_inline).into(),
            (!may_speculate).into(),
            discards,
            0,
            0,
            0,
        ];
        tier.history.set(cx, u64::from_le_bytes(bytes));
    }
}

impl Unit<'_> {
    pub fn threshold(self, cx: &Cx) -> u64 {
        let base = match self.loop_node {
            _ if cx.options().compile_alot => ALOT_THRESHOLD,
            Some(_) => LOOP_THRESHOLD,
            None => FUNCTION_THRESHOLD,
        };
        base << (History::of(cx, self.tier).discards / DISCARDS_PER_DOUBLING).min(MAX_DOUBLINGS)
    }

    /// Starts the next countdown, and says whether the unit is hot. Each countdown is credited when
    /// it starts. A loop also heats its function, which is then compiled at its next call.
    pub fn count(self, cx: &Cx) -> bool {
        let (heat, threshold) = (self.tier.heat.get(cx), self.threshold(cx));
        let stride = if heat < threshold { STRIDE.min(threshold - heat) } else { STRIDE };
        self.tier.heat.set(cx, heat.saturating_add(stride));
        self.tier.countdown.set(cx, stride as i64 - 1);
        if self.loop_node.is_some() && heat > 0 {
            Unit::function(self.target).warm(cx, stride);
        }
        heat >= threshold
    }

    /// Makes the unit earn its next compilation, after code for it was thrown away.
    pub fn start_over(self, cx: &Cx) {
        History::update(cx, self.tier, |history| history.discards = history.discards.saturating_add(1));
        self.tier.heat.set(cx, 0);
    }

    /// Adds heat from one of the function's loops.
    pub fn warm(self, cx: &Cx, added: u64) {
        let heat = self.tier.heat.get(cx).saturating_add(added);
        self.tier.heat.set(cx, heat);
        if heat >= self.threshold(cx) {
            self.tier.countdown.set(cx, 0);
        }
    }
}
