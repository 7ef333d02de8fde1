//! The partial evaluator: it interprets body IR with the node as a constant, and emits SSA for
//! whatever it cannot compute.
//!
//! Children, specialization state, caches and assumptions fold, because loads from constant cells
//! do. Frame slots become SSA values. Unwinding becomes jumps, because a body may have several
//! exits, and paths stay apart while they hold different constant tags ([`merge`]). Paths always
//! meet before a child or a call, so each node is evaluated once and the graph grows linearly.
//!
//! It runs on the guest thread under `&Cx`, so nothing that it reads is collected meanwhile.

mod activation;
mod calls;
mod instrs;
mod merge;
mod states;

use std::rc::Rc;
use std::sync::Arc;
use std::{fmt, ptr};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::abi::Entry;
use super::history::History;
use super::ssa::{
    Access, Bank, BlockId, Definition, Exit, FrameShape, Graph, Inst, InstKind, Operand, StateValue, Step,
};
use super::unit::Unit;
use crate::assumption::Folded;
use crate::context::{Cx, Thread};
use crate::node::{Frame, Invocation, Node, Target};
use crate::stage::Portable;
use crate::stage::body::{Origin, Region};
use crate::stage::lower::Unsupported;
use crate::word::Scalar;

/// The work that one compilation may take: instructions evaluated, and words merged or recorded.
const BUDGET: usize = 6_000_000;
/// The graph that one compilation may produce.
const MAX_VARS: usize = 150_000;

/// Why a unit cannot be compiled.
#[derive(Debug)]
pub struct Bailout {
    reason: String,
    /// The node, with its guest position, and the Rust line.
    place: Option<(String, Origin)>,
    /// Whether it happened in an inlined function, which will not be inlined again.
    blames_callee: bool,
}

impl fmt::Display for Bailout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)?;
        self.place.iter().try_for_each(|(node, origin)| write!(f, " | Node {node} | Rust {origin}"))
    }
}

type Evaluated<T> = Result<T, Box<Bailout>>;

/// The result of partial evaluation.
pub struct Residual {
    pub graph: Graph,
    pub folded: Vec<Folded>,
    pub inlined_calls: usize,
    pub nodes: usize,
}

/// A point of control in the graph, with the slots of the current frame there.
#[derive(Clone)]
struct Path {
    block: BlockId,
    slots: Rc<Vec<Operand>>,
}

/// A path on its way somewhere, with the words that are live there.
struct Edge {
    path: Path,
    words: SmallVec<[Operand; 6]>,
}

struct Evaluator<'a> {
    cx: &'a Cx,
    graph: Graph,
    /// What each stable field held when it was first read.
    folded: FxHashMap<usize, u64>,
    frame: Arc<FrameShape>,
    /// The bodies of the current frame that wait for the current one.
    waiting: Option<Arc<Step>>,
    /// The values that `frame` and `waiting` refer to.
    outer_values: Vec<StateValue>,
    inlining: calls::Inlining,
    nodes: usize,
    depth: usize,
    work: usize,
}

/// Specializes the interpreter to `unit`. A callee that cannot be compiled, or that makes the unit
/// too large, is called instead of inlined.
pub fn evaluate(cx: &Cx, unit: Unit) -> Evaluated<Residual> {
    loop {
        match attempt(cx, unit, true) {
            Err(bailout) if bailout.blames_callee => {}
            Err(_) => return attempt(cx, unit, false),
            residual => return residual,
        }
    }
}

fn attempt(cx: &Cx, unit: Unit, inline: bool) -> Evaluated<Residual> {
    let mut evaluator = Evaluator {
        cx,
        graph: Graph::default(),
        folded: FxHashMap::default(),
        frame: Arc::new(FrameShape { caller: None, target: address(unit.target), called_from: 0 }),
        waiting: None,
        outer_values: Vec::new(),
        inlining: calls::Inlining::new(inline),
        nodes: 0,
        depth: 0,
        work: 0,
    };
    let entry = evaluator.graph.add_block();
    match unit.loop_node {
        Some(node) => evaluator.loop_unit(entry, unit.target, node)?,
        None => evaluator.function_unit(entry, unit.target)?,
    }
    let Evaluator { graph, folded, inlining, nodes, .. } = evaluator;
    let folded = folded.into_iter().map(|(address, word)| Folded { address, word }).collect();
    Ok(Residual { graph, folded, inlined_calls: inlining.calls, nodes })
}

fn address<T>(cell: &T) -> usize {
    ptr::from_ref(cell).expose_provenance()
}

