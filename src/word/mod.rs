//! Machine words: how a guest value is packed into one, and the pure operations on them.
//!
//! Everything here is arithmetic on bits. The interpreter, the constant folder and the back ends
//! all take their definitions from this module, so they cannot disagree.

#![forbid(unsafe_code)]

pub mod encoding;
mod op;
mod scalar;

pub use op::{Boxed, Comparison, FloatOp, Op, Precision};
pub use scalar::Scalar;
