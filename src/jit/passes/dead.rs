//! Removing instructions and parameters whose results nothing needs.

use super::parameters::retain_parameters;
use crate::jit::ssa::{BlockId, Exit, Graph, Operand};

#[derive(Clone, Copy)]
enum Home {
    /// The invocation, or an instruction that stays anyway.
    Elsewhere,
    Parameter(BlockId, usize),
    Inst(BlockId, usize),
}

pub fn remove_dead(graph: &mut Graph) {
    let (mut homes, mut needed) = (vec![Home::Elsewhere; graph.var_count()], Vec::<Operand>::new());
    for id in graph.block_ids() {
        let block = &graph[id];
        block
            .parameters
            .iter()
            .enumerate()
            .for_each(|(index, var)| homes[var.index()] = Home::Parameter(id, index));
        for (index, inst) in block.insts.iter().enumerate() {
            match inst.has_effect() {
                true => needed.extend(inst.uses()),
                false => homes[inst.results[0].index()] = Home::Inst(id, index),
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
            Home::Inst(block, index) => needed.extend(graph[block].insts[index].uses()),
        }
    }

    retain_parameters(graph, |var| live[var.index()]);
    graph.incoming.retain(|(_, var)| live[var.index()]);
    for block in &mut graph.blocks {
        block.insts.retain(|inst| inst.has_effect() || live[inst.results[0].index()]);
    }
}
