//! Evaluating single instructions and effects.

use std::ptr;
use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use super::activation::Activation;
use super::{Edge, Evaluated, Evaluator, Path};
use crate::heap::SizeClass;
use crate::jit::ssa::{
    self, Access, Bank, Definition, Inst, InstKind, Likelihood, Operand, Operands, Position,
};
use crate::jit::words::{call_native, load};
use crate::stage::body::{self, BlockId, Call, Effect, Instr, Reg, Region};
use crate::stage::describe::Native;
use crate::word::{Op, Scalar};

impl<'a> Evaluator<'a> {
    pub(super) fn instr(
        &mut self,
        activation: &mut Activation<'a>,
        block: BlockId,
        instr: &Instr,
        path: &mut Path,
    ) -> Evaluated<()> {
        let bank = |reg: Reg| Bank::of(activation.body.registers[reg.index()]);
        let (to, result) = match *instr {
            Instr::Move { to, from } => (to, activation.read(from)),
            Instr::Op { to, op, operands, native } => {
                let operands = operands.map(|operand| activation.read(operand));
                let known = match (op, native) {
                    // A wide number tells its type and value only to native code.
                    (Op::Is(_) | Op::Unbox(_), Some(native)) => self.fold_native(native, &operands[..1], 1),
                    _ => None,
                };
                (
                    to,
                    known.map_or_else(
                        || self.graph.push_op(path.block, bank(to), op, &operands),
                        |words| words[0],
                    ),
                )
            }
            Instr::Load { to, address, offset, scalar, region } => {
                let (base, access) = (activation.read(address), Access { offset, scalar, region });
                let known = base.constant().and_then(|base| self.fold_load(base, access));
                (
                    to,
                    known.unwrap_or_else(|| {
                        self.push(path.block, InstKind::Load(access), &[base], bank(to), Definition::Other)
                    }),
                )
            }
            Instr::Store { address, offset, value, region } => {
                let store = InstKind::Store(Access { offset, scalar: Scalar::U64, region });
                self.graph[path.block].insts.push(Inst::new(
                    store,
                    &[activation.read(address), activation.read(value)],
                    &[],
                ));
                return Ok(());
            }
            Instr::Access { access, ref call } => {
                let Some(result) = self.access(activation, block, access, call, path)? else { return Ok(()) };
                (call.results[0], result)
            }
        };
        activation.registers[to.index()] = result;
        Ok(())
    }

    fn fold_load(&mut self, base: u64, Access { offset, scalar, region }: Access) -> Option<Operand> {
        let address = (base as usize).wrapping_add_signed(offset as isize);
        // SAFETY: the interpreter would make this load on this path: every check before it that
        // involves the base was on a constant, and has passed.
        let read = || unsafe { load(address, scalar) };
        match region {
            Region::Immutable => Some(Operand::Const(read())),
            Region::Stable => Some(Operand::Const(*self.folded.entry(address).or_insert_with(read))),
            Region::Field | Region::Shape | Region::Thread => None,
        }
    }

    /// Calls a function that only reads, if its arguments are constants.
    fn fold_native(
        &self,
        native: Native,
        arguments: &[Operand],
        results: usize,
    ) -> Option<SmallVec<[Operand; 6]>> {
        let arguments =
            arguments.iter().map(|argument| argument.constant()).collect::<Option<SmallVec<[u64; 4]>>>()?;
        // SAFETY: these are the function's arguments, and it takes no frame.
        let words = unsafe { call_native(self.cx.thread(), ptr::null(), native, &arguments, results) };
        Some(words.into_iter().map(Operand::Const).collect())
    }

