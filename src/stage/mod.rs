//! Staging: one Rust function that runs natively and can also describe itself to the compiler.
//!
//! `#[staged]` gives a function a *twin* that holds its body. Staged code calls only twins, so the
//! native code and the description resolve every name alike. Asked to describe itself, a twin hands
//! over its syntax tree, which the macro wrote, and the types, constants and callees that rustc
//! inferred for that same text ([`describe`]). [`lower`] turns the description into [`body`] IR,
//! inlining every staged callee.
//!
//! Invariant: the native function and its body IR compute the same thing. Operators go through
//! [`ops`], which fixes what overflow, division by zero and a bad index do in every build.

pub mod body;
pub mod describe;
pub mod library;
mod liveness;
pub mod lower;
pub mod ops;
pub mod portable;
pub mod syntax;
pub mod types;

pub use library::{Iterate, Label, Next, Unrolled, deoptimize, unrolled};
pub use portable::Portable;
pub use types::Staged;
