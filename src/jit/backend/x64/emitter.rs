//! Laying out blocks, and what all instructions share: moves, constants, slow paths and sites.

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi, VecAssembler};

use super::{RAX, SCRATCH, Stubs};
use crate::context::Thread;
use crate::jit::abi::{Assembly, Location, Site, SiteKind};
use crate::jit::backend::machine::{Operation, Program, Snapshot};
use crate::jit::ssa::StateValue;

pub(super) type Assembler = VecAssembler<X64Relocation>;
type SlowPath<'a> = Box<dyn FnOnce(&mut Emitter<'a>) + 'a>;

pub(super) struct Emitter<'a> {
    pub code: Assembler,
    pub stubs: &'a Stubs,
    /// The start of the code, and the size of its frame without the return address.
    pub start: DynamicLabel,
    pub frame: i32,
    literals: rustc_hash::FxHashMap<u64, DynamicLabel>,
    slow_paths: Vec<(DynamicLabel, SlowPath<'a>)>,
    sites: Vec<Site>,
    returns: Vec<(u32, u32)>,
}

/// `word`, if it fits in an instruction.
pub(super) fn immediate(word: u64) -> Option<i32> {
    i32::try_from(word as i64).ok()
}

pub fn emit(mut program: Program, own_target: Option<u64>, stubs: &Stubs) -> Result<Assembly, String> {
    let mut code = Assembler::new(0);
    let labels: Vec<_> = program.blocks.iter().map(|_| code.new_dynamic_label()).collect();
    // With the return address, the stack stays aligned to 16 bytes.
    let (start, frame_size) = (code.new_dynamic_label(), (program.frame_bytes + 8).next_multiple_of(16));
    let (literals, slow_paths, sites, returns) = Default::default();
    let mut emitter =
        Emitter { code, stubs, start, frame: frame_size as i32 - 8, literals, slow_paths, sites, returns };

    let mut is_header = vec![false; labels.len()];
    for (index, block) in program.blocks.iter().enumerate() {
        block.successors.iter().filter(|&&next| next <= index).for_each(|&header| is_header[header] = true);
    }
    // A block that only jumps is left out.
    let mut destinations: Vec<_> = (0..labels.len()).collect();
    for (index, block) in program.blocks.iter().enumerate().skip(1).rev() {
        if let ([only], &[next], false) = (&block.instructions[..], &block.successors[..], is_header[index])
            && matches!(only.operation, Operation::Jump)
        {
            destinations[index] = destinations[next];
        }
    }
    let mut order: Vec<_> = (0..labels.len()).filter(|&index| destinations[index] == index).collect();
    order.sort_by_key(|&index| program.blocks[index].is_cold);

    emitter.prologue(own_target);
    for (position, &index) in order.iter().enumerate() {
        if is_header[index] {
            emitter.align_loop();
        }
        asm!(emitter.code; =>labels[index]);
        let instructions = std::mem::take(&mut program.blocks[index].instructions);
        let successors = program.blocks[index].successors.iter().map(|&next| destinations[next]);
        let successors: Vec<_> =
            successors.map(|next| (labels[next], program.blocks[next].is_cold)).collect();
        let next = order.get(position + 1).map(|&next| labels[next]);
        instructions.into_iter().for_each(|instruction| emitter.instruction(instruction, &successors, next));
    }
    emitter.finish(frame_size)
}

impl<'a> Emitter<'a> {
    /// A function that must poll, or is out of stack, lets the interpreter's entry see to it.
    fn prologue(&mut self, own_target: Option<u64>) {
        asm!(self.code; =>self.start);
        if let Some(target) = own_target {
            let detour = self.slow_path(move |this| {
                this.copy(Location::Int(RAX), Location::Const(target));
                let interpret = this.literal(this.stubs.interpret as u64);
                asm!(this.code; jmp QWORD [=>interpret]);
            });
            asm!(self.code; cmp rsp, [r15 + Thread::LIMIT as i32]; jb =>detour);
        }
        asm!(self.code; sub rsp, self.frame);
    }

    fn align_loop(&mut self) {
        /// The recommended no-ops of each length up to eight.
        const NOPS: [&[u8]; 9] = [
            &[],
            &[0x90],
            &[0x66, 0x90],
            &[0x0f, 0x1f, 0],
            &[0x0f, 0x1f, 0x40, 0],
            &[0x0f, 0x1f, 0x44, 0, 0],
            &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
            &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
            &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        ];
        while let gap @ 1.. = self.offset().wrapping_neg() % 32 {
            self.code.extend(NOPS[gap.min(8) as usize]);
        }
    }

