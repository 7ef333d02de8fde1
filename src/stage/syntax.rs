//! The syntax tree of a staged function, as constant data that the macro writes.
//!
//! It holds no types. The macro has already resolved locals and labels to numbers and reduced
//! `while`, `for`, `?` and compound assignment to what is here.

#![allow(missing_docs, reason = "the variants mirror Rust's own syntax")]

use super::ops::{BinaryOp, UnaryOp};

/// A local variable, numbered within its function.
pub type Local = usize;
/// A block or loop that `break` can leave, numbered within its function.
pub type Target = usize;
/// A line in the function's file.
pub type Line = u32;
type Inner = &'static Expr;

pub struct Function {
    pub name: &'static str,
    pub file: &'static str,
    pub line: Line,
    pub locals: usize,
    pub parameters: &'static [Pattern],
    pub body: Expr,
}

pub enum Expr {
    /// An index into the description's constants.
    Constant(usize),
    Local(Local),
    Field(Inner, &'static str),
    Index(Inner, Inner),
    BorrowMut(Inner),
    Deref(Inner),
    Unary(UnaryOp, Inner),
    Binary(BinaryOp, Inner, Inner),
    And(Inner, Inner),
    Or(Inner, Inner),
    /// The operand, and an index into the description's types.
    Cast(Inner, usize),
    Assign(Inner, Inner),
    /// An index into the description's callees, and the arguments with any receiver first.
    Call(Line, usize, &'static [Expr]),
    /// An index into the description's types, the struct's or variant's name, and the fields.
    Construct(usize, &'static str, &'static [(&'static str, Expr)]),
    Tuple(&'static [Expr]),
    Array(&'static [Expr]),
    /// An index into the description's types, and the element.
    Repeat(usize, Inner),
    /// A `let` in a condition.
    Let(&'static Pattern, Inner),
    If(Inner, Inner, Inner),
    Match(Inner, &'static [Arm]),
    Block(&'static [Statement], Inner),
    Labelled(Target, Inner),
    Loop(Line, Target, Inner),
    Break(Target, Inner),
    Continue(Target),
    Panic(&'static str),
}

pub enum Statement {
    /// A pattern, its initializer and its `else` block.
    Let(Pattern, Expr, Option<Expr>),
    Expr(Expr),
}

pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

pub enum Pattern {
    Wild,
    Bind {
        local: Local,
        mutable: bool,
        inner: &'static Pattern,
    },
    /// The inclusive bounds of an integer, boolean or character.
    Range(i128, i128),
    /// An index into the description's constants.
    Constant(usize),
    /// The name of a struct or variant, empty for a tuple, and patterns for some of its fields.
    Fields(&'static str, &'static [(&'static str, Pattern)]),
    /// The alternatives, and the locals that each of them binds.
    Or(&'static [Pattern], &'static [Local]),
}
