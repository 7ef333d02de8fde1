//! Operations on words that have no effect. Body IR and SSA share them.

use super::{Scalar, encoding};

/// A pure operation. Integer operations take and give all 64 bits and wrap; conditions are 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `a + b`
    Add,
    /// `a - b`
    Sub,
    /// `a * b`
    Mul,
    /// The upper half of the signed 128-bit product.
    MulHigh,
    /// Signed `a / b`, where `b` is not zero.
    Div,
    /// Signed `a % b`, where `b` is not zero.
    Rem,
    /// Unsigned `a / b`, where `b` is not zero.
    DivUnsigned,
    /// Unsigned `a % b`, where `b` is not zero.
    RemUnsigned,
    /// `a & b`
    And,
    /// `a | b`
    Or,
    /// `a ^ b`
    Xor,
    /// `a << b`, with `b` taken modulo 64.
    Shl,
    /// Unsigned `a >> b`, with `b` taken modulo 64.
    Shr,
    /// Signed `a >> b`, with `b` taken modulo 64.
    Sar,
    /// Whether signed `a + b` overflows.
    AddOverflows,
    /// Whether signed `a - b` overflows.
    SubOverflows,
    /// Whether signed `a * b` overflows.
    MulOverflows,
    /// A comparison of the integers `a` and `b`.
    Compare(Comparison),
    /// `a`, cut to a narrow integer and extended again.
    Extend(Scalar),
    /// `b` if `a`, else `c`.
    Select,
    /// Arithmetic on floats.
    Float(FloatOp, Precision),
    /// Rust's `as` from one type to another, where either is a float.
    Cast(Scalar, Scalar),
    /// The bits of the float `a`, as an integer.
    ToBits(Precision),
    /// The float with the bits `a`.
    FromBits(Precision),
    /// Whether the value `a` points to a heap cell.
    IsReference,
    /// Whether the value `a` is of this kind.
    Is(Boxed),
    /// The primitive in the value `a`, which is of this kind.
    Unbox(Boxed),
    /// The value for the primitive `a`. It may allocate, which no program can observe.
    Box(Boxed),
}

/// A comparison of integers. The rest follow by exchanging the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    UnsignedLess,
    UnsignedLessOrEqual,
}

/// An IEEE operation. The comparisons are false if an operand is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Neg,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Equal,
    Less,
    LessOrEqual,
}

/// The width of a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Precision {
    /// `f32`
    Single,
    /// `f64`
    Double,
}

/// A primitive that a value can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Boxed {
    /// `i64`
    Int,
    /// `f64`
    Float,
    /// `bool`
    Bool,
}

impl Op {
    /// How many operands the operation reads.
    pub fn arity(self) -> usize {
        use FloatOp::{Abs, Ceil, Floor, Neg, Sqrt};
        match self {
            Op::Select => 3,
            Op::Float(Neg | Abs | Sqrt | Floor | Ceil, _) | Op::Extend(_) | Op::Cast(..) => 1,
            Op::ToBits(_) | Op::FromBits(_) | Op::IsReference | Op::Is(_) | Op::Unbox(_) | Op::Box(_) => 1,
            _ => 2,
        }
    }

    /// The condition that says whether this operation overflows, if there is one.
    pub fn overflow_test(self) -> Option<Op> {
        match self {
            Op::Add => Some(Op::AddOverflows),
            Op::Sub => Some(Op::SubOverflows),
            Op::Mul => Some(Op::MulOverflows),
            _ => None,
        }
    }

    /// Whether the result is 0 or 1.
    pub fn is_condition(self) -> bool {
        matches!(
            self,
            Op::AddOverflows
                | Op::SubOverflows
                | Op::MulOverflows
                | Op::Compare(_)
                | Op::Float(FloatOp::Equal | FloatOp::Less | FloatOp::LessOrEqual, _)
                | Op::IsReference
                | Op::Is(_)
                | Op::Unbox(Boxed::Bool)
        )
    }