    fn finish(mut self, frame_size: usize) -> Result<Assembly, String> {
        for (label, path) in std::mem::take(&mut self.slow_paths) {
            asm!(self.code; =>label);
            path(&mut self);
        }
        let instruction_bytes = self.offset() as usize;
        asm!(self.code; .align 8, 0xcc);
        for (word, label) in self.literals {
            asm!(self.code; =>label; .u64 word);
        }
        let bytes = self.code.finalize().map_err(|error| format!("assembly: {error}"))?;
        Ok(Assembly { bytes, instruction_bytes, frame_size, sites: self.sites, returns: self.returns })
    }

    fn offset(&self) -> u32 {
        self.code.offset().0 as u32
    }

    pub fn label(&mut self) -> DynamicLabel {
        self.code.new_dynamic_label()
    }

    /// The label of `word` among the constants that follow the code.
    pub fn literal(&mut self, word: u64) -> DynamicLabel {
        *self.literals.entry(word).or_insert_with(|| self.code.new_dynamic_label())
    }

    /// The label of code that goes out of line.
    pub fn slow_path(&mut self, path: impl FnOnce(&mut Emitter<'a>) + 'a) -> DynamicLabel {
        let label = self.label();
        self.slow_paths.push((label, Box::new(path)));
        label
    }

    /// The labels of a slow path, and of where it comes back, which the caller places.
    pub fn detour(&mut self, path: impl FnOnce(&mut Emitter<'a>) + 'a) -> (DynamicLabel, DynamicLabel) {
        let back = self.label();
        let slow = self.slow_path(move |this| {
            path(this);
            asm!(this.code; jmp =>back);
        });
        (slow, back)
    }

    pub fn call(&mut self, address: usize) {
        let address = self.literal(address as u64);
        asm!(self.code; call QWORD [=>address]);
    }

    /// Calls a stub that keeps every register, and puts its result in `to`.
    pub fn call_stub(&mut self, stub: usize, to: Location, operand: Location) {
        self.copy(Location::Int(SCRATCH), operand);
        self.call(stub);
        self.copy(to, Location::Int(SCRATCH));
    }

    /// Records the call that was just emitted.
    pub fn site(&mut self, snapshot: Snapshot<Option<Location>>) {
        let (index, Snapshot { kind, shape, values }) = (self.sites.len(), snapshot);
        let values = values
            .iter()
            .map(|value| StateValue { source: value.source.expect("states are complete"), form: value.form });
        self.sites.push(Site { kind, shape, values: values.collect(), eviction: 0 });
        self.returns.push((self.offset(), index as u32));
        if !matches!(kind, SiteKind::Leaving(_)) {
            self.slow_path(move |this| {
                // Keeps this offset apart from the end of any call before it.
                asm!(this.code; int3);
                this.sites[index].eviction = this.offset();
                this.returns.push((this.offset(), index as u32));
                this.call(this.stubs.deoptimize);
                this.returns.push((this.offset(), index as u32));
            });
        }
    }

    /// Leaves the flags alone. It uses the scratch register only between two places in memory, and
    /// for a wide constant on its way to memory.
    pub fn copy(&mut self, to: Location, from: Location) {
        use Location::{Const, Float, Int, Stack};
        match (to, from) {
            _ if to == from => {}
            (Int(to), Int(from)) => asm!(self.code; mov Rq(to), Rq(from)),
            (Int(to), Float(from)) => asm!(self.code; movq Rq(to), Rx(from)),
            (Int(to), Stack(from)) => asm!(self.code; mov Rq(to), [rsp + from]),
            (Int(to), Const(word)) if word >> 32 == 0 => asm!(self.code; mov Rd(to), word as i32),
            (Int(to), Const(word)) => asm!(self.code; mov Rq(to), QWORD word as i64),
            (Float(to), Int(from)) => asm!(self.code; movq Rx(to), Rq(from)),
            (Float(to), Float(from)) => asm!(self.code; movaps Rx(to), Rx(from)),
            (Float(to), Stack(from)) => asm!(self.code; movsd Rx(to), QWORD [rsp + from]),
            (Float(to), Const(word)) => {
                let literal = self.literal(word);
                asm!(self.code; movsd Rx(to), QWORD [=>literal]);
            }
            (Stack(to), Int(from)) => asm!(self.code; mov [rsp + to], Rq(from)),
            (Stack(to), Float(from)) => asm!(self.code; movsd QWORD [rsp + to], Rx(from)),
            (Stack(_), Stack(_) | Const(_)) => {
                self.copy(Int(SCRATCH), from);
                self.copy(to, Int(SCRATCH));
            }
            (Const(_), _) => unreachable!("a constant is no destination"),
        }
    }

    /// The register that holds `location`: the scratch one, unless it is in a register already.
    pub fn int(&mut self, location: Location) -> u8 {
        match location {
            Location::Int(register) => register,
            _ => {
                self.copy(Location::Int(SCRATCH), location);
                SCRATCH
            }
        }
    }
}
