//! The resume interpreter. Native Rust frames cannot be rebuilt, so the bodies that compiled code
//! left half-run are finished from their body IR. Whatever they start runs natively.

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::Ordering;

use super::deoptimize::Salvage;
use crate::context::Cx;
use crate::jit::ssa::{Position, StateShape, Step};
use crate::jit::words::{Words, call_native, load};
use crate::node::{self, Flow, Frame, LoopSite, Node, Unwind};
use crate::stage::body::{Call, Effect, Instr, Reg, Source, Terminator};
use crate::stage::ops;
use crate::stage::portable::words_of;
use crate::value::raw::{address_of, atomic, reinterpret};

/// The words that a body returned, or `None` if it is a loop unit's and reached its back edge.
pub type Resumed = Option<Words>;

struct Interpreter<'a> {
    frame: &'a Frame,
    registers: &'a [Cell<u64>],
    /// The address of the tier of the loop whose native activation is waiting just below.
    own_loop: Option<usize>,
}

/// Finishes the bodies of `shape`, innermost first. `results` are for the innermost.
///
/// # Safety
///
/// The shape and the salvage are those of one site, and `frame` has been filled from them.
pub unsafe fn resume(
    cx: &mut Cx,
    frame: &Frame,
    shape: &StateShape,
    salvage: &Salvage,
    mut results: Words,
    own_loop: Option<usize>,
) -> Resumed {
    for step in shape.steps() {
        let registers = vec![Cell::new(0); step.body.registers.len()];
        step.registers.iter().for_each(|&(reg, word)| registers[reg.index()].set(salvage.take(word)));
        let interpreter =
            Interpreter { frame, registers: &registers, own_loop: own_loop.filter(|_| step.outer.is_none()) };
        // SAFETY: the registers that are live at the step have their values.
        results = cx.with_scanned(ptr::from_ref(&*registers) as *const [u64], |cx| unsafe {
            interpreter.run(cx, step, &results)
        })?;
    }
    Some(results)
}

/// Every method is unsafe in the same way: the body is run from a state that it could have reached.
impl Interpreter<'_> {
    fn read(&self, source: Source) -> u64 {
        match source {
            Source::Reg(reg) => self.registers[reg.index()].get(),
            Source::Const(word) => word,
            Source::Undefined => 0,
        }
    }

    fn read_all(&self, sources: &[Source]) -> Words {
        sources.iter().map(|&source| self.read(source)).collect()
    }

    fn write(&self, regs: &[Reg], words: &[u64]) {
        regs.iter().zip(words).for_each(|(reg, &word)| self.registers[reg.index()].set(word));
    }

    unsafe fn run(&self, cx: &mut Cx, step: &Step, results: &[u64]) -> Resumed {
        let (mut block, mut position) = (&step.body[step.block], step.position);
        loop {
            if position == Position::Start {
                // SAFETY: see the impl.
                block.instrs.iter().for_each(|instr| unsafe { self.instr(cx, instr) });
            }
            let next = match block.terminator {
                Terminator::Jump(next) => next,
                Terminator::Branch { condition, then, otherwise } => {
                    if self.read(condition) != 0 {
                        then
                    } else {
                        otherwise
                    }
                }
                Terminator::Return(ref sources) => return Some(self.read_all(sources)),
                Terminator::Panic(message) => ops::panic(message),
                Terminator::Effect { effect, ref call, next } => {
                    // SAFETY: see the impl.
                    unsafe {
                        match effect {
                            _ if position == Position::After => self.write(&call.results, results),
                            Effect::Repeat => self.repeat(cx, call)?,
                            _ => self.call(cx, call),
                        }
                    }
                    next
                }
            };
            (block, position) = (&step.body[next], Position::Start);
        }
    }

    unsafe fn instr(&self, cx: &Cx, instr: &Instr) {
        // SAFETY: see the impl.
        unsafe {
            match *instr {
                Instr::Move { to, from } => self.write(&[to], &[self.read(from)]),
                Instr::Op { to, op, operands, native } => {
                    let operands = operands.map(|operand| self.read(operand));
                    let natively = || {
                        call_native(cx.thread(), self.frame, native.expect("it takes the heap"), &operands, 1)
                            [0]
                    };
                    self.write(&[to], &[op.evaluate(operands).unwrap_or_else(natively)]);
                }
                Instr::Load { to, address, offset, scalar, .. } => {
                    self.write(&[to], &[load(self.read(address) as usize + offset as usize, scalar)]);
                }
                Instr::Store { address, offset, value, .. } => {
                    atomic(self.read(address) as usize + offset as usize)
                        .store(self.read(value), Ordering::Release);
                }
                Instr::Access { ref call, .. } => self.call(cx, call),
            }
        }
    }

    unsafe fn call(&self, cx: &Cx, call: &Call) {
        // SAFETY: see the impl. The arguments stay in the registers meanwhile.
        let results = unsafe {
            call_native(
                cx.thread(),
                self.frame,
                call.native,
                &self.read_all(&call.arguments),
                call.results.len(),
            )
        };
        self.write(&call.results, &results);
    }

    /// Hands a guest loop back to native code, at its back edge.
    unsafe fn repeat(&self, cx: &mut Cx, call: &Call) -> Option<()> {
        // SAFETY: these are the intrinsic's arguments, which the registers keep alive.
        let (site, node): (&LoopSite, &Node) =
            unsafe { (reinterpret(self.read(call.arguments[0])), reinterpret(self.read(call.arguments[1]))) };
        let flow: Flow = match node::poll(cx, node) {
            Err(thrown) => Err(Unwind::from(thrown)),
            // Running the node again from here would deepen the stack with each deoptimization.
            Ok(()) if self.own_loop == Some(address_of(&site.tier)) => return None,
            Ok(()) => node::execute(node, cx, self.frame),
        };
        self.write(&call.results, &words_of(Some(flow)));
        Some(())
    }
}