    fn access(
        &mut self,
        activation: &Activation,
        block: BlockId,
        access: body::Access,
        call: &Call,
        path: &mut Path,
    ) -> Evaluated<Option<Operand>> {
        let arguments: Operands = activation.read_all(&call.arguments);
        let first = arguments.first().and_then(|first| first.constant()).map(|first| first as usize);
        let refuse = |reason| self.bailout(reason, activation.node, activation.body[block].origin);
        Ok(Some(match (access, first) {
            (body::Access::Thread, _) => self.thread(path.block),
            (body::Access::Count, _) => {
                self.weigh(path.block, &arguments);
                return Ok(None);
            }
            (body::Access::GetLocal, Some(slot)) if slot < path.slots.len() => path.slots[slot],
            (body::Access::SetLocal, Some(slot)) if slot < path.slots.len() => {
                if path.slots[slot] != arguments[1] {
                    Rc::make_mut(&mut path.slots)[slot] = arguments[1];
                }
                return Ok(None);
            }
            (body::Access::Allocate, Some(bytes)) if SizeClass::of(bytes).is_some() => {
                self.push(path.block, InstKind::Allocate(bytes), &[], Bank::Int, Definition::Allocation)
            }
            (body::Access::Allocate, _) => {
                return refuse("the size of an allocation is not a small constant");
            }
            (_, Some(_)) => return refuse("a slot is of another function's layout"),
            (_, None) => return refuse("a slot is not a constant"),
        }))
    }

    /// Gives `block` the likelihood that a profile has counted, if that is how it starts.
    fn weigh(&mut self, block: ssa::BlockId, counters: &[Operand]) {
        let block = &mut self.graph[block];
        if let ([], Likelihood::Unknown, &[Operand::Const(taken), Operand::Const(alternative)]) =
            (&block.insts[..], block.likelihood, counters)
        {
            // SAFETY: these are the intrinsic's two fields.
            let [taken, alternative] =
                [taken, alternative].map(|field| unsafe { load(field as usize, Scalar::U64) });
            block.likelihood = Likelihood::of(taken, alternative);
        }
    }

    /// The ways in which the effect that ends `block` can return, each with its results.
    pub(super) fn effect(
        &mut self,
        activation: &Activation<'a>,
        block: BlockId,
        effect: Effect,
        call: &Call,
        path: Path,
    ) -> Evaluated<Vec<Edge>> {
        let arguments: Operands = activation.read_all(&call.arguments);
        if effect == Effect::Read
            && let Some(words) = self.fold_native(call.native, &arguments, call.results.len())
        {
            return Ok(vec![Edge { path, words }]);
        }
        match effect {
            Effect::Boundary | Effect::Read => {
                let banks = call.results.iter().map(|reg| Bank::of(activation.body.registers[reg.index()]));
                let results: Vec<_> = banks.map(|bank| self.graph.add_var(bank, Definition::Other)).collect();
                let state = self.state(activation, block, Position::After, &path);
                self.graph[path.block]
                    .insts
                    .push(Inst::new(InstKind::Native(call.native), &arguments, &results).with_state(state));
                Ok(vec![Edge { path, words: results.into_iter().map(Operand::Var).collect() }])
            }
            Effect::Execute => {
                let Some(child) = arguments[0].constant() else {
                    return self.bailout(
                        "the child to execute is not a constant",
                        activation.node,
                        activation.body[block].origin,
                    );
                };
                let outer = (self.waiting.clone(), self.outer_values.len());
                self.waiting = Some(self.step(activation, block, Position::After));
                // SAFETY: it is the intrinsic's node.
                let exits = self.run_node(unsafe { self.cell(child as usize) }, path)?;
                self.waiting = outer.0;
                self.outer_values.truncate(outer.1);
                Ok(exits)
            }
            Effect::Call => {
                let Some(site) = arguments[0].constant() else {
                    return self.bailout(
                        "the site of a call is not a constant",
                        activation.node,
                        activation.body[block].origin,
                    );
                };
                let caller = self.state(activation, block, Position::After, &path);
                self.guest_call(&caller, site as usize, &arguments[1..], path)
            }
            Effect::Repeat | Effect::Poll => {
                let state = self.state(activation, block, Position::Terminator, &path);
                self.graph[path.block].insts.push(Inst::new(InstKind::Poll, &[], &[]).with_state(state));
                // `None` and `Ok(())` are both the first variant. Anything else happens in the interpreter.
                let mut words = smallvec![Operand::Undefined; call.results.len()];
                words[0] = Operand::Const(0);
                Ok(vec![Edge { path, words }])
            }
            Effect::Deoptimize => {
                self.deoptimize(activation, block, &path);
                Ok(Vec::new())
            }
        }
    }
}
