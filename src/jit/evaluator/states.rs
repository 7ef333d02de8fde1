//! Recording where the interpreter would go on.

use std::sync::Arc;

use super::activation::Activation;
use super::{Evaluator, Path, address};
use crate::context::Thread;
use crate::jit::ssa::{
    Bank, Exit, Form, Inst, InstKind, Operand, Position, Reason, State, StateShape, StateValue, Step, Word,
};
use crate::stage::body::{BlockId, Terminator};
use crate::word::{Comparison, Op};

/// The word for `operand`, which is appended to `values` unless it is a constant.
fn word(operand: Operand, values: &mut Vec<StateValue>) -> Word {
    match operand {
        Operand::Const(word) => Word::Const(word),
        Operand::Undefined => Word::Const(0),
        Operand::Var(_) => {
            values.push(StateValue { source: operand, form: Form::Word });
            Word::Value(values.len() as u32 - 1)
        }
    }
}

impl Evaluator<'_> {
    /// The step for `activation`. Its values are appended to the outer ones.
    pub(super) fn step(&mut self, activation: &Activation, block: BlockId, position: Position) -> Arc<Step> {
        let (body, code) = (activation.body, &activation.body[block]);
        let (live, results) = match (position, &code.terminator) {
            (Position::Start, _) => (&code.live_at_start, &[][..]),
            (Position::After, Terminator::Effect { next, call, .. }) => {
                (&body[*next].live_at_start, &call.results[..])
            }
            _ => (&code.live_at_terminator, &[][..]),
        };
        let live = live.iter().filter(|reg| !results.contains(reg));
        let registers =
            live.map(|&reg| (reg, word(activation.registers[reg.index()], &mut self.outer_values))).collect();
        Arc::new(Step {
            outer: self.waiting.clone(),
            node: activation.node.map_or(0, address),
            body,
            block,
            position,
            registers,
        })
    }

    pub(super) fn state(
        &mut self,
        activation: &Activation,
        block: BlockId,
        position: Position,
        path: &Path,
    ) -> State {
        let outer = self.outer_values.len();
        let step = self.step(activation, block, position);
        let slots = path.slots.iter().map(|&slot| word(slot, &mut self.outer_values)).collect();
        let values = self.outer_values.clone();
        self.outer_values.truncate(outer);
        self.work += values.len() + path.slots.len();
        State { shape: Arc::new(StateShape { frame: self.frame.clone(), step, slots }), values }
    }

    /// Ends `path`, leaving the terminator of `block` to the interpreter.
    pub(super) fn deoptimize(&mut self, activation: &Activation, block: BlockId, path: &Path) {
        self.graph[path.block].exit =
            Exit::Deoptimize(self.state(activation, block, Position::Terminator, path));
    }

    /// Under `deopt_alot`, counts the branch that ends `block`, and leaves before it when the count runs out.
    pub(super) fn stress(&mut self, activation: &Activation, block: BlockId, path: &Path) {
        if self.cx.options().deopt_alot.is_none() {
            return;
        }
        let thread = self.thread(path.block);
        let count = self.load_word(path.block, thread, Thread::DEOPT_COUNTDOWN);
        let count = self.graph.push_op(path.block, Bank::Int, Op::Sub, &[count, Operand::Const(1)]);
        self.store_word(path.block, thread, Thread::DEOPT_COUNTDOWN, count);
        let is_due = self.graph.push_op(
            path.block,
            Bank::Int,
            Op::Compare(Comparison::Equal),
            &[count, Operand::Const(0)],
        );
        let guard = Inst::new(InstKind::Guard { expected: false, reason: Reason::Stress }, &[is_due], &[]);
        let state = self.state(activation, block, Position::Terminator, path);
        self.graph[path.block].insts.push(guard.with_state(state));
    }
}
