//! Moving Rust values into and out of words, for calls between compiled and native code.

use std::hint::black_box;
use std::ptr;

use super::types::{Parameter, Parameters, Role, Staged, Type, WordKind};
use crate::word::Scalar;

/// A staged type that can be passed to and returned from a `#[boundary]` function, be a constant,
/// or be cached. `#[derive(Staged)]` implements it.
///
/// # Safety
///
/// The words must be those that [`Staged`] describes. Do not implement this by hand.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot cross between staged and plain Rust",
    label = "not a portable type",
    note = "use primitives, values, references to heap types, or `Copy` types that derive `Staged`"
)]
pub unsafe trait Portable: Staged + Copy {
    #[doc(hidden)]
    const WORDS: usize;

    /// # Safety
    ///
    /// `words` has room for `WORDS` words. Those of inactive variants are left as they are.
    #[doc(hidden)]
    unsafe fn write(self, words: *mut u64);

    /// # Safety
    ///
    /// `words` holds a value of this type.
    #[doc(hidden)]
    unsafe fn read(words: *const u64) -> Self;
}

/// A type that exists only inside heap cells, so that a reference to it keeps it alive.
///
/// # Safety
///
/// Safe code must have no way to make or move one.
pub unsafe trait Resident: Staged {}

/// The arguments that take no words, since there is only ever one candidate.
#[derive(Clone, Copy)]
pub struct Ambient {
    pub(crate) thread: *const (),
    /// The interpreter frame, which compiled code does not have.
    pub(crate) frame: *const (),
}

/// A native function that reads its arguments from a buffer and writes its result over them.
pub type Shim = unsafe fn(Ambient, *mut u64);

/// A parameter of a native function.
///
/// # Safety
///
/// As for [`Portable`].
pub unsafe trait Argument: Parameter + Sized {
    /// How many words it takes.
    const WIDTH: usize;
    /// Whether it is the context.
    const IS_CONTEXT: bool = false;
    /// A copy that keeps what it refers to alive.
    type Held: Copy;

    /// Makes that copy.
    fn hold(&self) -> Self::Held;

    /// # Safety
    ///
    /// `words` holds a value of this type, and `ambient` is that of the running code.
    unsafe fn receive(ambient: Ambient, words: *const u64) -> Self;
}

/// A parameter of a `#[boundary]` function: any [`Argument`] but the frame.
#[diagnostic::on_unimplemented(
    message = "a `#[boundary]` function cannot take a `{Self}`",
    label = "not a portable type",
    note = "pass primitives, values, references to heap types, or `Copy` types that derive `Staged`",
    note = "compiled code has no `Frame`: read the locals in staged code and pass their values"
)]
pub trait BoundaryArgument: Argument {}

#[diagnostic::do_not_recommend]
impl<T: Portable> BoundaryArgument for T {}

// SAFETY: it takes the words of the portable type.
unsafe impl<T: Portable> Argument for T {
    const WIDTH: usize = T::WORDS;
    type Held = T;

    #[inline(always)]
    fn hold(&self) -> T {
        *self
    }

    #[inline(always)]
    unsafe fn receive(_: Ambient, words: *const u64) -> T {
        // SAFETY: the caller vouches for the words.
        unsafe { T::read(words) }
    }
}

/// All parameters of a native function, as a tuple.
pub trait Arguments: Parameters + Sized {
    /// Calls `function`. If it may collect, the arguments stay on the stack meanwhile, wherever it
    /// moves its own copies.
    fn apply<R>(self, function: impl FnOnce(Self) -> R) -> R;

    /// # Safety
    ///
    /// As for [`Argument::receive`].
    unsafe fn receive_all(ambient: Ambient, words: *const u64) -> Self;
}

/// The words of `value`, with zeros for inactive variants.
pub fn words_of<T: Portable>(value: T) -> Vec<u64> {
    let mut words = vec![0; T::WORDS];
    // SAFETY: the vector has room.
    unsafe { value.write(words.as_mut_ptr()) };
    words
}

