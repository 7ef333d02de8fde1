//! Integers of any size.

use std::borrow::Cow;

use lagotto::ErrorKind;
use lagotto::prelude::*;
use num_bigint::BigInt;

/// A product may have this many bits. One operation cannot be interrupted, and beyond this,
/// printing a number takes too long.
const MAX_PRODUCT_BITS: u64 = 1 << 24;

/// Ordinary Rust data goes in a `Host` field. The collector drops it, and counts what it owns.
struct Digits(BigInt);

impl HostData for Digits {
    fn outside_bytes(&self) -> usize {
        self.0.bits() as usize / 8
    }
}

/// An integer that does not fit in 64 bits. Each number has only one form.
#[heap]
pub struct Big {
    digits: Host<Digits>,
}

impl Big {
    /// The value of `int`, which is a `Big` only if it has to be.
    pub fn value(cx: &Cx, int: BigInt) -> Value<'_> {
        match i64::try_from(&int) {
            Ok(small) => Value::int(cx, small),
            Err(_) => Value::of(Big::alloc(cx, Digits(int))),
        }
    }

    pub fn get(&self) -> &BigInt {
        &self.digits.get().0
    }
}

/// Either form. Deriving `Staged` lets staged code hold it, flattened into registers.
#[derive(Clone, Copy, Staged)]
pub enum Integer<'v> {
    Small(i64),
    Big(&'v Big),
}

/// This makes it a type that the operand of a case can have.
#[staged]
impl<'v> FromValue<'v> for Integer<'v> {
    fn from_value(value: Value) -> Option<Self> {
        match value.downcast() {
            Some(big) => Some(Integer::Big(big)),
            None => Some(Integer::Small(value.as_int()?)),
        }
    }
}

impl<'v> Integer<'v> {
    pub fn get(self) -> Cow<'v, BigInt> {
        match self {
            Integer::Small(small) => Cow::Owned(small.into()),
            Integer::Big(big) => Cow::Borrowed(big.get()),
        }
    }

    pub fn times(self, cx: &'v Cx, site: &Node, other: Integer) -> Result<Value<'v>, Thrown> {
        let (left, right) = (self.get(), other.get());
        if left.bits() + right.bits() > MAX_PRODUCT_BITS {
            let message = format!("out of memory: a product is limited to {MAX_PRODUCT_BITS} bits");
            return Err(cx.raise_kind(ErrorKind::OutOfMemory, Some(site), message));
        }
        Ok(Big::value(cx, &*left * &*right))
    }
}
