//! The nodes that are SL's own. Control flow, locals and calls are the framework's stock nodes.

mod arithmetic;
mod comparison;
mod logic;
mod program;
mod property;

pub use arithmetic::{Add, Divide, Multiply, Subtract};
pub use comparison::{Equal, Less, LessOrEqual};
pub use logic::{Not, ShortCircuit, ToBoolean};
pub use program::Define;
pub use property::{ReadIndex, Undefined, WriteIndex};
