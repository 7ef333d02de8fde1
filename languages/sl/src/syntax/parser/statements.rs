//! The rules for functions, blocks and statements.

use super::{Parsed, Parser};
use crate::syntax::lexer::TokenKind;
use crate::syntax::tree::{Block, Expression, Function, Statement, StatementKind};

impl<'s> Parser<'s> {
    pub(super) fn program(&mut self) -> Parsed<Vec<Function<'s>>> {
        let mut functions = vec![self.function()?];
        while self.peek().kind != TokenKind::End {
            functions.push(self.function()?);
        }
        Ok(functions)
    }

    fn function(&mut self) -> Parsed<Function<'s>> {
        self.expect(TokenKind::Function, "`function`")?;
        let start = self.peek().span;
        let name = self.expect(TokenKind::Name, "a function name")?;
        self.expect(TokenKind::OpenParen, "`(`")?;
        let parameters = self.list(|parser| parser.expect(TokenKind::Name, "a parameter name"))?;
        for parameter in &parameters {
            self.scopes.declare(parameter);
        }
        let body = *self.block()?;
        let locals = self.scopes.leave_function();
        Ok(Function { name, span: self.span_from(start), parameters: parameters.len(), locals, body })
    }

    fn block(&mut self) -> Parsed<Box<Block<'s>>> {
        self.nested(|parser| {
            let start = parser.peek().span;
            parser.expect(TokenKind::OpenBrace, "`{`")?;
            let locals = parser.scopes.enter_block();
            let mut statements = Vec::new();
            while !parser.accept(TokenKind::CloseBrace) {
                statements.push(parser.statement()?);
            }
            parser.scopes.leave_block(&locals);
            Ok(Box::new(Block { statements, locals, span: parser.span_from(start) }))
        })
    }

    fn statement(&mut self) -> Parsed<Statement<'s>> {
        let start = self.peek().span;
        let kind = match self.peek().kind {
            TokenKind::If => self.if_statement()?,
            TokenKind::While => self.while_statement()?,
            _ => return self.simple_statement(),
        };
        Ok(Statement { kind, span: self.span_from(start) })
    }

    fn if_statement(&mut self) -> Parsed<StatementKind<'s>> {
        self.advance();
        let condition = self.condition()?;
        let then = self.block()?;
        let otherwise = if self.accept(TokenKind::Else) { Some(self.block()?) } else { None };
        Ok(StatementKind::If { condition, then, otherwise })
    }

    fn while_statement(&mut self) -> Parsed<StatementKind<'s>> {
        self.advance();
        let condition = self.condition()?;
        self.open_loops += 1;
        let body = self.block()?;
        self.open_loops -= 1;
        Ok(StatementKind::While { condition, body })
    }

    fn condition(&mut self) -> Parsed<Expression<'s>> {
        self.expect(TokenKind::OpenParen, "`(`")?;
        let condition = self.expression()?;
        self.expect(TokenKind::CloseParen, "`)`")?;
        Ok(condition)
    }

    /// A statement that ends in a semicolon.
    fn simple_statement(&mut self) -> Parsed<Statement<'s>> {
        let start = self.peek().span;
        let kind = match self.peek().kind {
            TokenKind::Break => self.loop_exit(StatementKind::Break)?,
            TokenKind::Continue => self.loop_exit(StatementKind::Continue)?,
            TokenKind::Debugger => {
                self.advance();
                StatementKind::Debugger
            }
            TokenKind::Return => {
                self.advance();
                let has_value = self.peek().kind != TokenKind::Semicolon;
                StatementKind::Return(has_value.then(|| self.expression()).transpose()?)
            }
            TokenKind::Name | TokenKind::Integer | TokenKind::String | TokenKind::OpenParen => {
                StatementKind::Expression(self.expression()?)
            }
            _ => return Err(self.expected("a statement or `}`")),
        };
        let span = self.span_from(start);
        self.expect(TokenKind::Semicolon, "`;`")?;
        Ok(Statement { kind, span })
    }

    fn loop_exit(&mut self, exit: StatementKind<'s>) -> Parsed<StatementKind<'s>> {
        if self.open_loops == 0 {
            return Err(self.error(&format!("`{}` outside a loop", self.peek().text)));
        }
        self.advance();
        Ok(exit)
    }
}
