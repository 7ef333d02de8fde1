//! One walk down the dominator tree that folds constants, numbers values, removes guards and
//! branches whose outcome is known, and forwards stores to loads.

use rustc_hash::FxHashMap;

use super::memory::Memory;
use super::{control, division};
use crate::jit::ssa::{
    Access, Bank, BlockId, Definition, Dominators, Exit, Folding, Graph, Inst, InstKind, Operand, State,
    StateValue, Substitution, Var, fold, padded,
};
use crate::stage::body::Region;
use crate::word::{Boxed, Comparison, Op};

/// What makes two instructions compute the same.
#[derive(PartialEq, Eq, Hash)]
enum Expression {
    Op(Op, [Operand; 3]),
    Immutable(Operand, Access),
    Thread,
}

/// Facts name the block from which they hold. The walk never comes back to a part of the tree, so
/// one that does not hold in the current block may be overwritten.
struct Simplifier<'a> {
    graph: &'a mut Graph,
    dominators: Dominators,
    substitution: Substitution,
    available: FxHashMap<Expression, (Operand, BlockId)>,
    /// What a guard or a branch has shown a variable to be.
    constants: FxHashMap<Var, (u64, BlockId)>,
    block: BlockId,
    insts: Vec<Inst>,
    memory: Memory,
}

pub fn simplify(graph: &mut Graph) {
    let (dominators, substitution) = (Dominators::new(graph), Substitution::new(graph));
    let (available, constants, insts, memory) = Default::default();
    let mut simplifier = Simplifier {
        graph,
        dominators,
        substitution,
        available,
        constants,
        block: BlockId::ENTRY,
        insts,
        memory,
    };
    let mut memories: Vec<Option<Memory>> = vec![None; simplifier.graph.blocks.len()];
    for block in simplifier.dominators.preorder.clone() {
        // A back edge has no memory yet, and so leaves nothing known.
        let mut arriving = simplifier.dominators.predecessors[block.index()]
            .iter()
            .map(|from| memories[from.index()].as_ref());
        let mut memory = arriving.next().flatten().cloned().unwrap_or_default();
        arriving.for_each(|other| memory.intersect(other.unwrap_or(&Memory::default())));
        simplifier.memory = memory;
        simplifier.visit(block);
        memories[block.index()] = Some(std::mem::take(&mut simplifier.memory));
    }
    control::remove_unreachable(graph);
}

