//! Checking and unboxing a loop's invariant values once, in front of it.
//!
//! The check is a speculation, since the loop might not have run. The next simplification finds
//! the copies inside the loop redundant.

use crate::jit::ssa::{
    Bank, BlockId, Definition, Dominators, Graph, Inst, InstKind, Operand, Reason, State, Var,
};
use crate::word::{Boxed, Op};

/// The state in which `block` enters a loop, if it does.
pub fn checkpoint(graph: &Graph, block: BlockId) -> Option<&State> {
    graph[block].insts.last().filter(|inst| matches!(inst.kind, InstKind::Checkpoint))?.state.as_ref()
}

/// The variable and kind that `condition` tests.
pub fn tested_kind(graph: &Graph, condition: Operand) -> Option<(Var, Boxed)> {
    match graph.definition(condition) {
        Definition::Op(Op::Is(kind), [Operand::Var(var), ..]) => Some((var, kind)),
        _ => None,
    }
}

/// The variables whose kinds the guards of `block` demand.
pub fn guarded_kinds(graph: &Graph, block: BlockId) -> impl Iterator<Item = (Var, Boxed)> {
    let guards =
        graph[block].insts.iter().filter(|inst| matches!(inst.kind, InstKind::Guard { expected: true, .. }));
    guards.filter_map(|guard| tested_kind(graph, guard.operands[0]))
}

/// Unboxes `value` at the end of `block`, after a check if there is a `state` to fail in.
pub fn unbox_at_end(
    graph: &mut Graph,
    block: BlockId,
    value: Operand,
    kind: Boxed,
    state: Option<State>,
) -> Operand {
    if let Some(state) = state {
        let is_kind = graph.push_op(block, Bank::Int, Op::Is(kind), &[value]);
        let guard = Inst::new(InstKind::Guard { expected: true, reason: Reason::LoopType }, &[is_kind], &[]);
        graph[block].insts.push(guard.with_state(state));
    }
    graph.push_op(block, Bank::holding(kind), Op::Unbox(kind), &[value])
}

pub fn hoist_checks(graph: &mut Graph) {
    let dominators = Dominators::new(graph);
    let mut homes = vec![BlockId::ENTRY; graph.var_count()];
    for block in graph.block_ids() {
        let results = graph[block].insts.iter().flat_map(|inst| &inst.results);
        graph[block].parameters.iter().chain(results).for_each(|var| homes[var.index()] = block);
    }

    // Inner loops come first, so that a check moves out of a whole nest.
    for before in graph.block_ids().rev() {
        let (Some(header), Some(_)) = (graph[before].exit.successors().next(), checkpoint(graph, before))
        else {
            continue;
        };
        let predecessors = &dominators.predecessors[header.index()];
        let (latches, entries): (Vec<BlockId>, Vec<_>) =
            predecessors.iter().partition(|&&from| dominators.dominates(header, from));
        let (Some(&latch), [_]) = (latches.first(), &entries[..]) else { continue };

        let in_every_iteration =
            std::iter::successors(Some(latch), |&block| (block != header).then(|| dominators.parent(block)))
                .filter(|&block| latches.iter().all(|&latch| dominators.dominates(block, latch)));
        let checks = in_every_iteration.flat_map(|block| guarded_kinds(graph, block));
        let invariant: Vec<_> =
            checks.filter(|(var, _)| dominators.dominates(homes[var.index()], before)).collect();

        let checkpoint = graph[before].insts.pop().expect("it is last");
        for (var, kind) in invariant {
            unbox_at_end(graph, before, Operand::Var(var), kind, checkpoint.state.clone());
        }
        graph[before].insts.push(checkpoint);
    }
}
