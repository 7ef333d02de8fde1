//! State that the compiler folds.
//!
//! There is one mechanism, [`Stable`]: compiled code is recorded as depending on the address of each
//! such field that it read, and a write first discards that code and gets every thread out of it.
//! Children, specialization state, profiles and assumptions are all stable fields.

mod dependents;
mod profile;
mod stable;

pub(crate) use dependents::{Dependent, Dependents, Folded};
use lagotto_macros::{heap, staged};
pub use profile::{BranchProfile, ConditionProfile, ValueProfile};
pub use stable::Stable;

use crate::context::Cx;
use crate::value::Host;

/// A fact that holds until it is invalidated, once and for good. Checking a constant assumption
/// costs compiled code nothing.
#[heap]
pub struct Assumption {
    name: Host<String>,
    valid: Stable<bool>,
}

impl Assumption {
    /// A valid assumption. Traces call it `name`.
    pub fn new(cx: &Cx, name: impl Into<String>) -> &Assumption {
        Assumption::alloc(cx, name.into(), true)
    }

    /// Its name.
    pub fn name(&self) -> &str {
        self.name.get()
    }
}

#[staged]
impl Assumption {
    /// Whether it still holds.
    pub fn is_valid(&self) -> bool {
        self.valid.flag()
    }

    /// Ends it. By the time this returns, no thread is in code that relied on it.
    #[boundary]
    pub fn invalidate(&self, cx: &Cx) {
        self.valid.update(cx, &format_args!("assumption {:?}", self.name()), |_| false);
    }
}

/// A series of assumptions, for something that may change again and again.
///
/// Readers take the assumption, then the value, and cache both. Writers store the value, then
/// invalidate.
#[heap]
pub struct CyclicAssumption {
    current: Stable<Assumption>,
}

impl CyclicAssumption {
    /// A series whose assumptions traces call `name`.
    pub fn new(cx: &Cx, name: impl Into<String>) -> &CyclicAssumption {
        CyclicAssumption::alloc(cx, Assumption::new(cx, name))
    }
}

#[staged]
impl CyclicAssumption {
    /// The assumption that holds now.
    pub fn current(&self, cx: &Cx) -> &Assumption {
        self.current.get(cx)
    }

    /// Starts the next assumption, and ends the current one.
    #[boundary]
    pub fn invalidate(&self, cx: &Cx) {
        let name = self.current(cx).name();
        let next = Assumption::new(cx, name);
        self.current.update(cx, &format_args!("assumption {name:?}"), |_| next).invalidate(cx);
    }
}