fn word_at(offset: usize, region: Region) -> Access {
    Access { offset: offset as i32, scalar: Scalar::U64, region }
}

impl<'a> Evaluator<'a> {
    /// # Safety
    ///
    /// `address` is a constant that staged code holds as a `&T`.
    unsafe fn cell<T>(&self, address: usize) -> &'a T {
        // SAFETY: it was reached from the unit, and nothing is collected while the context is borrowed.
        unsafe { &*ptr::with_exposed_provenance(address) }
    }

    fn target(&self) -> &'a Target {
        // SAFETY: frames are only made for targets.
        unsafe { self.cell(self.frame.target) }
    }

    fn bailout<T>(&self, reason: impl Into<String>, node: Option<&Node>, origin: Origin) -> Evaluated<T> {
        let name = node.map_or("the function's entry", Node::name);
        let place = Some((format!("{name} in {}", self.target().describe_place(node)), origin));
        let blames_callee = self.is_inside_callee() && !self.is_over_budget();
        if blames_callee {
            History::update(self.cx, &self.target().tier, |history| history.may_inline = false);
        }
        Err(Box::new(Bailout { reason: reason.into(), place, blames_callee }))
    }

    fn unsupported<T>(&self, unsupported: &Unsupported, node: Option<&Node>) -> Evaluated<T> {
        self.bailout(format!("staged code has {}", unsupported.what), node, unsupported.origin)
    }

    fn is_over_budget(&self) -> bool {
        self.work > BUDGET || self.graph.var_count() > MAX_VARS
    }

    fn push(
        &mut self,
        block: BlockId,
        kind: InstKind,
        operands: &[Operand],
        bank: Bank,
        definition: Definition,
    ) -> Operand {
        let result = self.graph.add_var(bank, definition);
        self.graph[block].insts.push(Inst::new(kind, operands, &[result]));
        Operand::Var(result)
    }

    fn thread(&mut self, block: BlockId) -> Operand {
        self.push(block, InstKind::Thread, &[], Bank::Int, Definition::Thread)
    }

    fn load_word(&mut self, block: BlockId, base: Operand, offset: usize) -> Operand {
        self.push(
            block,
            InstKind::Load(word_at(offset, Region::Thread)),
            &[base],
            Bank::Int,
            Definition::Other,
        )
    }

    fn store_word(&mut self, block: BlockId, base: Operand, offset: usize, word: Operand) {
        self.graph[block].insts.push(Inst::new(
            InstKind::Store(word_at(offset, Region::Thread)),
            &[base, word],
            &[],
        ));
    }

    fn function_unit(&mut self, entry: BlockId, target: &Target) -> Evaluated<()> {
        let mut invocation = vec![Operand::Undefined; Invocation::WORDS];
        invocation[Invocation::TARGET] = Operand::Const(address(target) as u64);
        for index in (Invocation::CALLEE..Invocation::WORDS).filter(|&index| target.reads_word(index)) {
            let var = self.graph.add_var(Bank::Int, Definition::Other);
            self.graph.incoming.push((index, var));
            invocation[index] = Operand::Var(var);
        }
        self.run_outermost(entry, target, &invocation)
    }

    /// The thread's entry record, and the interpreter frame that it names.
    fn loop_records(&mut self, block: BlockId) -> (Operand, Operand) {
        let thread = self.thread(block);
        let entry = self.load_word(block, thread, Thread::TOP);
        (entry, self.load_word(block, entry, Entry::FRAME))
    }

    /// A loop takes its slots from the interpreter's frame, and leaves them and its flow for it.
    fn loop_unit(&mut self, entry: BlockId, target: &Target, node: &'a Node) -> Evaluated<()> {
        let offsets = (Frame::SLOTS..).step_by(8);
        let (_, frame) = self.loop_records(entry);
        let slots = offsets
            .clone()
            .take(target.slot_count())
            .map(|offset| self.load_word(entry, frame, offset))
            .collect();
        for Edge { path, words } in self.run_node(node, Path { block: entry, slots: Rc::new(slots) })? {
            let (record, frame) = self.loop_records(path.block);
            offsets
                .clone()
                .zip(path.slots.iter())
                .for_each(|(offset, &slot)| self.store_word(path.block, frame, offset, slot));
            (Entry::FLOW..)
                .step_by(8)
                .zip(words)
                .for_each(|(offset, word)| self.store_word(path.block, record, offset, word));
            self.graph[path.block].exit = Exit::Return(Operand::Const(Entry::LOOP_ENDED.0));
        }
        Ok(())
    }
}
