//! The optimizer. Every pass takes and leaves a graph in reverse postorder.

#![forbid(unsafe_code)]

mod control;
mod dead;
mod division;
mod escape;
mod facts;
mod hoist;
mod memory;
mod parameters;
mod range;
mod simplify;
#[cfg(test)]
mod tests;
mod unbox;

use simplify::Round;

use super::ssa::{Graph, InstKind, verify};

#[derive(Clone, Copy)]
pub struct Settings {
    /// Whether the types that a loop needs may be checked in front of it.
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
    let clean = |graph: &mut Graph, round| {
        run(graph, "parameters", &parameters::remove_redundant);
        run(graph, "simplify", &|graph| simplify::simplify(graph, round));
        run(graph, "dead", &dead::remove_dead);
        run(graph, "control", &control::tidy);
    };

    run(graph, "control", &control::tidy);
    clean(graph, Round::First);
    run(graph, "parameters", &parameters::remove_redundant);
    if escape::virtualize(graph) {
        run(graph, "escape", &|_| {});
        clean(graph, Round::First);
    }
    if settings.speculate {
        run(graph, "hoist", &hoist::hoist_checks);
    }
    run(graph, "unbox", &|graph| unbox::unbox_parameters(graph, settings.speculate));
    for block in &mut graph.blocks {
        block.insts.retain(|inst| !matches!(inst.kind, InstKind::Checkpoint));
    }
    clean(graph, Round::Last);
}
