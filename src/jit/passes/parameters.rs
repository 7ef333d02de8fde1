//! Removing block parameters that always get the same argument.

use crate::jit::ssa::{Exit, Graph, Operand, Substitution, Var};

/// The operands that can reach a parameter.
#[derive(Clone, Copy, PartialEq)]
enum Sources {
    None,
    One(Operand),
    Many,
}

impl Sources {
    fn union(self, other: Sources) -> Sources {
        match (self, other) {
            (Sources::None, only) | (only, Sources::None) => only,
            _ if self == other => self,
            _ => Sources::Many,
        }
    }
}

pub fn remove_redundant(graph: &mut Graph) {
    let predecessors = graph.predecessors();
    let mut parameters: Vec<(Var, Vec<Operand>)> = Vec::new();
    for block in graph.block_ids() {
        let arguments =
            |index| predecessors[block.index()].iter().map(|&from| graph.arguments(from)[index]).collect();
        parameters
            .extend(graph[block].parameters.iter().enumerate().map(|(index, &var)| (var, arguments(index))));
    }

    let mut substitution = Substitution::new(graph);
    // A parameter that only ever gets one operand, or itself.
    let mut changed = true;
    while std::mem::take(&mut changed) {
        parameters.retain(|(var, arguments)| {
            let others = arguments
                .iter()
                .map(|&argument| substitution.resolve(argument))
                .filter(|&other| other != Operand::Var(*var));
            let Sources::One(only) = others.map(Sources::One).fold(Sources::None, Sources::union) else {
                return true;
            };
            substitution.set(*var, only);
            changed = true;
            false
        });
    }

    // A cycle of parameters, as in an irreducible loop, that only one operand enters.
    let mut reaching = vec![None; graph.var_count()];
    parameters.iter().for_each(|(var, _)| reaching[var.index()] = Some(Sources::None));
    changed = true;
    while std::mem::take(&mut changed) {
        for (var, arguments) in &parameters {
            let sources = arguments.iter().map(|&argument| {
                let argument = substitution.resolve(argument);
                argument.var().and_then(|var| reaching[var.index()]).unwrap_or(Sources::One(argument))
            });
            let sources = Some(sources.fold(Sources::None, Sources::union));
            changed |= std::mem::replace(&mut reaching[var.index()], sources) != sources;
        }
    }
    for (var, _) in &parameters {
        if let Some(Sources::One(only)) = reaching[var.index()] {
            substitution.set(*var, only);
        }
    }

    retain_parameters(graph, |var| !substitution.replaces(var));
    graph.substitute(&substitution);
}

/// Drops the other parameters, and the arguments for them.
pub fn retain_parameters(graph: &mut Graph, keep: impl Fn(Var) -> bool) {
    for block in graph.block_ids() {
        let mut exit = std::mem::take(&mut graph[block].exit);
        if let Exit::Jump(target, arguments) = &mut exit {
            let mut parameters = graph[*target].parameters.iter();
            arguments.retain(|_| parameters.next().is_some_and(|&var| keep(var)));
        }
        graph[block].exit = exit;
    }
    graph.blocks.iter_mut().for_each(|block| block.parameters.retain(|&var| keep(var)));
}
