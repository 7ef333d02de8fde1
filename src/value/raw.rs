//! The intrinsics that touch memory. Every safe field type is built on these.
//!
//! Mutable words are atomic, so a race between guest threads yields some value that was stored,
//! and a reference is published only after the cell that it points to.

use std::mem::MaybeUninit;
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};

use lagotto_macros::{intrinsic, staged};

use crate::stage::Portable;
use crate::stage::body::{Intrinsic, Region};
use crate::stage::portable::Resident;

/// # Safety
///
/// The one word of `value` is a valid `B`.
#[intrinsic(Intrinsic::Reinterpret)]
#[inline(always)]
pub unsafe fn reinterpret<A: Portable, B: Portable>(value: A) -> B {
    const { assert!(A::WORDS == 1 && B::WORDS == 1) };
    let mut word = MaybeUninit::uninit();
    // SAFETY: both types are one word, and the caller vouches for it.
    unsafe {
        value.write(word.as_mut_ptr());
        B::read(word.as_ptr())
    }
}

#[staged]
#[inline(always)]
pub fn address_of<T: Resident>(resident: &T) -> usize {
    // SAFETY: any word is an integer.
    unsafe { reinterpret(resident) }
}

/// # Safety
///
/// `address` is that of a live, aligned word, which is only accessed atomically for `'a`.
#[inline(always)]
pub unsafe fn atomic<'a>(address: usize) -> &'a AtomicU64 {
    // SAFETY: the caller vouches for it.
    unsafe { AtomicU64::from_ptr(ptr::with_exposed_provenance_mut(address)) }
}

macro_rules! unshared_regions {
    ($($region:ident: $load:ident, $store:ident;)*) => {$(
        /// # Safety
        ///
        /// The words of a `T` are at `address`, in this region, and no other thread writes them.
        #[intrinsic(Intrinsic::Load(Region::$region))]
        #[inline(always)]
        pub unsafe fn $load<T: Portable>(address: usize) -> T {
            // SAFETY: the caller vouches for it.
            unsafe { T::read(ptr::with_exposed_provenance(address)) }
        }

        /// # Safety
        ///
        /// There is room for a `T` at `address`, in this region, which no other thread can see.
        #[intrinsic(Intrinsic::Store(Region::$region))]
        #[inline(always)]
        pub unsafe fn $store<T: Portable>(address: usize, value: T) {
            // SAFETY: the caller vouches for it.
            unsafe { value.write(ptr::with_exposed_provenance_mut(address)) }
        }
    )*};
}
unshared_regions! {
    Immutable: load_immutable, store_immutable;
    Thread: load_thread, store_thread;
}

macro_rules! shared_regions {
    ($($region:ident: $load:ident $(, $store:ident)?;)*) => {$(
        /// # Safety
        ///
        /// `address` is that of a word of this region in a live cell.
        #[intrinsic(Intrinsic::Load(Region::$region))]
        #[inline(always)]
        pub unsafe fn $load(address: usize) -> u64 {
            // SAFETY: the caller vouches for it.
            unsafe { atomic(address) }.load(Ordering::Acquire)
        }

        $(
            /// # Safety
            ///
            /// As for the load, and `word` is of the kind that belongs there.
            #[intrinsic(Intrinsic::Store(Region::$region))]
            #[inline(always)]
            pub unsafe fn $store(address: usize, word: u64) {
                // SAFETY: the caller vouches for it.
                unsafe { atomic(address) }.store(word, Ordering::Release)
            }
        )?
    )*};
}
shared_regions! {
    Field: load_field, store_field;
    Shape: load_shape, store_shape;
    Stable: load_stable;
}