impl Simplifier<'_> {
    fn visit(&mut self, block: BlockId) {
        self.block = block;
        if let [from] = self.dominators.predecessors[block.index()][..]
            && let Exit::Branch(condition, then, _) = self.graph[from].exit
        {
            self.learn(condition, block == then);
        }
        let mut exit = std::mem::take(&mut self.graph[block].exit);
        for inst in std::mem::take(&mut self.graph[block].insts) {
            if let Some(state) = self.inst(inst) {
                exit = Exit::Deoptimize(state);
                break;
            }
        }
        exit.uses_mut().for_each(|operand| *operand = self.resolve(*operand));
        match &mut exit {
            Exit::Deoptimize(state) => self.lighten(state),
            &mut Exit::Branch(condition, then, otherwise) => {
                exit = match self.without_negation(condition, true) {
                    (condition @ Operand::Var(_), true) => Exit::Branch(condition, then, otherwise),
                    (condition @ Operand::Var(_), false) => Exit::Branch(condition, otherwise, then),
                    (known, expected) => {
                        Exit::Jump(if is_true(known) == expected { then } else { otherwise }, Vec::new())
                    }
                }
            }
            _ => {}
        }
        self.graph[block].insts = std::mem::take(&mut self.insts);
        self.graph[block].exit = exit;
    }

    fn holding<T: Copy>(&self, fact: Option<&(T, BlockId)>) -> Option<T> {
        fact.filter(|&&(_, from)| self.dominators.dominates(from, self.block)).map(|&(fact, _)| fact)
    }

    fn resolve(&self, operand: Operand) -> Operand {
        let operand = self.substitution.resolve(operand);
        operand.var().and_then(|var| self.holding(self.constants.get(&var))).map_or(operand, Operand::Const)
    }

    fn learn(&mut self, condition: Operand, truth: bool) {
        let Some(var) = condition.var() else { return };
        self.constants.insert(var, (truth.into(), self.block));
        let equality = if truth { Comparison::Equal } else { Comparison::NotEqual };
        if let Definition::Op(op, [Operand::Var(compared), Operand::Const(word), _]) =
            self.graph.definition(condition)
            && op == Op::Compare(equality)
        {
            self.constants.insert(compared, (word, self.block));
        }
    }

    /// The same test, on a condition that is no negation.
    fn without_negation(&self, condition: Operand, expected: bool) -> (Operand, bool) {
        match self.graph.definition(condition) {
            Definition::Op(Op::Xor, [negated, Operand::Const(1), _]) => (self.resolve(negated), !expected),
            _ => (condition, expected),
        }
    }

    /// Makes `state` keep primitives alive rather than their values.
    fn lighten(&self, state: &mut State) {
        for value in
            state.values.iter_mut().filter(|value| value.boxed.is_none() && value.source.var().is_some())
        {
            let unboxed = |kind| {
                let primitive = self
                    .holding(self.available.get(&Expression::Op(Op::Unbox(kind), padded(&[value.source]))));
                Some((primitive?, kind))
            };
            let primitive = match self.graph.definition(value.source) {
                Definition::Op(Op::Box(kind), [primitive, ..]) => Some((primitive, kind)),
                _ => unboxed(Boxed::Int).or_else(|| unboxed(Boxed::Float)),
            };
            if let Some((primitive, kind)) = primitive {
                *value = StateValue { source: self.resolve(primitive), boxed: Some(kind) };
            }
        }
    }

    /// Simplifies `inst`. If it is a guard that always fails, returns its state.
    fn inst(&mut self, mut inst: Inst) -> Option<State> {
        inst.uses_mut().for_each(|operand| *operand = self.resolve(*operand));
        inst.state.iter_mut().for_each(|state| self.lighten(state));
        match inst.kind {
            InstKind::Op(op) => {
                let result = self.op(self.graph.bank(inst.results[0]), op, padded(&inst.operands));
                self.substitution.set(inst.results[0], result);
            }
            InstKind::Thread => self.number(Expression::Thread, inst),
            InstKind::Load(access) => self.load(access, inst),
            InstKind::Store(access) => {
                let (base, access) = self.address(inst.operands[0], access);
                match access.region {
                    Region::Immutable => drop(
                        self.available
                            .insert(Expression::Immutable(base, access), (inst.operands[1], self.block)),
                    ),
                    _ => self.memory.store(self.graph, base, access, inst.operands[1]),
                }
                self.insts.push(Inst::new(InstKind::Store(access), &[base, inst.operands[1]], &[]));
            }
            InstKind::Guard { expected, reason } => match self.without_negation(inst.operands[0], expected) {
                (condition @ Operand::Var(_), expected) => {
                    for operand in inst.uses_mut().filter(|operand| **operand == condition) {
                        *operand = Operand::Const((!expected).into());
                    }
                    (inst.kind, inst.operands[0]) = (InstKind::Guard { expected, reason }, condition);
                    self.insts.push(inst);
                    self.learn(condition, expected);
                }
                (known, expected) if is_true(known) == expected => {}
                // The reason decides what the runtime does about it.
                _ if reason != crate::jit::ssa::Reason::NotCompiled => self.insts.push(inst),
                _ => return inst.state,
            },
            InstKind::Native(_) | InstKind::Call { .. } => {
                self.memory = Memory::default();
                self.insts.push(inst);
            }
            InstKind::Allocate(_) | InstKind::Poll | InstKind::Checkpoint => self.insts.push(inst),
        }
        None
    }

    fn op(&mut self, bank: Bank, op: Op, operands: [Operand; 3]) -> Operand {
        let (op, operands) = match fold(self.graph, op, operands) {
            Folding::Operand(result) => return self.resolve(result),
            Folding::Op(op, operands) => (op, operands),
        };
        let mut emit = |op, a, b| self.op(Bank::Int, op, padded(&[a, b]));
        if let Some(result) = operands[1]
            .constant()
            .and_then(|divisor| division::by_constant(op, operands[0], divisor, &mut emit))
        {
            return result;
        }
        let expression = Expression::Op(op, operands);
        self.holding(self.available.get(&expression)).unwrap_or_else(|| {
            let (inst, result) = self.graph.make_op(bank, op, &operands);
            self.insts.push(inst);
            self.available.insert(expression, (Operand::Var(result), self.block));
            Operand::Var(result)
        })
    }

    /// Keeps `inst`, unless its expression is available.
    fn number(&mut self, expression: Expression, inst: Inst) {
        match self.holding(self.available.get(&expression)) {
            Some(earlier) => self.substitution.set(inst.results[0], earlier),
            None => {
                self.available.insert(expression, (Operand::Var(inst.results[0]), self.block));
                self.insts.push(inst);
            }
        }
    }

    /// Moves constants that are added to `base` into the offset.
    fn address(&self, mut base: Operand, mut access: Access) -> (Operand, Access) {
        while let Definition::Op(Op::Add, [inner, Operand::Const(added), _]) = self.graph.definition(base)
            && let Some(offset) =
                i32::try_from(added as i64).ok().and_then(|added| access.offset.checked_add(added))
        {
            (base, access.offset) = (inner, offset);
        }
        (base, access)
    }

    fn load(&mut self, access: Access, inst: Inst) {
        let ((base, access), result) = (self.address(inst.operands[0], access), inst.results[0]);
        let load = Inst::new(InstKind::Load(access), &[base], &[result]);
        if access.region == Region::Immutable {
            self.number(Expression::Immutable(base, access), load);
        } else if let Some(word) = self.memory.get(base, access) {
            self.substitution.set(result, word);
        } else {
            self.memory.learn(base, access, Operand::Var(result));
            self.insts.push(load);
        }
    }
}

fn is_true(known: Operand) -> bool {
    known.constant().is_some_and(|word| word != 0)
}
