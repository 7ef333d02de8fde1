//! Division by a constant, as shifts and a multiplication (Granlund and Montgomery's method).

use crate::jit::ssa::Operand::{self, Const};
use crate::word::Op;

/// `dividend` `op` `divisor` in cheaper operations, which `emit` appends, if there is a way.
pub fn by_constant(
    op: Op,
    dividend: Operand,
    divisor: u64,
    emit: &mut impl FnMut(Op, Operand, Operand) -> Operand,
) -> Option<Operand> {
    match op {
        Op::DivUnsigned if divisor.is_power_of_two() => {
            Some(emit(Op::Shr, dividend, Const(divisor.ilog2().into())))
        }
        Op::RemUnsigned if divisor.is_power_of_two() => Some(emit(Op::And, dividend, Const(divisor - 1))),
        Op::Div | Op::Rem if (divisor as i64).unsigned_abs() > 1 => {
            let magnitude = (divisor as i64).unsigned_abs();
            let quotient = signed_quotient(dividend, magnitude, emit);
            Some(if op == Op::Rem {
                let multiple = emit(Op::Mul, quotient, Const(magnitude));
                emit(Op::Sub, dividend, multiple)
            } else if (divisor as i64) < 0 {
                emit(Op::Sub, Const(0), quotient)
            } else {
                quotient
            })
        }
        _ => None,
    }
}

fn signed_quotient(
    dividend: Operand,
    magnitude: u64,
    emit: &mut impl FnMut(Op, Operand, Operand) -> Operand,
) -> Operand {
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

    use super::*;

    fn edge() -> impl Strategy<Value = u64> {
        let near_power =
            (0..64, -3..=3i64, any::<bool>()).prop_map(|(shift, offset, negate): (u32, _, _)| {
                let word = (1u64 << shift).wrapping_add_signed(offset);
                if negate { word.wrapping_neg() } else { word }
            });
        prop_oneof![near_power, any::<u64>(), (-1000..1000i64).prop_map(|small| small as u64)]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::with_cases(20_000) })]

        #[test]
        fn agrees_with_division(dividend in edge(), divisor in edge(), below in 0..2u64) {
            // Errors show first next to a multiple of the divisor.
            let multiple = Op::Div.evaluate([dividend, divisor, 0]).unwrap_or(0).wrapping_mul(divisor).wrapping_sub(below);
            let mut run = |op: Op, a: Operand, b: Operand| Const(op.evaluate([a.constant().unwrap(), b.constant().unwrap(), 0]).unwrap());
            for op in [Op::Div, Op::Rem, Op::DivUnsigned, Op::RemUnsigned] {
                for dividend in [dividend, multiple] {
                    if let Some(result) = by_constant(op, Const(dividend), divisor, &mut run) {
                        prop_assert_eq!(result.constant(), op.evaluate([dividend, divisor, 0]));
                    }
                }
            }
        }
    }
}
