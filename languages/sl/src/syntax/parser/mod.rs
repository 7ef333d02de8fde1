//! A recursive-descent parser that stops at the first fault. This file holds its state and its moves over
//! the tokens; the rules of the grammar are in the two below it.

mod expressions;
mod statements;

use lagotto::{Source, Span, SyntaxError};

use super::lexer::{Token, TokenKind, tokenize};
use super::scopes::Scopes;
use super::tree::Function;

/// How many blocks and expressions may be open at once. An expression opens in a statement, in parentheses,
/// as an argument or a key, and after `=`. Operands and steps in a row are not limited.
///
/// At this depth, parsing and dropping the tree fit the 2 MiB stack that Rust gives a new thread.
pub const MAX_NESTING: usize = 1000;

/// Parses a program into its functions, of which there is at least one.
pub fn parse(text: &str) -> Result<Vec<Function<'_>>, SyntaxError> {
    if text.len() > Source::MAX_LEN {
        return Err(SyntaxError::new(0..0, format!("the source is longer than {} bytes", Source::MAX_LEN)));
    }
    let tokens = tokenize(text);
    let scopes = Scopes::new(&tokens);
    Parser { tokens, next: 0, scopes, nesting: 0, open_loops: 0 }.program().map_err(|error| *error)
}

/// The error is boxed to keep the frames of the recursive rules small.
type Parsed<T> = Result<T, Box<SyntaxError>>;

struct Parser<'s> {
    tokens: Vec<Token<'s>>,
    /// Always in bounds, since no rule consumes [`TokenKind::End`].
    next: usize,
    scopes: Scopes<'s>,
    nesting: usize,
    open_loops: usize,
}

impl<'s> Parser<'s> {
    fn peek(&self) -> &Token<'s> {
        &self.tokens[self.next]
    }

    /// Consumes the next token, and returns its text.
    fn advance(&mut self) -> &'s str {
        let text = self.peek().text;
        self.next += 1;
        text
    }

    /// Consumes the next token if it is a `kind`.
    fn accept(&mut self, kind: TokenKind) -> bool {
        let found = self.peek().kind == kind;
        if found {
            self.advance();
        }
        found
    }

    /// Consumes a `kind` and returns its text, or reports that `wanted` is missing.
    fn expect(&mut self, kind: TokenKind, wanted: &str) -> Parsed<&'s str> {
        if self.peek().kind == kind { Ok(self.advance()) } else { Err(self.expected(wanted)) }
    }

    /// From `start` to the end of the token consumed last.
    fn span_from(&self, start: Span) -> Span {
        start.to(self.tokens[self.next - 1].span)
    }

    /// Parses what follows a `(`: items between commas, and the `)`.
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(TokenKind::CloseParen) {
            if !items.is_empty() {
                self.expect(TokenKind::Comma, "`,` or `)`")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Runs `rule` one level deeper. Every unbounded recursion of the parser passes through here.
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_NESTING {
            return Err(self.too_deep());
        }
        self.nesting += 1;
        let parsed = rule(self);
        self.nesting -= 1;
        parsed
    }

    #[cold]
    fn too_deep(&self) -> Box<SyntaxError> {
        self.error(&format!("nesting is deeper than the limit of {MAX_NESTING} levels"))
    }

    /// The error for a next token that is not `wanted`. One that is wrong anywhere says why instead.
    #[cold]
    fn expected(&self, wanted: &str) -> Box<SyntaxError> {
        let Token { kind, text, span } = *self.peek();
        let found = match kind {
            TokenKind::UnterminatedComment => {
                // The token runs to the end of the source, which is too much to quote.
                let opening = Span { end: span.start + "/*".len() as u32, ..span };
                return Box::new(SyntaxError::new(opening, "unterminated comment: no `*/` follows"));
            }
            TokenKind::UnterminatedString => {
                return self.error("unterminated string: no `\"` ends it on its line");
            }
            TokenKind::LeadingZero => return self.error("an integer cannot have a leading zero"),
            TokenKind::Stray => {
                return self.error(&format!("unexpected character `{}`", text.escape_debug()));
            }
            TokenKind::End => "the end of the input",
            TokenKind::String => "a string",
            _ => &format!("`{text}`"),
        };
        self.error(&format!("expected {wanted}, found {found}"))
    }

    /// An error at the next token.
    #[cold]
    fn error(&self, message: &str) -> Box<SyntaxError> {
        Box::new(SyntaxError::new(self.peek().span, message))
    }
}
