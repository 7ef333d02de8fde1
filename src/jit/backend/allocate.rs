//! Register allocation, by regalloc2.

use std::ops::Range;

use regalloc2::checker::Checker;
use regalloc2::{
    Allocation, Edit, Function, Inst, InstOrEdit, InstRange, Operand, OperandConstraint, OperandKind,
    OperandPos, PRegSet, RegClass, RegallocOptions, VReg,
};
use smallvec::{SmallVec, smallvec};

use super::machine::{Block, Constraint, Input, Instruction, Lowered, Operation, Program, Snapshot};
use super::x64 as architecture;
use crate::jit::abi::Location;
use crate::jit::ssa::StateValue;

/// The lowered program, as regalloc2 wants to see it.
struct View<'a> {
    lowered: &'a Lowered,
    /// For each instruction, its operation and its part of `operands`.
    instructions: Vec<(Operation, Range<usize>)>,
    operands: Vec<Operand>,
    ranges: Vec<InstRange>,
    successors: Vec<SmallVec<[regalloc2::Block; 2]>>,
    predecessors: Vec<SmallVec<[regalloc2::Block; 2]>>,
}

fn operand(register: VReg, constraint: Constraint, kind: OperandKind) -> Operand {
    let (constraint, is_late) = match constraint {
        Constraint::Register => (OperandConstraint::Reg, false),
        Constraint::Undisturbed => (OperandConstraint::Reg, true),
        Constraint::Fixed(fixed) => (OperandConstraint::FixedReg(fixed), false),
        Constraint::Anywhere => (OperandConstraint::Any, false),
    };
    Operand::new(
        register,
        constraint,
        kind,
        if is_late || kind == OperandKind::Def { OperandPos::Late } else { OperandPos::Early },
    )
}

impl View<'_> {
    fn new(lowered: &Lowered) -> View<'_> {
        let (instructions, operands, ranges, successors) = Default::default();
        let predecessors = vec![SmallVec::new(); lowered.blocks.len()];
        let mut view = View { lowered, instructions, operands, ranges, successors, predecessors };
        for (index, block) in lowered.blocks.iter().enumerate() {
            let first = Inst::new(view.instructions.len());
            block.instructions.iter().for_each(|instruction| view.add(instruction));
            view.ranges.push(InstRange::new(first, Inst::new(view.instructions.len())));
            view.successors.push(block.successors.iter().map(|&next| regalloc2::Block::new(next)).collect());
            block
                .successors
                .iter()
                .for_each(|&next| view.predecessors[next].push(regalloc2::Block::new(index)));
        }
        view
    }

    /// The operands are the inputs, the outputs, and the values of the snapshot.
    fn add(&mut self, Instruction { operation, inputs, outputs, snapshot }: &Instruction<Input, VReg>) {
        let first = self.operands.len();
        for (index, input) in inputs.iter().enumerate() {
            if let Input::Reg(register) = *input {
                self.operands.push(operand(
                    register,
                    architecture::input_constraint(*operation, index),
                    OperandKind::Use,
                ));
            }
        }
        for (index, &register) in outputs.iter().enumerate() {
            self.operands.push(operand(
                register,
                architecture::output_constraint(*operation, index),
                OperandKind::Def,
            ));
        }
        for value in snapshot.iter().flat_map(|snapshot| &snapshot.values) {
            // Late, because it is read after the call has clobbered every register.
            if let Input::Reg(register) = value.source {
                self.operands.push(Operand::new(
                    register,
                    OperandConstraint::Any,
                    OperandKind::Use,
                    OperandPos::Late,
                ));
            }
        }
        self.instructions.push((*operation, first..self.operands.len()));
    }
}

