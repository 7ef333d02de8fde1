//! Lowering calls: staged callees are inlined, and native ones become instructions.

use super::{Lowered, Lowering, Place, Scope};
use crate::stage::body::{Call, Effect, Instr, Intrinsic, Origin, Regs, Source, Sources, Terminator};
use crate::stage::describe::{Callee, Definition, Description, Native};
use crate::stage::syntax::{Expr, Line};
use crate::stage::types::{Type, WordKind};
use crate::word::Scalar;

/// Staged calls nest this deep only by recursing.
const MAX_CALL_DEPTH: usize = 48;

/// Whether `file` belongs to this crate.
fn is_framework(file: &str) -> bool {
    file!().strip_suffix("stage/lower/call.rs").is_some_and(|sources| file.starts_with(sources))
}

impl Lowering {
    /// Blames `line` for what follows, unless it is ours and an author's line led to it.
    pub(super) fn note_line(&mut self, file: &'static str, line: Line) {
        let blamed = self.builder.origin.file;
        if blamed.is_empty() || is_framework(blamed) || !is_framework(file) {
            self.builder.origin = Origin { file, line };
        }
    }

    pub(super) fn call(
        &mut self,
        scope: &mut Scope,
        line: Line,
        callee: usize,
        arguments: &[Expr],
    ) -> Lowered {
        let callee = scope.description.callees[callee]();
        let mut values = Vec::new();
        for (argument, parameter) in arguments.iter().zip(callee.parameters.members()) {
            let mut place = self.place(scope, argument)?;
            place.ty.exclusive = false;
            values.push(match (parameter.ty.exclusive, argument) {
                (true, Expr::Index(..)) => return self.unsupported("a `&mut` reference to an array element"),
                (true, _) => self.borrow_mut(place),
                (false, _) => self.read(place),
            });
        }
        self.note_line(scope.file, line);
        self.invoke(callee, values)
    }

    pub(super) fn invoke(&mut self, callee: Callee, arguments: Vec<Place>) -> Lowered {
        match callee.definition {
            Definition::Staged(description) => self.inline(&description, &arguments),
            Definition::Native(native, intrinsic) => {
                let arguments = arguments.into_iter().flat_map(|argument| argument.words).collect();
                let intrinsic = intrinsic.unwrap_or(Intrinsic::Effect(Effect::Boundary));
                self.intrinsic(intrinsic, native, arguments, callee.result)
            }
        }
    }

    fn inline(&mut self, description: &Description, arguments: &[Place]) -> Lowered {
        let syntax = description.syntax.expect("a staged body describes its syntax");
        if self.depth == MAX_CALL_DEPTH {
            return self.unsupported(format!("recursion in `{}`, which needs a `#[boundary]`", syntax.name));
        }
        let mut scope =
            Scope { description, file: syntax.file, locals: vec![None; syntax.locals], exits: Vec::new() };
        let caller = self.builder.origin;
        self.note_line(syntax.file, syntax.line);
        for (pattern, argument) in syntax.parameters.iter().zip(arguments) {
            self.bind_pattern(&mut scope, pattern, argument)?;
        }
        self.depth += 1;
        let result = self.value(&mut scope, &syntax.body);
        self.depth -= 1;
        self.builder.origin = caller;
        result
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, native: Native, arguments: Sources, ty: Type) -> Lowered {
        let results = match intrinsic {
            Intrinsic::Reinterpret => return Ok(Place::value(ty, arguments)),
            Intrinsic::Effect(effect) => return self.effect(effect, native, arguments, &ty),
            _ => self.result_registers(&ty),
        };
        match intrinsic {
            Intrinsic::Op(op) => {
                let mut operands = [Source::Const(0); 3];
                operands[..arguments.len()].copy_from_slice(&arguments);
                self.builder.push(Instr::Op { to: results[0], op, operands, native: Some(native) });
            }
            Intrinsic::Load(region) => {
                for ((&to, &kind), offset) in results.iter().zip(ty.words()).zip((0..).step_by(8)) {
                    let scalar = if kind == WordKind::Float { Scalar::F64 } else { Scalar::U64 };
                    self.builder.push(Instr::Load { to, address: arguments[0], offset, scalar, region });
                }
            }
            Intrinsic::Store(region) => {
                for (&value, offset) in arguments[1..].iter().zip((0..).step_by(8)) {
                    self.builder.push(Instr::Store { address: arguments[0], offset, value, region });
                }
            }
            Intrinsic::Access(access) => {
                self.builder.push(Instr::Access {
                    access,
                    call: Call { native, arguments, results: results.clone() },
                });
            }
            Intrinsic::Reinterpret | Intrinsic::Effect(_) => unreachable!("handled above"),
        }
        Ok(Place::value(ty, results.into_iter().map(Source::Reg)))
    }

    fn result_registers(&mut self, ty: &Type) -> Regs {
        ty.words().iter().map(|&kind| self.builder.register(kind)).collect()
    }

    pub(super) fn effect(
        &mut self,
        effect: Effect,
        native: Native,
        arguments: Sources,
        ty: &Type,
    ) -> Lowered {
        let results = self.result_registers(ty);
        let call = Call { native, arguments, results: results.clone() };
        self.builder.fall_through(|next| Terminator::Effect { effect, call, next })?;
        Ok(Place::value(ty.clone(), results.into_iter().map(Source::Reg)))
    }
}
