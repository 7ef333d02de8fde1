//! Guest values, and the fields, arrays and roots that hold them.

mod array;
mod convert;
mod field;
mod kind;
pub(crate) mod raw;
mod root;
mod stored;
mod tail;
mod values;

use std::fmt;
use std::marker::PhantomData;

pub use array::Array;
pub use convert::{FromValue, IntoValue};
pub(crate) use field::word_field;
pub use field::{Field, Ref};
pub(crate) use kind::trace as trace_word;
pub use kind::{Emptiable, Kind};
use lagotto_macros::{heap, staged};
use raw::{load_immutable, reinterpret};
pub use root::Root;
pub(crate) use stored::opaque_resident;
pub use stored::{Fresh, Host, HostData, Stored};
pub(crate) use tail::Tail;
pub use values::Values;

use crate::context::Cx;
use crate::heap::{Header, HeapType};
use crate::stage::body::Intrinsic;
use crate::stage::library::FloatMethods as _;
use crate::stage::portable::one_word;
use crate::stage::types::{Type, WordKind};
use crate::word::{Boxed, Op, encoding};

/// A guest value, in one word: nil, a boolean, any `i64` or `f64`, or a reference to a heap type.
///
/// Compiled code keeps numbers unboxed. In signatures of staged and boundary functions, write it
/// without its lifetime.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Value<'v>(u64, PhantomData<&'v Header>);

one_word! {
    impl<'v> for Value<'v>: Type::opaque::<Value>(&[WordKind::Value]), |value| value.0, |word| Value(word, PhantomData);
}

/// An integer too wide for the word.
#[heap]
pub(crate) struct WideInt {
    int: i64,
}

/// A NaN that the word has no room for.
#[heap]
pub(crate) struct WideFloat {
    bits: u64,
}

/// The offset of the number in both.
pub(crate) const WIDE_PAYLOAD: usize = std::mem::offset_of!(WideInt, int);

impl<'v> Value<'v> {
    /// Nothing.
    pub const NIL: Self = Value(encoding::NIL, PhantomData);
    /// The boolean `true`.
    pub const TRUE: Self = Value(encoding::TRUE, PhantomData);
    /// The boolean `false`.
    pub const FALSE: Self = Value(encoding::FALSE, PhantomData);
    /// The nil that a local holds outside its lifetime.
    pub(crate) const UNSET: Self = Value(encoding::UNSET, PhantomData);
    /// The result that stands for those in the thread's buffer.
    const MANY: Self = Value(encoding::MANY, PhantomData);

    #[cold]
    #[inline(never)]
    fn wide_int(cx: &'v Cx, int: i64) -> Self {
        Value::of(WideInt::alloc(cx, int))
    }

    #[cold]
    #[inline(never)]
    fn wide_float(cx: &'v Cx, bits: u64) -> Self {
        Value::of(WideFloat::alloc(cx, bits))
    }
}

#[staged]
impl<'v> Value<'v> {
    /// The value of an integer.
    #[intrinsic(Intrinsic::Op(Op::Box(Boxed::Int)))]
    #[inline(always)]
    pub fn int(cx: &Cx, int: i64) -> Self {
        encoding::encode_int(int).map_or_else(|| Value::wide_int(cx, int), |word| Value(word, PhantomData))
    }

    /// The value of a float.
    #[intrinsic(Intrinsic::Op(Op::Box(Boxed::Float)))]
    #[inline(always)]
    pub fn float(cx: &Cx, float: f64) -> Self {
        let bits = float.to_bits();
        encoding::encode_float(bits)
            .map_or_else(|| Value::wide_float(cx, bits), |word| Value(word, PhantomData))
    }

    /// The value of a boolean.
    #[intrinsic(Intrinsic::Op(Op::Box(Boxed::Bool)))]
    #[inline(always)]
    pub fn bool(truth: bool) -> Self {
        Value(encoding::FALSE | u64::from(truth), PhantomData)
    }

    /// The value that refers to `cell`.
    pub fn of<T: HeapType>(cell: &T) -> Self {
        // SAFETY: the address of a cell is its value.
        unsafe { reinterpret(cell) }
    }

    /// Whether this is nil.
    pub fn is_nil(self) -> bool {
        self.word() | 1 == encoding::UNSET
    }

    /// Whether this is anything but `false` and nil.
    pub fn is_truthy(self) -> bool {
        if self.is_bool() { self.unbox_bool() } else { !self.is_nil() }
    }

    /// The integer, if this is one.
    #[inline(always)]
    pub fn as_int(self) -> Option<i64> {
        if self.is_int() { Some(self.unbox_int()) } else { None }
    }

