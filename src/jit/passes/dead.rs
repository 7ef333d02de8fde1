//! Removing instructions and parameters whose results nothing needs.

use rustc_hash::FxHashMap;

use super::parameters::retain_parameters;
use crate::jit::ssa::{BlockId, Definition, Exit, Graph, Inst, InstKind, Operand, Var};

#[derive(Clone, Copy)]
enum Home {
    /// The invocation, or an instruction that stays anyway.
    Elsewhere,
    Parameter(BlockId, usize),
    Inst(BlockId, usize),
}

/// The allocation that `inst` stores into, which alone can make the store needed.
fn filled(graph: &Graph, inst: &Inst) -> Option<Var> {
    let is_filling = matches!(inst.kind, InstKind::Store(_))
        && graph.definition(inst.operands[0]) == Definition::Allocation;
    inst.operands.first()?.var().filter(|_| is_filling)
}

pub fn remove_dead(graph: &mut Graph) {
    let (mut homes, mut needed) = (vec![Home::Elsewhere; graph.var_count()], Vec::<Operand>::new());
    let mut stored = FxHashMap::<Var, Vec<Operand>>::default();
    for id in graph.block_ids() {
        let block = &graph[id];
        block
            .parameters
            .iter()
            .enumerate()
            .for_each(|(index, var)| homes[var.index()] = Home::Parameter(id, index));
        for (index, inst) in block.insts.iter().enumerate() {
            match filled(graph, inst) {
                Some(cell) => stored.entry(cell).or_default().push(inst.operands[1]),
                None if inst.has_effect() => needed.extend(inst.uses()),
                None => homes[inst.results[0].index()] = Home::Inst(id, index),
            }
        }
        if !matches!(block.exit, Exit::Jump(..)) {
            needed.extend(block.exit.uses());
        }
    }

    let (predecessors, mut live) = (graph.predecessors(), vec![false; graph.var_count()]);
    while let Some(operand) = needed.pop() {
        let Some(var) = operand.var().filter(|var| !std::mem::replace(&mut live[var.index()], true)) else {
            continue;
        };
        match homes[var.index()] {
            Home::Elsewhere => {}
            Home::Parameter(block, index) => {
                needed.extend(predecessors[block.index()].iter().map(|&from| graph.arguments(from)[index]));
            }
            Home::Inst(block, index) => {
                needed.extend(
                    graph[block].insts[index].uses().chain(stored.remove(&var).into_iter().flatten()),
                );
            }
        }
    }

    retain_parameters(graph, |var| live[var.index()]);
    graph.incoming.retain(|(_, var)| live[var.index()]);
    for block in graph.block_ids() {
        let mut insts = std::mem::take(&mut graph[block].insts);
        insts.retain(|inst| match filled(graph, inst) {
            Some(cell) => live[cell.index()],
            None => inst.has_effect() || live[inst.results[0].index()],
        });
        graph[block].insts = insts;
    }
}