    /// The result for these operands. There is none if it takes the heap to tell, or if the
    /// operands are outside the operation's domain.
    pub fn evaluate(self, [a, b, c]: [u64; 3]) -> Option<u64> {
        let (signed_a, signed_b) = (a as i64, b as i64);
        Some(match self {
            Op::Div | Op::Rem | Op::DivUnsigned | Op::RemUnsigned if b == 0 => return None,
            Op::Add => a.wrapping_add(b),
            Op::Sub => a.wrapping_sub(b),
            Op::Mul => a.wrapping_mul(b),
            Op::MulHigh => ((i128::from(signed_a) * i128::from(signed_b)) >> 64) as u64,
            Op::Div => signed_a.wrapping_div(signed_b) as u64,
            Op::Rem => signed_a.wrapping_rem(signed_b) as u64,
            Op::DivUnsigned => a / b,
            Op::RemUnsigned => a % b,
            Op::And => a & b,
            Op::Or => a | b,
            Op::Xor => a ^ b,
            Op::Shl => a.wrapping_shl(b as u32),
            Op::Shr => a.wrapping_shr(b as u32),
            Op::Sar => signed_a.wrapping_shr(b as u32) as u64,
            Op::AddOverflows => signed_a.checked_add(signed_b).is_none().into(),
            Op::SubOverflows => signed_a.checked_sub(signed_b).is_none().into(),
            Op::MulOverflows => signed_a.checked_mul(signed_b).is_none().into(),
            Op::Compare(comparison) => comparison.holds(a, b).into(),
            Op::Extend(scalar) => scalar.extend(a),
            Op::Select if a != 0 => b,
            Op::Select => c,
            Op::Float(op, precision) => op.evaluate(precision, a, b),
            Op::Cast(from, to) => from.cast(a, to),
            // The upper half of a word that holds an `f32` may be anything.
            Op::ToBits(Precision::Single) => Scalar::U32.extend(a),
            Op::ToBits(Precision::Double) | Op::FromBits(_) => a,
            Op::IsReference => encoding::is_reference(a).into(),
            Op::Is(Boxed::Bool) => encoding::is_bool(a).into(),
            Op::Is(_) if encoding::is_reference(a) => return None,
            Op::Is(Boxed::Int) => encoding::decode_int(a).is_some().into(),
            Op::Is(Boxed::Float) => encoding::decode_float(a).is_some().into(),
            Op::Unbox(Boxed::Int) => encoding::decode_int(a)? as u64,
            Op::Unbox(Boxed::Float) => encoding::decode_float(a)?,
            Op::Unbox(Boxed::Bool) => a & 1,
            Op::Box(Boxed::Int) => encoding::encode_int(signed_a)?,
            Op::Box(Boxed::Float) => encoding::encode_float(a)?,
            Op::Box(Boxed::Bool) => encoding::FALSE | a,
        })
    }
}

impl Comparison {
    /// The comparison that, with its operands exchanged, is the negation of this one.
    pub fn opposite(self) -> Comparison {
        match self {
            Comparison::Equal => Comparison::NotEqual,
            Comparison::NotEqual => Comparison::Equal,
            Comparison::Less => Comparison::LessOrEqual,
            Comparison::LessOrEqual => Comparison::Less,
            Comparison::UnsignedLess => Comparison::UnsignedLessOrEqual,
            Comparison::UnsignedLessOrEqual => Comparison::UnsignedLess,
        }
    }

    fn holds(self, a: u64, b: u64) -> bool {
        match self {
            Comparison::Equal => a == b,
            Comparison::NotEqual => a != b,
            Comparison::Less => (a as i64) < b as i64,
            Comparison::LessOrEqual => a as i64 <= b as i64,
            Comparison::UnsignedLess => a < b,
            Comparison::UnsignedLessOrEqual => a <= b,
        }
    }
}

impl FloatOp {
    fn evaluate(self, precision: Precision, a: u64, b: u64) -> u64 {
        macro_rules! evaluate {
            ($a:expr, $b:expr) => {{
                let (a, b) = ($a, $b);
                let result = match self {
                    FloatOp::Add => a + b,
                    FloatOp::Sub => a - b,
                    FloatOp::Mul => a * b,
                    FloatOp::Div => a / b,
                    FloatOp::Rem => a % b,
                    FloatOp::Neg => -a,
                    FloatOp::Abs => a.abs(),
                    FloatOp::Sqrt => a.sqrt(),
                    FloatOp::Floor => a.floor(),
                    FloatOp::Ceil => a.ceil(),
                    FloatOp::Equal => return (a == b).into(),
                    FloatOp::Less => return (a < b).into(),
                    FloatOp::LessOrEqual => return (a <= b).into(),
                };
                result.to_bits()
            }};
        }
        match precision {
            Precision::Single => evaluate!(f32::from_bits(a as u32), f32::from_bits(b as u32)).into(),
            Precision::Double => evaluate!(f64::from_bits(a), f64::from_bits(b)),
        }
    }
}
