//! Evaluating one body: which block comes next, and loops.
//!
//! Blocks are taken in source order, so every path into a block has arrived before it is evaluated.

use std::rc::Rc;

use smallvec::SmallVec;

use super::merge::{Grouping, Key};
use super::{Edge, Evaluated, Evaluator, Path, address};
use crate::jit::ssa::{self, Bank, Exit, Inst, InstKind, Operand, Position};
use crate::node::Node;
use crate::stage::body::{BlockId, Body, Effect, Loop, LoopKind, Source, Terminator};
use crate::stage::types::WordKind;

/// How many bodies may wait for one another. This many fit in the stack's reserve.
const MAX_DEPTH: usize = 1500;

/// One body that is being evaluated.
pub(super) struct Activation<'a> {
    pub body: &'static Body,
    pub node: Option<&'a Node>,
    /// The registers of the path that is being evaluated.
    pub registers: Vec<Operand>,
    /// The paths that wait at a block, with the earliest block last.
    pending: Vec<(BlockId, Edge)>,
    /// The paths that jump back to the header of the innermost kept loop.
    back_edges: Vec<Edge>,
    /// The latch of that loop. Later blocks wait for the loop to end.
    limit: Option<BlockId>,
    returns: Vec<Edge>,
}

impl Activation<'_> {
    pub fn read(&self, source: Source) -> Operand {
        match source {
            Source::Reg(reg) => self.registers[reg.index()],
            Source::Const(word) => Operand::Const(word),
            Source::Undefined => Operand::Undefined,
        }
    }

    pub fn read_all<C: FromIterator<Operand>>(&self, sources: &[Source]) -> C {
        sources.iter().map(|&source| self.read(source)).collect()
    }

    fn edge_to(&self, block: BlockId, path: Path) -> Edge {
        Edge {
            path,
            words: self.body[block].live_at_start.iter().map(|reg| self.registers[reg.index()]).collect(),
        }
    }

    /// Makes `edge` the current path.
    fn enter(&mut self, block: BlockId, edge: Edge) -> Path {
        self.body[block]
            .live_at_start
            .iter()
            .zip(edge.words)
            .for_each(|(reg, word)| self.registers[reg.index()] = word);
        edge.path
    }

    /// Leaves the current path to wait at `block`.
    pub fn wait_at(&mut self, block: BlockId, path: Path) {
        let edge = self.edge_to(block, path);
        self.pending.insert(self.pending.partition_point(|&(waiting, _)| waiting > block), (block, edge));
    }

    fn is_within_limit(&self, block: BlockId) -> bool {
        self.limit.is_none_or(|limit| block <= limit)
    }

    fn take_earliest(&mut self) -> Option<(BlockId, Vec<Edge>)> {
        let block =
            self.pending.last().map(|&(block, _)| block).filter(|&block| self.is_within_limit(block))?;
        let first = self.pending.partition_point(|&(waiting, _)| waiting > block);
        Some((block, self.pending.drain(first..).rev().map(|(_, edge)| edge).collect()))
    }

    fn kept_loop(&self, header: BlockId) -> Option<&'static Loop> {
        self.body[header].heads.as_ref().filter(|heads| heads.kind == LoopKind::Kept)
    }

    fn live_kinds(&self, block: BlockId) -> SmallVec<[WordKind; 32]> {
        self.body[block].live_at_start.iter().map(|reg| self.body.registers[reg.index()]).collect()
    }
}

impl<'a> Evaluator<'a> {
    /// Evaluates `node` in the current frame. The words of each exit are a flow.
    pub(super) fn run_node(&mut self, node: &'a Node, path: Path) -> Evaluated<Vec<Edge>> {
        self.nodes += 1;
        match node.class().body() {
            Ok(body) => self.run_body(body, Some(node), &[Operand::Const(address(node) as u64)], path),
            Err(unsupported) => self.unsupported(unsupported, Some(node)),
        }
    }

    pub(super) fn run_body(
        &mut self,
        body: &'static Body,
        node: Option<&'a Node>,
        arguments: &[Operand],
        path: Path,
    ) -> Evaluated<Vec<Edge>> {
        if self.depth == MAX_DEPTH {
            return self.bailout("the tree is too deep", node, body[BlockId::ENTRY].origin);
        }
        let mut registers = vec![Operand::Undefined; body.registers.len()];
        registers[..arguments.len()].copy_from_slice(arguments);
        let (pending, back_edges, returns) = Default::default();
        let mut activation = Activation { body, node, registers, pending, back_edges, limit: None, returns };
        self.depth += 1;
        self.run_block(&mut activation, BlockId::ENTRY, path, true)?;
        self.run_pending(&mut activation)?;
        self.depth -= 1;
        Ok(self.merge(activation.returns, &body.results, Grouping::ByTags))
    }

    fn run_pending(&mut self, activation: &mut Activation<'a>) -> Evaluated<()> {
        while let Some((block, edges)) = activation.take_earliest() {
            if let Some(kept) = activation.kept_loop(block) {
                self.run_loop(activation, block, kept, edges)?;
                continue;
            }
            let grouping = match activation.body[block].terminator {
                Terminator::Effect { effect: Effect::Execute | Effect::Call, .. } => Grouping::ByLabels,
                _ => Grouping::ByTags,
            };
            let edges = if edges.len() > 1 {
                self.merge(edges, &activation.live_kinds(block), grouping)
            } else {
                edges
            };
            let is_alone = edges.len() == 1;
            for edge in edges {
                let path = activation.enter(block, edge);
                self.run_block(activation, block, path, is_alone)?;
            }
        }
        Ok(())
    }

