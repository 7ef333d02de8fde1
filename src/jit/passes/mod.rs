//! The optimizer. Every pass takes and leaves a graph in reverse postorder.

mod control;
mod dead;
mod division;
mod memory;
mod parameters;
mod simplify;
mod unbox;

use super::ssa::{Graph, InstKind, verify};

#[derive(Clone, Copy)]
pub struct Settings {
    /// Whether a loop may assume that its variables enter with the types that it gives them.
    pub speculate: bool,
    /// Whether to check the graph after each pass.
    pub verify: bool,
}

pub fn optimize(graph: &mut Graph, settings: Settings) {
    let run = |graph: &mut Graph, name: &str, pass: &dyn Fn(&mut Graph)| {
        pass(graph);
        if settings.verify
            && let Err(fault) = verify(graph)
        {
            panic!("the pass `{name}` broke the graph: {fault}\n{graph}");
        }
    };
    let clean = |graph: &mut Graph| {
        run(graph, "parameters", &parameters::remove_redundant);
        run(graph, "simplify", &simplify::simplify);
        run(graph, "dead", &dead::remove_dead);
        run(graph, "control", &control::tidy);
    };

    run(graph, "control", &control::tidy);
    clean(graph);
    run(graph, "parameters", &parameters::remove_redundant);
    run(graph, "unbox", &|graph| unbox::unbox_parameters(graph, settings.speculate));
    for block in &mut graph.blocks {
        block.insts.retain(|inst| !matches!(inst.kind, InstKind::Checkpoint));
    }
    clean(graph);
}
