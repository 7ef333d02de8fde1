//! Contexts and the threads inside them: allocation, safepoints and collection.
//!
//! This layer knows nothing of values, nodes or compiled code. Higher layers keep their state in
//! [`Service`]s, which is also how a collection or an invalidation reaches them.

mod collect;
mod cx;
mod options;
mod rendezvous;
mod shared;
mod statistics;
mod thread;

pub use cx::Cx;
pub use options::{Dump, Options, Streams};
pub(crate) use shared::{Service, Shared};
pub use statistics::Statistics;
pub(crate) use thread::{Alarm, RESULT_WORDS, Thread};
