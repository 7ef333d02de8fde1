//! Strings, and objects whose layout is described by shapes.

mod dynamic;
mod shape;
mod string;
mod table;

pub use dynamic::Object;
pub use shape::{Property, Shape};
pub use string::Str;
pub use table::Table;
