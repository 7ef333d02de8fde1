//! Carrying cells from block to block.
//!
//! A virtual cell that is passed to a parameter *moves* there: the parameter names it from then on,
//! and its words become parameters instead. That is right only if its old name is never used again,
//! so such a use is one more lesson for the next walk.

use std::rc::Rc;

use super::{Cell, Walk, Word, contents};
use crate::jit::ssa::{Bank, BlockId, Exit, Operand, Var};

impl Walk<'_> {
    /// Allocates whatever cannot stay virtual across the jump from `block` to `next`.
    pub(super) fn prepare_jump(&mut self, block: BlockId, next: BlockId, arguments: &mut [Operand]) {
        arguments.iter_mut().for_each(|argument| *argument = self.substitution.resolve(*argument));
        for (index, parameter) in
            self.graph[next].parameters.clone().into_iter().take(arguments.len()).enumerate()
        {
            let argument = arguments[index];
            let may_move = self.lessons.carriers.contains(&parameter)
                && !self.lessons.escapes.contains(&(next, parameter));
            if may_move && !arguments[..index].contains(&argument) {
                self.make_words_real(block, argument, |_| true);
            } else {
                self.real(block, argument);
            }
        }

        // The parameters are about to name other cells, so no word may still mean their old ones.
        let is_own = |cell: &Var, walk: &Self| walk.graph[next].parameters.contains(cell);
        for (cell, expected) in self.entering[next.index()].clone() {
            if let (Cell::Virtual(expected), false) = (expected, is_own(&cell, self)) {
                self.make_words_real(block, Operand::Var(cell), |(index, word)| word != expected[index]);
            }
        }
        let escapes = |cell: &Var| !is_own(cell, self) && self.lessons.escapes.contains(&(next, *cell));
        for cell in self.cells[block.index()].keys().copied().filter(escapes).collect::<Vec<_>>() {
            self.real(block, Operand::Var(cell));
        }
    }

    fn make_words_real(&mut self, block: BlockId, cell: Operand, is_wanted: impl Fn((usize, Word)) -> bool) {
        let Some(words) = self.words(block, cell).cloned() else { return };
        for (index, &word) in words.iter().enumerate().filter(|&(index, &word)| is_wanted((index, word))) {
            let address = self.real(block, contents(word));
            if let Some(Cell::Virtual(words)) =
                cell.var().and_then(|var| self.cells[block.index()].get_mut(&var))
            {
                Rc::make_mut(words)[index] = word.map(|(access, _)| (access, address));
            }
        }
    }

    /// Passes the arguments of a prepared jump. Those for carriers become cells of the next block.
    pub(super) fn jump(&mut self, block: BlockId, next: BlockId, arguments: &mut Vec<Operand>) {
        let mut carried = Vec::new();
        for (parameter, argument) in self.graph[next].parameters.clone().into_iter().zip(arguments.iter_mut())
        {
            let cell = match (self.words(block, *argument).cloned(), *argument) {
                (Some(words), Operand::Var(old_name)) => {
                    self.cells[block.index()].insert(old_name, Cell::Moved(parameter));
                    Cell::Virtual(words)
                }
                _ => Cell::Real(self.real(block, *argument)),
            };
            *argument = match cell {
                Cell::Real(address) if !self.lessons.carriers.contains(&parameter) => address,
                _ => {
                    carried.push((parameter, cell));
                    Operand::Undefined
                }
            };
        }
        self.cells[block.index()].extend(carried);
        if next <= block {
            self.jump_back(block, next, arguments);
        }
    }

    /// Works out the cells at the start of `block`.
    pub(super) fn enter(&mut self, block: BlockId, predecessors: &[BlockId]) {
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
                for (_, operands) in self.arguments(block, &before, cell) {
                    for (&from, operand) in before.iter().zip(operands) {
                        self.real(from, operand);
                    }
                }
            }
        }

        for cell in common {
            let mut merged = self.moved(&before, cell).unwrap_or(&self.cells[first.index()][&cell]).clone();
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
                        Rc::make_mut(words)[index].iter_mut().for_each(|(_, word)| *word = parameter);
                    }
                    _ => merged = Cell::Real(parameter),
                }
            }
            self.cells[block.index()].insert(cell, merged);
        }
        self.entering[block.index()] = self.cells[block.index()].clone();
    }

    fn moved(&self, blocks: &[BlockId], cell: Var) -> Option<&Cell> {
        blocks
            .iter()
            .map(|block| &self.cells[block.index()][&cell])
            .find(|cell| matches!(cell, Cell::Moved(_)))
    }

    /// What `block` needs parameters for: words of `cell` by their indices, or else its address.
    /// Each comes with its operand at the end of each of `before`.
    fn arguments(&self, block: BlockId, before: &[BlockId], cell: Var) -> Vec<(Option<usize>, Vec<Operand>)> {
        let versions: Option<Vec<_>> =
            before.iter().map(|&from| self.words(from, Operand::Var(cell))).collect();
        let Some(versions) =
            versions.filter(|versions| versions.iter().all(|words| are_alike(words, versions[0])))
        else {
            let is_same = before
                .iter()
                .all(|from| self.cells[from.index()][&cell] == self.cells[before[0].index()][&cell]);
            let needs_none = self.moved(before, cell).is_some()
                || (is_same && !self.graph[block].parameters.contains(&cell));
            return if needs_none {
                Vec::new()
            } else {
                vec![(None, vec![Operand::Var(cell); before.len()])]
            };
        };
        let varies = |&index: &usize| {
            self.lessons.changes.contains(&(block, cell, index))
                || versions.iter().any(|words| words[index] != versions[0][index])
        };
        let operands =
            |index: usize| (Some(index), versions.iter().map(|words| contents(words[index])).collect());
        (0..versions[0].len()).filter(varies).map(operands).collect()
    }

    /// Passes what changes, and learns from what was not expected to.
    fn jump_back(&mut self, block: BlockId, header: BlockId, arguments: &mut Vec<Operand>) {
        let (entering, parameters) =
            (self.entering[header.index()].clone(), self.graph[header].parameters.clone());
        // `enter` made the parameters in this same order.
        let is_next = |arguments: &[Operand], operand| {
            parameters.get(arguments.len()).is_some_and(|&var| Operand::Var(var) == operand)
        };
        for (&cell, expected) in &entering {
            match (expected, self.words(block, Operand::Var(cell)).cloned()) {
                (&Cell::Real(address), _) if is_next(arguments, address) => {
                    arguments.push(self.real(block, Operand::Var(cell)))
                }
                (Cell::Virtual(expected), Some(words)) if are_alike(expected, &words) => {
                    for (index, (&expected, &word)) in expected.iter().zip(words.iter()).enumerate() {
                        if is_next(arguments, contents(expected)) {
                            arguments.push(self.real(block, contents(word)));
                        } else if word != expected {
                            self.lessons.changes.insert((header, cell, index));
                        }
                    }
                }
                _ => {}
            }
        }
        for (&cell, expected) in &entering {
            let Cell::Virtual(expected) = expected else { continue };
            if !self.words(block, Operand::Var(cell)).is_some_and(|words| are_alike(words, expected)) {
                self.lessons.escapes.insert((header, cell));
            }
        }
    }
}

/// Whether two cells have the same size, and their words the same regions.
fn are_alike(a: &[Word], b: &[Word]) -> bool {
    let access = |word: &Word| word.map(|(access, _)| access);
    a.iter().map(access).eq(b.iter().map(access))
}
