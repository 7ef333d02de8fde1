//! Body IR: one staged function, with all its staged callees inlined, as blocks of instructions on
//! mutable one-word registers. The partial evaluator specializes it and the resume interpreter runs it.

use std::fmt;

use smallvec::SmallVec;

use super::describe::Native;
use super::types::WordKind;
use crate::word::{Op, Scalar};

/// A register of a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reg(pub(super) u32);

impl Reg {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A block of a body. Blocks are numbered in source order: only a loop's last block jumps back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BlockId(pub(super) u32);

impl BlockId {
    pub(crate) const ENTRY: BlockId = BlockId(0);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// What an instruction reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Reg(Reg),
    Const(u64),
    /// A word of an inactive variant.
    Undefined,
}

pub(crate) type Sources = SmallVec<[Source; 4]>;
pub(crate) type Regs = SmallVec<[Reg; 4]>;

/// A kind of memory. Accesses to different regions never overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    /// Written once, before the cell is shared.
    Immutable,
    /// Written only after discarding the code that folded it.
    Stable,
    /// The mutable fields of heap types, and array elements.
    Field,
    /// The shapes of objects.
    Shape,
    /// The running thread's own state.
    Thread,
}

/// A native function that the compiler understands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    /// The same words under another type.
    Reinterpret,
    /// A pure operation on the arguments.
    Op(Op),
    /// `(address) -> words`
    Load(Region),
    /// `(address, words)`
    Store(Region),
    /// Something done in the middle of a block.
    Access(Access),
    /// Something that ends a block, since execution may have to resume there.
    Effect(Effect),
}

/// An intrinsic that always continues with the next instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// `(slot) -> value`
    GetLocal,
    /// `(slot, value)`
    SetLocal,
    /// `() -> address`
    Thread,
    /// `(address, address of the alternative)`: counts a side of a condition, in the interpreter only.
    Count,
    /// `(size) -> address`
    Allocate,
}

/// A call at which execution may have to resume.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Plain Rust.
    Boundary,
    /// Plain Rust that reads only immutable memory, so that constant arguments fold it.
    Read,
    /// `(node) -> flow`: runs a node in the current frame.
    Execute,
    /// `(site, target, callee, arguments) -> result`: runs a guest function.
    Call,
    /// `(loop site, node) -> Option<flow>`: the back edge of a guest loop.
    Repeat,
    /// `(node) -> result`: a safepoint.
    Poll,
    /// Leaves compiled code just before the call.
    Deoptimize,
}

/// What `#[specialize]` marks its slow path with.
pub const INTERPRETED: Intrinsic = Intrinsic::Effect(Effect::Deoptimize);

#[derive(Debug)]
pub(crate) enum Instr {
    Move {
        to: Reg,
        from: Source,
    },
    /// `native` gives the result where [`Op::evaluate`] cannot.
    Op {
        to: Reg,
        op: Op,
        operands: [Source; 3],
        native: Option<Native>,
    },
    Load {
        to: Reg,
        address: Source,
        offset: i32,
        scalar: Scalar,
        region: Region,
    },
    Store {
        address: Source,
        offset: i32,
        value: Source,
        region: Region,
    },
    Access {
        access: Access,
        call: Call,
    },
}

#[derive(Debug)]
pub(crate) struct Call {
    pub native: Native,
    pub arguments: Sources,
    pub results: Regs,
}

#[derive(Debug)]
pub(crate) enum Terminator {
    Jump(BlockId),
    Branch { condition: Source, then: BlockId, otherwise: BlockId },
    Effect { effect: Effect, call: Call, next: BlockId },
    Return(Sources),
    Panic(&'static str),
}

/// How partial evaluation treats a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LoopKind {
    /// It steps an `Unrolled` counter: each iteration is evaluated in turn.
    Unrolled,
    /// It stays a loop, with one header for each value of its `Label`s.
    Kept,
}

#[derive(Debug)]
pub(crate) struct Loop {
    pub kind: LoopKind,
    /// The block that jumps back. The loop is the blocks from its header to this one.
    pub latch: BlockId,
    /// For each register live at the header, whether the loop assigns it.
    pub assigned: Vec<bool>,
}

/// A line of Rust.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    pub(super) file: &'static str,
    pub(super) line: u32,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

#[derive(Debug)]
pub(crate) struct Block {
    pub instrs: Vec<Instr>,
    pub terminator: Terminator,
    /// The innermost line outside the framework that the terminator came from.
    pub origin: Origin,
    pub heads: Option<Loop>,
    pub live_at_start: Vec<Reg>,
    pub live_at_terminator: Vec<Reg>,
}

/// A staged function, ready to be specialized or resumed.
#[derive(Debug)]
pub(crate) struct Body {
    /// The parameters come first.
    pub(crate) registers: Vec<WordKind>,
    pub(crate) results: Vec<WordKind>,
    pub(crate) blocks: Vec<Block>,
}

impl std::ops::Index<BlockId> for Body {
    type Output = Block;

    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id.index()]
    }
}

impl Instr {
    pub(super) fn reads(&self) -> impl Iterator<Item = Source> {
        let (most, last): (&[Source], _) = match self {
            Instr::Move { from: only, .. } | Instr::Load { address: only, .. } => (&[], Some(*only)),
            Instr::Op { operands, .. } => (operands, None),
            Instr::Store { address, value, .. } => (std::slice::from_ref(address), Some(*value)),
            Instr::Access { call, .. } => (&call.arguments, None),
        };
        most.iter().copied().chain(last)
    }

    pub(super) fn writes(&self) -> &[Reg] {
        match self {
            Instr::Move { to, .. } | Instr::Op { to, .. } | Instr::Load { to, .. } => {
                std::slice::from_ref(to)
            }
            Instr::Store { .. } => &[],
            Instr::Access { call, .. } => &call.results,
        }
    }
}

impl Terminator {
    pub(super) fn reads(&self) -> &[Source] {
        match self {
            Terminator::Branch { condition, .. } => std::slice::from_ref(condition),
            Terminator::Effect { call, .. } => &call.arguments,
            Terminator::Return(sources) => sources,
            Terminator::Jump(_) | Terminator::Panic(_) => &[],
        }
    }

    pub(crate) fn writes(&self) -> &[Reg] {
        match self {
            Terminator::Effect { call, .. } => &call.results,
            _ => &[],
        }
    }

    pub(super) fn successors_mut(&mut self) -> impl Iterator<Item = &mut BlockId> {
        let successors = match self {
            Terminator::Jump(next) | Terminator::Effect { next, .. } => [Some(next), None],
            Terminator::Branch { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Terminator::Return(_) | Terminator::Panic(_) => [None, None],
        };
        successors.into_iter().flatten()
    }
}
