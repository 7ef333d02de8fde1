//! What is known of mutable memory at one point.

use crate::jit::ssa::{Access, Definition, Graph, Operand};

/// Older facts are forgotten, so that each store takes constant time.
const MAX_FACTS: usize = 48;

#[derive(Clone, Copy, PartialEq)]
struct Fact {
    base: Operand,
    access: Access,
    word: Operand,
}

#[derive(Clone, Default)]
pub struct Memory(Vec<Fact>);

impl Memory {
    pub fn get(&self, base: Operand, access: Access) -> Option<Operand> {
        self.0.iter().find(|fact| fact.base == base && fact.access == access).map(|fact| fact.word)
    }

    pub fn learn(&mut self, base: Operand, access: Access, word: Operand) {
        if self.0.len() == MAX_FACTS {
            self.0.remove(0);
        }
        self.0.push(Fact { base, access, word });
    }

    /// Forgets whatever the store may overwrite, and learns what it wrote.
    pub fn store(&mut self, graph: &Graph, base: Operand, access: Access, word: Operand) {
        let is_new = |base| graph.definition(base) == Definition::Allocation;
        self.0.retain(|fact| match fact.base == base {
            _ if fact.access.region != access.region => true,
            true => fact.access.offset != access.offset,
            false => is_new(fact.base) && is_new(base),
        });
        self.learn(base, access, word);
    }

    pub fn intersect(&mut self, other: &Memory) {
        self.0.retain(|fact| other.0.contains(fact));
    }
}
