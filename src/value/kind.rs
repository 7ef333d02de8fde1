//! What a one-word field can hold.

use lagotto_macros::staged;

use super::Value;
use super::raw::reinterpret;
use crate::heap::{Managed, Tracer};
use crate::stage::Portable;
use crate::stage::library::FloatMethods as _;
use crate::word::encoding;

/// What a [`Field`](crate::Field), [`Ref`](crate::Ref), [`Stable`](crate::Stable) or
/// [`Root`](crate::Root) holds.
///
/// | Kind | Holds |
/// |---|---|
/// | the default | any [`Value`] |
/// | a heap type `T` | `&T` |
/// | `Option<T>` | `Option<&T>` |
/// | `bool`, `u32`, `u64`, `i64`, `f64` | itself |
///
/// # Safety
///
/// The conversions are inverses, and a word that is traced is zero or a value.
#[staged]
pub unsafe trait Kind: 'static {
    /// The type in which it is read and written.
    type Of<'a>: Portable;

    #[doc(hidden)]
    const IS_TRACED: bool;

    #[doc(hidden)]
    fn encode(value: Self::Of<'_>) -> u64;

    /// # Safety
    ///
    /// `word` came from `encode`, and what it refers to stays alive.
    #[doc(hidden)]
    unsafe fn decode(word: u64) -> Self::Of<'_>;
}

/// A kind that has a value for a `#[fresh]` field to start with.
///
/// # Safety
///
/// `EMPTY` is a word of the kind.
pub unsafe trait Emptiable: Kind {
    const EMPTY: u64;
}

/// Reports `word`, which came from `K::encode` and has been kept alive since.
///
/// # Safety
///
/// As just said.
#[inline(always)]
pub(crate) unsafe fn trace<K: Kind>(word: u64, tracer: &mut Tracer) {
    if K::IS_TRACED {
        // SAFETY: traced kinds encode to zero or a value.
        unsafe { tracer.value(word) }
    }
}

macro_rules! reinterpreted {
    ($([$($generics:tt)*] $kind:ty => $of:ty, $traced:literal;)*) => {$(
        // SAFETY: the word is the value's own.
        #[staged]
        unsafe impl<$($generics)*> Kind for $kind {
            type Of<'a> = $of;
            const IS_TRACED: bool = $traced;

            fn encode(value: Self::Of<'_>) -> u64 {
                // SAFETY: any word is an integer.
                unsafe { reinterpret(value) }
            }

            unsafe fn decode(word: u64) -> Self::Of<'_> {
                // SAFETY: the caller vouches for the word.
                unsafe { reinterpret(word) }
            }
        }
    )*};
}
reinterpreted! {
    [] Value<'static> => Value<'a>, true;
    [T: Managed] T => &'a T, true;
    [] bool => bool, false;
    [] u32 => u32, false;
    [] u64 => u64, false;
    [] i64 => i64, false;
}

// SAFETY: no cell is at address zero.
#[staged]
unsafe impl<T: Managed> Kind for Option<T> {
    type Of<'a> = Option<&'a T>;
    const IS_TRACED: bool = true;

    fn encode(value: Self::Of<'_>) -> u64 {
        match value {
            Some(cell) => T::encode(cell),
            None => 0,
        }
    }

    unsafe fn decode(word: u64) -> Self::Of<'_> {
        // SAFETY: the caller vouches for the word.
        if word == 0 { None } else { Some(unsafe { T::decode(word) }) }
    }
}

// SAFETY: a float is its bits.
#[staged]
unsafe impl Kind for f64 {
    type Of<'a> = f64;
    const IS_TRACED: bool = false;

    fn encode(value: Self::Of<'_>) -> u64 {
        value.to_bits()
    }

    unsafe fn decode(word: u64) -> Self::Of<'_> {
        f64::from_bits(word)
    }
}

macro_rules! emptiable {
    ($([$($generics:tt)*] $kind:ty = $empty:expr),*) => {$(
        // SAFETY: the word is nil, `None`, `false` or zero.
        unsafe impl<$($generics)*> Emptiable for $kind {
            const EMPTY: u64 = $empty;
        }
    )*};
}
emptiable!([] Value<'static> = encoding::NIL, [T: Managed] Option<T> = 0, [] bool = 0, [] u32 = 0, [] u64 = 0, [] i64 = 0, [] f64 = 0);
