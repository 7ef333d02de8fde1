//! Lowering operators and casts, with the meaning that [`crate::stage::ops`] gives them.

use super::{Lowered, Lowering, Place};
use crate::stage::body::Source;
use crate::stage::ops::{BinaryOp, DIVISION_BY_ZERO, UnaryOp};
use crate::stage::types::{Type, WordKind};
use crate::word::{Comparison, FloatOp, Op, Precision, Scalar};

fn precision(scalar: Scalar) -> Option<Precision> {
    match scalar {
        Scalar::F32 => Some(Precision::Single),
        Scalar::F64 => Some(Precision::Double),
        _ => None,
    }
}

/// The primitive that `ty` is. Other types that have operators are a single tag.
fn scalar_of(ty: &Type) -> Scalar {
    ty.as_scalar().unwrap_or(Scalar::U64)
}

impl Lowering {
    fn apply(&mut self, ty: &Type, op: Op, operands: &[Source]) -> Place {
        Place::value(ty.clone(), [self.builder.op(ty.words()[0], op, operands)])
    }

    /// Brings an integer back into the range of its type.
    fn wrap(&mut self, value: Place) -> Place {
        match scalar_of(&value.ty) {
            Scalar::Bool | Scalar::I64 | Scalar::U64 => value,
            narrow => self.apply(&value.ty, Op::Extend(narrow), &value.words),
        }
    }

    pub(super) fn unary(&mut self, op: UnaryOp, operand: Place) -> Place {
        let (ty, word) = (&operand.ty, operand.words[0]);
        let result = match (op, scalar_of(ty)) {
            (UnaryOp::Neg, scalar) => match precision(scalar) {
                Some(precision) => return self.apply(ty, Op::Float(FloatOp::Neg, precision), &[word]),
                None => self.apply(ty, Op::Sub, &[Source::Const(0), word]),
            },
            (UnaryOp::Not, Scalar::Bool) => self.apply(ty, Op::Xor, &[word, Source::Const(1)]),
            (UnaryOp::Not, _) => self.apply(ty, Op::Xor, &[word, Source::Const(u64::MAX)]),
        };
        self.wrap(result)
    }

    pub(super) fn binary(&mut self, op: BinaryOp, left: Place, right: Place) -> Lowered {
        let (ty, scalar, a, mut b) = (&left.ty, scalar_of(&left.ty), left.words[0], right.words[0]);
        let truth = Type::scalar(Scalar::Bool);
        match (op, precision(scalar)) {
            (BinaryOp::Gt, _) => return self.binary(BinaryOp::Lt, right, left),
            (BinaryOp::Ge, _) => return self.binary(BinaryOp::Le, right, left),
            (BinaryOp::Ne, Some(_)) => {
                let equal = self.binary(BinaryOp::Eq, left, right)?;
                return Ok(self.unary(UnaryOp::Not, equal));
            }
            (_, Some(precision)) => {
                let op = Op::Float(float_op(op), precision);
                return Ok(self.apply(if op.is_condition() { &truth } else { ty }, op, &[a, b]));
            }
            (BinaryOp::Div | BinaryOp::Rem, None) => {
                let zero =
                    self.builder.op(WordKind::Tag, Op::Compare(Comparison::Equal), &[b, Source::Const(0)]);
                self.builder.panic_if(zero, DIVISION_BY_ZERO)?;
            }
            (BinaryOp::Shl | BinaryOp::Shr, None) if scalar.bits() < 64 => {
                b = self.builder.op(WordKind::Int, Op::And, &[b, Source::Const((scalar.bits() - 1).into())]);
            }
            _ => {}
        }
        let op = integer_op(op, scalar.is_signed());
        let result = self.apply(if op.is_condition() { &truth } else { ty }, op, &[a, b]);
        let may_leave_range = matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Shl);
        Ok(if may_leave_range { self.wrap(result) } else { result })
    }

    pub(super) fn cast(&mut self, operand: Place, ty: &Type) -> Place {
        match (scalar_of(&operand.ty), scalar_of(ty)) {
            (from, to) if from == to => operand,
            (from, to) if from.is_float() || to.is_float() => {
                self.apply(ty, Op::Cast(from, to), &operand.words)
            }
            _ => self.wrap(Place::value(ty.clone(), operand.words)),
        }
    }
}

fn float_op(op: BinaryOp) -> FloatOp {
    match op {
        BinaryOp::Add => FloatOp::Add,
        BinaryOp::Sub => FloatOp::Sub,
        BinaryOp::Mul => FloatOp::Mul,
        BinaryOp::Div => FloatOp::Div,
        BinaryOp::Rem => FloatOp::Rem,
        BinaryOp::Eq => FloatOp::Equal,
        BinaryOp::Lt => FloatOp::Less,
        BinaryOp::Le => FloatOp::LessOrEqual,
        _ => unreachable!("floats have no {op:?}"),
    }
}

fn integer_op(op: BinaryOp, signed: bool) -> Op {
    match (op, signed) {
        (BinaryOp::Add, _) => Op::Add,
        (BinaryOp::Sub, _) => Op::Sub,
        (BinaryOp::Mul, _) => Op::Mul,
        (BinaryOp::Div, true) => Op::Div,
        (BinaryOp::Div, false) => Op::DivUnsigned,
        (BinaryOp::Rem, true) => Op::Rem,
        (BinaryOp::Rem, false) => Op::RemUnsigned,
        (BinaryOp::BitAnd, _) => Op::And,
        (BinaryOp::BitOr, _) => Op::Or,
        (BinaryOp::BitXor, _) => Op::Xor,
        (BinaryOp::Shl, _) => Op::Shl,
        (BinaryOp::Shr, true) => Op::Sar,
        (BinaryOp::Shr, false) => Op::Shr,
        (BinaryOp::Eq, _) => Op::Compare(Comparison::Equal),
        (BinaryOp::Ne, _) => Op::Compare(Comparison::NotEqual),
        (BinaryOp::Lt, true) => Op::Compare(Comparison::Less),
        (BinaryOp::Lt, false) => Op::Compare(Comparison::UnsignedLess),
        (BinaryOp::Le, true) => Op::Compare(Comparison::LessOrEqual),
        (BinaryOp::Le, false) => Op::Compare(Comparison::UnsignedLessOrEqual),
        (BinaryOp::Gt | BinaryOp::Ge, _) => unreachable!("the operands were exchanged"),
    }
}
