//! What is known at one point of a walk down the dominator tree.
//!
//! Each fact names the block from which it holds. The walk never comes back to a part of the tree,
//! so a fact that does not hold in the current block may be overwritten.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::range::Range;
use crate::jit::ssa::{Access, BlockId, Dominators, Operand, Var};
use crate::word::Op;

/// What makes two instructions compute the same.
#[derive(PartialEq, Eq, Hash)]
pub enum Expression {
    Op(Op, [Operand; 3]),
    Immutable(Operand, Access),
    Thread,
}

pub struct Facts {
    pub dominators: Dominators,
    pub block: BlockId,
    available: FxHashMap<Expression, (Operand, BlockId)>,
    /// Each is within the one before.
    ranges: FxHashMap<Var, SmallVec<[(Range, BlockId); 1]>>,
}

impl Facts {
    pub fn new(dominators: Dominators) -> Facts {
        Facts {
            dominators,
            block: BlockId::ENTRY,
            available: FxHashMap::default(),
            ranges: FxHashMap::default(),
        }
    }

    fn holding<T: Copy>(&self, &(fact, from): &(T, BlockId)) -> Option<T> {
        self.dominators.dominates(from, self.block).then_some(fact)
    }

    pub fn available(&self, expression: &Expression) -> Option<Operand> {
        self.holding(self.available.get(expression)?)
    }

    pub fn provide(&mut self, expression: Expression, operand: Operand) {
        self.available.insert(expression, (operand, self.block));
    }

    pub fn range(&self, operand: Operand) -> Range {
        match operand {
            Operand::Const(word) => Range::exactly(word),
            Operand::Var(var) => {
                let known = self.ranges.get(&var).into_iter().flatten();
                known.rev().find_map(|fact| self.holding(fact)).unwrap_or(Range::FULL)
            }
            Operand::Undefined => Range::FULL,
        }
    }

    /// Records that `operand` is in `range` from here on.
    pub fn narrow(&mut self, operand: Operand, range: Range) {
        let (known, Some(var)) = (self.range(operand), operand.var()) else { return };
        if known.within(range) != known {
            let facts = self.ranges.entry(var).or_default();
            while facts
                .last()
                .is_some_and(|&(_, from)| from == self.block || !self.dominators.dominates(from, self.block))
            {
                facts.pop();
            }
            facts.push((known.within(range), self.block));
        }
    }
}
