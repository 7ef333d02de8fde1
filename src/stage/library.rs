//! The part of Rust's standard library that staged code can use, and the compiler's directives.
//!
//! Staged code calls only twins, so a standard method is usable once a trait here gives it one.

#![allow(missing_docs, reason = "the methods mean what their namesakes in the standard library mean")]

use lagotto_macros::{Staged, intrinsic, staged};

use super::body::{Effect, Intrinsic};
use super::portable::one_word;
use super::types::{Type, WordKind};
use crate::word::{FloatOp, Op, Precision};

/// Leaves compiled code: what follows runs in the interpreter, and is not compiled.
///
/// It does nothing in the interpreter. Code that keeps leaving is compiled again, and in the end
/// given up on, so follow it with a change that makes the path unnecessary.
#[intrinsic(Intrinsic::Effect(Effect::Deoptimize))]
pub fn deoptimize() {}

/// A counter that makes the compiler unroll the loop that steps it. It must be a constant there.
#[derive(Clone, Copy, Debug)]
pub struct Unrolled(pub u32);

/// The state of a dispatch loop. The compiler makes one copy of the loop's body for each constant
/// that it takes and links the copies by jumps, so any control flow can be built from it.
#[derive(Clone, Copy, Debug)]
pub struct Label(pub u32);

one_word! {
    impl for Unrolled: Type::marked::<Unrolled>(WordKind::Unrolled), |step| u64::from(step.0), |word| Unrolled(word as u32);
    impl for Label: Type::marked::<Label>(WordKind::Label), |label| u64::from(label.0), |word| Label(word as u32);
}

/// What a staged `for` loop can run over.
#[staged]
pub trait Iterate {
    type Iterator: Next;

    fn iterate(self) -> Self::Iterator;
}

/// The state of a staged `for` loop.
#[staged]
pub trait Next: super::Staged {
    type Item: super::Staged;

    fn next(&mut self) -> Option<Self::Item>;
}

#[staged]
impl<I: Next> Iterate for I {
    type Iterator = I;

    fn iterate(self) -> I {
        self
    }
}

/// What `start..end` and `start..=end` are in staged code.
#[derive(Clone, Copy, Staged)]
pub struct Range<T> {
    pub start: T,
    pub end: T,
    /// Whether `end` itself is still to come.
    pub inclusive: bool,
}

#[staged]
impl<T: IntegerMethods> Next for Range<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        let current = self.start;
        if current < self.end {
            self.start = current + T::ONE;
        } else if self.inclusive && current <= self.end {
            self.inclusive = false;
        } else {
            return None;
        }
        Some(current)
    }
}

/// The iterator that [`unrolled`] returns.
#[derive(Clone, Copy, Staged)]
pub struct UnrolledRange {
    next: Unrolled,
    end: usize,
}

/// Counts from 0 up to `end`, a constant, in a loop that the compiler unrolls.
#[staged]
pub fn unrolled(end: usize) -> UnrolledRange {
    UnrolledRange { next: Unrolled(0), end }
}

#[staged]
impl Next for UnrolledRange {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let current = self.next.0;
        if current as usize >= self.end {
            return None;
        }
        self.next = Unrolled(current + 1);
        Some(current as usize)
    }
}

/// What `?` applies to.
#[staged]
#[diagnostic::on_unimplemented(message = "`?` in staged code needs an `Option` or a `Result`, not `{Self}`")]
pub trait Try {
    type Output: super::Staged;
    type Residual: super::Staged;

    fn split(self) -> Result<Self::Output, Self::Residual>;
}

/// What a function returns when `?` leaves it with `R`.
#[staged]
#[diagnostic::on_unimplemented(
    message = "`?` cannot leave a staged function that returns `{Self}` with `{R}`"
)]
pub trait FromResidual<R>: Sized {
    fn from_residual(residual: R) -> Self;
}

/// What `?` leaves with for a `None`.
#[derive(Clone, Copy, Staged)]
pub struct Nothing;

#[staged]
impl<T: super::Staged> Try for Option<T> {
    type Output = T;
    type Residual = Nothing;

    fn split(self) -> Result<T, Nothing> {
        match self {
            Some(value) => Ok(value),
            None => Err(Nothing),
        }
    }
}

#[staged]
impl<T: super::Portable> FromResidual<Nothing> for Option<T> {
    fn from_residual(_: Nothing) -> Self {
        None
    }
}

#[staged]
impl<T: super::Staged, E: super::Staged> Try for Result<T, E> {
    type Output = T;
    type Residual = E;

    fn split(self) -> Self {
        self
    }
}

#[staged]
impl<T: super::Staged, E: super::Staged> FromResidual<E> for Result<T, E> {
    fn from_residual(error: E) -> Self {
        Err(error)
    }
}

#[staged]
pub trait OptionMethods<T> {
    fn is_some(&self) -> bool;
    fn is_none(&self) -> bool;
    fn unwrap_or(self, default: T) -> T;
    fn ok_or<E: super::Staged>(self, error: E) -> Result<T, E>;
}

#[staged]
impl<T: super::Staged> OptionMethods<T> for Option<T> {
    fn is_some(&self) -> bool {
        matches!(self, Some(_))
    }

    fn is_none(&self) -> bool {
        matches!(self, None)
    }

    fn unwrap_or(self, default: T) -> T {
        match self {
            Some(value) => value,
            None => default,
        }
    }

