//! Passing primitives rather than values from block to block.
//!
//! A parameter is unboxed if all its arguments are known to be of one kind. Where a loop checks
//! for a kind and feeds the same kind back, the check moves in front of the loop: if it fails
//! there, the unit is compiled again without this.

use rustc_hash::FxHashMap;

use super::hoist::{checkpoint, guarded_kinds, tested_kind, unbox_at_end};
use crate::jit::ssa::{
    Bank, BlockId, Definition, Dominators, Exit, Graph, Inst, InstKind, Operand, Var, padded,
};
use crate::word::{Boxed, Op};

const KINDS: [Boxed; 3] = [Boxed::Int, Boxed::Float, Boxed::Bool];

/// What a parameter may be unboxed to: a bit for each of [`KINDS`].
#[derive(Clone, Copy, PartialEq)]
struct Kinds(u8);

impl Kinds {
    const ALL: Kinds = Kinds(0b111);
    const NONE: Kinds = Kinds(0);

    fn such_that(test: impl Fn(Boxed) -> bool) -> Kinds {
        Kinds(KINDS.into_iter().enumerate().map(|(bit, kind)| u8::from(test(kind)) << bit).sum())
    }

    fn only(self) -> Option<Boxed> {
        self.0.is_power_of_two().then(|| KINDS[self.0.trailing_zeros() as usize])
    }
}

struct Analysis<'a> {
    graph: &'a Graph,
    dominators: Dominators,
    /// The blocks at whose end a variable is known to be of a kind.
    proofs: FxHashMap<(Var, Boxed), Vec<BlockId>>,
    /// The kinds that a guard demands of a variable, on any path.
    demanded: FxHashMap<Var, Boxed>,
    kinds: Vec<Kinds>,
    speculate: bool,
}

impl Analysis<'_> {
    fn new(graph: &Graph, speculate: bool) -> Analysis<'_> {
        let (mut proofs, mut demanded) = (FxHashMap::<_, Vec<_>>::default(), FxHashMap::default());
        for block in graph.block_ids() {
            for (var, kind) in guarded_kinds(graph, block) {
                proofs.entry((var, kind)).or_default().push(block);
                demanded.insert(var, kind);
            }
            if let Exit::Branch(condition, then, _) = graph[block].exit {
                tested_kind(graph, condition)
                    .into_iter()
                    .for_each(|fact| proofs.entry(fact).or_default().push(then));
            }
        }
        Analysis {
            graph,
            dominators: Dominators::new(graph),
            proofs,
            demanded,
            kinds: vec![Kinds::NONE; graph.var_count()],
            speculate,
        }
    }

    /// The kinds that `argument` is known to be of at the end of `from`.
    fn known(&self, argument: Operand, from: BlockId) -> Kinds {
        match (argument, self.graph.definition(argument)) {
            (Operand::Undefined, _) => Kinds::ALL,
            (Operand::Const(word), _) => {
                Kinds::such_that(|kind| Op::Is(kind).evaluate([word, 0, 0]) == Some(1))
            }
            (_, Definition::Op(Op::Box(boxed), _)) => Kinds::such_that(|kind| kind == boxed),
            (Operand::Var(var), _) if self.kinds[var.index()] != Kinds::NONE => self.kinds[var.index()],
            (Operand::Var(var), _) => Kinds::such_that(|kind| {
                self.proofs
                    .get(&(var, kind))
                    .is_some_and(|blocks| blocks.iter().any(|&proof| self.dominators.dominates(proof, from)))
            }),
        }
    }

    fn possible(&self, parameter: Var, argument: Operand, from: BlockId) -> Kinds {
        match self.known(argument, from) {
            Kinds::NONE
                if self.speculate && argument.var().is_some() && checkpoint(self.graph, from).is_some() =>
            {
                Kinds::such_that(|kind| self.demanded.get(&parameter) == Some(&kind))
            }
            known => known,
        }
    }

    /// A parameter that is passed on to one with a demand has that demand too, so that the check
    /// moves out of a whole nest of loops.
    fn spread_demands(&mut self) {
        for from in self.graph.block_ids().rev() {
            let Exit::Jump(to, arguments) = &self.graph[from].exit else { continue };
            for (parameter, argument) in self.graph[*to].parameters.iter().zip(arguments) {
                if let (Some(&kind), Some(var), true) =
                    (self.demanded.get(parameter), argument.var(), from < *to)
                {
                    self.demanded.entry(var).or_insert(kind);
                }
            }
        }
    }

    fn solve(&mut self) {
        let graph = self.graph;
        let parameters = || {
            graph
                .blocks
                .iter()
                .flat_map(|block| &block.parameters)
                .filter(|&&var| graph.bank(var) == Bank::Int)
        };
        parameters().for_each(|var| self.kinds[var.index()] = Kinds::ALL);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for from in graph.block_ids() {
                let Exit::Jump(to, arguments) = &graph[from].exit else { continue };
                for (&parameter, &argument) in graph[*to].parameters.iter().zip(arguments) {
                    let narrowed =
                        Kinds(self.kinds[parameter.index()].0 & self.possible(parameter, argument, from).0);
                    changed |= std::mem::replace(&mut self.kinds[parameter.index()], narrowed) != narrowed;
                }
            }
        }
    }
}

pub fn unbox_parameters(graph: &mut Graph, speculate: bool) {
    let mut analysis = Analysis::new(graph, speculate);
    analysis.spread_demands();
    analysis.solve();

    let mut conversions = Vec::new();
    for from in graph.block_ids() {
        let Exit::Jump(to, arguments) = &graph[from].exit else { continue };
        for (index, (parameter, &argument)) in graph[*to].parameters.iter().zip(arguments).enumerate() {
            if let Some(kind) = analysis.kinds[parameter.index()].only() {
                let unproven = analysis.known(argument, from) == Kinds::NONE;
                conversions.push((from, index, kind, checkpoint(graph, from).filter(|_| unproven).cloned()));
            }
        }
    }
    let kinds = analysis.kinds;

    for (from, index, kind, state) in conversions {
        let argument = graph.arguments(from)[index];
        let primitive = unbox_at_end(graph, from, argument, kind, state);
        *graph[from].exit.uses_mut().nth(index).expect("the jump has this argument") = primitive;
    }

    for block in graph.block_ids() {
        let mut boxes = Vec::new();
        for index in 0..graph[block].parameters.len() {
            let value = graph[block].parameters[index];
            let Some(kind) = kinds[value.index()].only() else { continue };
            let primitive = graph.add_var(Bank::holding(kind), Definition::Other);
            graph[block].parameters[index] = primitive;
            graph.redefine(value, Definition::Op(Op::Box(kind), padded(&[Operand::Var(primitive)])));
            boxes.push(Inst::new(InstKind::Op(Op::Box(kind)), &[Operand::Var(primitive)], &[value]));
        }
        graph[block].insts.splice(..0, boxes);
    }
}
