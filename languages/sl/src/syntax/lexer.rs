//! Splits source text into tokens.
//!
//! Lexing never fails. Bad text becomes a token that no rule of the grammar accepts, so that the parser
//! reports whichever fault comes first.

use lagotto::Span;
use logos::{Lexer, Logos};

use super::tree::Operator;

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'s> {
    pub kind: TokenKind,
    pub text: &'s str,
    pub span: Span,
}

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TokenKind {
    #[token("function")]
    Function,
    #[token("if")]
    If,
    #[token("else")]
    Else,
    #[token("while")]
    While,
    #[token("break")]
    Break,
    #[token("continue")]
    Continue,
    #[token("return")]
    Return,
    #[token("debugger")]
    Debugger,

    #[regex("[A-Za-z_$][A-Za-z_$0-9]*")]
    Name,
    #[regex("0|[1-9][0-9]*")]
    Integer,
    #[regex(r#""[^"\r\n]*""#)]
    String,

    #[token("||", |_| Operator::Or)]
    #[token("&&", |_| Operator::And)]
    #[token("<", |_| Operator::Less)]
    #[token("<=", |_| Operator::LessOrEqual)]
    #[token(">", |_| Operator::Greater)]
    #[token(">=", |_| Operator::GreaterOrEqual)]
    #[token("==", |_| Operator::Equal)]
    #[token("!=", |_| Operator::NotEqual)]
    #[token("+", |_| Operator::Add)]
    #[token("-", |_| Operator::Subtract)]
    #[token("*", |_| Operator::Multiply)]
    #[token("/", |_| Operator::Divide)]
    Operator(Operator),

    #[token("=")]
    Assign,
    #[token(".")]
    Dot,
    #[token(",")]
    Comma,
    #[token(";")]
    Semicolon,
    #[token("(")]
    OpenParen,
    #[token(")")]
    CloseParen,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,

    /// White space or a comment. The parser never sees it.
    #[regex(r"[ \t\r\n\f]+")]
    #[regex(r"//[^\r\n]*", allow_greedy = true)]
    #[token("/*", block_comment)]
    Trivia,

    #[regex(r#""[^"\r\n]*"#)]
    UnterminatedString,
    UnterminatedComment,
    #[regex("0[0-9]+")]
    LeadingZero,
    Stray,

    End,
}

/// The tokens of `text`. The last one, and no other, is [`TokenKind::End`].
pub(super) fn tokenize(text: &str) -> Vec<Token<'_>> {
    let mut tokens: Vec<_> = TokenKind::lexer(text)
        .spanned()
        .map(|(kind, range)| Token {
            kind: kind.unwrap_or(TokenKind::Stray),
            text: &text[range.clone()],
            span: range.into(),
        })
        .filter(|token| token.kind != TokenKind::Trivia)
        .collect();
    // What is missing at the end belongs after the last token, not on a blank line below it.
    let end = tokens.last().map_or(0, |last| last.span.end);
    tokens.push(Token { kind: TokenKind::End, text: "", span: Span { start: end, end } });
    tokens
}

fn block_comment(lexer: &mut Lexer<'_, TokenKind>) -> TokenKind {
    let rest = lexer.remainder();
    let (length, kind) = match rest.find("*/") {
        Some(close) => (close + "*/".len(), TokenKind::Trivia),
        None => (rest.len(), TokenKind::UnterminatedComment),
    };
    lexer.bump(length);
    kind
}
