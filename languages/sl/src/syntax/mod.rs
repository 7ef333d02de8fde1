//! From SL source text to a syntax tree whose names are resolved. Nothing here knows about nodes.
//!
//! ```text
//! program    = function+
//! function   = "function" NAME "(" [NAME {"," NAME}] ")" block
//! block      = "{" {statement} "}"
//! statement  = "while" "(" expression ")" block
//!            | "if" "(" expression ")" block ["else" block]
//!            | ("break" | "continue" | "debugger" | "return" [expression] | expression) ";"
//! expression = operand {OPERATOR operand}
//! operand    = INTEGER | STRING | "(" expression ")" | NAME {step}
//! step       = "." NAME | "[" expression "]" | "(" [expression {"," expression}] ")" | "=" expression
//! ```
//!
//! From loosest to tightest the operators are `||`, `&&`, the comparisons, `+ -` and `* /`. Comparisons do
//! not chain, and the others group to the left.
//!
//! Assignment is a step, not an operator, so `1 + x = 2 * 3` adds 1 to the value of `x = 2 * 3`.

mod lexer;
mod parser;
mod scopes;
#[cfg(test)]
mod tests;
mod tree;

pub use parser::{MAX_NESTING, parse};
pub use tree::{
    Block, Expression, ExpressionKind, Function, LocalId, Operation, Operator, Statement, StatementKind,
    Step, StepKind,
};
