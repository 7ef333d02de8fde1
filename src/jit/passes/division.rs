//! Division by a constant.

use crate::jit::ssa::Definition;
use crate::jit::ssa::Operand::{self, Const};
use crate::word::{Comparison, Op};

/// Appends an operation.
pub trait Emit: FnMut(Op, Operand, Operand) -> Operand {}

impl<F: FnMut(Op, Operand, Operand) -> Operand> Emit for F {}

/// Rewrites `x / c * c` as `x - x % c`, and then simplifies what is done with that. It is how a
/// language with no remainder operator takes a remainder.
pub fn recognize_remainder(
    op: Op,
    [a, b]: [Operand; 2],
    definitions: [Definition; 2],
    emit: &mut impl Emit,
) -> Option<Operand> {
    let is_equality = matches!(op, Op::Compare(Comparison::Equal | Comparison::NotEqual));
    match (op, definitions) {
        (Op::Mul | Op::MulOverflows, [Definition::Op(Op::Div, [dividend, divisor @ Const(_), _]), _])
            if divisor == b =>
        {
            let remainder = emit(Op::Rem, dividend, divisor);
            Some(if op == Op::Mul { emit(Op::Sub, dividend, remainder) } else { Const(0) })
        }
        (Op::Sub, [_, Definition::Op(Op::Sub, [whole, part, _])]) if whole == a => Some(part),
        (_, [_, Definition::Op(Op::Sub, [whole, part, _])]) if is_equality && whole == a => {
            Some(emit(op, part, Const(0)))
        }
        (_, [Definition::Op(Op::Rem, [dividend, Const(divisor), _]), _])
            if is_equality && b == Const(0) && divisor.is_power_of_two() =>
        {
            let low_bits = emit(Op::And, dividend, Const(divisor - 1));
            Some(emit(op, low_bits, b))
        }
        _ => None,
    }
}

/// `dividend` `op` `divisor` as shifts and multiplications, if there is a way.
pub fn by_constant(
    op: Op,
    dividend: Operand,
    is_natural: bool,
    divisor: u64,
    emit: &mut impl Emit,
) -> Option<Operand> {
    let (magnitude, is_negative) = ((divisor as i64).unsigned_abs(), (divisor as i64) < 0);
    match op {
        Op::DivUnsigned if divisor.is_power_of_two() => {
            Some(emit(Op::Shr, dividend, Const(divisor.ilog2().into())))
        }
        Op::RemUnsigned if divisor.is_power_of_two() => Some(emit(Op::And, dividend, Const(divisor - 1))),
        Op::Rem if is_natural && magnitude.is_power_of_two() => {
            Some(emit(Op::And, dividend, Const(magnitude - 1)))
        }
        Op::Rem if magnitude > 1 => {
            let quotient = signed_quotient(dividend, magnitude, emit);
            let multiple = emit(Op::Mul, quotient, Const(magnitude));
            Some(emit(Op::Sub, dividend, multiple))
        }
        Op::Div if magnitude > 1 => {
            let quotient = signed_quotient(dividend, magnitude, emit);
            Some(if is_negative { emit(Op::Sub, Const(0), quotient) } else { quotient })
        }
        _ => None,
    }
}

/// Granlund and Montgomery's method. For a dividend that is known to be natural, the corrections fold away.
fn signed_quotient(dividend: Operand, magnitude: u64, emit: &mut impl Emit) -> Operand {
    let bits = u64::from((magnitude - 1).ilog2() + 1);
    if magnitude.is_power_of_two() {
        // A shift rounds down, so a negative dividend first gains one less than the divisor.
        let sign = if bits == 1 { dividend } else { emit(Op::Sar, dividend, Const(63)) };
        let bias = emit(Op::Shr, sign, Const(64 - bits));
        let biased = emit(Op::Add, dividend, bias);
        return emit(Op::Sar, biased, Const(bits));
    }

    // The multiplier is 2^(64 + shift) / magnitude, rounded up. It is exact if that rounding adds at
    // most 2^(shift + 1); the largest shift always is, but its multiplier needs all 64 bits.
    let multiplier = |shift: u64| (1u128 << (64 + shift)) / u128::from(magnitude) + 1;
    let is_exact = |shift: u64| multiplier(shift) * u128::from(magnitude) - (1 << (64 + shift)) <= 2 << shift;
    let shift = (0..bits - 1).find(|&shift| is_exact(shift)).unwrap_or(bits - 1);
    let mut high = emit(Op::MulHigh, dividend, Const(multiplier(shift) as u64));
    if multiplier(shift) >> 63 != 0 {
        high = emit(Op::Add, high, dividend);
    }
    let (rounded_down, is_negative) = (emit(Op::Sar, high, Const(shift)), emit(Op::Shr, dividend, Const(63)));
    emit(Op::Add, rounded_down, is_negative)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::tests::{config, edge};
    use super::*;

    fn run(op: Op, a: Operand, b: Operand) -> Operand {
        Const(op.evaluate([a.constant().unwrap(), b.constant().unwrap(), 0]).unwrap())
    }

    proptest! {
        #![proptest_config(config())]

        #[test]
        fn agrees_with_division(dividend in edge(), divisor in edge(), below in 0..2u64) {
            // Errors show first next to a multiple of the divisor.
            let multiple = Op::Div.evaluate([dividend, divisor, 0]).unwrap_or(0).wrapping_mul(divisor).wrapping_sub(below);
            for op in [Op::Div, Op::Rem, Op::DivUnsigned, Op::RemUnsigned] {
                for dividend in [dividend, multiple] {
                    if let Some(result) = by_constant(op, Const(dividend), dividend as i64 >= 0, divisor, &mut run) {
                        prop_assert_eq!(result.constant(), op.evaluate([dividend, divisor, 0]));
                    }
                }
            }
        }
    }
}