/// Writes `value` and advances `words` past it.
///
/// # Safety
///
/// As for [`Portable::write`].
#[inline(always)]
pub unsafe fn put<T: Portable>(value: T, words: &mut *mut u64) {
    // SAFETY: the caller vouches for the room.
    unsafe {
        value.write(*words);
        *words = words.add(T::WORDS);
    }
}

/// Reads a value and advances `words` past it.
///
/// # Safety
///
/// As for [`Portable::read`].
#[inline(always)]
pub unsafe fn take<T: Portable>(words: &mut *const u64) -> T {
    // SAFETY: the caller vouches for the words.
    unsafe {
        let value = T::read(*words);
        *words = words.add(T::WORDS);
        value
    }
}

/// Implements [`Staged`] and [`Portable`] for a type that is one word.
macro_rules! one_word {
    ($(impl$(<$life:lifetime>)? for $type:ty: $ty:expr, |$this:ident| $encode:expr, |$word:ident| $decode:expr;)*) => {$(
        // SAFETY: the type is one word.
        unsafe impl$(<$life>)? $crate::stage::Staged for $type {
            fn ty() -> $crate::stage::types::Type {
                $ty
            }
        }

        // SAFETY: the two conversions are inverses.
        unsafe impl$(<$life>)? $crate::stage::Portable for $type {
            const WORDS: usize = 1;

            #[inline(always)]
            unsafe fn write(self, words: *mut u64) {
                let $this = self;
                let word = $encode;
                // SAFETY: the caller vouches for the room.
                unsafe { words.write(word) }
            }

            #[inline(always)]
            unsafe fn read(words: *const u64) -> Self {
                // SAFETY: the caller vouches for the word.
                let $word = unsafe { words.read() };
                $decode
            }
        }
    )*};
}
pub(crate) use one_word;

macro_rules! integers {
    ($($type:ty: $scalar:ident),*) => {
        one_word! { $(impl for $type: Type::scalar(Scalar::$scalar), |int| int as u64, |word| word as $type;)* }
    };
}
integers!(i8: I8, i16: I16, i32: I32, i64: I64, isize: I64, u8: U8, u16: U16, u32: U32, u64: U64, usize: U64);

one_word! {
    impl for bool: Type::scalar(Scalar::Bool), |flag| u64::from(flag), |word| word != 0;
    impl for char: Type::scalar(Scalar::U32), |c| u64::from(c), |word| char::from_u32(word as u32).unwrap_or_default();
    impl for f32: Type::scalar(Scalar::F32), |float| u64::from(float.to_bits()), |word| f32::from_bits(word as u32);
    impl for f64: Type::scalar(Scalar::F64), |float| float.to_bits(), |word| f64::from_bits(word);
}

// SAFETY: a resident is its address.
unsafe impl<T: Resident> Portable for &T {
    const WORDS: usize = 1;

    #[inline(always)]
    unsafe fn write(self, words: *mut u64) {
        // SAFETY: the caller vouches for the room.
        unsafe { words.write(ptr::from_ref(self).expose_provenance() as u64) }
    }

    #[inline(always)]
    unsafe fn read(words: *const u64) -> Self {
        // SAFETY: the caller vouches that this is the address of a live `T`.
        unsafe { &*ptr::with_exposed_provenance(words.read() as usize) }
    }
}

// SAFETY: a string slice is an address and a length.
unsafe impl Staged for str {
    fn ty() -> Type {
        Type::opaque::<str>(&[WordKind::Int; 2])
    }
}

// SAFETY: as above. Only static text is portable, since the collector cannot see its owner.
unsafe impl Portable for &'static str {
    const WORDS: usize = 2;

    unsafe fn write(self, words: *mut u64) {
        // SAFETY: the caller vouches for the room.
        unsafe { [self.as_ptr().expose_provenance(), self.len()].write(words) }
    }

    unsafe fn read(words: *const u64) -> Self {
        // SAFETY: the words were written from a static string.
        unsafe {
            let [address, len] = Portable::read(words);
            str::from_utf8_unchecked(std::slice::from_raw_parts(ptr::with_exposed_provenance(address), len))
        }
    }
}

