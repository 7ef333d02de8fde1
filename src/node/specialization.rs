//! The state of a specializing node. Only the code that `#[specialize]` writes calls this.

use std::fmt;
use std::ops::ControlFlow;

use lagotto_macros::{Staged, heap, staged};

use super::{Node, Thrown};
use crate::assumption::Assumption;
use crate::context::Cx;
use crate::heap::{Header, HeapType, Tracer};
use crate::stage::portable::words_of;
use crate::stage::{Next, Portable, Unrolled, unrolled};
use crate::value::raw::load_immutable;
use crate::value::{Ref, Stored, Tail, opaque_resident};

/// The bit that bans a case is this far above the one that makes it active.
const BAN_SHIFT: u32 = 16;

/// Gives a node without `#[specialize]` its empty list of cases.
pub trait Unspecialized {
    /// Shadowed by the inherent constant of a node that has cases.
    const __CASES: &'static [&'static str] = &[];
}

impl<T> Unspecialized for T {}

/// A word of a cached value, whose type only its case knows.
#[repr(transparent)]
struct Word(u64);

opaque_resident!([] Word);

// SAFETY: it is traced if it is a reference.
unsafe impl Stored for Word {
    type Init<'v> = u64;

    unsafe fn store(_: &Cx, word: u64) -> Word {
        Word(word)
    }

    fn trace(&self, tracer: &mut Tracer) {
        tracer.ambiguous(self.0);
    }
}

/// One instance of a case: its cached values, then its assumptions. It never changes.
#[heap]
pub struct CacheEntry {
    case: usize,
    value_words: usize,
    assumptions: usize,
    next: Ref<Option<CacheEntry>>,
    words: Tail<Word>,
}

impl CacheEntry {
    fn new<'v>(
        cx: &'v Cx,
        case: usize,
        words: impl ExactSizeIterator<Item = u64>,
        assumptions: usize,
        next: Option<&'v CacheEntry>,
    ) -> &'v CacheEntry {
        // SAFETY: the header is right, and all the words are written.
        unsafe {
            let (__header, next) = (Header::new(CacheEntry::CLASS), Ref::store(cx, next));
            let value_words = words.len() - assumptions;
            Tail::place(cx, words.map(Word), |words| CacheEntry {
                __header,
                case,
                value_words,
                assumptions,
                next,
                words,
            })
        }
    }

    /// A copy of the list from `first`, less the entries that are dead or of a `dropped` case, before `last`.
    fn relink<'v>(
        cx: &'v Cx,
        first: Option<&'v CacheEntry>,
        dropped: u64,
        last: Option<&'v CacheEntry>,
    ) -> Option<&'v CacheEntry> {
        let entries: Vec<_> = std::iter::successors(first, |entry| entry.next.get()).collect();
        let kept = entries
            .into_iter()
            .rev()
            .filter(|entry| entry.serves(entry.case) && dropped >> entry.case & 1 == 0);
        kept.fold(last, |next, entry| {
            Some(CacheEntry::new(
                cx,
                entry.case,
                entry.words.as_slice().iter().map(|word| word.0),
                entry.assumptions,
                next,
            ))
        })
    }
}

#[staged]
impl CacheEntry {
    /// Whether it is an instance of `case` whose assumptions hold.
    #[inline(always)]
    pub fn serves(&self, case: usize) -> bool {
        if self.case != case {
            return false;
        }
        for index in unrolled(self.assumptions) {
            let address = self.words.address_at(self.value_words + index);
            // SAFETY: the assumptions follow the values.
            if !unsafe { load_immutable::<&Assumption>(address) }.is_valid() {
                return false;
            }
        }
        true
    }

    /// # Safety
    ///
    /// The entry was made with values of this type.
    #[inline(always)]
    pub unsafe fn values<T: Portable>(&self) -> T {
        // SAFETY: the caller vouches for the type.
        unsafe { load_immutable(self.words.address_at(0)) }
    }
}

/// The state of a loop over a node's cache, oldest entry first.
#[derive(Clone, Copy, Staged)]
pub struct CacheEntries<'v> {
    next: Option<&'v CacheEntry>,
    step: Unrolled,
}

#[staged]
impl<'v> Next for CacheEntries<'v> {
    type Item = &'v CacheEntry;

    #[inline(always)]
    fn next(&mut self) -> Option<&'v CacheEntry> {
        let entry = self.next?;
        self.next = entry.next.get();
        self.step = Unrolled(self.step.0 + 1);
        Some(entry)
    }
}

#[staged]
#[doc(hidden)]
impl Node {
    #[inline(always)]
    pub fn state(&self) -> u64 {
        self.state.word()
    }

    #[inline(always)]
    pub fn cache_entries(&self, cx: &Cx) -> CacheEntries<'_> {
        CacheEntries { next: self.cache.get(cx), step: Unrolled(0) }
    }

    /// # Safety
    ///
    /// `assumptions` is a tuple of `&Assumption`s, and `values` has the type of the case's others.
    #[boundary]
    pub unsafe fn add_entry<V: Portable, A: Portable>(
        &self,
        cx: &Cx,
        case: usize,
        values: V,
        assumptions: A,
    ) {
        self.append_entry(
            cx,
            CacheEntry::new(cx, case, words_of((values, assumptions)).into_iter(), A::WORDS, None),
        );
    }

    /// Sets the bits in `activated`, and bans the cases in `replaced`.
    #[boundary]
    pub fn respecialize(&self, cx: &Cx, activated: u64, replaced: u64) {
        let cause = format_args!("{} specialized", self.name());
        let change = |state: u64| {
            let state = state | activated | replaced << BAN_SHIFT;
            state & !(state >> BAN_SHIFT & ((1 << BAN_SHIFT) - 1))
        };
        let old = self.state.update(cx, &cause, change);
        if old & replaced != 0 {
            self.cache.update(cx, &cause, |first| CacheEntry::relink(cx, first, replaced, None));
        }
        if old != change(old) {
            self.trace_rewrite(cx, format_args!("{}", self.active_cases()));
        }
    }

    #[boundary]
    pub fn unsupported(&self, cx: &Cx) -> Thrown {
        cx.raise(self, format!("no case of {} accepts these operands", self.name()))
    }
}

impl Node {
    fn append_entry(&self, cx: &Cx, entry: &CacheEntry) {
        let cause = format_args!("the cache of {} grew", self.name());
        self.cache.update(cx, &cause, |first| CacheEntry::relink(cx, first, 0, Some(entry)));
        self.trace_rewrite(cx, format_args!("new entry for {}", self.class().cases[entry.case]));
    }

    /// The names of the active cases, in brackets.
    pub(super) fn active_cases(&self) -> String {
        let active = self.class().cases.iter().enumerate().filter(|(case, _)| self.state() >> case & 1 != 0);
        format!("[{}]", active.map(|(_, &name)| name).collect::<Vec<_>>().join(", "))
    }

    pub(super) fn trace_rewrite(&self, cx: &Cx, change: fmt::Arguments) {
        if cx.options().trace_rewrites {
            let mut place = String::new();
            cx.walk_stack(Some(self), |activation| {
                place = activation.target().describe_place(Some(self));
                ControlFlow::Break(())
            });
            cx.shared().log(format_args!("rewrite {} {change} | In {place}", self.name()));
        }
    }
}
