//! Truffle for Rust.

mod source;

pub use source::{Position, Source, Span, SyntaxError};
