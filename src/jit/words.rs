//! Running one step of body IR on plain words, as both of its interpreters must.

use std::ptr;
use std::sync::atomic::Ordering;

use smallvec::{SmallVec, smallvec};

use crate::context::Thread;
use crate::node::Frame;
use crate::stage::describe::Native;
use crate::stage::portable::Ambient;
use crate::value::raw::atomic;
use crate::word::Scalar;

pub type Words = SmallVec<[u64; 16]>;

/// # Safety
///
/// A `scalar` is at `address`. If it is narrower than a word, it never changes.
pub unsafe fn load(address: usize, scalar: Scalar) -> u64 {
    let pointer = ptr::with_exposed_provenance::<u8>(address);
    // SAFETY: the caller vouches for it.
    scalar.extend(unsafe {
        match scalar.bits() {
            8 => pointer.read().into(),
            16 => pointer.cast::<u16>().read().into(),
            32 => pointer.cast::<u32>().read().into(),
            _ => atomic(address).load(Ordering::Acquire),
        }
    })
}

/// Calls `native`, which gives this many `results`.
///
/// # Safety
///
/// The arguments are those of a call to it in a body, and are kept alive by the caller. `frame` is
/// the current one if the function takes it.
pub unsafe fn call_native(
    thread: &Thread,
    frame: *const Frame,
    native: Native,
    arguments: &[u64],
    results: usize,
) -> Words {
    let mut words: Words = smallvec![0; arguments.len().max(results)];
    words[..arguments.len()].copy_from_slice(arguments);
    // SAFETY: the caller vouches for the arguments, and the buffer has room for the results.
    unsafe {
        (native.shim)(
            Ambient { thread: ptr::from_ref(thread).cast(), frame: frame.cast() },
            words.as_mut_ptr(),
        )
    };
    words.truncate(results);
    words
}
