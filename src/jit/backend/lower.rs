//! From SSA to machine-level instructions.
//!
//! Each guard and poll gets a cold block of its own, so that its state burdens the register
//! allocator only there. Conditions and boxes are computed where they are used: a branch fuses its
//! comparison, and a value that only a rare path needs costs the others nothing.

use regalloc2::{RegClass, VReg};
use smallvec::{SmallVec, smallvec};

use super::layout;
use super::machine::{Block, Input, Instruction, Lowered, Operation, Snapshot, Test};
use crate::jit::abi::SiteKind;
use crate::jit::ssa::{
    self, Bank, BlockId, Definition, Exit, Graph, Inst, InstKind, Operand, Reason, State, StateValue, Var,
};
use crate::node::Invocation;
use crate::word::{Comparison, Op};

struct Lowering<'a> {
    graph: &'a Graph,
    own_target: Option<u64>,
    lowered: Lowered,
    /// The variables that the current path through this SSA block has computed afresh.
    computed: Vec<(Var, VReg)>,
}

fn is_deferred(op: Op) -> bool {
    op.is_condition() || matches!(op, Op::Box(_))
}

fn class(bank: Bank) -> RegClass {
    match bank {
        Bank::Int => RegClass::Int,
        Bank::Float => RegClass::Float,
    }
}

pub fn lower(graph: &mut Graph, own_target: Option<u64>) -> Lowered {
    layout::order_blocks(graph);

    let lowered = Lowered {
        blocks: Vec::new(),
        parameters: Vec::new(),
        arguments: Vec::new(),
        registers: graph.var_count(),
    };
    let mut lowering = Lowering { graph, own_target, lowered, computed: Vec::new() };
    let (mut firsts, mut lasts) = (Vec::new(), Vec::new());
    for (block, is_cold) in graph.block_ids().zip(layout::cold_blocks(graph)) {
        firsts.push(lowering.start_block(is_cold));
        lowering.block(block);
        lasts.push(lowering.lowered.blocks.len() - 1);
    }
    for (block, last) in graph.blocks.iter().zip(lasts) {
        lowering.lowered.blocks[last].successors =
            block.exit.successors().map(|next| firsts[next.index()]).collect();
    }
    lowering.lowered
}

