//! From the syntax tree to nodes.
//!
//! Nothing is collected while the context is only borrowed, so the nodes need no roots.

use std::sync::Arc;

use lagotto::nodes::{
    Block, Call, Constant, If, Jump, ReadLocal, ReadProperty, Return, While, WriteLocal, WriteProperty,
};
use lagotto::prelude::*;
use lagotto::{Source, Span};

use crate::builtins;
use crate::nodes::{
    Add, Define, Divide, Equal, Less, LessOrEqual, Multiply, Not, ReadIndex, ShortCircuit, Subtract,
    ToBoolean, Undefined, WriteIndex,
};
use crate::runtime::{Big, Function};
use crate::syntax::{
    self, Expression, ExpressionKind, LocalId, Operation, Operator, Statement, StatementKind, Step, StepKind,
};

pub const MAIN: &str = "main";

/// The target that defines `functions`, and then calls `main` if it is one of them.
pub fn program<'v>(cx: &'v Cx, source: &Arc<Source>, functions: &[syntax::Function]) -> &'v Target {
    let mut statements: Vec<_> =
        definitions(cx, source, functions).map(|(function, body)| Define::new(cx, function, body)).collect();
    if functions.iter().any(|function| function.name == MAIN) {
        let main = Constant::new(cx, Value::of(builtins::function(cx, MAIN)));
        statements.push(Call::<Function>::new(cx, main, Vec::new()));
    }
    Target::new(cx, "<program>", None, FrameLayout::new([]), Block::new(cx, statements, Slots::NONE))
}

/// Each function that `source` defines, with its new body.
pub fn definitions<'v>(
    cx: &'v Cx,
    source: &Arc<Source>,
    functions: &[syntax::Function],
) -> impl Iterator<Item = (&'v Function, &'v Target)> {
    // A stack trace shows even the locals of blocks that have ended.
    let keeps_locals = source.text().contains("stacktrace");
    functions.iter().map(move |function| {
        let (parameters, locals) = function.locals.split_at(function.parameters);
        let mut layout = FrameLayout::new(parameters.iter().copied());
        let mut slots: Vec<_> = (0..parameters.len()).map(|index| layout.parameter(index)).collect();
        slots.extend(locals.iter().map(|name| layout.local(name)));
        let mut translator = Translator { cx, uses: vec![FirstUse::None; slots.len()], slots, keeps_locals };
        let body = translator.body(&function.body.statements, function.span);
        (builtins::function(cx, function.name), Target::new(cx, function.name, Some(source), layout, body))
    })
}

/// How the code translated so far first mentions a local.
#[derive(Clone, Copy, PartialEq)]
enum FirstUse {
    None,
    /// A statement of the local's own block assigns it, so no earlier value of it is ever read.
    Definition,
    Other,
}

struct Translator<'v> {
    cx: &'v Cx,
    /// Both by [`LocalId`].
    slots: Vec<Slot>,
    uses: Vec<FirstUse>,
    keeps_locals: bool,
}