    /// Gives the loop one header for each key that reaches it. Every slot and every register that
    /// the loop assigns becomes a parameter; those that turn out needless are removed later.
    fn run_loop(
        &mut self,
        activation: &mut Activation<'a>,
        header: BlockId,
        kept: &Loop,
        mut arriving: Vec<Edge>,
    ) -> Evaluated<()> {
        let kinds = activation.live_kinds(header);
        let outer = (activation.limit.replace(kept.latch), std::mem::take(&mut activation.back_edges));
        let mut headers: Vec<(Key, ssa::BlockId)> = Vec::new();
        while !arriving.is_empty() {
            for mut edge in self.merge(arriving, &kinds, Grouping::ByLabels) {
                let key = Key::of(&edge, &kinds, Grouping::ByLabels);
                let varying = || (0..kinds.len()).filter(|&index| kept.assigned[index] && !key.fixes(index));
                let arguments =
                    varying().map(|index| edge.words[index]).chain(edge.path.slots.iter().copied()).collect();
                if let Some(&(_, known)) = headers.iter().find(|(other, _)| *other == key) {
                    self.graph[edge.path.block].exit = Exit::Jump(known, arguments);
                    continue;
                }

                let before = activation.enter(header, Edge { path: edge.path, words: edge.words.clone() });
                let state = self.state(activation, header, Position::Start, &before);
                let block = self.graph.add_block();
                self.graph[before.block]
                    .insts
                    .push(Inst::new(InstKind::Checkpoint, &[], &[]).with_state(state));
                self.graph[before.block].exit = Exit::Jump(block, arguments);
                let mut parameter = |bank| Operand::Var(self.graph.add_parameter(block, bank));
                varying().for_each(|index| edge.words[index] = parameter(Bank::of(kinds[index])));
                edge.path = Path {
                    block,
                    slots: Rc::new(before.slots.iter().map(|_| parameter(Bank::Int)).collect()),
                };
                headers.push((key, block));

                let path = activation.enter(header, edge);
                self.run_block(activation, header, path, true)?;
                self.run_pending(activation)?;
            }
            arriving = std::mem::take(&mut activation.back_edges);
        }
        (activation.limit, activation.back_edges) = outer;
        Ok(())
    }

    /// Evaluates `block`. If no other path `is_alone` with it there, goes on while that stays so.
    fn run_block(
        &mut self,
        activation: &mut Activation<'a>,
        mut block: BlockId,
        mut path: Path,
        is_alone: bool,
    ) -> Evaluated<()> {
        loop {
            let code = &activation.body[block];
            self.work += 1 + code.instrs.len();
            if self.is_over_budget() {
                return self.bailout(
                    "too large, or a loop is unrolled without end",
                    activation.node,
                    code.origin,
                );
            }
            code.instrs.iter().try_for_each(|instr| self.instr(activation, block, instr, &mut path))?;

            let next = match code.terminator {
                Terminator::Jump(next) => next,
                Terminator::Branch { condition, then, otherwise } => match activation.read(condition) {
                    Operand::Const(0) | Operand::Undefined => otherwise,
                    Operand::Const(_) => then,
                    tested @ Operand::Var(_) => {
                        self.stress(activation, block, &path);
                        let (if_true, if_false) = (self.graph.add_block(), self.graph.add_block());
                        self.graph[path.block].exit = Exit::Branch(tested, if_true, if_false);
                        activation.wait_at(otherwise, Path { block: if_false, slots: path.slots.clone() });
                        path.block = if_true;
                        then
                    }
                },
                Terminator::Effect { effect, ref call, next } => {
                    let mut exits =
                        self.effect(activation, block, effect, call, path)?.into_iter().peekable();
                    loop {
                        let Some(exit) = exits.next() else { return Ok(()) };
                        call.results
                            .iter()
                            .zip(exit.words)
                            .for_each(|(reg, word)| activation.registers[reg.index()] = word);
                        path = exit.path;
                        if exits.peek().is_none() {
                            break next;
                        }
                        activation.wait_at(next, path);
                    }
                }
                Terminator::Return(ref results) => {
                    activation.returns.push(Edge { path, words: activation.read_all(results) });
                    return Ok(());
                }
                Terminator::Panic(_) => {
                    self.deoptimize(activation, block, &path);
                    return Ok(());
                }
            };

            let is_kept_loop = activation.kept_loop(next).is_some();
            let is_earliest = activation.pending.last().is_none_or(|&(waiting, _)| waiting > next.max(block));
            if is_kept_loop && next <= block {
                activation.back_edges.push(activation.edge_to(next, path));
                return Ok(());
            } else if is_kept_loop || !(is_alone && is_earliest && activation.is_within_limit(next)) {
                activation.wait_at(next, path);
                return Ok(());
            }
            block = next;
        }
    }
}
