//! Appending instructions and blocks to a body.

use super::{Lowered, Place, Stop};
use crate::stage::body::{Block, BlockId, Body, Instr, Origin, Reg, Source, Terminator};
use crate::stage::types::{Type, WordKind};
use crate::word::Op;

/// A block that may be jumped to before it has its place in the order.
#[derive(Clone, Copy)]
pub(super) struct Label(BlockId);

#[derive(Clone, Copy)]
enum LabelState {
    Unused,
    JumpedTo,
    Placed(BlockId),
}

pub(super) struct Builder {
    pub origin: Origin,
    registers: Vec<WordKind>,
    blocks: Vec<Block>,
    instrs: Vec<Instr>,
    labels: Vec<LabelState>,
}

impl Builder {
    pub fn new() -> Builder {
        let origin = Origin { file: "", line: 0 };
        Builder { origin, registers: Vec::new(), blocks: Vec::new(), instrs: Vec::new(), labels: Vec::new() }
    }

    pub fn register(&mut self, kind: WordKind) -> Reg {
        self.registers.push(kind);
        Reg(self.registers.len() as u32 - 1)
    }

    /// New registers for a value of type `ty`.
    pub fn fresh(&mut self, ty: &Type) -> Place {
        Place::value(ty.clone(), ty.words().iter().map(|&kind| Source::Reg(self.register(kind))))
    }

    pub fn copy(&mut self, from: &Place) -> Place {
        let to = self.fresh(&from.ty);
        self.assign(&to, from);
        to
    }

    pub fn assign(&mut self, to: &Place, from: &Place) {
        for (&to, &from) in to.words.iter().zip(&from.words) {
            let Source::Reg(to) = to else { unreachable!("only registers are assigned") };
            self.push(Instr::Move { to, from });
        }
    }

    pub fn push(&mut self, instr: Instr) {
        self.instrs.push(instr);
    }

    pub fn op(&mut self, kind: WordKind, op: Op, given: &[Source]) -> Source {
        let mut operands = [Source::Const(0); 3];
        operands[..given.len()].copy_from_slice(given);
        if let [Source::Const(a), Source::Const(b), Source::Const(c)] = operands
            && let Some(result) = op.evaluate([a, b, c])
        {
            return Source::Const(result);
        }
        let to = self.register(kind);
        self.push(Instr::Op { to, op, operands, native: None });
        Source::Reg(to)
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(LabelState::Unused);
        Label(BlockId(self.labels.len() as u32 - 1))
    }

    /// The name of `label` for a terminator to use.
    pub fn target(&mut self, Label(label): Label) -> BlockId {
        if let state @ LabelState::Unused = &mut self.labels[label.index()] {
            *state = LabelState::JumpedTo;
        }
        label
    }

    pub fn is_used(&self, Label(label): Label) -> bool {
        !matches!(self.labels[label.index()], LabelState::Unused)
    }

    /// Starts the block of `label`, after the last one was terminated. Diverges if nothing leads there.
    pub fn place(&mut self, label: Label) -> Lowered<()> {
        if !self.is_used(label) {
            return Err(Stop::Diverged);
        }
        self.labels[label.0.index()] = LabelState::Placed(BlockId(self.blocks.len() as u32));
        Ok(())
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        self.blocks.push(Block {
            instrs: std::mem::take(&mut self.instrs),
            terminator,
            origin: self.origin,
            heads: None,
            live_at_start: Vec::new(),
            live_at_terminator: Vec::new(),
        });
    }

    pub fn jump(&mut self, label: Label) {
        let target = self.target(label);
        self.terminate(Terminator::Jump(target));
    }

    /// Ends the block with a terminator that names the next one, and starts that.
    pub fn fall_through(&mut self, terminator: impl FnOnce(BlockId) -> Terminator) -> Lowered<()> {
        let next = self.label();
        let target = self.target(next);
        self.terminate(terminator(target));
        self.place(next)
    }

    /// Goes on if `condition` holds, and to `fail` if not.
    pub fn require(&mut self, condition: Source, fail: Label) -> Lowered<()> {
        match condition {
            Source::Const(0) => {
                self.jump(fail);
                Err(Stop::Diverged)
            }
            Source::Const(_) => Ok(()),
            _ => {
                let otherwise = self.target(fail);
                self.fall_through(|then| Terminator::Branch { condition, then, otherwise })
            }
        }
    }

    pub fn panic_if(&mut self, condition: Source, message: &'static str) -> Lowered<()> {
        if condition == Source::Const(0) {
            return Ok(());
        }
        let fine = self.label();
        if self.require(condition, fine).is_ok() {
            self.terminate(Terminator::Panic(message));
        }
        self.place(fine)
    }

    pub fn finish(mut self, results: Vec<WordKind>) -> Body {
        for successor in self.blocks.iter_mut().flat_map(|block| block.terminator.successors_mut()) {
            let LabelState::Placed(block) = self.labels[successor.index()] else {
                unreachable!("every label that is jumped to is placed")
            };
            *successor = block;
        }
        Body { registers: self.registers, results, blocks: self.blocks }
    }
}
