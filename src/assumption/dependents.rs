//! Which code folded which stable field.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::context::{Cx, Service};
use crate::value::raw::atomic;

/// Code that has folded stable fields.
pub(crate) trait Dependent: Send + Sync {
    fn is_valid(&self) -> bool;

    /// Stops new activations from entering it.
    fn invalidate(&self, cx: &Cx, cause: &dyn Display);
}

/// A stable field, and what the compiler saw in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Folded {
    pub address: usize,
    pub word: u64,
}

#[derive(Default)]
struct Table {
    by_address: FxHashMap<usize, SmallVec<[Arc<dyn Dependent>; 2]>>,
    /// The size at which entries for discarded code are next dropped.
    prune_at: usize,
    /// Threads between discarding code and knowing that all others have left it.
    evicting: usize,
    /// How many times code has been discarded.
    discards: u64,
}

/// Every write to a stable field and every installation of code holds this lock, so code is either
/// registered before a write, and discarded by it, or checked against the written word.
#[derive(Default)]
pub(crate) struct Dependents(Mutex<Table>);

impl Service for Dependents {}

impl Dependents {
    /// Registers `dependent` and runs `install`, unless a field has changed since it was folded.
    ///
    /// # Safety
    ///
    /// The fields are in live cells, which `dependent` keeps alive while it is valid.
    pub unsafe fn register(
        &self,
        folded: &[Folded],
        dependent: &Arc<dyn Dependent>,
        install: impl FnOnce(),
    ) -> bool {
        let mut table = self.0.lock();
        // SAFETY: the caller vouches for the fields.
        if folded.iter().any(|field| unsafe { atomic(field.address) }.load(Ordering::Acquire) != field.word) {
            return false;
        }
        if table.by_address.len() >= table.prune_at {
            table.by_address.retain(|_, dependents| dependents.iter().any(|dependent| dependent.is_valid()));
            table.prune_at = 2 * (table.by_address.len() + folded.len());
        }
        for field in folded {
            let dependents = table.by_address.entry(field.address).or_default();
            if dependents.len() == dependents.capacity() {
                dependents.retain(|dependent| dependent.is_valid());
            }
            dependents.push(dependent.clone());
        }
        install();
        true
    }

    /// Discards `dependent`, and gets every thread out of it.
    pub fn discard(&self, cx: &Cx, dependent: &dyn Dependent, cause: &dyn Display) {
        let mut table = self.0.lock();
        dependent.invalidate(cx, cause);
        table.discards += 1;
        self.evict(cx, table);
    }

    fn evict(&self, cx: &Cx, mut table: MutexGuard<Table>) {
        table.evicting += 1;
        drop(table);
        cx.finish_invalidation();
        self.0.lock().evicting -= 1;
    }

    /// Changes `field` from `old` to `new`, unless it holds something else by then.
    pub(super) fn exchange(
        &self,
        cx: &Cx,
        field: &AtomicU64,
        old: u64,
        new: u64,
        cause: &dyn Display,
    ) -> bool {
        let mut evicted = None;
        loop {
            let mut table = self.0.lock();
            if field.load(Ordering::Relaxed) != old || old == new {
                return field.load(Ordering::Relaxed) == old;
            }
            let mut dependents = table.by_address.remove(&field.as_ptr().addr()).unwrap_or_default();
            dependents.retain(|dependent| dependent.is_valid());
            // Code that another thread has just discarded may still be running, and have folded this.
            if dependents.is_empty() && (table.evicting == 0 || evicted == Some(table.discards)) {
                field.store(new, Ordering::Release);
                return true;
            }
            dependents.iter().for_each(|dependent| dependent.invalidate(cx, cause));
            table.discards += dependents.len() as u64;
            evicted = Some(table.discards);
            self.evict(cx, table);
        }
    }
}