impl Lowering<'_> {
    fn start_block(&mut self, is_cold: bool) -> usize {
        self.lowered.blocks.push(Block { instructions: Vec::new(), successors: SmallVec::new(), is_cold });
        self.lowered.parameters.push(Vec::new());
        self.lowered.arguments.push(Vec::new());
        self.lowered.blocks.len() - 1
    }

    fn current(&mut self) -> &mut Block<Input, VReg> {
        self.lowered.blocks.last_mut().expect("a block is open")
    }

    fn register(&self, var: Var) -> VReg {
        VReg::new(var.index(), class(self.graph.bank(var)))
    }

    fn temporary(&mut self, class: RegClass) -> VReg {
        self.lowered.registers += 1;
        VReg::new(self.lowered.registers - 1, class)
    }

    fn push(
        &mut self,
        operation: Operation,
        inputs: SmallVec<[Input; 3]>,
        outputs: &[VReg],
        snapshot: Option<Box<Snapshot<Input>>>,
    ) {
        self.current().instructions.push(Instruction {
            operation,
            inputs,
            outputs: outputs.into(),
            snapshot,
        });
    }

    fn input(&mut self, operand: Operand) -> Input {
        let Operand::Var(var) = operand else { return Input::Const(operand.constant().unwrap_or(0)) };
        if let Some(&(_, register)) =
            self.computed.iter().rev().take(32).find(|&&(computed, _)| computed == var)
        {
            return Input::Reg(register);
        }
        match self.graph.definition(operand) {
            Definition::Thread => Input::Thread,
            Definition::Op(op, operands) if is_deferred(op) => {
                let (inputs, result) = (self.inputs(&operands[..op.arity()]), self.temporary(RegClass::Int));
                self.push(Operation::Op(op), inputs, &[result], None);
                self.computed.push((var, result));
                Input::Reg(result)
            }
            _ => Input::Reg(self.register(var)),
        }
    }

    fn inputs(&mut self, operands: &[Operand]) -> SmallVec<[Input; 3]> {
        operands.iter().map(|&operand| self.input(operand)).collect()
    }

    fn invocation(&mut self, words: &[Operand]) -> (bool, SmallVec<[Input; 3]>) {
        let is_recursive =
            self.own_target.is_some() && words[Invocation::TARGET].constant() == self.own_target;
        (
            is_recursive,
            words
                .iter()
                .map(|&word| if word == Operand::Undefined { Input::Absent } else { self.input(word) })
                .collect(),
        )
    }

    fn snapshot(&mut self, kind: SiteKind, state: &State) -> Option<Box<Snapshot<Input>>> {
        let values = state
            .values
            .iter()
            .map(|value| StateValue { source: self.input(value.source), form: value.form })
            .collect();
        Some(Box::new(Snapshot { kind, shape: state.shape.clone(), values }))
    }

    fn test(&mut self, condition: Operand) -> (Test, SmallVec<[Input; 3]>) {
        match self.graph.definition(condition) {
            Definition::Op(op, operands) if op.is_condition() => {
                (Test::Op(op), self.inputs(&operands[..op.arity()]))
            }
            _ => (
                Test::Op(Op::Compare(Comparison::NotEqual)),
                smallvec![self.input(condition), Input::Const(0)],
            ),
        }
    }

    fn block(&mut self, id: BlockId) {
        let block: &ssa::Block = &self.graph[id];
        self.computed.clear();
        *self.lowered.parameters.last_mut().expect("a block is open") =
            block.parameters.iter().map(|&var| self.register(var)).collect();
        if id == BlockId::ENTRY {
            let mask = self.graph.incoming.iter().map(|(index, _)| 1 << index).sum();
            let outputs: Vec<_> = self.graph.incoming.iter().map(|&(_, var)| self.register(var)).collect();
            self.push(Operation::Enter(mask), SmallVec::new(), &outputs, None);
        }
        let mut insts = block.insts.iter().peekable();
        while let Some(inst) = insts.next() {
            match self.checked_operation(inst, insts.peek().copied()) {
                Some(op) => self.checked(inst, op, insts.next().expect("it was peeked at")),
                None => self.inst(inst),
            }
        }
        self.exit(&block.exit);
    }

    /// The arithmetic in `next`, if `inst` guards against its overflow.
    fn checked_operation(&self, inst: &Inst, next: Option<&Inst>) -> Option<Op> {
        let (InstKind::Guard { expected: false, .. }, &Inst { kind: InstKind::Op(op), ref operands, .. }) =
            (inst.kind, next?)
        else {
            return None;
        };
        let check = op.overflow_test()?;
        (self.graph.definition(inst.operands[0]) == Definition::Op(check, ssa::padded(operands)))
            .then_some(op)
    }

    /// The cold side gets the first operand back by undoing the operation, so that the result can
    /// take its register.
    fn checked(&mut self, guard: &Inst, op: Op, arithmetic: &Inst) {
        let (inputs, result) = (self.inputs(&arithmetic.operands), self.register(arithmetic.results[0]));
        let undoable = arithmetic.operands[0].var().filter(|_| op != Op::Mul && inputs[0] != inputs[1]);
        let undone = smallvec![Input::Reg(result), inputs[1]];
        self.push(Operation::Checked(op), inputs, &[result], None);
        self.guard(guard, (Test::Overflowed, SmallVec::new()), |this| {
            if let Some(var) = undoable {
                let original = this.temporary(RegClass::Int);
                this.push(
                    Operation::Op(if op == Op::Add { Op::Sub } else { Op::Add }),
                    undone,
                    &[original],
                    None,
                );
                this.computed.push((var, original));
            }
        });
    }

    /// Ends the block with a branch, and fills the side that is taken when the test gives `when`.
    /// Returns that side and the other, which is left open.
    fn cold_side(
        &mut self,
        (test, inputs): (Test, SmallVec<[Input; 3]>),
        when: bool,
        fill: impl FnOnce(&mut Self),
    ) -> (usize, usize) {
        let (from, is_cold, computed) =
            (self.lowered.blocks.len() - 1, self.current().is_cold, self.computed.len());
        self.push(Operation::Branch(test), inputs, &[], None);
        let cold = self.start_block(true);
        fill(self);
        self.computed.truncate(computed);
        let other = self.start_block(is_cold);
        self.lowered.blocks[from].successors =
            if when { smallvec![cold, other] } else { smallvec![other, cold] };
        (cold, other)
    }

    fn deoptimize(&mut self, reason: Reason, state: &State) {
        let snapshot = self.snapshot(SiteKind::Leaving(reason), state);
        self.push(Operation::Deoptimize, SmallVec::new(), &[], snapshot);
    }

    fn guard(
        &mut self,
        guard: &Inst,
        test: (Test, SmallVec<[Input; 3]>),
        on_failure: impl FnOnce(&mut Self),
    ) {
        let (InstKind::Guard { expected, reason }, Some(state)) = (guard.kind, &guard.state) else {
            unreachable!("it is a guard")
        };
        self.cold_side(test, !expected, |this| {
            on_failure(this);
            this.deoptimize(reason, state);
        });
    }

    fn poll(&mut self, state: &State) {
        let (cold, skip) = self.cold_side((Test::Poll, SmallVec::new()), true, |this| {
            let snapshot = this.snapshot(SiteKind::Polling, state);
            this.push(Operation::Poll, SmallVec::new(), &[], snapshot);
            this.push(Operation::Jump, SmallVec::new(), &[], None);
        });
        self.push(Operation::Jump, SmallVec::new(), &[], None);
        let after = self.start_block(self.lowered.blocks[skip].is_cold);
        [cold, skip].into_iter().for_each(|side| self.lowered.blocks[side].successors = smallvec![after]);
    }

    fn inst(&mut self, inst: &Inst) {
        let state = || inst.state.as_ref().expect("it has a state");
        let (operation, inputs, snapshot) = match inst.kind {
            InstKind::Op(op) if is_deferred(op) => return,
            InstKind::Thread | InstKind::Checkpoint => return,
            InstKind::Guard { .. } => {
                let test = self.test(inst.operands[0]);
                return self.guard(inst, test, |_| {});
            }
            InstKind::Poll => return self.poll(state()),
            InstKind::Op(op) => (Operation::Op(op), self.inputs(&inst.operands), None),
            InstKind::Load(access) => (Operation::Load(access), self.inputs(&inst.operands), None),
            InstKind::Store(access) => (Operation::Store(access), self.inputs(&inst.operands), None),
            InstKind::Allocate(bytes) => (Operation::Allocate(bytes), SmallVec::new(), None),
            InstKind::Native(native) => (
                Operation::Native(native),
                self.inputs(&inst.operands),
                self.snapshot(SiteKind::CallingNative, state()),
            ),
            InstKind::Call { site } => {
                let (is_recursive, inputs) = self.invocation(&inst.operands);
                (Operation::Call { is_recursive }, inputs, self.snapshot(SiteKind::Calling(site), state()))
            }
        };
        if snapshot.is_some() {
            // Computing them again is cheaper than keeping them across the call.
            self.computed.clear();
        }
        let outputs: SmallVec<[VReg; 2]> = inst.results.iter().map(|&var| self.register(var)).collect();
        self.push(operation, inputs, &outputs, snapshot);
    }

    fn exit(&mut self, exit: &Exit) {
        let (operation, inputs) = match exit {
            Exit::Open => unreachable!("every block has an exit"),
            Exit::Deoptimize(state) => return self.deoptimize(Reason::NotCompiled, state),
            Exit::Return(value) => (Operation::Return, self.inputs(&[*value])),
            Exit::Branch(condition, ..) => {
                let (test, inputs) = self.test(*condition);
                (Operation::Branch(test), inputs)
            }
            Exit::TailCall(words) => {
                let (is_recursive, inputs) = self.invocation(words);
                (Operation::TailCall { is_recursive }, inputs)
            }
            Exit::Jump(target, arguments) => {
                let pairs = arguments.iter().zip(&self.graph[*target].parameters);
                let registers = pairs.map(|(&argument, &parameter)| match self.input(argument) {
                    Input::Reg(register) => register,
                    other => {
                        let register = self.temporary(class(self.graph.bank(parameter)));
                        self.push(Operation::Copy, smallvec![other], &[register], None);
                        register
                    }
                });
                *self.lowered.arguments.last_mut().expect("a block is open") = registers.collect();
                (Operation::Jump, SmallVec::new())
            }
        };
        self.push(operation, inputs, &[], None);
    }
}
