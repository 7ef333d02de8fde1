//! The compiler's SSA form. It owns all its data, so it can be sent to the compiler thread.
//!
//! Invariants, which [`verify`] checks:
//! - Each variable is defined once, and its definition dominates its uses.
//! - Only jumps pass arguments. The targets of a branch have one predecessor and no parameters.
//!
//! Constants are operands, not instructions. An operation stays below the guards that precede it:
//! unboxing, division and loads rely on them.

#![forbid(unsafe_code)]

mod dominators;
mod fold;
mod state;
mod text;
mod verify;

use std::ops::{Index, IndexMut};

pub use dominators::Dominators;
pub use fold::{Folding, fold};
use smallvec::SmallVec;
pub use state::{Form, FrameShape, Position, State, StateShape, StateValue, Step, Word};
pub use verify::verify;

use crate::stage::body::Region;
use crate::stage::describe::Native;
use crate::stage::types::WordKind;
use crate::word::{Boxed, Op, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Var(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(u32);

impl Var {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl BlockId {
    pub const ENTRY: BlockId = BlockId(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Operand {
    Var(Var),
    Const(u64),
    /// A word that nothing reads.
    Undefined,
}

impl Operand {
    pub fn var(self) -> Option<Var> {
        if let Operand::Var(var) = self { Some(var) } else { None }
    }

    pub fn constant(self) -> Option<u64> {
        if let Operand::Const(word) = self { Some(word) } else { None }
    }
}

pub type Operands = SmallVec<[Operand; 3]>;

/// The kind of register that a variable needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bank {
    Int,
    Float,
}

impl Bank {
    pub fn of(kind: WordKind) -> Bank {
        if kind == WordKind::Float { Bank::Float } else { Bank::Int }
    }

    pub fn holding(boxed: Boxed) -> Bank {
        if boxed == Boxed::Float { Bank::Float } else { Bank::Int }
    }
}

/// What is known of a variable without looking for its instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Definition {
    /// Unused operands are zero.
    Op(Op, [Operand; 3]),
    Allocation,
    Thread,
    Other,
}

/// Why compiled code is left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The path was left out.
    NotCompiled,
    /// A value that entered a loop was not of the type that the loop gives it.
    LoopType,
    /// `deopt_alot` asked for it.
    Stress,
}

/// A place in memory, given a base address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub offset: i32,
    pub scalar: Scalar,
    pub region: Region,
}

#[derive(Clone, Copy, Debug)]
pub enum InstKind {
    Op(Op),
    /// `(base) -> word`
    Load(Access),
    /// `(base, word)`
    Store(Access),
    /// `() -> address` of the thread's state.
    Thread,
    /// `() -> address` of a new cell of this many bytes.
    Allocate(usize),
    /// Calls Rust. Its state resumes after the call.
    Native(Native),
    /// `(invocation) -> value`, or zero for an error. Undefined words are not passed. Its state
    /// resumes after the call, which is at the node `site`.
    Call {
        site: usize,
    },
    /// `(condition)`: leaves for its state unless the condition is `expected`.
    Guard {
        expected: bool,
        reason: Reason,
    },
    /// A safepoint. It changes no memory and no register, or else leaves for its state.
    Poll,
    /// A state in which a guard could be put, just before a loop. No back end sees one.
    Checkpoint,
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub kind: InstKind,
    pub operands: Operands,
    pub results: SmallVec<[Var; 2]>,
    pub state: Option<State>,
}

#[derive(Clone, Debug, Default)]
pub enum Exit {
    /// The block is still being built.
    #[default]
    Open,
    Jump(BlockId, Vec<Operand>),
    Branch(Operand, BlockId, BlockId),
    Return(Operand),
    /// Takes an invocation, as a call does.
    TailCall(Vec<Operand>),
    Deoptimize(State),
}

/// How often a branch goes to one of its targets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likelihood {
    Rare,
    Lesser,
    #[default]
    Unknown,
    Greater,
}