impl Function for View<'_> {
    fn num_insts(&self) -> usize {
        self.instructions.len()
    }

    fn num_blocks(&self) -> usize {
        self.ranges.len()
    }

    fn entry_block(&self) -> regalloc2::Block {
        regalloc2::Block::new(0)
    }

    fn block_insns(&self, block: regalloc2::Block) -> InstRange {
        self.ranges[block.index()]
    }

    fn block_succs(&self, block: regalloc2::Block) -> &[regalloc2::Block] {
        &self.successors[block.index()]
    }

    fn block_preds(&self, block: regalloc2::Block) -> &[regalloc2::Block] {
        &self.predecessors[block.index()]
    }

    fn block_params(&self, block: regalloc2::Block) -> &[VReg] {
        &self.lowered.parameters[block.index()]
    }

    fn is_ret(&self, inst: Inst) -> bool {
        matches!(
            self.instructions[inst.index()].0,
            Operation::Return | Operation::TailCall { .. } | Operation::Deoptimize
        )
    }

    fn is_branch(&self, inst: Inst) -> bool {
        matches!(self.instructions[inst.index()].0, Operation::Jump | Operation::Branch(_))
    }

    fn branch_blockparams(&self, block: regalloc2::Block, _: Inst, _: usize) -> &[VReg] {
        &self.lowered.arguments[block.index()]
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.instructions[inst.index()].1.clone()]
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        let mut clobbers = architecture::clobbers(self.instructions[inst.index()].0);
        for operand in self.inst_operands(inst).iter().filter(|operand| operand.kind() == OperandKind::Def) {
            if let OperandConstraint::FixedReg(output) = operand.constraint() {
                clobbers.remove(output);
            }
        }
        clobbers
    }

    fn num_vregs(&self) -> usize {
        self.lowered.registers
    }

    fn spillslot_size(&self, _: RegClass) -> usize {
        1
    }

    fn is_block_cold(&self, block: regalloc2::Block) -> bool {
        self.lowered.blocks[block.index()].is_cold
    }
}

/// regalloc2's checks take quadratic time, and beyond this many blocks longer than all else together.
const MAX_CHECKED_BLOCKS: usize = 200;

/// With `check`, the result goes through regalloc2's symbolic checker, unless it is too large.
pub fn allocate(lowered: Lowered, check: bool) -> Result<Program, String> {
    let check = check && lowered.blocks.len() <= MAX_CHECKED_BLOCKS;
    let (view, machine) = (View::new(&lowered), architecture::machine());
    let options = RegallocOptions { validate_ssa: check, ..RegallocOptions::default() };
    let output =
        regalloc2::run(&view, &machine, &options).map_err(|error| format!("register allocation: {error}"))?;
    if check {
        let mut checker = Checker::new(&view, &machine);
        checker.prepare(&output);
        checker.run().map_err(|errors| format!("register allocation: {errors:?}"))?;
    }

    let all = lowered.blocks.iter().flat_map(|block| &block.instructions);
    let natives = all.filter(|instruction| matches!(instruction.operation, Operation::Native(_)));
    // Two words always, for the operands of an operation that the runtime evaluates.
    let buffer = 8 * natives.map(|call| call.inputs.len().max(call.outputs.len())).fold(2, usize::max);
    let locate = |allocation: Allocation| match allocation.as_reg() {
        Some(register) if register.class() == RegClass::Int => Location::Int(register.hw_enc() as u8),
        Some(register) => Location::Float(register.hw_enc() as u8),
        None => Location::Stack((buffer + 8 * allocation.index()) as i32),
    };

    let blocks = lowered.blocks.iter().enumerate().map(|(index, block)| {
        let mut originals = block.instructions.iter();
        let instructions =
            output.block_insts_and_edits(&view, regalloc2::Block::new(index)).map(|item| match item {
                InstOrEdit::Inst(inst) => {
                    let original = originals.next().expect("the allocator adds only edits");
                    place(original, output.inst_allocs(inst).iter().copied().map(locate))
                }
                InstOrEdit::Edit(&Edit::Move { from, to }) => Instruction {
                    operation: Operation::Copy,
                    inputs: smallvec![Some(locate(from))],
                    outputs: smallvec![locate(to)],
                    snapshot: None,
                },
            });
        Block {
            instructions: instructions.collect(),
            successors: block.successors.clone(),
            is_cold: block.is_cold,
        }
    });
    Ok(Program { blocks: blocks.collect(), frame_bytes: buffer + 8 * output.num_spillslots })
}

fn place(
    original: &Instruction<Input, VReg>,
    mut locations: impl Iterator<Item = Location>,
) -> Instruction<Option<Location>, Location> {
    let locate = |input, locations: &mut dyn Iterator<Item = Location>| match input {
        Input::Reg(_) => locations.next(),
        Input::Const(word) => Some(Location::Const(word)),
        Input::Thread => Some(Location::Int(architecture::THREAD)),
        Input::Absent => None,
    };
    let inputs = original.inputs.iter().map(|&input| locate(input, &mut locations)).collect();
    let outputs = locations.by_ref().take(original.outputs.len()).collect();
    let snapshot = original.snapshot.as_deref().map(|Snapshot { kind, shape, values }| {
        let values = values
            .iter()
            .map(|value| StateValue { source: locate(value.source, &mut locations), form: value.form });
        Box::new(Snapshot { kind: *kind, shape: shape.clone(), values: values.collect() })
    });
    Instruction { operation: original.operation, inputs, outputs, snapshot }
}
