//! The rules for expressions.

use lagotto::Span;

use super::{Parsed, Parser};
use crate::syntax::lexer::TokenKind;
use crate::syntax::tree::{Expression, ExpressionKind, Operation, Operator, Step, StepKind};

/// How tightly an operator binds, from loosest to tightest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Or,
    And,
    Comparison,
    Sum,
    Product,
}

impl Precedence {
    fn of(operator: Operator) -> Precedence {
        use Operator::*;
        match operator {
            Or => Precedence::Or,
            And => Precedence::And,
            Less | LessOrEqual | Greater | GreaterOrEqual | Equal | NotEqual => Precedence::Comparison,
            Add | Subtract => Precedence::Sum,
            Multiply | Divide => Precedence::Product,
        }
    }
}

/// A chain whose last operator still waits for its right operand.
struct OpenChain<'s> {
    first: Box<Expression<'s>>,
    rest: Vec<Operation<'s>>,
    waiting: Operator,
}

impl<'s> OpenChain<'s> {
    fn precedence(&self) -> Precedence {
        Precedence::of(self.waiting)
    }

    fn supply(&mut self, operand: Expression<'s>) {
        let span = self.first.span.to(operand.span);
        self.rest.push(Operation { operator: self.waiting, operand, span });
    }

    fn close(mut self, last: Expression<'s>) -> Expression<'s> {
        let span = self.first.span.to(last.span);
        self.supply(last);
        Expression { kind: ExpressionKind::Chain { first: self.first, rest: self.rest }, span }
    }
}

/// The open chains of one expression, each binding tighter than the one before. A rule for each precedence
/// would keep them on the native stack, and multiply what a level of nesting costs there.
#[derive(Default)]
struct OpenChains<'s>(Vec<OpenChain<'s>>);

impl<'s> OpenChains<'s> {
    /// Whether `operator` may come next: anything may, but a comparison of a comparison.
    fn admit(&self, operator: Operator) -> bool {
        Precedence::of(operator) != Precedence::Comparison
            || self.0.iter().all(|chain| chain.precedence() != Precedence::Comparison)
    }

    fn push(&mut self, mut operand: Expression<'s>, operator: Operator) {
        let precedence = Precedence::of(operator);
        while let Some(tighter) = self.0.pop_if(|chain| chain.precedence() > precedence) {
            operand = tighter.close(operand);
        }
        match self.0.last_mut() {
            Some(chain) if chain.precedence() == precedence => {
                chain.supply(operand);
                chain.waiting = operator;
            }
            _ => self.0.push(OpenChain { first: Box::new(operand), rest: Vec::new(), waiting: operator }),
        }
    }

    fn close(self, last: Expression<'s>) -> Expression<'s> {
        self.0.into_iter().rfold(last, |operand, chain| chain.close(operand))
    }
}

impl<'s> Parser<'s> {
    pub(super) fn expression(&mut self) -> Parsed<Expression<'s>> {
        self.nested(|parser| {
            let mut chains = OpenChains::default();
            loop {
                let operand = parser.operand()?;
                match parser.peek().kind {
                    TokenKind::Operator(operator) if chains.admit(operator) => {
                        parser.advance();
                        chains.push(operand, operator);
                    }
                    // A second comparison is no fault yet: `x = a < b == c` compares the assignment with `c`.
                    _ => return Ok(chains.close(operand)),
                }
            }
        })
    }

    fn operand(&mut self) -> Parsed<Expression<'s>> {
        let start = self.peek().span;
        let kind = match self.peek().kind {
            TokenKind::Name => return self.access(),
            TokenKind::Integer => integer(self.advance()),
            TokenKind::String => ExpressionKind::String(self.advance().trim_matches('"')),
            TokenKind::OpenParen => {
                self.advance();
                let inner = self.expression()?;
                self.expect(TokenKind::CloseParen, "`)`")?;
                inner.kind
            }
            _ => return Err(self.expected("an expression")),
        };
        Ok(Expression { kind, span: self.span_from(start) })
    }

    /// A name and the steps that follow it.
    fn access(&mut self) -> Parsed<Expression<'s>> {
        let first = self.name()?;
        let mut steps = Vec::new();
        while let Some(step) = self.step(first.span)? {
            steps.push(step);
        }
        if steps.is_empty() {
            return Ok(first);
        }
        let span = self.span_from(first.span);
        Ok(Expression { kind: ExpressionKind::Access { first: Box::new(first), steps }, span })
    }

    /// A name that is read or assigned.
    fn name(&mut self) -> Parsed<Expression<'s>> {
        let start = self.peek().span;
        let name = self.advance();
        let kind = match self.scopes.resolve(name) {
            Some(local) if self.accept(TokenKind::Assign) => {
                ExpressionKind::Assign { local, value: Box::new(self.expression()?) }
            }
            Some(local) => ExpressionKind::Local(local),
            // No `=` follows, or the name would have been declared.
            None => ExpressionKind::Function(name),
        };
        Ok(Expression { kind, span: self.span_from(start) })
    }

    fn step(&mut self, start: Span) -> Parsed<Option<Step<'s>>> {
        let kind = match self.peek().kind {
            TokenKind::Dot => self.property()?,
            TokenKind::OpenBracket => self.index()?,
            TokenKind::OpenParen => {
                self.advance();
                StepKind::Call(self.list(Self::expression)?)
            }
            // Whatever can be assigned has taken its own `=`.
            TokenKind::Assign => {
                return Err(self.error("invalid assignment target: `=` must follow a variable or a property"));
            }
            _ => return Ok(None),
        };
        Ok(Some(Step { kind, span: self.span_from(start) }))
    }

    fn property(&mut self) -> Parsed<StepKind<'s>> {
        self.advance();
        let name = self.expect(TokenKind::Name, "a property name")?;
        Ok(if self.accept(TokenKind::Assign) {
            StepKind::AssignProperty { name, value: self.expression()? }
        } else {
            StepKind::Property(name)
        })
    }

    fn index(&mut self) -> Parsed<StepKind<'s>> {
        self.advance();
        let key = self.expression()?;
        self.expect(TokenKind::CloseBracket, "`]`")?;
        Ok(if self.accept(TokenKind::Assign) {
            StepKind::AssignIndex { key: Box::new(key), value: self.expression()? }
        } else {
            StepKind::Index(key)
        })
    }
}

fn integer<'s>(digits: &str) -> ExpressionKind<'s> {
    match digits.parse() {
        Ok(small) => ExpressionKind::Integer(small),
        Err(_) => ExpressionKind::BigInteger(Box::new(digits.parse().expect("the token holds only digits"))),
    }
}