    /// The float, if this is one.
    #[inline(always)]
    pub fn as_float(self) -> Option<f64> {
        if self.is_float() { Some(self.unbox_float()) } else { None }
    }

    /// The boolean, if this is one.
    pub fn as_bool(self) -> Option<bool> {
        if self.is_bool() { Some(self.unbox_bool()) } else { None }
    }

    /// The `T`, if this refers to one.
    #[inline(always)]
    pub fn downcast<T: HeapType>(self) -> Option<&T> {
        // SAFETY: a reference points to a cell, which starts with its class, which only `T`s have.
        unsafe {
            if self.is_reference() && load_immutable::<u64>(self.word() as usize) == reinterpret(T::CLASS) {
                Some(reinterpret(self))
            } else {
                None
            }
        }
    }

    /// Whether the two are the same reference, the same immediate, or numbers with the same bits.
    pub fn is(self, other: Value) -> bool {
        // `other` decides, since it is more often a constant.
        if let Some(int) = other.as_int() {
            matches!(self.as_int(), Some(own) if own == int)
        } else if let Some(float) = other.as_float() {
            matches!(self.as_float(), Some(own) if own.to_bits() == float.to_bits())
        } else if other.is_nil() {
            self.is_nil()
        } else {
            self.word() == other.word()
        }
    }

    /// Private, since the word of a wide number depends on when it was boxed.
    pub(crate) fn word(self) -> u64 {
        // SAFETY: any word is an integer.
        unsafe { reinterpret(self) }
    }

    /// # Safety
    ///
    /// `word` is that of a value that stays alive for `'v`.
    pub(crate) unsafe fn from_word(word: u64) -> Self {
        // SAFETY: the caller vouches for it.
        unsafe { reinterpret(word) }
    }

    #[intrinsic(Intrinsic::Op(Op::IsReference))]
    #[inline(always)]
    fn is_reference(self) -> bool {
        encoding::is_reference(self.0)
    }

    #[intrinsic(Intrinsic::Op(Op::Is(Boxed::Bool)))]
    #[inline(always)]
    fn is_bool(self) -> bool {
        encoding::is_bool(self.0)
    }

    #[intrinsic(Intrinsic::Op(Op::Is(Boxed::Int)))]
    #[inline(always)]
    fn is_int(self) -> bool {
        encoding::decode_int(self.0).is_some() || cold(self.downcast::<WideInt>().is_some())
    }

    #[intrinsic(Intrinsic::Op(Op::Is(Boxed::Float)))]
    #[inline(always)]
    fn is_float(self) -> bool {
        encoding::decode_float(self.0).is_some() || cold(self.downcast::<WideFloat>().is_some())
    }

    #[intrinsic(Intrinsic::Op(Op::Unbox(Boxed::Bool)))]
    #[inline(always)]
    fn unbox_bool(self) -> bool {
        self.0 & 1 != 0
    }

    #[intrinsic(Intrinsic::Op(Op::Unbox(Boxed::Int)))]
    #[inline(always)]
    fn unbox_int(self) -> i64 {
        encoding::decode_int(self.0).unwrap_or_else(|| self.downcast::<WideInt>().map_or(0, |wide| wide.int))
    }

    #[intrinsic(Intrinsic::Op(Op::Unbox(Boxed::Float)))]
    #[inline(always)]
    fn unbox_float(self) -> f64 {
        let wide = || self.downcast::<WideFloat>().map_or(0, |wide| wide.bits);
        f64::from_bits(encoding::decode_float(self.0).unwrap_or_else(wide))
    }
}

/// Moves the path that computes `value` out of line.
#[cold]
#[inline(always)]
fn cold<T>(value: T) -> T {
    value
}

/// Whether the two are the same cell, or the same field of one.
#[staged]
pub fn same<T: crate::stage::portable::Resident>(a: &T, b: &T) -> bool {
    raw::address_of(a) == raw::address_of(b)
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(int) = self.as_int() {
            int.fmt(f)
        } else if let Some(float) = self.as_float() {
            float.fmt(f)
        } else if let Some(truth) = self.as_bool() {
            truth.fmt(f)
        } else if self.is_reference() {
            // SAFETY: a reference points to a cell, which starts with its class.
            write!(f, "<{}>", unsafe { load_immutable::<&'static crate::heap::Class>(self.0 as usize) }.name)
        } else {
            f.write_str(if self.0 == encoding::MANY { "<several values>" } else { "nil" })
        }
    }
}
