//! SL's values, beyond the framework's integers, booleans, strings and objects.

mod errors;
mod function;
mod integer;
mod text;
mod types;
mod world;

pub use errors::{type_error, undefined_function, undefined_property};
pub use function::Function;
pub use integer::{Big, Integer};
pub use text::{display, to_str};
pub use types::{Type, TypeName};
pub use world::World;
