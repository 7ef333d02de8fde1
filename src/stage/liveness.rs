//! Which registers of a body are live where, and what its loops assign.

use super::body::{BlockId, Body, Instr, Loop, LoopKind, Reg, Source, Terminator};
use super::types::WordKind;

#[derive(Clone, PartialEq)]
struct RegSet(Vec<u64>);

impl RegSet {
    fn contains(&self, reg: Reg) -> bool {
        self.0[reg.index() / 64] >> (reg.index() % 64) & 1 != 0
    }

    fn insert(&mut self, reg: Reg) {
        self.0[reg.index() / 64] |= 1 << (reg.index() % 64);
    }

    /// Steps backwards over something that writes and reads these.
    fn step(&mut self, writes: &[Reg], reads: impl Iterator<Item = Source>) {
        for reg in writes {
            self.0[reg.index() / 64] &= !(1 << (reg.index() % 64));
        }
        for source in reads {
            if let Source::Reg(reg) = source {
                self.insert(reg);
            }
        }
    }

    /// Steps backwards over `instr`, and says whether it is needed.
    fn step_over(&mut self, instr: &Instr, kinds: &[WordKind]) -> bool {
        let has_effect = matches!(instr, Instr::Store { .. } | Instr::Access { .. });
        // A counter makes its loop unroll even if nothing else reads it.
        let is_needed = |&reg: &Reg| self.contains(reg) || kinds[reg.index()] == WordKind::Unrolled;
        let needed = has_effect || instr.writes().iter().any(is_needed);
        if needed {
            self.step(instr.writes(), instr.reads());
        }
        needed
    }

    fn to_vec(&self) -> Vec<Reg> {
        let mut regs = Vec::new();
        for (index, mut bits) in (0..).zip(self.0.iter().copied()) {
            while bits != 0 {
                regs.push(Reg(index * 64 + bits.trailing_zeros()));
                bits &= bits - 1;
            }
        }
        regs
    }
}

/// Fills in the live registers and the loops of `body`, and drops instructions with dead results.
pub(super) fn analyze(body: &mut Body) {
    let empty = RegSet(vec![0; body.registers.len().div_ceil(64)]);
    let mut at_start = vec![empty.clone(); body.blocks.len()];
    let at_terminator = |terminator: &mut Terminator, at_start: &[RegSet]| {
        let mut live = empty.clone();
        for successor in terminator.successors_mut() {
            live.0.iter_mut().zip(&at_start[successor.index()].0).for_each(|(bits, more)| *bits |= more);
        }
        live.step(terminator.writes(), terminator.reads().iter().copied());
        live
    };

    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (index, block) in body.blocks.iter_mut().enumerate().rev() {
            let mut live = at_terminator(&mut block.terminator, &at_start);
            for instr in block.instrs.iter().rev() {
                live.step_over(instr, &body.registers);
            }
            changed |= live != at_start[index];
            at_start[index] = live;
        }
    }

    for block in &mut body.blocks {
        let mut live = at_terminator(&mut block.terminator, &at_start);
        block.live_at_terminator = live.to_vec();
        block.instrs.reverse();
        block.instrs.retain(|instr| live.step_over(instr, &body.registers));
        block.instrs.reverse();
        block.live_at_start = live.to_vec();
    }

    for latch in (0..body.blocks.len() as u32).map(BlockId) {
        if let Terminator::Jump(header) = body[latch].terminator
            && header <= latch
        {
            body.blocks[header.index()].heads = Some(describe_loop(body, header, latch, empty.clone()));
        }
    }
}

fn describe_loop(body: &Body, header: BlockId, latch: BlockId, mut written: RegSet) -> Loop {
    for block in &body.blocks[header.index()..=latch.index()] {
        let writes = block.instrs.iter().flat_map(Instr::writes).chain(block.terminator.writes());
        writes.for_each(|&reg| written.insert(reg));
    }
    let live = &body[header].live_at_start;
    let steps_counter =
        live.iter().any(|&reg| written.contains(reg) && body.registers[reg.index()] == WordKind::Unrolled);
    Loop {
        kind: if steps_counter { LoopKind::Unrolled } else { LoopKind::Kept },
        latch,
        assigned: live.iter().map(|&reg| written.contains(reg)).collect(),
    }
}
