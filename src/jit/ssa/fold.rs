//! Constant folding and algebra on one operation.

use Operand::{Const, Undefined};

use super::{Definition, Graph, Operand, padded};
use crate::word::{Boxed, Comparison, Op, encoding};

/// What an operation comes to.
#[derive(Debug, PartialEq)]
pub enum Folding {
    Operand(Operand),
    /// An operation in canonical form, which may be the same.
    Op(Op, [Operand; 3]),
}

const MINUS_ONE: u64 = u64::MAX;

fn commutes(op: Op) -> bool {
    use Comparison::{Equal, NotEqual};
    matches!(
        op,
        Op::Add
            | Op::Mul
            | Op::And
            | Op::Or
            | Op::Xor
            | Op::AddOverflows
            | Op::MulOverflows
            | Op::Compare(Equal | NotEqual)
    )
}

pub fn fold(graph: &Graph, op: Op, operands: [Operand; 3]) -> Folding {
    let [a, b, c] = operands;
    let same = Folding::Operand;
    let truth = |truth: bool| same(Const(truth.into()));
    let instead = |op, operands: &[Operand]| fold(graph, op, padded(operands));
    if let [Const(a), Const(b), Const(c)] = operands
        && let Some(result) = op.evaluate([a, b, c])
    {
        return same(Const(result));
    } else if op != Op::Select && operands.contains(&Undefined) {
        return same(if op.is_condition() { Const(0) } else { Undefined });
    } else if commutes(op) && a > b {
        return instead(op, &[b, a]);
    }

    match (op, graph.definition(a), b) {
        (Op::Select, ..) if b == c || a == Const(1) => same(b),
        (Op::Select, ..) if a == Const(0) || a == Undefined => same(c),

        (Op::Add | Op::Or | Op::Xor | Op::Shl | Op::Shr | Op::Sar, _, Const(0)) => same(a),
        (Op::Mul | Op::Div | Op::DivUnsigned, _, Const(1)) | (Op::And, _, Const(MINUS_ONE)) => same(a),
        (Op::Mul | Op::And | Op::AddOverflows | Op::MulOverflows, _, Const(0)) => same(Const(0)),
        (Op::MulOverflows | Op::Rem | Op::RemUnsigned, _, Const(1)) | (Op::Rem, _, Const(MINUS_ONE)) => {
            same(Const(0))
        }
        (Op::Sub | Op::Xor | Op::SubOverflows, ..) if a == b => same(Const(0)),
        (Op::SubOverflows, ..) if is_rounded(graph, b, a) => truth(false),
        (Op::And | Op::Or, ..) if a == b => same(a),
        (Op::Div, _, Const(MINUS_ONE)) => instead(Op::Sub, &[Const(0), a]),
        (Op::Sub, _, Const(word)) if word as i64 != i64::MIN => {
            instead(Op::Add, &[a, Const(word.wrapping_neg())])
        }
        (Op::SubOverflows, _, Const(word)) if word as i64 != i64::MIN => {
            instead(Op::AddOverflows, &[a, Const(word.wrapping_neg())])
        }

        (Op::Xor, Definition::Op(Op::Xor, [inner, mask, _]), Const(_)) if mask == b => same(inner),
        (Op::Xor, Definition::Op(Op::Compare(comparison), [left, right, _]), Const(1)) => {
            instead(Op::Compare(comparison.opposite()), &[right, left])
        }
        (Op::Compare(comparison), ..) if a == b => truth(matches!(
            comparison,
            Comparison::Equal | Comparison::LessOrEqual | Comparison::UnsignedLessOrEqual
        )),
        (Op::Compare(comparison @ (Comparison::Equal | Comparison::NotEqual)), _, Const(word)) => {
            let equal = comparison == Comparison::Equal;
            if is_condition(graph, a) && word < 2 {
                instead(Op::Xor, &[a, Const(((word == 1) != equal).into())])
            } else if cannot_be(graph, a, word) {
                truth(!equal)
            } else {
                Folding::Op(op, operands)
            }
        }
        (Op::Extend(_), ..) if is_condition(graph, a) => same(a),
        (Op::Extend(_), Definition::Op(inner, _), _) if inner == op => same(a),

        (Op::Is(kind), Definition::Op(Op::Box(boxed), _), _) => truth(kind == boxed),
        (Op::Is(_), Definition::Allocation, _)
        | (Op::IsReference, Definition::Op(Op::Box(Boxed::Bool), _), _) => truth(false),
        (Op::IsReference, Definition::Allocation, _) => truth(true),
        (_, Definition::Op(inner, [operand, ..]), _) if undoes(op, inner) || undoes(inner, op) => {
            same(operand)
        }
        _ => Folding::Op(op, operands),
    }
}

fn undoes(outer: Op, inner: Op) -> bool {
    match (outer, inner) {
        (Op::Unbox(a), Op::Box(b)) => a == b,
        (Op::ToBits(a), Op::FromBits(b)) => a == b,
        _ => false,
    }
}

/// Whether `operand` is `dividend - dividend % something`, which lies between it and zero.
fn is_rounded(graph: &Graph, operand: Operand, dividend: Operand) -> bool {
    matches!(graph.definition(operand), Definition::Op(Op::Sub, [whole, part, _])
        if whole == dividend && matches!(graph.definition(part), Definition::Op(Op::Rem, [divided, ..]) if divided == whole))
}

fn is_condition(graph: &Graph, operand: Operand) -> bool {
    match graph.definition(operand) {
        Definition::Op(Op::Xor, [inner, Const(1), _]) => is_condition(graph, inner),
        Definition::Op(op, _) => op.is_condition(),
        _ => false,
    }
}

/// Whether `operand` is known to differ from `word`: a number or a new cell is no immediate.
fn cannot_be(graph: &Graph, operand: Operand, word: u64) -> bool {
    match graph.definition(operand) {
        Definition::Op(Op::Or, [inner, Const(1), _]) => {
            cannot_be(graph, inner, word) && cannot_be(graph, inner, word & !1)
        }
        Definition::Op(Op::Box(Boxed::Bool), _) => !encoding::is_bool(word),
        Definition::Op(Op::Box(_), _) | Definition::Allocation => word < 16,
        _ => false,
    }
}
