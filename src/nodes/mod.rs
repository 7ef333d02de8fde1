//! Stock nodes that any language needs. They use only the public API, so each is also an example.
//!
//! A node's `new` takes the context and then its fields in order, less those that start empty.

#![forbid(unsafe_code)]

mod call;
mod closure;
mod control;
mod errors;
mod global;
mod property;

pub use call::{Call, Callees, TailCall};
pub use closure::{Capture, Captured, Closure, MakeCaptured, MakeClosure, ReadCaptured, WriteCaptured};
pub use control::{Block, If, Jump, Labels, Return, While};
pub use errors::{Catch, Finally};
pub use global::{Global, ReadGlobal, WriteGlobal};
pub use property::{Properties, ReadProperty, WriteProperty};

pub use crate::node::{Constant, ReadLocal, WriteLocal};
