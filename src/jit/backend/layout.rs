//! The order of blocks, and which of them go out of line.

use crate::jit::ssa::{Dominators, Exit, Graph, Likelihood, Operand};
use crate::word::encoding;

/// Keeps each loop in one piece, and lets a branch fall through to its likelier target.
pub fn order_blocks(graph: &mut Graph) {
    let depths = Dominators::new(graph).loop_depths();
    graph.reorder(&graph.reverse_postorder(|block| (depths[block.index()], graph[block].likelihood)));
}

/// The blocks that only a rare branch leads to, short of any loop there, and those from which every
/// path deoptimizes or fails.
pub fn cold_blocks(graph: &Graph) -> Vec<bool> {
    let (predecessors, mut cold) = (graph.predecessors(), vec![false; graph.blocks.len()]);
    for block in graph.block_ids().skip(1) {
        let is_rare = |from| {
            matches!(graph[from].exit, Exit::Branch(..)) && graph[block].likelihood == Likelihood::Rare
        };
        cold[block.index()] =
            predecessors[block.index()].iter().all(|&from| cold[from.index()] || is_rare(from));
    }
    let mut doomed = vec![false; graph.blocks.len()];
    for block in graph.block_ids().skip(1).rev() {
        doomed[block.index()] = match &graph[block].exit {
            Exit::Deoptimize(_) | Exit::Return(Operand::Const(encoding::THROWN)) => true,
            exit @ (Exit::Jump(..) | Exit::Branch(..)) => exit.successors().all(|next| doomed[next.index()]),
            _ => false,
        };
        cold[block.index()] |= doomed[block.index()];
    }
    cold
}
