//! Deciding which paths meet, and joining them.

use std::rc::Rc;

use smallvec::SmallVec;

use super::{Edge, Evaluator, Path};
use crate::jit::ssa::{Bank, BlockId, Exit, Operand};
use crate::stage::types::WordKind;
use crate::word::encoding;

/// Beyond this many, tags no longer keep paths apart.
const MAX_GROUPS: usize = 48;

/// Which constants keep paths apart. Only registers do: frame slots would multiply the paths.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Grouping {
    /// Those that must stay constants.
    ByLabels,
    /// Also those that are about to be branched on.
    ByTags,
}

/// The indices and values of the words that keep a path apart.
#[derive(PartialEq)]
pub(super) struct Key(SmallVec<[(usize, u64); 4]>);

impl Key {
    pub fn of(edge: &Edge, kinds: &[WordKind], grouping: Grouping) -> Key {
        let constants =
            edge.words.iter().enumerate().filter_map(|(index, word)| Some((index, word.constant()?)));
        let separates = |&(index, word): &(usize, u64)| match kinds[index] {
            WordKind::Label | WordKind::Unrolled => true,
            WordKind::Tag => grouping == Grouping::ByTags,
            WordKind::Value => grouping == Grouping::ByTags && encoding::is_bool(word),
            WordKind::Int | WordKind::Float => false,
        };
        Key(constants.filter(separates).collect())
    }

    pub fn fixes(&self, index: usize) -> bool {
        self.0.iter().any(|&(fixed, _)| fixed == index)
    }
}

impl Evaluator<'_> {
    /// Joins the edges that have the same key. Their words are of these `kinds`.
    pub(super) fn merge(&mut self, edges: Vec<Edge>, kinds: &[WordKind], grouping: Grouping) -> Vec<Edge> {
        if edges.len() < 2 {
            return edges;
        }
        let mut groups: Vec<(Key, Vec<Edge>)> = Vec::new();
        for edge in edges {
            let key = Key::of(&edge, kinds, grouping);
            self.work += groups.len();
            match groups.iter_mut().find(|(other, _)| *other == key) {
                Some((_, group)) => group.push(edge),
                None => groups.push((key, vec![edge])),
            }
        }
        if groups.len() > MAX_GROUPS && grouping == Grouping::ByTags {
            return self.merge(
                groups.into_iter().flat_map(|(_, group)| group).collect(),
                kinds,
                Grouping::ByLabels,
            );
        }
        groups.into_iter().map(|(_, group)| self.join(group, kinds)).collect()
    }

    fn join(&mut self, mut edges: Vec<Edge>, kinds: &[WordKind]) -> Edge {
        if edges.len() == 1 {
            return edges.swap_remove(0);
        }
        let block = self.graph.add_block();
        edges.iter().for_each(|edge| self.graph[edge.path.block].exit = Exit::Jump(block, Vec::new()));
        let words = (kinds.iter().enumerate())
            .map(|(index, &kind)| self.join_word(block, &edges, Bank::of(kind), |edge| edge.words[index]))
            .collect();
        let mut slots = edges[0].path.slots.clone();
        if edges.iter().any(|edge| !Rc::ptr_eq(&edge.path.slots, &slots)) {
            let joined = (0..slots.len())
                .map(|index| self.join_word(block, &edges, Bank::Int, |edge| edge.path.slots[index]));
            slots = Rc::new(joined.collect());
        }
        Edge { path: Path { block, slots }, words }
    }

    fn join_word(
        &mut self,
        block: BlockId,
        edges: &[Edge],
        bank: Bank,
        word: impl Fn(&Edge) -> Operand,
    ) -> Operand {
        self.work += edges.len();
        let first =
            edges.iter().map(&word).find(|&word| word != Operand::Undefined).unwrap_or(Operand::Undefined);
        // A constant can stand for an undefined word, but a variable may not exist on that path.
        if edges
            .iter()
            .map(&word)
            .all(|word| word == first || (word == Operand::Undefined && first.var().is_none()))
        {
            return first;
        }
        for edge in edges {
            if let Exit::Jump(_, arguments) = &mut self.graph[edge.path.block].exit {
                arguments.push(word(edge));
            }
        }
        Operand::Var(self.graph.add_parameter(block, bank))
    }
}
