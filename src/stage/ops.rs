//! The operators of staged code. The macro rewrites each operator into one of these calls.
//!
//! In every build and every tier, integer arithmetic wraps, a shift takes its count modulo the
//! width, and division by zero or an index out of bounds panics.

#![allow(missing_docs, reason = "each item is the Rust operator of the same name")]

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Neg,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

pub(super) const DIVISION_BY_ZERO: &str = "division by zero in staged code";
pub(super) const OUT_OF_BOUNDS: &str = "index out of bounds in staged code";

/// Panics with a message that is the same in every tier.
#[cold]
pub fn panic(message: &'static str) -> ! {
    std::panic::panic_any(message)
}

mod sealed {
    pub trait Sealed {}
}

/// A primitive type.
#[diagnostic::on_unimplemented(
    message = "in staged code this works only on primitives, not on `{Self}`",
    note = "call a `#[staged]` or `#[boundary]` method instead"
)]
pub trait Primitive: Copy + PartialOrd + sealed::Sealed {}

/// A type that `==` compares word by word, or a float.
///
/// # Safety
///
/// `equals` must be that comparison.
#[diagnostic::on_unimplemented(
    message = "staged code cannot compare `{Self}` with `==`",
    note = "`==` works on primitives and on enums without fields; use `match`, or a method such as `is`"
)]
pub unsafe trait Equatable: Copy {
    fn equals(self, other: Self) -> bool;
}

#[diagnostic::on_unimplemented(
    message = "staged arithmetic works only on primitive numbers, not on `{Self}`",
    note = "call a `#[staged]` or `#[boundary]` method instead"
)]
pub trait Number: Primitive {
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    fn div(self, other: Self) -> Self;
    fn rem(self, other: Self) -> Self;
    fn neg(self) -> Self;
}

#[diagnostic::on_unimplemented(message = "staged shifts work only on primitive integers, not on `{Self}`")]
pub trait Integer: Number {
    fn count(self) -> u32;
    fn shl(self, count: u32) -> Self;
    fn shr(self, count: u32) -> Self;
}

macro_rules! primitives {
    ($($type:ty)*) => {$(
        impl sealed::Sealed for $type {}
        impl Primitive for $type {}

        // SAFETY: primitives have one word for each value.
        unsafe impl Equatable for $type {
            #[inline(always)]
            fn equals(self, other: Self) -> bool {
                self == other
            }
        }
    )*};
}
primitives!(bool char i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64);

/// Defines functions that are always inlined.
macro_rules! inlined {
    ($($vis:vis fn $name:ident[$($generics:tt)*]($($parameters:tt)*) -> $result:ty $body:block)*) => {
        $(#[inline(always)] $vis fn $name<$($generics)*>($($parameters)*) -> $result $body)*
    };
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Number for $type {
            inlined! {
                fn add[](self, other: Self) -> Self { self.wrapping_add(other) }
                fn sub[](self, other: Self) -> Self { self.wrapping_sub(other) }
                fn mul[](self, other: Self) -> Self { self.wrapping_mul(other) }
                fn div[](self, other: Self) -> Self { self.wrapping_div(divisor(other, 0)) }
                fn rem[](self, other: Self) -> Self { self.wrapping_rem(divisor(other, 0)) }
                fn neg[](self) -> Self { self.wrapping_neg() }
            }
        }

        impl Integer for $type {
            inlined! {
                fn count[](self) -> u32 { self as u32 }
                fn shl[](self, count: u32) -> Self { self.wrapping_shl(count) }
                fn shr[](self, count: u32) -> Self { self.wrapping_shr(count) }
            }
        }
    )*};
}
integers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

macro_rules! floats {
    ($($type:ty)*) => {$(
        impl Number for $type {
            inlined! {
                fn add[](self, other: Self) -> Self { self + other }
                fn sub[](self, other: Self) -> Self { self - other }
                fn mul[](self, other: Self) -> Self { self * other }
                fn div[](self, other: Self) -> Self { self / other }
                fn rem[](self, other: Self) -> Self { self % other }
                fn neg[](self) -> Self { -self }
            }
        }
    )*};
}
floats!(f32 f64);

inlined! {
    fn divisor[T: PartialEq](divisor: T, zero: T) -> T { if divisor == zero { panic(DIVISION_BY_ZERO) } else { divisor } }
    fn checked_index[](index: usize, len: usize) -> usize { if index < len { index } else { panic(OUT_OF_BOUNDS) } }

    pub fn add[T: Number](a: T, b: T) -> T { a.add(b) }
    pub fn sub[T: Number](a: T, b: T) -> T { a.sub(b) }
    pub fn mul[T: Number](a: T, b: T) -> T { a.mul(b) }
    pub fn div[T: Number](a: T, b: T) -> T { a.div(b) }
    pub fn rem[T: Number](a: T, b: T) -> T { a.rem(b) }
    pub fn neg[T: Number + std::ops::Neg](a: T) -> T { Number::neg(a) }
    pub fn not[T: Primitive + std::ops::Not<Output = T>](a: T) -> T { !a }
    pub fn bitand[T: Primitive + std::ops::BitAnd<Output = T>](a: T, b: T) -> T { a & b }
    pub fn bitor[T: Primitive + std::ops::BitOr<Output = T>](a: T, b: T) -> T { a | b }
    pub fn bitxor[T: Primitive + std::ops::BitXor<Output = T>](a: T, b: T) -> T { a ^ b }
    pub fn shl[T: Integer, U: Integer](a: T, b: U) -> T { a.shl(b.count()) }
    pub fn shr[T: Integer, U: Integer](a: T, b: U) -> T { a.shr(b.count()) }
    pub fn eq[T: Equatable](a: T, b: T) -> bool { a.equals(b) }
    pub fn ne[T: Equatable](a: T, b: T) -> bool { !a.equals(b) }
    pub fn lt[T: Primitive](a: T, b: T) -> bool { a < b }
    pub fn le[T: Primitive](a: T, b: T) -> bool { a <= b }
    pub fn gt[T: Primitive](a: T, b: T) -> bool { a > b }
    pub fn ge[T: Primitive](a: T, b: T) -> bool { a >= b }
    pub fn primitive[T: Primitive](a: T) -> T { a }
    pub fn element[T, const N: usize](array: &[T; N], index: usize) -> &T { &array[checked_index(index, N)] }
    pub fn element_mut[T, const N: usize](array: &mut [T; N], index: usize) -> &mut T { &mut array[checked_index(index, N)] }
}
