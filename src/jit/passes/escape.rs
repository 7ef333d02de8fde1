//! Partial escape analysis: an allocation waits until something needs its address.
//!
//! Until then the cell is *virtual*: its words are SSA values, loads and stores of them vanish, and
//! a state describes it for the runtime to build. One that does escape is written once, with its
//! final contents. A cell that is passed to a block as an argument escapes.
//!
//! Loops are taken optimistically. When a back edge shows that a word changes or a cell escapes,
//! that is remembered and the walk starts again.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::jit::ssa::{
    Access, Bank, BlockId, Definition, Dominators, Exit, Form, Graph, Inst, InstKind, Operand, State,
    StateValue, Substitution, Var,
};
use crate::word::{Comparison, Op, Scalar};

/// Each walk costs as much as the first, and real loops need two or three.
const MAX_WALKS: usize = 8;

/// A word of a virtual cell, and how it was stored.
type Word = Option<(Access, Operand)>;

#[derive(Clone, PartialEq)]
enum Cell {
    Virtual(Rc<Vec<Word>>),
    Real(Operand),
}

/// The cells at one point, by the variables of their allocations.
type Cells = BTreeMap<Var, Cell>;

/// What earlier walks found of the cells that enter each loop, by its header.
#[derive(Default)]
struct Lessons {
    escapes: FxHashSet<(BlockId, Var)>,
    changes: FxHashSet<(BlockId, Var, usize)>,
}

impl Lessons {
    fn count(&self) -> usize {
        self.escapes.len() + self.changes.len()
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

    let (original, mut lessons) = (graph.blocks.clone(), Lessons::default());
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
        graph.blocks.clone_from(&original);
    }
    false
}

impl Walk<'_> {
    fn words(&self, block: BlockId, operand: Operand) -> Option<&Rc<Vec<Word>>> {
        match self.cells[block.index()].get(&operand.var()?)? {
            Cell::Virtual(words) => Some(words),
            Cell::Real(_) => None,
        }
    }

    /// `operand` as an address. If it is a virtual cell, that is allocated at the end of `block`.
    fn real(&mut self, block: BlockId, operand: Operand) -> Operand {
        let Some(cell) = operand.var().and_then(|var| self.cells[block.index()].get_mut(&var)) else {
            return operand;
        };
        let words = match cell {
            Cell::Real(address) => return *address,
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
            _ => exit
                .uses_mut()
                .for_each(|operand| *operand = self.real(block, self.substitution.resolve(*operand))),
        }
        match &mut exit {
            Exit::Jump(header, arguments) if *header <= block => self.jump_back(block, *header, arguments),
            Exit::Jump(next, _) => {
                let escaping: Vec<_> = self.cells[block.index()]
                    .keys()
                    .copied()
                    .filter(|&cell| self.lessons.escapes.contains(&(*next, cell)))
                    .collect();
                for cell in escaping {
                    self.real(block, Operand::Var(cell));
                }
            }
            _ => {}
        }
        checkpoint.into_iter().for_each(|checkpoint| self.inst(block, checkpoint));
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

    /// The words that `cell` has at the end of each of `blocks`, if it is virtual in all.
    fn everywhere(&self, blocks: &[BlockId], cell: Var) -> Option<Vec<Rc<Vec<Word>>>> {
        blocks.iter().map(|&block| self.words(block, Operand::Var(cell)).cloned()).collect()
    }

    /// Works out the cells at the start of `block`.
    fn enter(&mut self, block: BlockId, predecessors: &[BlockId]) {
        let before: Vec<_> = predecessors.iter().copied().filter(|&from| from < block).collect();
        let Some(&first) = before.first() else { return };
        if predecessors.len() == 1 {
            self.cells[block.index()] = self.cells[first.index()].clone();
            return;
        }
        let is_common = |cell: &&Var| before.iter().all(|from| self.cells[from.index()].contains_key(cell));
        let common: Vec<Var> = self.cells[first.index()].keys().filter(is_common).copied().collect();

        // Whatever becomes an argument must be real, which may make another cell real.
        let mut settled = None;
        while settled.replace(self.graph.var_count()) != Some(self.graph.var_count()) {
            for &cell in &common {
                for operands in self.arguments(block, &before, cell).into_iter().map(|(_, operands)| operands)
                {
                    for (&from, operand) in before.iter().zip(operands) {
                        self.real(from, operand);
                    }
                }
            }
        }

        for cell in common {
            let mut merged = self.cells[first.index()][&cell].clone();
            for (index, operands) in self.arguments(block, &before, cell) {
                for (&from, operand) in before.iter().zip(operands) {
                    let argument = self.real(from, operand);
                    let Exit::Jump(_, arguments) = &mut self.graph[from].exit else {
                        unreachable!("only jumps merge")
                    };
                    arguments.push(argument);
                }
                let parameter = Operand::Var(self.graph.add_parameter(block, Bank::Int));
                match (&mut merged, index) {
                    (Cell::Virtual(words), Some(index)) => {
                        Rc::make_mut(words)[index].iter_mut().for_each(|(_, word)| *word = parameter)
                    }
                    _ => merged = Cell::Real(parameter),
                }
            }
            self.cells[block.index()].insert(cell, merged);
        }
        self.entering[block.index()] = self.cells[block.index()].clone();
    }

    /// What `block` needs parameters for: words of `cell` by their indices, or else its address.
    /// Each comes with its operand at the end of each of `before`.
    fn arguments(&self, block: BlockId, before: &[BlockId], cell: Var) -> Vec<(Option<usize>, Vec<Operand>)> {
        let Some(versions) = self.everywhere(before, cell) else {
            let is_same = before
                .iter()
                .all(|from| self.cells[from.index()][&cell] == self.cells[before[0].index()][&cell]);
            return if is_same { Vec::new() } else { vec![(None, vec![Operand::Var(cell); before.len()])] };
        };
        let varies = |&index: &usize| {
            self.lessons.changes.contains(&(block, cell, index))
                || versions.iter().any(|words| words[index] != versions[0][index])
        };
        let operands =
            |index: usize| (Some(index), versions.iter().map(|words| contents(words[index])).collect());
        (0..versions[0].len()).filter(varies).map(operands).collect()
    }

    /// Passes the words that change, and learns from those that were not expected to.
    fn jump_back(&mut self, block: BlockId, header: BlockId, arguments: &mut Vec<Operand>) {
        let (entering, parameters) =
            (self.entering[header.index()].clone(), self.graph[header].parameters.clone());
        // `enter` made the parameters in this same order.
        let is_next = |arguments: &[Operand], operand| {
            parameters.get(arguments.len()).is_some_and(|&var| Operand::Var(var) == operand)
        };
        for (&cell, expected) in &entering {
            let (Cell::Virtual(expected), Some(words)) =
                (expected, self.words(block, Operand::Var(cell)).cloned())
            else {
                if let Cell::Real(address) = *expected
                    && is_next(arguments, address)
                {
                    arguments.push(address);
                }
                continue;
            };
            for (index, (&expected, &word)) in expected.iter().zip(words.iter()).enumerate() {
                if is_next(arguments, contents(expected)) {
                    arguments.push(self.real(block, contents(word)));
                } else if word != expected {
                    self.lessons.changes.insert((header, cell, index));
                }
            }
        }
        for (&cell, expected) in &entering {
            if matches!(expected, Cell::Virtual(_)) && self.words(block, Operand::Var(cell)).is_none() {
                self.lessons.escapes.insert((header, cell));
            }
        }
    }
}

fn contents(word: Word) -> Operand {
    word.map_or(Operand::Undefined, |(_, operand)| operand)
}
