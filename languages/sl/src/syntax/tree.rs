//! The syntax tree. It borrows its names and strings from the source text.
//!
//! Whatever the source writes in a row is a `Vec` here, so a tree is deep only where the source nests, and
//! [`MAX_NESTING`](super::MAX_NESTING) bounds any recursive walk of it.

use lagotto::Span;
use num_bigint::BigInt;

/// A function definition.
#[derive(Debug)]
pub struct Function<'s> {
    /// Its name. A program may define a name twice; the later definition holds.
    pub name: &'s str,
    /// From the name to the closing brace.
    pub span: Span,
    /// How many of `locals` are parameters. A parameter hides an earlier one of the same name.
    pub parameters: usize,
    /// The name of each [`LocalId`]: the parameters, then each block's locals in the order that the blocks
    /// open. `stacktrace()` lists them in this order.
    pub locals: Vec<&'s str>,
    /// What it does.
    pub body: Block<'s>,
}

/// One of a function's local variables. Blocks that do not enclose one another never share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LocalId(pub(super) u32);

impl LocalId {
    /// Its place in [`Function::locals`].
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Statements between braces.
#[derive(Debug)]
pub struct Block<'s> {
    /// The statements, in order.
    pub statements: Vec<Statement<'s>>,
    /// The locals that this block declares.
    pub locals: Vec<LocalId>,
    /// From brace to brace.
    pub span: Span,
}

/// A statement.
#[derive(Debug)]
pub struct Statement<'s> {
    /// Which statement it is.
    pub kind: StatementKind<'s>,
    /// All of it, less any final semicolon.
    pub span: Span,
}

/// The forms of a [`Statement`].
#[derive(Debug)]
pub enum StatementKind<'s> {
    /// `expression;`
    Expression(Expression<'s>),
    /// `if (condition) { then } else { otherwise }`
    If {
        /// Chooses the branch.
        condition: Expression<'s>,
        /// Runs if the condition is true.
        then: Box<Block<'s>>,
        /// Runs if the condition is false.
        otherwise: Option<Box<Block<'s>>>,
    },
    /// `while (condition) { body }`
    While {
        /// Tested before each iteration.
        condition: Expression<'s>,
        /// One iteration.
        body: Box<Block<'s>>,
    },
    /// `break;`, always inside a loop.
    Break,
    /// `continue;`, always inside a loop.
    Continue,
    /// `return;` or `return value;`
    Return(Option<Expression<'s>>),
    /// `debugger;`
    Debugger,
}

/// An expression.
#[derive(Debug)]
pub struct Expression<'s> {
    /// Which expression it is.
    pub kind: ExpressionKind<'s>,
    /// All of it, with any parentheses around it. An error in one of its operations or steps belongs at
    /// [`Operation::span`] or [`Step::span`], which leave those parentheses out.
    pub span: Span,
}

/// The forms of an [`Expression`].
#[derive(Debug)]
pub enum ExpressionKind<'s> {
    /// An integer literal that fits 64 bits. It is never negative: SL has no unary minus.
    Integer(i64),
    /// An integer literal that does not fit 64 bits.
    BigInteger(Box<BigInt>),
    /// A string literal, less its quotes. SL has no escapes.
    String(&'s str),
    /// The name of a local, which may not have been assigned yet.
    Local(LocalId),
    /// Any other name. It denotes a function, which may not have been defined yet.
    Function(&'s str),
    /// `local = value`, which yields the value.
    Assign {
        /// Where the value goes.
        local: LocalId,
        /// The right-hand side.
        value: Box<Expression<'s>>,
    },
    /// Binary operators of one precedence, applied from left to right: `a - b + c`.
    Chain {
        /// The leftmost operand.
        first: Box<Expression<'s>>,
        /// Never empty. A comparison is always alone.
        rest: Vec<Operation<'s>>,
    },
    /// Property accesses and calls, each applied to the value of the one before: `a.b[c](d).e = f`.
    Access {
        /// A `Local`, a `Function` or an `Assign`.
        first: Box<Expression<'s>>,
        /// Never empty.
        steps: Vec<Step<'s>>,
    },
}

/// One link of a [`Chain`](ExpressionKind::Chain). Its left operand is the chain so far.
#[derive(Debug)]
pub struct Operation<'s> {
    /// What it does.
    pub operator: Operator,
    /// The right operand.
    pub operand: Expression<'s>,
    /// From the start of the chain to the end of the right operand.
    pub span: Span,
}

/// A binary operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// `||`
    Or,
    /// `&&`
    And,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
    /// `==`
    Equal,
    /// `!=`
    NotEqual,
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`
    Divide,
}

/// One link of an [`Access`](ExpressionKind::Access). Its receiver, or callee, is the access so far.
#[derive(Debug)]
pub struct Step<'s> {
    /// What it does.
    pub kind: StepKind<'s>,
    /// From the start of the access to the end of this step.
    pub span: Span,
}

/// The forms of a [`Step`]. The receiver is evaluated first, and then the fields in order.
#[derive(Debug)]
pub enum StepKind<'s> {
    /// `.name`
    Property(&'s str),
    /// `[key]`
    Index(Expression<'s>),
    /// `.name = value`, which yields the value.
    AssignProperty {
        /// The property.
        name: &'s str,
        /// The right-hand side.
        value: Expression<'s>,
    },
    /// `[key] = value`, which yields the value.
    AssignIndex {
        /// Names the property.
        key: Box<Expression<'s>>,
        /// The right-hand side.
        value: Expression<'s>,
    },
    /// `(arguments)`
    Call(Vec<Expression<'s>>),
}