    fn ok_or<E: super::Staged>(self, error: E) -> Result<T, E> {
        match self {
            Some(value) => Ok(value),
            None => Err(error),
        }
    }
}

#[staged]
pub trait ResultMethods {
    fn is_ok(&self) -> bool;
    fn is_err(&self) -> bool;
}

#[staged]
impl<T: super::Staged, E: super::Staged> ResultMethods for Result<T, E> {
    fn is_ok(&self) -> bool {
        matches!(self, Ok(_))
    }

    fn is_err(&self) -> bool {
        matches!(self, Err(_))
    }
}

#[staged]
pub trait IntegerMethods: super::ops::Integer + super::Portable {
    const ONE: Self;

    fn checked_add(self, other: Self) -> Option<Self>;
    fn checked_sub(self, other: Self) -> Option<Self>;
    fn checked_mul(self, other: Self) -> Option<Self>;
    fn checked_div(self, other: Self) -> Option<Self>;
    fn checked_rem(self, other: Self) -> Option<Self>;

    fn checked_neg(self) -> Option<Self> {
        (Self::ONE - Self::ONE).checked_sub(self)
    }

    fn wrapping_add(self, other: Self) -> Self {
        self + other
    }

    fn wrapping_sub(self, other: Self) -> Self {
        self - other
    }

    fn wrapping_mul(self, other: Self) -> Self {
        self * other
    }

    // These two borrow, so that in plain Rust `a.min(b)` still means `Ord::min` and is not ambiguous.
    fn min(&self, other: Self) -> Self {
        if other < *self { other } else { *self }
    }

    fn max(&self, other: Self) -> Self {
        if other < *self { *self } else { other }
    }
}

#[intrinsic(Intrinsic::Op(Op::AddOverflows))]
fn add_overflows(a: i64, b: i64) -> bool {
    a.checked_add(b).is_none()
}

#[intrinsic(Intrinsic::Op(Op::SubOverflows))]
fn sub_overflows(a: i64, b: i64) -> bool {
    a.checked_sub(b).is_none()
}

#[intrinsic(Intrinsic::Op(Op::MulOverflows))]
fn mul_overflows(a: i64, b: i64) -> bool {
    a.checked_mul(b).is_none()
}

/// Implements [`IntegerMethods`] from conditions for overflow in `+`, `-` and `*`.
macro_rules! integer_methods {
    ($($type:ident)*: |$a:ident, $b:ident| $add:expr, $sub:expr, $mul:expr) => {$(
        #[staged]
        impl IntegerMethods for $type {
            const ONE: Self = 1;

            fn checked_add(self, $b: Self) -> Option<Self> {
                let $a = self;
                if $add { None } else { Some($a + $b) }
            }

            fn checked_sub(self, $b: Self) -> Option<Self> {
                let $a = self;
                if $sub { None } else { Some($a - $b) }
            }

            fn checked_mul(self, $b: Self) -> Option<Self> {
                let $a = self;
                if $mul { None } else { Some($a * $b) }
            }

            fn checked_div(self, divisor: Self) -> Option<Self> {
                let overflows = Self::MIN != 0 && divisor + 1 == 0 && self == Self::MIN;
                if divisor == 0 || overflows { None } else { Some(self / divisor) }
            }

            fn checked_rem(self, divisor: Self) -> Option<Self> {
                Some(self - self.checked_div(divisor)? * divisor)
            }
        }
    )*};
}
integer_methods!(i64 isize: |a, b|
    add_overflows(a as i64, b as i64), sub_overflows(a as i64, b as i64), mul_overflows(a as i64, b as i64));
integer_methods!(u64 usize: |a, b| a + b < a, a < b, a != 0 && a * b / a != b);
integer_methods!(i8 i16 i32 u8 u16 u32: |a, b|
    (a + b) as i64 != a as i64 + b as i64, (a - b) as i64 != a as i64 - b as i64, (a * b) as i64 != a as i64 * b as i64);

#[staged]
pub trait FloatMethods: Sized {
    type Bits;

    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    fn floor(self) -> Self;
    fn ceil(self) -> Self;
    fn is_nan(self) -> bool;
    fn to_bits(self) -> Self::Bits;
    fn from_bits(bits: Self::Bits) -> Self;
}

macro_rules! float_methods {
    ($type:ident, $bits:ty, $precision:expr, $($name:ident: $op:ident),*) => {
        #[staged]
        impl FloatMethods for $type {
            type Bits = $bits;

            $(
                #[intrinsic(Intrinsic::Op(Op::Float(FloatOp::$op, $precision)))]
                fn $name(self) -> Self {
                    $type::$name(self)
                }
            )*

            fn is_nan(self) -> bool {
                self != self
            }

            #[intrinsic(Intrinsic::Op(Op::ToBits($precision)))]
            fn to_bits(self) -> $bits {
                $type::to_bits(self)
            }

            #[intrinsic(Intrinsic::Op(Op::FromBits($precision)))]
            fn from_bits(bits: $bits) -> Self {
                $type::from_bits(bits)
            }
        }
    };
}
float_methods!(f32, u32, Precision::Single, abs: Abs, sqrt: Sqrt, floor: Floor, ceil: Ceil);
float_methods!(f64, u64, Precision::Double, abs: Abs, sqrt: Sqrt, floor: Floor, ceil: Ceil);
