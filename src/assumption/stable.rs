//! Fields that the compiler folds.

use std::fmt::Display;

use lagotto_macros::staged;

use super::Dependents;
use crate::context::Cx;
use crate::value::raw::{address_of, load_stable};
use crate::value::{Kind, Value, word_field};

word_field! {
    /// A field that rarely changes. The compiler folds it when its cell is a constant, and changing
    /// it discards the code that did.
    Stable
}

#[staged]
impl<K: Kind> Stable<K> {
    /// What it holds.
    #[inline(always)]
    pub fn get(&self, _: &Cx) -> K::Of<'_> {
        // SAFETY: the word is of this kind, and nothing is collected while the context is borrowed.
        unsafe { K::decode(self.word()) }
    }

    /// Changes what it holds, once no thread is in code that folded the old contents.
    #[boundary]
    pub fn set(&self, cx: &Cx, value: K::Of<'_>) {
        self.update(cx, &"a stable field changed", |_| value);
    }

    #[inline(always)]
    pub(crate) fn word(&self) -> u64 {
        // SAFETY: the field is in a live cell.
        unsafe { load_stable(address_of(self)) }
    }
}

#[staged]
impl Stable<bool> {
    pub(crate) fn flag(&self) -> bool {
        self.word() != 0
    }
}

impl<K: Kind> Stable<K> {
    /// Atomically replaces the contents by what `change` makes of them, and returns the old ones.
    /// `change` may run more than once. Traces give `cause` as the reason for discarding code.
    pub fn update<'v>(
        &self,
        cx: &'v Cx,
        cause: &dyn Display,
        change: impl Fn(K::Of<'v>) -> K::Of<'v>,
    ) -> K::Of<'v> {
        let dependents = cx.shared().service::<Dependents>();
        loop {
            let word = self.word();
            // SAFETY: the word is of this kind, and nothing is collected while the context is borrowed.
            let old = unsafe { K::decode(word) };
            if dependents.exchange(cx, &self.0, word, K::encode(change(old)), cause) {
                return old;
            }
        }
    }
}
