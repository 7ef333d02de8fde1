//! One walk down the dominator tree that folds constants, numbers values, removes guards and
//! branches whose outcome is known, and forwards stores to loads.

use super::facts::{Expression, Facts};
use super::memory::Memory;
use super::range::Range;
use super::{control, division};
use crate::jit::ssa::{
    Access, Bank, BlockId, Definition, Dominators, Exit, Folding, Form, Graph, Inst, InstKind, Operand,
    Reason, State, StateValue, Substitution, fold, padded,
};
use crate::stage::body::Region;
use crate::word::{Boxed, Op};

#[derive(Clone, Copy, PartialEq)]
pub enum Round {
    First,
    /// Divisions are expanded, since no later round needs to recognize them.
    Last,
}

struct Simplifier<'a> {
    graph: &'a mut Graph,
    round: Round,
    substitution: Substitution,
    facts: Facts,
    memory: Memory,
    insts: Vec<Inst>,
}

pub fn simplify(graph: &mut Graph, round: Round) {
    let (facts, substitution) = (Facts::new(Dominators::new(graph)), Substitution::new(graph));
    let mut memories: Vec<Option<Memory>> = vec![None; graph.blocks.len()];
    let mut simplifier =
        Simplifier { graph, round, substitution, facts, memory: Memory::default(), insts: Vec::new() };
    for block in simplifier.facts.dominators.preorder.clone() {
        // A back edge has no memory yet, and so leaves nothing known.
        let mut arriving = simplifier.facts.dominators.predecessors[block.index()]
            .iter()
            .map(|from| memories[from.index()].as_ref());
        simplifier.memory = arriving.next().flatten().cloned().unwrap_or_default();
        arriving.for_each(|other| simplifier.memory.intersect(other.unwrap_or(&Memory::default())));
        simplifier.visit(block);
        memories[block.index()] = Some(std::mem::take(&mut simplifier.memory));
    }
    control::remove_unreachable(graph);
}

impl Simplifier<'_> {
    fn visit(&mut self, block: BlockId) {
        self.facts.block = block;
        if let [from] = self.facts.dominators.predecessors[block.index()][..]
            && let Exit::Branch(condition, then, _) = self.graph[from].exit
        {
            self.learn(condition, block == then);
        }
        let mut exit = std::mem::take(&mut self.graph[block].exit);
        if let Some(state) =
            std::mem::take(&mut self.graph[block].insts).into_iter().find_map(|inst| self.inst(inst))
        {
            exit = Exit::Deoptimize(state);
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

    fn resolve(&self, operand: Operand) -> Operand {
        let operand = self.substitution.resolve(operand);
        self.facts.range(operand).only().map_or(operand, Operand::Const)
    }

    fn learn(&mut self, condition: Operand, truth: bool) {
        self.facts.narrow(condition, Range::exactly(truth.into()));
        if let Definition::Op(op, [a, b, _]) = self.graph.definition(condition) {
            let (of_a, of_b) = Range::given(op, truth, self.facts.range(a), self.facts.range(b), a == b);
            self.facts.narrow(a, of_a);
            self.facts.narrow(b, of_b);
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
            state.values.iter_mut().filter(|value| value.form == Form::Word && value.source.var().is_some())
        {
            let unboxed = |kind| {
                Some((self.facts.available(&Expression::Op(Op::Unbox(kind), padded(&[value.source])))?, kind))
            };
            let primitive = match self.graph.definition(value.source) {
                Definition::Op(Op::Box(kind), [primitive, ..]) => Some((primitive, kind)),
                _ => unboxed(Boxed::Int).or_else(|| unboxed(Boxed::Float)),
            };
            if let Some((primitive, kind)) = primitive {
                *value = StateValue { source: self.resolve(primitive), form: Form::Boxed(kind) };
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
                let ((base, access), word) = (self.address(inst.operands[0], access), inst.operands[1]);
                match access.region {
                    Region::Immutable => self.facts.provide(Expression::Immutable(base, access), word),
                    _ => self.memory.store(self.graph, base, access, word),
                }
                self.insts.push(Inst::new(InstKind::Store(access), &[base, word], &[]));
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
                _ if reason == Reason::NotCompiled => return inst.state,
                // It stays a guard, because its reason decides what the runtime does about it.
                _ => self.insts.push(inst),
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
        let (op, operands @ [a, b, _]) = match fold(self.graph, op, operands) {
            Folding::Operand(result) => return self.resolve(result),
            Folding::Op(op, operands) => (op, operands),
        };
        let expression = Expression::Op(op, operands);
        if let Some(earlier) = self.facts.available(&expression) {
            return self.resolve(earlier);
        }
        let overflows =
            op.overflow_test().and_then(|test| self.facts.available(&Expression::Op(test, operands)));
        let is_checked = overflows.is_some_and(|overflows| self.resolve(overflows) == Operand::Const(0));
        let range = Range::of_op(op, self.facts.range(a), self.facts.range(b), is_checked);
        if let Some(only) = range.only() {
            return Operand::Const(only);
        }

        let result = self.divide(op, a, b).unwrap_or_else(|| {
            let (inst, result) = self.graph.make_op(bank, op, &operands);
            self.insts.push(inst);
            Operand::Var(result)
        });
        self.facts.provide(expression, result);
        self.facts.narrow(result, range);
        result
    }

    /// A cheaper way to `a op b`, if it has to do with a division by a constant.
    fn divide(&mut self, op: Op, a: Operand, b: Operand) -> Option<Operand> {
        let (definitions, is_natural) =
            ([a, b].map(|operand| self.graph.definition(operand)), self.facts.range(a).is_natural());
        let round = self.round;
        let emit = &mut |op, a, b| self.op(Bank::Int, op, padded(&[a, b]));
        match round {
            Round::First => division::recognize_remainder(op, [a, b], definitions, emit),
            Round::Last => division::by_constant(op, a, is_natural, b.constant()?, emit),
        }
    }

    /// Keeps `inst`, unless its expression is available.
    fn number(&mut self, expression: Expression, inst: Inst) {
        match self.facts.available(&expression) {
            Some(earlier) => self.substitution.set(inst.results[0], earlier),
            None => {
                self.facts.provide(expression, Operand::Var(inst.results[0]));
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
        self.facts.narrow(Operand::Var(result), Range::of_scalar(access.scalar));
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
