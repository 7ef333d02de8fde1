//! Machine-level instructions, before and after register allocation.

use std::sync::Arc;

use regalloc2::{PReg, VReg};
use smallvec::SmallVec;

use crate::jit::abi::SiteKind;
use crate::jit::ssa::{Access, StateShape, StateValue};
use crate::stage::describe::Native;
use crate::word::Op;

/// What a branch depends on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Test {
    /// A condition, on the instruction's inputs.
    Op(Op),
    /// Whether the `Checked` just before overflowed.
    Overflowed,
    /// Whether a safepoint is wanted.
    Poll,
}

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    /// Defines a word of the invocation for each bit in the mask.
    Enter(u16),
    Copy,
    Op(Op),
    /// An addition, subtraction or multiplication that the next branch tests for overflow.
    Checked(Op),
    Load(Access),
    Store(Access),
    Allocate(usize),
    Native(Native),
    /// Takes the words of an invocation. A recursive one goes straight to this code.
    Call {
        is_recursive: bool,
    },
    TailCall {
        is_recursive: bool,
    },
    Poll,
    Deoptimize,
    /// To the first successor if the test holds, and else to the second.
    Branch(Test),
    Jump,
    Return,
}

/// What an instruction reads, before allocation. A back end takes a constant anywhere.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Input {
    Reg(VReg),
    Const(u64),
    /// The register that points to the thread's state.
    Thread,
    /// A word of an invocation that is not passed.
    Absent,
}

/// A site, with its values as `I`s.
pub struct Snapshot<I> {
    pub kind: SiteKind,
    pub shape: Arc<StateShape>,
    pub values: Vec<StateValue<I>>,
}

pub struct Instruction<I, O> {
    pub operation: Operation,
    pub inputs: SmallVec<[I; 3]>,
    pub outputs: SmallVec<[O; 2]>,
    pub snapshot: Option<Box<Snapshot<I>>>,
}

pub struct Block<I, O> {
    /// The last one is a branch, a jump or an exit.
    pub instructions: Vec<Instruction<I, O>>,
    pub successors: SmallVec<[usize; 2]>,
    pub is_cold: bool,
}

/// Blocks on virtual registers, each before its successors but for back edges.
pub struct Lowered {
    pub blocks: Vec<Block<Input, VReg>>,
    /// For each block, its parameters and the arguments of its jump.
    pub parameters: Vec<Vec<VReg>>,
    pub arguments: Vec<Vec<VReg>>,
    pub registers: usize,
}

/// Blocks on locations. An absent input is `None`, and moves are copies.
pub struct Program {
    pub blocks: Vec<Block<Option<crate::jit::abi::Location>, crate::jit::abi::Location>>,
    /// The room for native calls' arguments, and then the spilled words.
    pub frame_bytes: usize,
}

/// Where an architecture needs an input or an output.
#[derive(Clone, Copy)]
pub enum Constraint {
    /// An output may share it with an input.
    Register,
    /// An input's register that no output or clobber may take.
    Undisturbed,
    Fixed(PReg),
    Anywhere,
}
