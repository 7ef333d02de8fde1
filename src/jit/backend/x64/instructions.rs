//! Encoding memory accesses, calls and exits.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};
use smallvec::SmallVec;

use super::emitter::{Emitter, immediate};
use super::{FLOAT_SCRATCH, INVOCATION, RETURN_REGISTER, SCRATCH};
use crate::context::Thread;
use crate::heap::{Allocator, SizeClass};
use crate::jit::abi::Location;
use crate::jit::backend::machine::{Instruction, Operation};
use crate::jit::ssa::Access;
use crate::node::{Invocation, Target};
use crate::word::Scalar;

impl Emitter<'_> {
    /// `successors` come with whether each is cold. `next` is the block that follows in memory.
    pub(super) fn instruction(
        &mut self,
        Instruction { operation, inputs: words, outputs, snapshot }: Instruction<Option<Location>, Location>,
        successors: &[(DynamicLabel, bool)],
        next: Option<DynamicLabel>,
    ) {
        let inputs: SmallVec<[Location; 4]> = words.iter().flatten().copied().collect();
        match operation {
            Operation::Enter(_) => {}
            Operation::Copy => self.copy(outputs[0], inputs[0]),
            Operation::Op(op) if op.is_condition() => self.truth(op, outputs[0], &inputs),
            Operation::Op(op) => self.op(op, outputs[0], &inputs),
            Operation::Checked(op) => self.checked(op, outputs[0], inputs[0], inputs[1]),
            Operation::Load(access) => self.load(access, outputs[0], inputs[0]),
            Operation::Store(access) => self.store(access.offset, inputs[0], inputs[1]),
            Operation::Allocate(bytes) => self.allocate(bytes, outputs[0]),
            Operation::Native(native) => {
                inputs
                    .iter()
                    .zip((0..).step_by(8))
                    .for_each(|(&input, offset)| self.copy(Location::Stack(offset), input));
                asm!(self.code; mov [r15 + Thread::EXIT as i32], rsp; mov rdi, r15; mov rsi, QWORD native.shim as usize as i64);
                self.call(self.stubs.native);
            }
            Operation::Call { is_recursive } => {
                self.pass(&words, is_recursive);
                match is_recursive {
                    true => asm!(self.code; call =>self.start),
                    false => asm!(self.code; call QWORD [rax + Target::ENTRY as i32]),
                }
            }
            Operation::TailCall { is_recursive } => {
                self.pass(&words, is_recursive);
                asm!(self.code; add rsp, self.frame);
                match is_recursive {
                    true => asm!(self.code; jmp =>self.start),
                    false => asm!(self.code; jmp QWORD [rax + Target::ENTRY as i32]),
                }
            }
            Operation::Poll => self.call(self.stubs.poll),
            Operation::Deoptimize => self.call(self.stubs.deoptimize),
            Operation::Branch(test) => {
                let [(then, is_cold), (otherwise, _)] = *successors else {
                    unreachable!("a branch has two successors")
                };
                // The conditional jump goes to a block that is not next, and to a hot one if it can.
                let falls_when = next == Some(then) || (next != Some(otherwise) && is_cold);
                let (falling, jumping) = if falls_when { (then, otherwise) } else { (otherwise, then) };
                self.jump_if(test, &inputs, !falls_when, jumping);
                self.jump(falling, next);
            }
            Operation::Jump => self.jump(successors[0].0, next),
            Operation::Return => {
                self.copy(Location::Int(RETURN_REGISTER), inputs[0]);
                asm!(self.code; add rsp, self.frame; ret);
            }
        }
        if let Some(snapshot) = snapshot {
            self.site(*snapshot);
        }
        if let Operation::Native(_) = operation {
            outputs
                .iter()
                .zip((0..).step_by(8))
                .for_each(|(&output, offset)| self.copy(output, Location::Stack(offset)));
        }
    }

    fn jump(&mut self, target: DynamicLabel, next: Option<DynamicLabel>) {
        if next != Some(target) {
            asm!(self.code; jmp =>target);
        }
    }

    /// The allocator has placed all but the constants.
    fn pass(&mut self, words: &[Option<Location>], is_recursive: bool) {
        for (index, (word, register)) in words.iter().zip(INVOCATION).enumerate() {
            if let Some(word) = word.filter(|_| !(is_recursive && index == Invocation::TARGET)) {
                self.copy(Location::Int(register), word);
            }
        }
    }

    fn load(&mut self, Access { offset, scalar, .. }: Access, to: Location, base: Location) {
        let base = self.int(base);
        match (to, scalar) {
            (Location::Float(to), Scalar::F32) => asm!(self.code; movss Rx(to), DWORD [Rq(base) + offset]),
            (Location::Float(to), _) => asm!(self.code; movsd Rx(to), QWORD [Rq(base) + offset]),
            (Location::Int(to), Scalar::Bool | Scalar::U8) => {
                asm!(self.code; movzx Rd(to), BYTE [Rq(base) + offset])
            }
            (Location::Int(to), Scalar::U16) => asm!(self.code; movzx Rd(to), WORD [Rq(base) + offset]),
            (Location::Int(to), Scalar::U32) => asm!(self.code; mov Rd(to), [Rq(base) + offset]),
            (Location::Int(to), Scalar::I8) => asm!(self.code; movsx Rq(to), BYTE [Rq(base) + offset]),
            (Location::Int(to), Scalar::I16) => asm!(self.code; movsx Rq(to), WORD [Rq(base) + offset]),
            (Location::Int(to), Scalar::I32) => asm!(self.code; movsxd Rq(to), DWORD [Rq(base) + offset]),
            (Location::Int(to), _) => asm!(self.code; mov Rq(to), [Rq(base) + offset]),
            _ => unreachable!("a load defines a register"),
        }
    }

    /// Plain stores are release stores on this architecture.
    fn store(&mut self, offset: i32, base: Location, word: Location) {
        let base = self.int(base);
        match word {
            Location::Const(constant) => match immediate(constant) {
                Some(constant) => asm!(self.code; mov QWORD [Rq(base) + offset], constant),
                None if base == SCRATCH => {
                    self.copy(Location::Float(FLOAT_SCRATCH), word);
                    self.store(offset, Location::Int(base), Location::Float(FLOAT_SCRATCH));
                }
                None => {
                    let word = self.int(word);
                    self.store(offset, Location::Int(base), Location::Int(word));
                }
            },
            Location::Int(word) => asm!(self.code; mov [Rq(base) + offset], Rq(word)),
            Location::Float(word) => asm!(self.code; movsd QWORD [Rq(base) + offset], Rx(word)),
            Location::Stack(_) => unreachable!("a store takes registers"),
        }
    }

    fn allocate(&mut self, bytes: usize, to: Location) {
        let class = SizeClass::of(bytes).expect("only small cells are allocated inline");
        let (next, end) = Allocator::run_offsets(class);
        let (next, end, cell) =
            ((Thread::ALLOCATOR + next) as i32, (Thread::ALLOCATOR + end) as i32, self.int(to));
        let (slow, back) =
            self.detour(move |this| this.call_stub(this.stubs.allocate, to, Location::Const(bytes as u64)));
        asm!(self.code
            ; mov Rq(cell), [r15 + next]
            ; cmp Rq(cell), [r15 + end]
            ; je =>slow
            ; lea r11, [Rq(cell) + class.bytes() as i32]
            ; mov [r15 + next], r11
            ; =>back
        );
    }
}
