//! The x86-64 back end: its registers, and what each instruction demands of them.
//!
//! `r15` points to the thread's state, and `r11` and `xmm15` are scratch. A guest call passes its
//! invocation in [`INVOCATION`], returns in `rax`, and keeps no other register.

#![allow(clippy::useless_conversion, reason = "dynasm converts every register number")]

/// Assembles x86-64, whatever the host is.
macro_rules! asm {
    ($assembler:expr; $($code:tt)*) => {
        dynasmrt::dynasm!($assembler; .arch x64; $($code)*)
    };
}

mod arithmetic;
mod conditions;
mod emitter;
mod instructions;
mod listing;
mod stubs;

pub use emitter::emit;
pub use listing::listing;
use regalloc2::{MachineEnv, PReg, PRegSet, RegClass};
pub use stubs::Stubs;

use super::machine::{Constraint, Operation};
use crate::node::Invocation;
use crate::stage::Portable;
use crate::word::Op;

/// Whether this process can run what the back end produces.
pub const IS_HOST: bool = cfg!(all(target_arch = "x86_64", unix));

const RAX: u8 = 0;
const RCX: u8 = 1;
const RDX: u8 = 2;
const RSP: u8 = 4;
const SCRATCH: u8 = 11;
pub(super) const THREAD: u8 = 15;
const FLOAT_SCRATCH: u8 = 15;
pub const RETURN_REGISTER: u8 = RAX;

/// The target, the callee, the count, the inline arguments and the rest.
const INVOCATION: [u8; Invocation::WORDS] = [RAX, 14, 13, 7, 6, RDX, RCX, 8, 9, 10, 3, 12];

fn int_registers() -> impl Iterator<Item = u8> {
    (0..16).filter(|register| ![RSP, SCRATCH, THREAD].contains(register))
}

const fn int(register: u8) -> PReg {
    PReg::new(register as usize, RegClass::Int)
}

fn allocatable() -> [PRegSet; 2] {
    let floats = (0..FLOAT_SCRATCH).map(|register| PReg::new(register.into(), RegClass::Float));
    [int_registers().map(int).collect(), floats.collect()]
}

pub(super) fn machine() -> MachineEnv {
    let [ints, floats] = allocatable();
    MachineEnv {
        preferred_regs_by_class: [ints, floats, PRegSet::empty()],
        non_preferred_regs_by_class: [PRegSet::empty(); 3],
        scratch_by_class: [Some(int(SCRATCH)), Some(PReg::new(FLOAT_SCRATCH.into(), RegClass::Float)), None],
        fixed_stack_slots: Vec::new(),
    }
}

/// Whether the processor does `op` in `rax` and `rdx`.
fn is_wide(op: Op) -> bool {
    matches!(op, Op::MulHigh | Op::Div | Op::Rem | Op::DivUnsigned | Op::RemUnsigned)
}

pub(super) fn input_constraint(operation: Operation, index: usize) -> Constraint {
    match (operation, index) {
        (Operation::Call { .. } | Operation::TailCall { .. }, _) => Constraint::Fixed(int(INVOCATION[index])),
        (Operation::Return, _) => Constraint::Fixed(int(RETURN_REGISTER)),
        (Operation::Native(_), _) => Constraint::Anywhere,
        (Operation::Op(Op::Shl | Op::Shr | Op::Sar), 1) => Constraint::Fixed(int(RCX)),
        (Operation::Op(op), _) if is_wide(op) => Constraint::Undisturbed,
        _ => Constraint::Register,
    }
}

pub(super) fn output_constraint(operation: Operation, index: usize) -> Constraint {
    match operation {
        Operation::Enter(mask) => {
            let word = (0..Invocation::WORDS).filter(|word| mask >> word & 1 != 0).nth(index);
            Constraint::Fixed(int(INVOCATION[word.expect("the mask has a bit for each output")]))
        }
        Operation::Call { .. } => Constraint::Fixed(int(RETURN_REGISTER)),
        Operation::Op(Op::Div | Op::DivUnsigned) => Constraint::Fixed(int(RAX)),
        Operation::Op(op) if is_wide(op) => Constraint::Fixed(int(RDX)),
        // The allocator counts a clobbered register as taken, which leaves only the stack.
        Operation::Native(_) => Constraint::Anywhere,
        _ => Constraint::Register,
    }
}

pub(super) fn clobbers(operation: Operation) -> PRegSet {
    match operation {
        Operation::Call { .. } | Operation::Native(_) => {
            static ALL: std::sync::LazyLock<PRegSet> =
                std::sync::LazyLock::new(|| allocatable().into_iter().flatten().collect());
            *ALL
        }
        Operation::Op(op) if is_wide(op) => PRegSet::empty().with(int(RAX)).with(int(RDX)),
        _ => PRegSet::empty(),
    }
}
