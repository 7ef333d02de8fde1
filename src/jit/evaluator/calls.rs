//! Guest calls: which to inline, and what becomes of an inlined frame's exits.

use std::mem::replace;
use std::rc::Rc;
use std::sync::Arc;

use smallvec::smallvec;

use super::{Edge, Evaluated, Evaluator, Path, address};
use crate::jit::history::History;
use crate::jit::ssa::{Bank, BlockId, Definition, Exit, FrameShape, Inst, InstKind, Operand, State};
use crate::node::{self, Invocation, Target};
use crate::word::{Comparison, Op, encoding};

/// A callee is inlined if it has at most the first number of nodes, and the graph so far at most the
/// second number of variables.
const SIZE_LIMITS: [(usize, usize); 3] = [(16, 8000), (80, 4000), (400, 2000)];
/// Recursion fills any budget, and each level gains less than the one before.
const RECURSION_LIMIT: usize = 900;
const MAX_DEPTH: usize = 16;
/// How many times a function may be inlined into itself.
const MAX_RECURSION: usize = 2;

pub(super) struct Inlining {
    is_enabled: bool,
    pub calls: usize,
    /// The targets being evaluated, outermost first. A tail call keeps its caller here.
    chain: Vec<usize>,
}

impl Inlining {
    pub fn new(is_enabled: bool) -> Inlining {
        Inlining { is_enabled, calls: 0, chain: Vec::new() }
    }
}

const THROWN: Operand = Operand::Const(encoding::THROWN);

/// How a frame ends, on one path.
enum Ending {
    /// With this outcome: a value, or [`THROWN`].
    Done(Operand),
    /// With an invocation that was not inlined.
    TailCall(Vec<Operand>),
}

impl<'a> Evaluator<'a> {
    /// Whether the current frame is inlined. One that a tail call put in the outermost one's place
    /// has no caller, but follows it in the chain.
    pub(super) fn is_inside_callee(&self) -> bool {
        self.frame.caller.is_some() || self.inlining.chain.len() > 1
    }

    fn constant_target(&self, invocation: &[Operand]) -> Option<&'a Target> {
        // SAFETY: this word of an invocation is a target.
        invocation[Invocation::TARGET].constant().map(|target| unsafe { self.cell(target as usize) })
    }

    /// The target of `invocation`, if it is to be inlined.
    fn decide(&mut self, invocation: &[Operand]) -> Option<&'a Target> {
        let target = self.constant_target(invocation)?;
        let (inlining, size) = (&mut self.inlining, self.graph.var_count());
        let recursion = inlining.chain.iter().filter(|&&outer| outer == address(target)).count();
        let is_worthwhile = inlining.is_enabled
            && SIZE_LIMITS.iter().any(|&(own, all)| target.node_count() <= own && size <= all)
            && inlining.chain.len() < MAX_DEPTH
            && (recursion == 0 || (recursion <= MAX_RECURSION && size <= RECURSION_LIMIT))
            && History::of(self.cx, &target.tier).may_inline;
        is_worthwhile.then(|| {
            inlining.calls += 1;
            target
        })
    }

    /// The words of `invocation` that its target reads, and undefined in place of the others.
    fn passed(&self, invocation: &[Operand]) -> Vec<Operand> {
        let target = self.constant_target(invocation);
        let is_read = |index| target.is_none_or(|target| target.reads_word(index));
        invocation
            .iter()
            .enumerate()
            .map(|(index, &word)| if is_read(index) { word } else { Operand::Undefined })
            .collect()
    }

    /// Evaluates `target` in a new frame, and then the tail calls that can be inlined.
    fn run_frame(
        &mut self,
        block: BlockId,
        target: &Target,
        invocation: &[Operand],
        caller: Option<(&State, usize)>,
    ) -> Evaluated<Vec<(BlockId, Ending)>> {
        let frame = FrameShape {
            caller: caller.map(|(state, _)| state.shape.clone()),
            target: address(target),
            called_from: caller.map_or(0, |(_, site)| site),
        };
        let values = caller.map_or(Vec::new(), |(state, _)| state.values.clone());
        let outer = (
            replace(&mut self.frame, Arc::new(frame)),
            self.waiting.take(),
            replace(&mut self.outer_values, values),
        );
        self.inlining.chain.push(address(target));

        let slots = Rc::new(vec![Operand::Const(encoding::UNSET); target.slot_count()]);
        let body = Target::run_body().or_else(|unsupported| self.unsupported(unsupported, None))?;
        let mut endings = Vec::new();
        for Edge { path, words } in self.run_body(body, None, invocation, Path { block, slots })? {
            let (value, invocation) = (words[1], &words[2..]);
            match words[0].constant().expect("each exit of a target has a constant tag") {
                node::Exit::RETURN => endings.push((path.block, Ending::Done(value))),
                node::Exit::THROW => endings.push((path.block, Ending::Done(THROWN))),
                _ => match self.decide(invocation) {
                    Some(next) => endings.extend(self.run_frame(path.block, next, invocation, caller)?),
                    None => endings.push((path.block, Ending::TailCall(self.passed(invocation)))),
                },
            }
        }

        self.inlining.chain.pop();
        (self.frame, self.waiting, self.outer_values) = outer;
        Ok(endings)
    }

    pub(super) fn run_outermost(
        &mut self,
        entry: BlockId,
        target: &Target,
        invocation: &[Operand],
    ) -> Evaluated<()> {
        for (block, ending) in self.run_frame(entry, target, invocation, None)? {
            self.graph[block].exit = match ending {
                Ending::Done(outcome) => Exit::Return(outcome),
                Ending::TailCall(invocation) => Exit::TailCall(invocation),
            };
        }
        Ok(())
    }

    /// The exits of a call, whose words are a `Result<Value, Thrown>`.
    pub(super) fn guest_call(
        &mut self,
        caller: &State,
        site: usize,
        invocation: &[Operand],
        path: Path,
    ) -> Evaluated<Vec<Edge>> {
        let endings = match self.decide(invocation) {
            Some(target) => self.run_frame(path.block, target, invocation, Some((caller, site)))?,
            None => vec![(path.block, Ending::TailCall(self.passed(invocation)))],
        };
        let exits = endings.into_iter().map(|(block, ending)| {
            let words = match ending {
                Ending::Done(THROWN) => smallvec![Operand::Const(1), Operand::Undefined],
                Ending::Done(outcome) => smallvec![Operand::Const(0), outcome],
                Ending::TailCall(invocation) => {
                    let outcome = self.graph.add_var(Bank::Int, Definition::Other);
                    let call = Inst::new(InstKind::Call { site }, &invocation, &[outcome]);
                    self.graph[block].insts.push(call.with_state(caller.clone()));
                    let compared = [Operand::Var(outcome), THROWN];
                    smallvec![
                        self.graph.push_op(block, Bank::Int, Op::Compare(Comparison::Equal), &compared),
                        compared[0]
                    ]
                }
            };
            Edge { path: Path { block, slots: path.slots.clone() }, words }
        });
        Ok(exits.collect())
    }
}
