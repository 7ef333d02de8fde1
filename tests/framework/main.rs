//! The framework, tested through its public API as a language would use it.
//!
//! Programs are written in the [`harness`]'s parenthesized notation for trees. A topic adds the
//! nodes that it needs, and runs its programs in every mode.

#![forbid(unsafe_code)]

mod harness;

mod calls;
mod control;
mod failures;
mod floats;
mod generated;
mod primitives;
mod rewriting;
mod specialization;
mod speculation;
mod staged_rust;
mod variables;
mod wide_values;
