//! The heap: non-moving mark and sweep over aligned blocks of equal cells.
//!
//! Cells are traced precisely and native stacks conservatively, so running code needs no roots and
//! no stack maps. The invariants:
//!
//! - A cell starts with a [`Header`], and is fully written before its thread's next safepoint.
//! - A block's `live` bit is set for exactly the cells that survived the last collection or have
//!   been handed to an [`Allocator`] since. A conservative word counts only if it points into one.
//! - Allocation never collects. It overdraws, and says that a collection is due.

mod allocator;
mod block;
mod class;
mod space;
mod tracer;

pub(crate) use allocator::Allocator;
pub(crate) use block::SizeClass;
pub use class::{Class, Embedded, Header, HeapType, HeapTypesCannotImplementDrop, Managed};
pub(crate) use space::Space;
pub use tracer::Tracer;