// SAFETY: an array is its elements in order.
unsafe impl<T: Staged, const N: usize> Staged for [T; N] {
    const HAS_EXCLUSIVE: bool = T::HAS_EXCLUSIVE;

    fn ty() -> Type {
        Type::array(T::ty(), N)
    }
}

// SAFETY: as above.
unsafe impl<T: Portable, const N: usize> Portable for [T; N] {
    const WORDS: usize = T::WORDS * N;

    #[inline(always)]
    unsafe fn write(self, mut words: *mut u64) {
        for element in self {
            // SAFETY: the caller vouches for the room.
            unsafe { put(element, &mut words) }
        }
    }

    #[inline(always)]
    unsafe fn read(mut words: *const u64) -> Self {
        // SAFETY: the caller vouches for the words.
        std::array::from_fn(|_| unsafe { take(&mut words) })
    }
}

macro_rules! tuples {
    ($(($($element:ident $type:ident)*))*) => {$(
        // SAFETY: a tuple is its elements in order.
        unsafe impl<$($type: Staged),*> Staged for ($($type,)*) {
            const HAS_EXCLUSIVE: bool = false $(|| $type::HAS_EXCLUSIVE)*;

            fn ty() -> Type {
                Type::tuple([$($type::ty()),*])
            }
        }

        impl<$($type: Parameter),*> Parameters for ($($type,)*) {
            const ROLES: u8 = 0 $(| 1 << $type::ROLE as u8)*;

            fn types() -> Type {
                Type::tuple([$($type::parameter_type()),*])
            }
        }

        // SAFETY: as above.
        #[allow(unused, clippy::unused_unit, reason = "the empty tuple has no words")]
        unsafe impl<$($type: Portable),*> Portable for ($($type,)*) {
            const WORDS: usize = 0 $(+ $type::WORDS)*;

            #[inline(always)]
            unsafe fn write(self, mut words: *mut u64) {
                let ($($element,)*) = self;
                // SAFETY: the caller vouches for the room.
                unsafe { $(put($element, &mut words);)* }
            }

            #[inline(always)]
            unsafe fn read(mut words: *const u64) -> Self {
                // SAFETY: the caller vouches for the words.
                unsafe { ($(take::<$type>(&mut words),)*) }
            }
        }

        #[allow(unused, clippy::unused_unit, reason = "the empty tuple has no words")]
        impl<$($type: Argument),*> Arguments for ($($type,)*) {
            #[inline(always)]
            fn apply<R>(self, function: impl FnOnce(Self) -> R) -> R {
                const { assert!(2 > 0 $(+ $type::IS_CONTEXT as u8)*, "a function takes the context only once") };
                let ($($element,)*) = &self;
                let held = ($($element.hold(),)*);
                let result = function(self);
                if Role::Collects.is_among::<Self>() {
                    black_box(held);
                }
                result
            }

            #[inline(always)]
            unsafe fn receive_all(ambient: Ambient, mut words: *const u64) -> Self {
                // SAFETY: the caller vouches for the words.
                unsafe {
                    $(let $element = $type::receive(ambient, words); words = words.add($type::WIDTH);)*
                    ($($element,)*)
                }
            }
        }
    )*};
}
tuples! {
    () (a A) (a A b B) (a A b B c C) (a A b B c C d D) (a A b B c C d D e E) (a A b B c C d D e E f F)
    (a A b B c C d D e E f F g G) (a A b B c C d D e E f F g G h H) (a A b B c C d D e E f F g G h H i I)
    (a A b B c C d D e E f F g G h H i I j J)
}

lagotto_macros::foreign_staged! {
    enum Option<T> { None, Some(T) }
    enum Result<T, E> { Ok(T), Err(E) }
}
