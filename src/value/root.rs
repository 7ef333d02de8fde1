//! References that plain Rust keeps across collections.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Kind, Value};
use crate::context::{Cx, Service};
use crate::heap::Tracer;

#[derive(Default)]
struct Slots {
    /// Zero where a slot is free, or its root is not a reference.
    words: Vec<u64>,
    free: Vec<usize>,
}

#[derive(Default)]
struct Roots(Arc<Mutex<Slots>>);

impl Service for Roots {
    fn trace(&self, tracer: &mut Tracer) {
        // SAFETY: each word is zero, or a value that its root has kept alive.
        self.0.lock().words.iter().for_each(|&word| unsafe { tracer.value(word) });
    }
}

/// Keeps a guest reference alive for as long as it exists. It can go to any thread, but only its
/// own context can read it.
pub struct Root<K: Kind = Value<'static>> {
    slots: Arc<Mutex<Slots>>,
    index: usize,
    word: u64,
    kind: PhantomData<fn() -> K>,
}

impl<K: Kind> Root<K> {
    /// Roots `value`.
    pub fn new<'v>(cx: &'v Cx, value: K::Of<'v>) -> Root<K> {
        Root::in_slots(&cx.shared().service::<Roots>().0, K::encode(value))
    }

    fn in_slots(shared: &Arc<Mutex<Slots>>, word: u64) -> Root<K> {
        let mut slots = shared.lock();
        let index = slots.free.pop().unwrap_or_else(|| {
            slots.words.push(0);
            slots.words.len() - 1
        });
        slots.words[index] = if K::IS_TRACED { word } else { 0 };
        Root { slots: shared.clone(), index, word, kind: PhantomData }
    }

    /// What it holds.
    ///
    /// # Panics
    ///
    /// If `cx` is another context.
    pub fn get<'v>(&self, cx: &'v Cx) -> K::Of<'v> {
        assert!(
            Arc::ptr_eq(&self.slots, &cx.shared().service::<Roots>().0),
            "a root was used in another context"
        );
        // SAFETY: the root has kept it alive, and nothing is collected while the context is borrowed.
        unsafe { K::decode(self.word) }
    }
}

impl<K: Kind> Clone for Root<K> {
    fn clone(&self) -> Root<K> {
        Root::in_slots(&self.slots, self.word)
    }
}

impl<K: Kind> Drop for Root<K> {
    fn drop(&mut self) {
        let mut slots = self.slots.lock();
        slots.words[self.index] = 0;
        slots.free.push(self.index);
    }
}

impl<K: Kind> fmt::Debug for Root<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Root").finish_non_exhaustive()
    }
}
