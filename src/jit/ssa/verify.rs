//! Checks the invariants of a graph.

use super::{Bank, BlockId, Definition, Dominators, Exit, Graph, Inst, InstKind, Operand, Var, padded};
use crate::word::{Boxed, Op};

/// The first broken invariant of `graph`, which is in reverse postorder.
pub fn verify(graph: &Graph) -> Result<(), String> {
    let mut verifier =
        Verifier { graph, dominators: Dominators::new(graph), homes: vec![None; graph.var_count()] };
    graph.incoming.iter().try_for_each(|&(_, var)| verifier.define(var, BlockId::ENTRY))?;
    for block in verifier.dominators.preorder.clone() {
        verifier.block(block).map_err(|fault| format!("b{}: {fault}", block.index()))?;
    }
    Ok(())
}

struct Verifier<'a> {
    graph: &'a Graph,
    dominators: Dominators,
    /// The block of each variable that has been defined so far.
    homes: Vec<Option<BlockId>>,
}

fn ensure(holds: bool, fault: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault()) }
}

impl Verifier<'_> {
    fn define(&mut self, var: Var, block: BlockId) -> Result<(), String> {
        ensure(self.homes[var.index()].replace(block).is_none(), || format!("{var:?} is defined twice"))
    }

    fn check_uses(&self, uses: impl Iterator<Item = Operand>, block: BlockId) -> Result<(), String> {
        uses.filter_map(Operand::var).try_for_each(|var| {
            let is_available =
                self.homes[var.index()].is_some_and(|home| self.dominators.dominates(home, block));
            ensure(is_available, || format!("{var:?} is used where its definition does not reach"))
        })
    }

    fn check_bank(&self, operand: Operand, bank: Bank) -> Result<(), String> {
        ensure(operand.var().is_none_or(|var| self.graph.bank(var) == bank), || {
            format!("{operand:?} is not {bank:?}")
        })
    }

    fn block(&mut self, id: BlockId) -> Result<(), String> {
        let (graph, block) = (self.graph, &self.graph[id]);
        block.parameters.iter().try_for_each(|&var| self.define(var, id))?;
        for inst in &block.insts {
            self.check_uses(inst.uses(), id)?;
            self.inst(inst).map_err(|fault| format!("{:?}: {fault}", inst.kind))?;
            inst.results.iter().try_for_each(|&var| self.define(var, id))?;
        }
        self.check_uses(block.exit.uses(), id)?;
        match &block.exit {
            Exit::Open => Err("it has no exit".to_owned()),
            Exit::Jump(target, arguments) => {
                let parameters = &graph[*target].parameters;
                ensure(arguments.len() == parameters.len(), || {
                    "its jump has the wrong number of arguments".to_owned()
                })?;
                arguments
                    .iter()
                    .zip(parameters)
                    .try_for_each(|(&argument, &var)| self.check_bank(argument, graph.bank(var)))
            }
            Exit::Branch(..) => block.exit.successors().try_for_each(|target| {
                let is_private = self.dominators.predecessors[target.index()].len() == 1
                    && graph[target].parameters.is_empty();
                ensure(is_private, || format!("its branch shares b{}", target.index()))
            }),
            Exit::Return(_) | Exit::TailCall(_) => {
                block.exit.uses().try_for_each(|word| self.check_bank(word, Bank::Int))
            }
            Exit::Deoptimize(_) => Ok(()),
        }
    }

    fn inst(&self, inst: &Inst) -> Result<(), String> {
        let needs_state = inst.has_effect() && !matches!(inst.kind, InstKind::Store(_));
        ensure(inst.state.is_some() == needs_state, || "its state is missing or needless".to_owned())?;
        let InstKind::Op(op) = inst.kind else { return Ok(()) };
        let result = Operand::Var(inst.results[0]);
        ensure(inst.operands.len() == op.arity(), || "it has the wrong number of operands".to_owned())?;
        let is_recorded = self.graph.definition(result) == Definition::Op(op, padded(&inst.operands));
        ensure(is_recorded, || "its variable records another definition".to_owned())?;

        let bank = |is_float| if is_float { Bank::Float } else { Bank::Int };
        let (takes, gives) = match op {
            Op::Select => {
                let bank = self.graph.bank(inst.results[0]);
                return inst.operands[1..].iter().try_for_each(|&operand| self.check_bank(operand, bank));
            }
            Op::Float(..) => (true, !op.is_condition()),
            Op::Cast(from, to) => (from.is_float(), to.is_float()),
            Op::ToBits(_) | Op::Box(Boxed::Float) => (true, false),
            Op::FromBits(_) | Op::Unbox(Boxed::Float) => (false, true),
            _ => (false, false),
        };
        inst.operands.iter().try_for_each(|&operand| self.check_bank(operand, bank(takes)))?;
        self.check_bank(result, bank(gives))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `b0` branches to `b1` and `b2`, which both jump to `b3`. `b1` defines a variable.
    fn diamond() -> (Graph, [BlockId; 4], Operand) {
        let mut graph = Graph::default();
        let blocks @ [entry, left, right, join] = std::array::from_fn(|_| graph.add_block());
        let argument = graph.add_var(Bank::Int, Definition::Other);
        graph.incoming.push((0, argument));
        graph[entry].exit = Exit::Branch(Operand::Var(argument), left, right);
        let sum = graph.push_op(left, Bank::Int, Op::Add, &[Operand::Var(argument), Operand::Const(1)]);
        graph[left].exit = Exit::Jump(join, vec![sum]);
        graph[right].exit = Exit::Jump(join, vec![Operand::Const(0)]);
        graph[join].exit = Exit::Return(Operand::Var(graph.add_parameter(join, Bank::Int)));
        (graph, blocks, sum)
    }

    fn fault_after(damage: impl FnOnce(&mut Graph, [BlockId; 4], Operand)) -> String {
        let (mut graph, blocks, sum) = diamond();
        assert_eq!(verify(&graph), Ok(()));
        damage(&mut graph, blocks, sum);
        verify(&graph).unwrap_err()
    }

    #[test]
    fn finds_a_use_that_its_definition_does_not_dominate() {
        let fault = fault_after(|graph, [.., join], sum| graph[join].exit = Exit::Return(sum));
        assert_eq!(fault, "b3: Var(1) is used where its definition does not reach");
    }

    #[test]
    fn finds_a_missing_argument() {
        let fault =
            fault_after(|graph, [.., right, join], _| graph[right].exit = Exit::Jump(join, Vec::new()));
        assert_eq!(fault, "b2: its jump has the wrong number of arguments");
    }

    #[test]
    fn finds_an_integer_where_a_float_belongs() {
        let fault = fault_after(|graph, [_, left, ..], sum| {
            graph.push_op(left, Bank::Int, Op::Box(Boxed::Float), &[sum]);
        });
        assert_eq!(fault, "b1: Op(Box(Float)): Var(Var(1)) is not Float");
    }

    #[test]
    fn finds_a_poll_without_a_state() {
        let fault =
            fault_after(|graph, [entry, ..], _| graph[entry].insts.push(Inst::new(InstKind::Poll, &[], &[])));
        assert_eq!(fault, "b0: Poll: its state is missing or needless");
    }
}
