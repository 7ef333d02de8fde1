//! Partial escape analysis: an allocation waits until something needs its address.
//!
//! Until then the cell is *virtual*: its words are SSA values, loads and stores of them vanish, and
//! a state describes it for the runtime to build. One that does escape is written once, with its
//! final contents.
//!
//! Loops are taken optimistically. When a back edge shows that a word changes or a cell escapes,
//! that is remembered and the walk starts again.

mod edges;

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::jit::ssa::{
    Access, Bank, BlockId, Definition, Dominators, Exit, Form, Graph, Inst, InstKind, Operand, State,
    StateValue, Substitution, Var,
};
use crate::word::{Comparison, Op, Scalar};

/// Each walk costs as much as the first, and real loops need three or four.
const MAX_WALKS: usize = 10;

/// A word of a virtual cell, and how it was stored.
type Word = Option<(Access, Operand)>;

#[derive(Clone, PartialEq)]
enum Cell {
    Virtual(Rc<Vec<Word>>),
    Real(Operand),
    /// It goes by the name of this parameter now.
    Moved(Var),
}

/// The cells at one point, by the variables that name them.
type Cells = BTreeMap<Var, Cell>;

/// What earlier walks found.
#[derive(Default)]
struct Lessons {
    /// The parameters that virtual cells may move to.
    carriers: FxHashSet<Var>,
    /// Of the cells that enter each loop, by its header.
    escapes: FxHashSet<(BlockId, Var)>,
    changes: FxHashSet<(BlockId, Var, usize)>,
    /// Carriers that took a cell whose old name was still needed.
    aliased: FxHashSet<Var>,
}

impl Lessons {
    /// Any parameter that an allocation reaches may be a carrier.
    fn first(graph: &Graph) -> Lessons {
        let mut carriers = FxHashSet::default();
        for block in graph.block_ids() {
            let Exit::Jump(next, arguments) = &graph[block].exit else { continue };
            for (&parameter, &argument) in graph[*next].parameters.iter().zip(arguments) {
                if graph.definition(argument) == Definition::Allocation
                    || argument.var().is_some_and(|var| carriers.contains(&var))
                {
                    carriers.insert(parameter);
                }
            }
        }
        Lessons { carriers, ..Lessons::default() }
    }

    fn count(&self) -> usize {
        self.escapes.len() + self.changes.len() + self.aliased.len()
    }
}

struct Walk<'a> {
    graph: &'a mut Graph,
    lessons: &'a mut Lessons,
    substitution: Substitution,
    /// For each block, its cells at the start, and those at the end or at the point being visited.
    entering: Vec<Cells>,
    cells: Vec<Cells>,
}

/// Says whether it changed the graph.
pub fn virtualize(graph: &mut Graph) -> bool {
    let allocates = graph
        .blocks
        .iter()
        .flat_map(|block| &block.insts)
        .any(|inst| matches!(inst.kind, InstKind::Allocate(_)));
    let Some(dominators) = allocates.then(|| Dominators::new(graph)) else { return false };
    let is_reducible = |block: BlockId| {
        graph[block].exit.successors().all(|next| next > block || dominators.dominates(next, block))
    };
    if !graph.block_ids().all(is_reducible) {
        return false;
    }

    let (original, mut lessons) = (graph.blocks.clone(), Lessons::first(graph));
    for _ in 0..MAX_WALKS {
        let (known, substitution, none) =
            (lessons.count(), Substitution::new(graph), vec![Cells::new(); original.len()]);
        let mut walk =
            Walk { graph, lessons: &mut lessons, substitution, entering: none.clone(), cells: none };
        for block in walk.graph.block_ids() {
            walk.enter(block, &dominators.predecessors[block.index()]);
            walk.visit(block);
        }
        let substitution = walk.substitution;
        if lessons.count() == known {
            graph.substitute(&substitution);
            return true;
        }
        lessons.carriers.retain(|carrier| !lessons.aliased.contains(carrier));
        graph.blocks.clone_from(&original);
    }
    false
}

