//! Intervals of signed integers, which prove that comparisons are decided and sums cannot overflow.

use crate::word::{Comparison, Op, Scalar};

/// Both bounds are included. They are wide, so that arithmetic on them is exact.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    low: i128,
    high: i128,
}

impl Range {
    pub const FULL: Range = Range { low: i64::MIN as i128, high: i64::MAX as i128 };
    /// The integers whose squares do not overflow.
    const SQUARABLE: Range = Range { low: -(i64::MAX.isqrt() as i128), high: i64::MAX.isqrt() as i128 };

    pub fn exactly(word: u64) -> Range {
        Range { low: (word as i64).into(), high: (word as i64).into() }
    }

    pub fn of_scalar(scalar: Scalar) -> Range {
        match scalar {
            Scalar::Bool => Range { low: 0, high: 1 },
            Scalar::I8 | Scalar::I16 | Scalar::I32 => {
                Range { low: -1 << (scalar.bits() - 1), high: (1 << (scalar.bits() - 1)) - 1 }
            }
            Scalar::U8 | Scalar::U16 | Scalar::U32 => Range { low: 0, high: (1 << scalar.bits()) - 1 },
            _ => Range::FULL,
        }
    }

    pub fn only(self) -> Option<u64> {
        (self.low == self.high).then_some(self.low as u64)
    }

    pub fn is_natural(self) -> bool {
        self.low >= 0
    }

    fn is_within(self, other: Range) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    /// What is in both. If nothing is, the code is dead, and `self` will do.
    pub fn within(self, other: Range) -> Range {
        let common = Range { low: self.low.max(other.low), high: self.high.min(other.high) };
        if common.low <= common.high { common } else { self }
    }

    /// The hull of `f`, which is monotonic in each operand, over both ranges.
    fn corners(self, other: Range, f: impl Fn(i128, i128) -> i128) -> Range {
        let results = [
            f(self.low, other.low),
            f(self.low, other.high),
            f(self.high, other.low),
            f(self.high, other.high),
        ];
        Range {
            low: results.into_iter().fold(i128::MAX, i128::min),
            high: results.into_iter().fold(i128::MIN, i128::max),
        }
    }

    /// The result of `op` before it wraps.
    fn exact(op: Op, a: Range, b: Range) -> Option<Range> {
        let magnitude = |range: Range| range.low.abs().max(range.high.abs());
        let is_count = b.is_within(Range { low: 0, high: 63 });
        Some(match op {
            Op::Add | Op::AddOverflows => a.corners(b, |a, b| a + b),
            Op::Sub | Op::SubOverflows => a.corners(b, |a, b| a - b),
            Op::Mul | Op::MulOverflows => a.corners(b, |a, b| a * b),
            Op::Div if b.low > 0 || b.high < 0 => a.corners(b, |a, b| a / b),
            Op::Div => Range { low: -magnitude(a), high: magnitude(a) },
            Op::Rem => {
                let most = (magnitude(b) - 1).max(0);
                Range { low: a.low.clamp(-most, 0), high: a.high.clamp(0, most) }
            }
            Op::And if a.is_natural() || b.is_natural() => Range {
                low: 0,
                high: [a, b].into_iter().filter(|it| it.is_natural()).map(|it| it.high).min()?,
            },
            Op::Shl if is_count => a.corners(b, |a, b| a << b),
            Op::Sar if is_count => a.corners(b, |a, b| a >> b),
            Op::Shr if is_count && a.is_natural() => a.corners(b, |a, b| a >> b),
            Op::Shr if is_count => Range { low: 0, high: i128::from(u64::MAX) >> b.low },
            _ => return None,
        })
    }

    /// The result of `op`. With `is_checked`, a guard has shown that it does not overflow.
    pub fn of_op(op: Op, a: Range, b: Range, is_checked: bool) -> Range {
        let truth = |known: Option<bool>| {
            known.map_or(Range::of_scalar(Scalar::Bool), |truth| Range::exactly(truth.into()))
        };
        match (op, Range::exact(op, a, b)) {
            (Op::Compare(comparison), _) => truth(Range::decide(comparison, a, b)),
            (Op::Extend(scalar), _) if a.is_within(Range::of_scalar(scalar)) => a,
            (Op::Extend(scalar), _) => Range::of_scalar(scalar),
            (_, exact) if op.is_condition() => {
                truth(exact.filter(|exact| exact.is_within(Range::FULL)).map(|_| false))
            }
            (_, Some(exact)) if is_checked || exact.is_within(Range::FULL) => Range::FULL.within(exact),
            _ => Range::FULL,
        }
    }

