//! Simplifying control flow: branches that leave compiled code become guards, and blocks that
//! always follow one another become one.

use crate::jit::ssa::{
    BlockId, Exit, Form, Graph, Inst, InstKind, Operand, Reason, State, StateValue, Substitution, Var,
};
use crate::word::Op;

/// How many jumps to follow in search of a deoptimization.
const MAX_HOPS: usize = 16;

pub fn tidy(graph: &mut Graph) {
    for block in graph.block_ids() {
        make_guard(graph, block);
    }
    remove_unreachable(graph);
    join_chains(graph);
    remove_unreachable(graph);
}

pub fn remove_unreachable(graph: &mut Graph) {
    graph.reorder(&graph.reverse_postorder(|_| ()));
}

fn make_guard(graph: &mut Graph, block: BlockId) {
    let Exit::Branch(condition, then, otherwise) = graph[block].exit else { return };
    for (expected, taken, left) in [(true, then, otherwise), (false, otherwise, then)] {
        if let Some(state) = deoptimization_from(graph, left) {
            let guard =
                Inst::new(InstKind::Guard { expected, reason: Reason::NotCompiled }, &[condition], &[]);
            graph[block].insts.push(guard.with_state(state));
            graph[block].exit = Exit::Jump(taken, Vec::new());
            return;
        }
    }
}

/// The state that `block` leads to, in terms of what is known before it, if it does nothing else.
fn deoptimization_from(graph: &Graph, mut block: BlockId) -> Option<State> {
    let mut bound: Vec<(Var, StateValue)> = Vec::new();
    let resolve = |bound: &[(Var, StateValue)], source: Operand, form| match bound
        .iter()
        .rfind(|&&(var, _)| Operand::Var(var) == source)
    {
        Some(&(_, value)) if form == Form::Word => value,
        Some(&(_, value)) => StateValue { form, ..value },
        None => StateValue { source, form },
    };
    for _ in 0..MAX_HOPS {
        for inst in &graph[block].insts {
            let InstKind::Op(Op::Box(boxed)) = inst.kind else { return None };
            bound.push((inst.results[0], resolve(&bound, inst.operands[0], Form::Boxed(boxed))));
        }
        match &graph[block].exit {
            Exit::Jump(next, arguments) => {
                let values: Vec<_> =
                    arguments.iter().map(|&argument| resolve(&bound, argument, Form::Word)).collect();
                bound.extend(graph[*next].parameters.iter().copied().zip(values));
                block = *next;
            }
            Exit::Deoptimize(state) => {
                let values =
                    state.values.iter().map(|value| resolve(&bound, value.source, value.form)).collect();
                return Some(State { shape: state.shape.clone(), values });
            }
            _ => return None,
        }
    }
    None
}

fn join_chains(graph: &mut Graph) {
    let (predecessors, mut substitution) = (graph.predecessors(), Substitution::new(graph));
    for block in graph.block_ids() {
        while let Exit::Jump(next, _) = graph[block].exit
            && predecessors[next.index()].len() == 1
        {
            let absorbed = std::mem::take(&mut graph[next]);
            for (&parameter, &argument) in absorbed.parameters.iter().zip(graph.arguments(block)) {
                substitution.set(parameter, argument);
            }
            graph[block].insts.extend(absorbed.insts);
            graph[block].exit = absorbed.exit;
        }
    }
    graph.substitute(&substitution);
}