impl Walk<'_> {
    fn words(&self, block: BlockId, operand: Operand) -> Option<&Rc<Vec<Word>>> {
        match self.cells[block.index()].get(&operand.var()?)? {
            Cell::Virtual(words) => Some(words),
            Cell::Real(_) | Cell::Moved(_) => None,
        }
    }

    /// `operand` as an address. If it is a virtual cell, that is allocated at the end of `block`.
    fn real(&mut self, block: BlockId, operand: Operand) -> Operand {
        let Some(cell) = operand.var().and_then(|var| self.cells[block.index()].get_mut(&var)) else {
            return operand;
        };
        let words = match cell {
            Cell::Real(address) => return *address,
            Cell::Moved(carrier) => {
                self.lessons.aliased.insert(*carrier);
                return Operand::Undefined;
            }
            Cell::Virtual(words) => words.clone(),
        };
        let address = self.graph.add_var(Bank::Int, Definition::Allocation);
        *cell = Cell::Real(Operand::Var(address));
        self.graph[block].insts.push(Inst::new(InstKind::Allocate(8 * words.len()), &[], &[address]));
        for &(access, word) in words.iter().flatten() {
            let word = self.real(block, word);
            self.graph[block].insts.push(Inst::new(
                InstKind::Store(access),
                &[Operand::Var(address), word],
                &[],
            ));
        }
        Operand::Var(address)
    }

    /// Appends the words of each virtual cell in `state` to its values.
    fn describe(&mut self, block: BlockId, state: &mut State) {
        let mut described: Vec<(Operand, Form)> = Vec::new();
        let mut index = 0;
        while let Some(&StateValue { source, form }) = state.values.get(index) {
            let source = self.substitution.resolve(source);
            state.values[index] = match self.words(block, source) {
                None => StateValue { source: self.real(block, source), form },
                Some(words) => {
                    let known = described.iter().find(|&&(cell, _)| cell == source).map(|&(_, form)| form);
                    let form = known.unwrap_or_else(|| {
                        let form = Form::Cell { first: state.values.len() as u32, words: words.len() as u32 };
                        state.values.extend(
                            words.iter().map(|&word| StateValue { source: contents(word), form: Form::Word }),
                        );
                        described.push((source, form));
                        form
                    });
                    StateValue { source: Operand::Undefined, form }
                }
            };
            index += 1;
        }
    }

    fn visit(&mut self, block: BlockId) {
        let (mut insts, mut exit) =
            (std::mem::take(&mut self.graph[block].insts), std::mem::take(&mut self.graph[block].exit));
        // It has to stay last, and to know of what the jump allocates.
        let checkpoint = insts.pop_if(|inst| matches!(inst.kind, InstKind::Checkpoint));
        insts.into_iter().for_each(|inst| self.inst(block, inst));
        match &mut exit {
            Exit::Deoptimize(state) => self.describe(block, state),
            Exit::Jump(next, arguments) => {
                self.prepare_jump(block, *next, arguments);
                checkpoint.into_iter().for_each(|checkpoint| self.inst(block, checkpoint));
                self.jump(block, *next, arguments);
            }
            _ => exit
                .uses_mut()
                .for_each(|operand| *operand = self.real(block, self.substitution.resolve(*operand))),
        }
        self.graph[block].exit = exit;
    }

    fn inst(&mut self, block: BlockId, mut inst: Inst) {
        inst.operands.iter_mut().for_each(|operand| *operand = self.substitution.resolve(*operand));
        if self.absorb(block, &inst).is_none() {
            inst.operands.iter_mut().for_each(|operand| *operand = self.real(block, *operand));
            inst.state.iter_mut().for_each(|state| self.describe(block, state));
            self.graph[block].insts.push(inst);
        }
    }

    /// Does `inst` on virtual cells, if it can.
    fn absorb(&mut self, block: BlockId, inst: &Inst) -> Option<()> {
        let index = |Access { offset, scalar, .. }| {
            usize::try_from(offset)
                .ok()
                .filter(|offset| offset % 8 == 0 && scalar == Scalar::U64)
                .map(|offset| offset / 8)
        };
        let result = match (inst.kind, &inst.operands[..]) {
            (InstKind::Allocate(bytes), _) => {
                self.cells[block.index()]
                    .insert(inst.results[0], Cell::Virtual(Rc::new(vec![None; bytes.div_ceil(8)])));
                return Some(());
            }
            (InstKind::Store(access), &[base, word])
                if word.var().is_none_or(|var| self.graph.bank(var) == Bank::Int) =>
            {
                let Cell::Virtual(words) = self.cells[block.index()].get_mut(&base.var()?)? else {
                    return None;
                };
                *Rc::make_mut(words).get_mut(index(access)?)? = Some((access, word));
                return Some(());
            }
            (InstKind::Load(access), &[base]) => contents(*self.words(block, base)?.get(index(access)?)?),
            (InstKind::Op(op @ (Op::IsReference | Op::Is(_))), &[value]) => {
                self.words(block, value).map(|_| Operand::Const((op == Op::IsReference).into()))?
            }
            (InstKind::Op(Op::Compare(comparison @ (Comparison::Equal | Comparison::NotEqual))), &[a, b]) => {
                let is_true = (a == b) == (comparison == Comparison::Equal);
                self.words(block, a).or(self.words(block, b)).map(|_| Operand::Const(is_true.into()))?
            }
            _ => return None,
        };
        self.substitution.set(inst.results[0], result);
        Some(())
    }
}

fn contents(word: Word) -> Operand {
    word.map_or(Operand::Undefined, |(_, operand)| operand)
}