impl<'v> Translator<'v> {
    fn nil(&self) -> &'v Node {
        Constant::new(self.cx, Value::NIL)
    }

    /// A function has the value of its body, so a last `return` need not unwind.
    fn body(&mut self, statements: &[Statement], span: Span) -> &'v Node {
        let (statements, result) = match statements.split_last() {
            Some((Statement { kind: StatementKind::Return(result), .. }, earlier)) => {
                (earlier, result.as_ref())
            }
            _ => (statements, None),
        };
        let mut nodes: Vec<_> = statements.iter().map(|statement| self.statement(statement)).collect();
        nodes.push(self.optional(result));
        self.sequence(nodes, Slots::NONE, span)
    }

    fn sequence(&self, nodes: Vec<&'v Node>, locals: Slots, span: Span) -> &'v Node {
        match nodes[..] {
            [only] if locals.is_empty() => only,
            _ => Block::new(self.cx, nodes, locals).at(span),
        }
    }

    /// A local keeps its value from one run of its block to the next. Where nothing can tell, the
    /// block clears it instead, and compiled code need not carry it around the enclosing loops.
    fn block(&mut self, block: &syntax::Block) -> &'v Node {
        let mut nodes = Vec::new();
        for statement in &block.statements {
            nodes.push(match &statement.kind {
                StatementKind::Expression(Expression {
                    kind: ExpressionKind::Assign { local, value },
                    span,
                }) => {
                    let is_own = block.locals.binary_search_by_key(&local.index(), |own| own.index()).is_ok();
                    self.assign(*local, value, if is_own { FirstUse::Definition } else { FirstUse::Other })
                        .at(*span)
                }
                _ => self.statement(statement),
            });
        }
        let is_dead =
            |local: &&LocalId| !self.keeps_locals && self.uses[local.index()] == FirstUse::Definition;
        let dead: Vec<_> = block.locals.iter().filter(is_dead).map(|local| local.index()).collect();
        let mut runs = dead
            .chunk_by(|a, b| a + 1 == *b)
            .map(|run| Slots::from_to(self.slots[run[0]], self.slots[run[run.len() - 1]]));
        let innermost = self.sequence(nodes, runs.next().unwrap_or(Slots::NONE), block.span);
        runs.fold(innermost, |inner, run| self.sequence(vec![inner], run, block.span))
    }

    fn statement(&mut self, statement: &Statement) -> &'v Node {
        let cx = self.cx;
        let node = match &statement.kind {
            StatementKind::Expression(expression) => return self.expression(expression),
            StatementKind::If { condition, then, otherwise } => {
                let (condition, then) = (self.condition(condition), self.block(then));
                If::new(
                    cx,
                    condition,
                    then,
                    otherwise.as_ref().map_or(self.nil(), |otherwise| self.block(otherwise)),
                )
            }
            StatementKind::While { condition, body } => {
                While::new(cx, self.condition(condition), self.block(body))
            }
            StatementKind::Break => Jump::new(cx, Unwind::BREAK),
            StatementKind::Continue => Jump::new(cx, Unwind::CONTINUE),
            StatementKind::Return(result) => Return::new(cx, self.optional(result.as_ref())),
            StatementKind::Debugger => self.nil(),
        };
        node.at(statement.span)
    }

    fn condition(&mut self, condition: &Expression) -> &'v Node {
        use Operator::{Add, Divide, Multiply, Subtract};
        let node = self.expression(condition);
        match &condition.kind {
            ExpressionKind::Chain { rest, .. }
                if !matches!(rest[0].operator, Add | Subtract | Multiply | Divide) =>
            {
                node
            }
            _ => ToBoolean::new(self.cx, node).at(condition.span),
        }
    }

    fn optional(&mut self, expression: Option<&Expression>) -> &'v Node {
        expression.map_or(self.nil(), |expression| self.expression(expression))
    }

    fn slot(&mut self, local: LocalId, usage: FirstUse) -> Slot {
        if self.uses[local.index()] == FirstUse::None {
            self.uses[local.index()] = usage;
        }
        self.slots[local.index()]
    }

    fn assign(&mut self, local: LocalId, value: &Expression, usage: FirstUse) -> &'v Node {
        let value = self.expression(value);
        WriteLocal::new(self.cx, self.slot(local, usage), value)
    }

    fn expression(&mut self, expression: &Expression) -> &'v Node {
        let cx = self.cx;
        let node = match &expression.kind {
            ExpressionKind::Integer(int) => Constant::new(cx, Value::int(cx, *int)),
            ExpressionKind::BigInteger(int) => Constant::new(cx, Big::value(cx, (**int).clone())),
            ExpressionKind::String(text) => Constant::new(cx, Value::of(Str::new(cx, text))),
            ExpressionKind::Function(name) => Constant::new(cx, Value::of(builtins::function(cx, name))),
            ExpressionKind::Local(local) => ReadLocal::new(cx, self.slot(*local, FirstUse::Other)),
            ExpressionKind::Assign { local, value } => self.assign(*local, value, FirstUse::Other),
            ExpressionKind::Chain { first, rest } => {
                return rest
                    .iter()
                    .fold(self.expression(first), |left, operation| self.operation(left, operation));
            }
            ExpressionKind::Access { first, steps } => {
                return steps.iter().fold(self.expression(first), |receiver, step| self.step(receiver, step));
            }
        };
        node.at(expression.span)
    }

    fn operation(&mut self, left: &'v Node, Operation { operator, operand, span }: &Operation) -> &'v Node {
        let (cx, right) = (self.cx, self.expression(operand));
        let not = |comparison: &'v Node| Not::new(cx, comparison.at(*span));
        let node = match operator {
            Operator::Or => ShortCircuit::new(cx, left, right, true),
            Operator::And => ShortCircuit::new(cx, left, right, false),
            Operator::Less => Less::new(cx, left, right),
            Operator::LessOrEqual => LessOrEqual::new(cx, left, right),
            Operator::Greater => not(LessOrEqual::new(cx, left, right)),
            Operator::GreaterOrEqual => not(Less::new(cx, left, right)),
            Operator::Equal => Equal::new(cx, left, right),
            Operator::NotEqual => not(Equal::new(cx, left, right)),
            Operator::Add => Add::new(cx, left, right),
            Operator::Subtract => Subtract::new(cx, left, right),
            Operator::Multiply => Multiply::new(cx, left, right),
            Operator::Divide => Divide::new(cx, left, right),
        };
        node.at(*span)
    }

    fn step(&mut self, receiver: &'v Node, step: &Step) -> &'v Node {
        let cx = self.cx;
        let read = |name| ReadProperty::<Undefined>::new(cx, receiver, Str::new(cx, name));
        let write = |name, value| WriteProperty::<Undefined>::new(cx, receiver, Str::new(cx, name), value);
        let node = match &step.kind {
            StepKind::Property(name)
            | StepKind::Index(Expression { kind: ExpressionKind::String(name), .. }) => read(name),
            StepKind::Index(key) => ReadIndex::new(cx, receiver, self.expression(key)),
            StepKind::AssignProperty { name, value } => write(name, self.expression(value)),
            StepKind::AssignIndex { key, value } => match &key.kind {
                ExpressionKind::String(name) => write(name, self.expression(value)),
                _ => WriteIndex::new(cx, receiver, self.expression(key), self.expression(value)),
            },
            StepKind::Call(arguments) => Call::<Function>::new(
                cx,
                receiver,
                arguments.iter().map(|argument| self.expression(argument)).collect(),
            ),
        };
        node.at(step.span)
    }
}