impl Likelihood {
    pub fn of(taken: u64, alternative: u64) -> Likelihood {
        match taken {
            _ if taken < alternative / 32 => Likelihood::Rare,
            _ if taken < alternative => Likelihood::Lesser,
            _ => Likelihood::Greater,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// It means something only in the target of a branch.
    pub likelihood: Likelihood,
    pub parameters: Vec<Var>,
    pub insts: Vec<Inst>,
    pub exit: Exit,
}

#[derive(Default)]
pub struct Graph {
    pub blocks: Vec<Block>,
    /// The variables that hold words of the invocation on entry, with the indices of those words.
    pub incoming: Vec<(usize, Var)>,
    vars: Vec<(Bank, Definition)>,
}

impl Inst {
    pub fn new(kind: InstKind, operands: &[Operand], results: &[Var]) -> Inst {
        Inst { kind, operands: operands.into(), results: results.into(), state: None }
    }

    pub fn with_state(self, state: State) -> Inst {
        Inst { state: Some(state), ..self }
    }

    /// Whether it must stay even if its results are unused.
    pub fn has_effect(&self) -> bool {
        !matches!(self.kind, InstKind::Op(_) | InstKind::Load(_) | InstKind::Thread | InstKind::Allocate(_))
    }

    /// Its operands, and those of its state.
    pub fn uses(&self) -> impl Iterator<Item = Operand> {
        self.operands.iter().copied().chain(self.state.iter().flat_map(State::uses))
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Operand> {
        self.operands.iter_mut().chain(self.state.iter_mut().flat_map(State::uses_mut))
    }
}

impl Exit {
    pub fn successors(&self) -> impl DoubleEndedIterator<Item = BlockId> + use<> {
        match *self {
            Exit::Jump(target, _) => [Some(target), None],
            Exit::Branch(_, then, otherwise) => [Some(then), Some(otherwise)],
            _ => [None, None],
        }
        .into_iter()
        .flatten()
    }

    pub fn uses(&self) -> impl Iterator<Item = Operand> {
        let (operands, state) = match self {
            Exit::Open => (&[][..], None),
            Exit::Jump(_, operands) | Exit::TailCall(operands) => (&operands[..], None),
            Exit::Branch(operand, ..) | Exit::Return(operand) => (std::slice::from_ref(operand), None),
            Exit::Deoptimize(state) => (&[][..], Some(state)),
        };
        operands.iter().copied().chain(state.into_iter().flat_map(State::uses))
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Operand> {
        let (operands, state) = match self {
            Exit::Open => (&mut [][..], None),
            Exit::Jump(_, operands) | Exit::TailCall(operands) => (&mut operands[..], None),
            Exit::Branch(operand, ..) | Exit::Return(operand) => (std::slice::from_mut(operand), None),
            Exit::Deoptimize(state) => (&mut [][..], Some(state)),
        };
        operands.iter_mut().chain(state.into_iter().flat_map(State::uses_mut))
    }
}

/// `operands`, padded with zeros.
pub fn padded(operands: &[Operand]) -> [Operand; 3] {
    std::array::from_fn(|index| operands.get(index).copied().unwrap_or(Operand::Const(0)))
}

impl Graph {
    pub fn add_block(&mut self) -> BlockId {
        self.blocks.push(Block::default());
        BlockId(self.blocks.len() as u32 - 1)
    }

    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = BlockId> + ExactSizeIterator + use<> {
        (0..self.blocks.len() as u32).map(BlockId)
    }

    pub fn add_var(&mut self, bank: Bank, definition: Definition) -> Var {
        self.vars.push((bank, definition));
        Var(self.vars.len() as u32 - 1)
    }

    pub fn add_parameter(&mut self, block: BlockId, bank: Bank) -> Var {
        let var = self.add_var(bank, Definition::Other);
        self[block].parameters.push(var);
        var
    }

    /// An instruction for `op`, and its result.
    pub fn make_op(&mut self, bank: Bank, op: Op, operands: &[Operand]) -> (Inst, Var) {
        let result = self.add_var(bank, Definition::Op(op, padded(operands)));
        (Inst::new(InstKind::Op(op), &operands[..op.arity()], &[result]), result)
    }

    /// Appends `op` to `block`, unless it folds.
    pub fn push_op(&mut self, block: BlockId, bank: Bank, op: Op, operands: &[Operand]) -> Operand {
        match fold(self, op, padded(operands)) {
            Folding::Operand(operand) => operand,
            Folding::Op(op, operands) => {
                let (inst, result) = self.make_op(bank, op, &operands);
                self[block].insts.push(inst);
                Operand::Var(result)
            }
        }
    }

    pub fn var_count(&self) -> usize {
        self.vars.len()
    }

    pub fn bank(&self, var: Var) -> Bank {
        self.vars[var.index()].0
    }

    pub fn definition(&self, operand: Operand) -> Definition {
        operand.var().map_or(Definition::Other, |var| self.vars[var.index()].1)
    }

    pub fn redefine(&mut self, var: Var, definition: Definition) {
        self.vars[var.index()].1 = definition;
    }

    pub fn predecessors(&self) -> Vec<SmallVec<[BlockId; 2]>> {
        let mut predecessors = vec![SmallVec::new(); self.blocks.len()];
        for id in self.block_ids() {
            self[id].exit.successors().for_each(|successor| predecessors[successor.index()].push(id));
        }
        predecessors
    }

    /// The arguments of the jump that ends `block`.
    pub fn arguments(&self, block: BlockId) -> &[Operand] {
        if let Exit::Jump(_, arguments) = &self[block].exit { arguments } else { &[] }
    }

    /// Keeps the blocks in `order`, the entry first, and numbers them by it.
    pub fn reorder(&mut self, order: &[BlockId]) {
        let mut numbers = vec![BlockId::ENTRY; self.blocks.len()];
        (0..).zip(order).for_each(|(number, id)| numbers[id.index()] = BlockId(number));
        self.blocks = order.iter().map(|&id| std::mem::take(&mut self[id])).collect();
        for block in &mut self.blocks {
            match &mut block.exit {
                Exit::Jump(target, _) => *target = numbers[target.index()],
                Exit::Branch(_, then, otherwise) => {
                    (*then, *otherwise) = (numbers[then.index()], numbers[otherwise.index()])
                }
                _ => {}
            }
        }
    }

    /// The reachable blocks, each before its successors but for back edges. Of the two targets of a
    /// branch, the one with the higher `rank` comes first.
    pub fn reverse_postorder<R: Ord>(&self, rank: impl Fn(BlockId) -> R) -> Vec<BlockId> {
        let (mut order, mut seen, mut stack) =
            (Vec::new(), vec![false; self.blocks.len()], vec![BlockId::ENTRY]);
        seen[BlockId::ENTRY.index()] = true;
        while let Some(&block) = stack.last() {
            match self[block]
                .exit
                .successors()
                .rev()
                .filter(|next| !seen[next.index()])
                .min_by_key(|&next| rank(next))
            {
                Some(next) => {
                    seen[next.index()] = true;
                    stack.push(next);
                }
                None => order.extend(stack.pop()),
            }
        }
        order.reverse();
        order
    }

    /// Replaces every use of a variable that `substitution` has an operand for.
    pub fn substitute(&mut self, substitution: &Substitution) {
        for block in &mut self.blocks {
            for inst in &mut block.insts {
                inst.uses_mut().for_each(|operand| *operand = substitution.resolve(*operand));
                if let InstKind::Op(op) = inst.kind {
                    self.vars[inst.results[0].index()].1 = Definition::Op(op, padded(&inst.operands));
                }
            }
            block.exit.uses_mut().for_each(|operand| *operand = substitution.resolve(*operand));
        }
    }
}

impl Index<BlockId> for Graph {
    type Output = Block;

    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id.index()]
    }
}

impl IndexMut<BlockId> for Graph {
    fn index_mut(&mut self, id: BlockId) -> &mut Block {
        &mut self.blocks[id.index()]
    }
}

/// The operands that stand for some variables.
pub struct Substitution(Vec<Option<Operand>>);

impl Substitution {
    pub fn new(graph: &Graph) -> Substitution {
        Substitution(vec![None; graph.var_count()])
    }

    pub fn set(&mut self, var: Var, operand: Operand) {
        self.0[var.index()] = Some(operand);
    }

    pub fn replaces(&self, var: Var) -> bool {
        self.0[var.index()].is_some()
    }

    pub fn resolve(&self, mut operand: Operand) -> Operand {
        while let Some(&Some(replacement)) = operand.var().and_then(|var| self.0.get(var.index())) {
            operand = replacement;
        }
        operand
    }
}
