//! The text form of a graph. Variables and addresses are numbered as they appear, so the same
//! program gives the same text in every run.

use std::fmt::{self, Display, Formatter};

use rustc_hash::FxHashMap;

use super::{Access, Exit, Graph, Inst, InstKind, Operand, State, Var};
use crate::word::{Op, encoding};

struct Printer<'a, 'f> {
    f: &'a mut Formatter<'f>,
    vars: FxHashMap<Var, usize>,
    addresses: FxHashMap<u64, usize>,
}

fn number<T: Eq + std::hash::Hash>(numbers: &mut FxHashMap<T, usize>, key: T) -> usize {
    let next = numbers.len();
    *numbers.entry(key).or_insert(next)
}

fn words(debug: impl fmt::Debug) -> String {
    format!("{debug:?}").replace(['(', ' '], ".").replace([')', ','], "").to_lowercase()
}

impl Printer<'_, '_> {
    fn operand(&mut self, operand: Operand) -> String {
        match operand {
            Operand::Var(var) => format!("v{}", number(&mut self.vars, var)),
            Operand::Const(word) if word >> 40 != 0 && word % 8 == 0 && encoding::is_reference(word) => {
                format!("@{}", number(&mut self.addresses, word))
            }
            Operand::Const(word) if (word as i64).unsigned_abs() >> 40 == 0 => (word as i64).to_string(),
            Operand::Const(word) => format!("{word:#x}"),
            Operand::Undefined => "_".to_owned(),
        }
    }

    fn list(&mut self, operands: impl IntoIterator<Item = Operand>) -> String {
        operands.into_iter().map(|operand| self.operand(operand)).collect::<Vec<_>>().join(", ")
    }

    fn vars(&mut self, vars: &[Var]) -> String {
        self.list(vars.iter().copied().map(Operand::Var))
    }

    /// The variables that a state keeps alive.
    fn state(&mut self, state: &State) -> String {
        let mut vars: Vec<_> = state.uses().filter_map(Operand::var).collect();
        vars.sort_by_key(|&var| number(&mut self.vars, var));
        vars.dedup();
        format!("{{{}}}", self.vars(&vars))
    }

    fn inst(&mut self, inst: &Inst) -> fmt::Result {
        let place =
            |Access { offset, scalar, region }| format!("{}.{}+{offset}", words(region), words(scalar));
        let name = match inst.kind {
            InstKind::Op(Op::Compare(comparison)) => words(comparison),
            InstKind::Op(op) => words(op),
            InstKind::Load(access) => format!("load.{}", place(access)),
            InstKind::Store(access) => format!("store.{}", place(access)),
            InstKind::Native(native) => format!("native {}", native.name()),
            InstKind::Call { .. } => "call".to_owned(),
            InstKind::Guard { expected, .. } => if expected { "guard" } else { "guard.not" }.to_owned(),
            InstKind::Thread | InstKind::Allocate(_) | InstKind::Poll | InstKind::Checkpoint => {
                words(inst.kind)
            }
        };
        let results = if inst.results.is_empty() { String::new() } else { self.vars(&inst.results) + " =" };
        let operands =
            self.list(inst.operands.iter().copied().filter(|&operand| operand != Operand::Undefined));
        let state = inst.state.as_ref().map(|state| self.state(state)).unwrap_or_default();
        let parts = [results, name, operands, state];
        writeln!(
            self.f,
            "  {}",
            parts.iter().filter(|part| !part.is_empty()).cloned().collect::<Vec<_>>().join(" ")
        )
    }

    fn exit(&mut self, exit: &Exit) -> fmt::Result {
        let text = match exit {
            Exit::Open => "open".to_owned(),
            Exit::Jump(target, _) => format!("jump b{}({})", target.index(), self.list(exit.uses())),
            Exit::Branch(condition, then, otherwise) => {
                format!("branch {}, b{}, b{}", self.operand(*condition), then.index(), otherwise.index())
            }
            Exit::Return(value) => format!("return {}", self.operand(*value)),
            Exit::TailCall(_) => {
                format!("tailcall {}", self.list(exit.uses().filter(|&word| word != Operand::Undefined)))
            }
            Exit::Deoptimize(state) => format!("deoptimize {}", self.state(state)),
        };
        writeln!(self.f, "  {text}")
    }
}

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut printer = Printer { f, vars: FxHashMap::default(), addresses: FxHashMap::default() };
        let incoming: Vec<_> = self.incoming.iter().map(|&(_, var)| var).collect();
        for (index, block) in self.blocks.iter().enumerate() {
            let parameters = printer.vars(if index == 0 { &incoming } else { &block.parameters });
            writeln!(printer.f, "b{index}({parameters}):")?;
            block.insts.iter().try_for_each(|inst| printer.inst(inst))?;
            printer.exit(&block.exit)?;
        }
        Ok(())
    }
}