    fn decide(comparison: Comparison, a: Range, b: Range) -> Option<bool> {
        let either = |yes: bool, no: bool| (yes || no).then_some(yes);
        match comparison {
            Comparison::Equal => either(a.only().is_some() && a == b, a.high < b.low || b.high < a.low),
            Comparison::NotEqual => Range::decide(Comparison::Equal, a, b).map(|equal| !equal),
            Comparison::UnsignedLess | Comparison::UnsignedLessOrEqual
                if !a.is_natural() || !b.is_natural() =>
            {
                None
            }
            Comparison::Less | Comparison::UnsignedLess => either(a.high < b.low, a.low >= b.high),
            Comparison::LessOrEqual | Comparison::UnsignedLessOrEqual => {
                either(a.high <= b.low, a.low > b.high)
            }
        }
    }

    /// What the operands are once the condition `op` has given `truth`. `is_square` says that they
    /// are one variable.
    pub fn given(op: Op, truth: bool, a: Range, b: Range, is_square: bool) -> (Range, Range) {
        let ordered = |gap: i128, least: i128| {
            (
                a.within(Range { low: least, high: b.high - gap }),
                b.within(Range { low: a.low.max(least) + gap, ..b }),
            )
        };
        let without = |range: Range, other: Range| match other.only() {
            Some(_) => range.within(Range {
                low: range.low + i128::from(range.low == other.low),
                high: range.high - i128::from(range.high == other.high),
            }),
            None => range,
        };
        match (op, truth) {
            (Op::Compare(comparison), false) => {
                let (b, a) = Range::given(Op::Compare(comparison.opposite()), true, b, a, is_square);
                (a, b)
            }
            (Op::Compare(Comparison::Equal), _) => (a.within(b), b.within(a)),
            (Op::Compare(Comparison::NotEqual), _) => (without(a, b), without(b, a)),
            (Op::Compare(Comparison::Less), _) => ordered(1, a.low),
            (Op::Compare(Comparison::LessOrEqual), _) => ordered(0, a.low),
            (Op::Compare(Comparison::UnsignedLess), _) if b.is_natural() => ordered(1, 0),
            (Op::Compare(Comparison::UnsignedLessOrEqual), _) if b.is_natural() => ordered(0, 0),
            (Op::MulOverflows, false) if is_square => {
                (a.within(Range::SQUARABLE), b.within(Range::SQUARABLE))
            }
            _ => (a, b),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::tests::{config, edge};
    use super::*;

    const OPS: [Op; 20] = [
        Op::Add,
        Op::Sub,
        Op::Mul,
        Op::Div,
        Op::Rem,
        Op::And,
        Op::Shl,
        Op::Shr,
        Op::Sar,
        Op::AddOverflows,
        Op::SubOverflows,
        Op::MulOverflows,
        Op::Extend(Scalar::I8),
        Op::Extend(Scalar::U32),
        Op::Compare(Comparison::Equal),
        Op::Compare(Comparison::NotEqual),
        Op::Compare(Comparison::Less),
        Op::Compare(Comparison::LessOrEqual),
        Op::Compare(Comparison::UnsignedLess),
        Op::Compare(Comparison::UnsignedLessOrEqual),
    ];

    /// A word, and a range that holds it.
    fn member() -> impl Strategy<Value = (u64, Range)> {
        let other = || prop::option::of(edge());
        (edge(), other(), other()).prop_map(|(word, one, another)| {
            let mut bounds =
                [word, one.unwrap_or(word), another.unwrap_or(word)].map(|bound| i128::from(bound as i64));
            bounds.sort_unstable();
            (word, Range { low: bounds[0], high: bounds[2] })
        })
    }

    proptest! {
        #![proptest_config(config())]

        #[test]
        fn ranges_hold_every_result((a, of_a) in member(), (b, of_b) in member()) {
            for op in OPS {
                let Some(result) = op.evaluate([a, b, 0]) else { continue };
                let is_checked = op.overflow_test().is_some_and(|test| test.evaluate([a, b, 0]) == Some(0));
                prop_assert!(Range::exactly(result).is_within(Range::of_op(op, of_a, of_b, is_checked)), "{op:?}");
                if op.is_condition() {
                    let (of_a, of_b) = Range::given(op, result != 0, of_a, of_b, a == b);
                    prop_assert!(Range::exactly(a).is_within(of_a) && Range::exactly(b).is_within(of_b), "{op:?}");
                }
            }
        }
    }
}
