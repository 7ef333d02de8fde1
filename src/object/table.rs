//! Hash tables from strings to values.

use hashbrown::HashTable;
use lagotto_macros::heap;
use parking_lot::Mutex;

use super::Str;
use crate::context::Cx;
use crate::heap::{Embedded, Tracer};
use crate::value::raw::{address_of, reinterpret};
use crate::value::{Fresh, Stored, Value, opaque_resident};

struct Entry {
    key: usize,
    hash: u32,
    value: u64,
}

/// The table takes its control bits from the top of a 64-bit hash.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// No safepoint is reached while the lock is held.
struct Entries(Mutex<HashTable<Entry>>, Embedded);

opaque_resident!([] Entries);

// SAFETY: it traces every key and value.
unsafe impl Stored for Entries {
    type Init<'v> = ();

    unsafe fn store(_: &Cx, (): ()) -> Entries {
        // SAFETY: the caller puts it in the heap.
        unsafe { Entries::fresh() }
    }

    fn trace(&self, tracer: &mut Tracer) {
        let entries = self.0.lock();
        tracer.outside(entries.allocation_size());
        for word in entries.iter().flat_map(|entry| [entry.key as u64, entry.value]) {
            // SAFETY: the table has kept both alive.
            unsafe { tracer.value(word) }
        }
    }
}

// SAFETY: as above.
unsafe impl Fresh for Entries {
    unsafe fn fresh() -> Entries {
        // SAFETY: the caller puts it in the heap.
        Entries(Mutex::default(), unsafe { Embedded::new() })
    }
}

/// A map from strings to values, which threads may share.
#[heap]
pub struct Table {
    #[fresh]
    entries: Entries,
}

impl Table {
    /// An empty table.
    pub fn new(cx: &Cx) -> &Table {
        Table::alloc(cx)
    }

    /// How many keys it has.
    pub fn len(&self) -> usize {
        self.entries.0.lock().len()
    }

    /// Whether it has no keys.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn is_for(cx: &Cx, key: &Str, hash: u32) -> impl Fn(&Entry) -> bool {
        // SAFETY: the table keeps its keys alive.
        move |entry| entry.hash == hash && key.equals(cx, unsafe { reinterpret(entry.key) })
    }

    /// The value of `key`, if it has one.
    pub fn get<'v>(&self, cx: &'v Cx, key: &Str) -> Option<Value<'v>> {
        let hash = key.hash(cx);
        let word = self.entries.0.lock().find(spread(hash), Table::is_for(cx, key, hash))?.value;
        // SAFETY: the table kept it alive, and nothing is collected while the context is borrowed.
        Some(unsafe { Value::from_word(word) })
    }

    /// Gives `key` the value `value`.
    pub fn set(&self, cx: &Cx, key: &Str, value: Value) {
        self.with_entry(cx, key, value, |word| *word = value.word());
    }

    /// The value of `key`. If it has none, it gets what `make` gives.
    pub fn get_or_insert_with<'v>(
        &self,
        cx: &'v Cx,
        key: &Str,
        make: impl FnOnce() -> Value<'v>,
    ) -> Value<'v> {
        // SAFETY: as in `get`.
        self.get(cx, key)
            .unwrap_or_else(|| unsafe { Value::from_word(self.with_entry(cx, key, make(), |word| *word)) })
    }

    fn with_entry<R>(&self, cx: &Cx, key: &Str, initial: Value, f: impl FnOnce(&mut u64) -> R) -> R {
        let hash = key.hash(cx);
        let mut entries = self.entries.0.lock();
        let before = entries.allocation_size();
        let entry = entries.entry(spread(hash), Table::is_for(cx, key, hash), |entry| spread(entry.hash));
        let result = f(&mut entry
            .or_insert(Entry { key: address_of(key), hash, value: initial.word() })
            .into_mut()
            .value);
        cx.note_outside_memory(entries.allocation_size() - before);
        result
    }
}
