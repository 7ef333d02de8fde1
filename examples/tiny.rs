//! Tiny: a whole language, with a JIT and a command line.
//!
//! ```text
//! cargo run --release --example tiny -- --trace-compilation examples/fib.tiny
//!
//! sequence   = [expression {";" expression} [";"]]
//! block      = "{" sequence "}"
//! expression = operand {("<" | ">" | "==" | "+" | "-" | "*" | "/") operand}
//! operand    = NUMBER | NAME | NAME "=" expression | NAME "(" [expression {"," expression}] ")"
//!            | "(" expression ")" | "print" expression | "while" expression block
//!            | "if" expression block ["else" block] | "fn" NAME "(" [NAME {"," NAME}] ")" block
//! ```
//!
//! Everything has a value. Variables are local to their function, and functions are global.

#![forbid(unsafe_code)]

use std::sync::Arc;

use lagotto::nodes::{
    Block, Call, Closure, Constant, Global, If, MakeClosure, ReadGlobal, ReadLocal, While, WriteGlobal,
    WriteLocal,
};
use lagotto::prelude::*;
use lagotto::{Language, Source, Span, SyntaxError};

/// Every operator. A plain field is a constant to the compiler, so only one arm of a `match` is compiled.
#[node]
struct Binary {
    operator: char,
    left: Child,
    right: Child,
}

#[specialize(left, right)]
impl Binary {
    /// On `None`, the operands go on to the cases below, and end in the fallback.
    #[case(partial)]
    fn integers(&self, cx: &Cx, left: i64, right: i64) -> Option<Value> {
        Some(match self.operator {
            '+' => Value::int(cx, left.checked_add(right)?),
            '-' => Value::int(cx, left.checked_sub(right)?),
            '*' => Value::int(cx, left.checked_mul(right)?),
            '/' => Value::int(cx, left.checked_div(right)?),
            '<' => Value::bool(left < right),
            '>' => Value::bool(left > right),
            _ => Value::bool(left == right),
        })
    }

    /// The cast lets `right` be an integer too. It is compiled only once the node has met one.
    #[case]
    fn float_first(&self, cx: &Cx, left: f64, #[cast(to_float)] right: f64) -> Value {
        match self.operator {
            '+' => Value::float(cx, left + right),
            '-' => Value::float(cx, left - right),
            '*' => Value::float(cx, left * right),
            '/' => Value::float(cx, left / right),
            '<' => Value::bool(left < right),
            '>' => Value::bool(left > right),
            _ => Value::bool(left == right),
        }
    }

    /// One case that cast both operands would accept two integers, and disagree with `integers`.
    #[case]
    fn float_second(&self, cx: &Cx, #[cast(to_float)] left: f64, right: f64) -> Value {
        self.float_first(cx, left, right)
    }

    /// A boundary is any Rust. Compiled code calls it.
    #[fallback]
    #[boundary]
    fn undefined(&self, cx: &Cx, left: Value, right: Value) -> Thrown {
        cx.raise(self.node(), format!("this operation has no result for {left:?} and {right:?}"))
    }
}

#[staged]
fn to_float(_: &Cx, int: i64) -> f64 {
    int as f64
}

#[node]
struct Print {
    value: Child,
}

#[specialize(value)]
impl Print {
    #[case]
    #[boundary]
    fn print(&self, cx: &Cx, value: Value) -> Result<(), Thrown> {
        cx.print(self.node(), &[format!("{value:?}\n").as_bytes()])
    }
}

/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 3] = [&["<", ">", "=="], &["+", "-"], &["*", "/"]];

/// Keeps the parser's recursion within its stack.
const MAX_NESTING: usize = 200;

type Parsed<T> = Result<T, SyntaxError>;

/// Builds nodes straight from the text. Nothing is collected while it borrows the context.
struct Parser<'v, 's> {
    cx: &'v Cx,
    source: &'s Arc<Source>,
    /// The offset just past the last token that was taken.
    end: usize,
    nesting: usize,
    /// The variables of the function that is being parsed.
    layout: FrameLayout,
}

impl<'v, 's> Parser<'v, 's> {
    /// The next token, which is empty at the end of the text.
    fn peek(&self) -> (&'s str, Span) {
        let text = self.source.text();
        let rest = text[self.end..].trim_start();
        let len = match rest.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '.') {
            Some(0) if rest.starts_with("==") => 2,
            Some(0) => rest.ceil_char_boundary(1),
            word => word.unwrap_or(rest.len()),
        };
        let start = text.len() - rest.len();
        (&rest[..len], (start..start + len).into())
    }

    fn take_if(&mut self, is_wanted: impl Fn(&str) -> bool) -> Option<&'s str> {
        let (token, span) = Some(self.peek()).filter(|(token, _)| is_wanted(token))?;
        self.end = span.end as usize;
        Some(token)
    }

    fn eat(&mut self, wanted: &str) -> bool {
        self.take_if(|token| token == wanted).is_some()
    }

    fn error(&self, message: impl Into<String>) -> SyntaxError {
        SyntaxError::new(self.peek().1, message)
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.error(format!("expected `{token}`"))) }
    }

    fn name(&mut self) -> Parsed<&'s str> {
        self.take_if(|token| token.starts_with(char::is_alphabetic))
            .ok_or_else(|| self.error("expected a name"))
    }

    /// Items with `separator` between them, up to `close`.
    fn list<T>(&mut self, separator: &str, close: &str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if self.peek().0 != close {
                self.expect(separator)?;
            }
        }
        Ok(items)
    }

    fn sequence(&mut self, close: &str) -> Parsed<&'v Node> {
        let start = self.peek().1.start as usize;
        let expressions = self.list(";", close, Self::expression)?;
        Ok(Block::new(self.cx, expressions, Slots::NONE).at(start..self.end))
    }

    fn block(&mut self) -> Parsed<&'v Node> {
        self.expect("{")?;
        self.sequence("}")
    }

    fn expression(&mut self) -> Parsed<&'v Node> {
        if self.nesting == MAX_NESTING {
            return Err(self.error(format!("nesting is deeper than the limit of {MAX_NESTING} levels")));
        }
        self.nesting += 1;
        let node = self.binary(0);
        self.nesting -= 1;
        node
    }

    fn binary(&mut self, level: usize) -> Parsed<&'v Node> {
        let start = self.peek().1.start as usize;
        let Some(operators) = OPERATORS.get(level) else {
            return Ok(self.operand()?.at(start..self.end));
        };
        let mut left = self.binary(level + 1)?;
        while let Some(token) = self.take_if(|token| operators.contains(&token)) {
            let right = self.binary(level + 1)?;
            left = Binary::new(self.cx, token.as_bytes()[0].into(), left, right).at(start..self.end);
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<&'v Node> {
        let (cx, (token, span)) = (self.cx, self.peek());
        self.end = span.end as usize;
        Ok(match token {
            "(" => self.expression().and_then(|inner| self.expect(")").map(|()| inner))?,
            "print" => Print::new(cx, self.expression()?),
            "while" => While::new(cx, self.expression()?, self.block()?),
            "if" => {
                let (condition, then) = (self.expression()?, self.block()?);
                let otherwise = if self.eat("else") { self.block()? } else { Constant::new(cx, Value::NIL) };
                If::new(cx, condition, then, otherwise)
            }
            "fn" => self.function()?,
            name if name.starts_with(char::is_alphabetic) => self.use_of(name, span)?,
            number => match (number.parse(), number.parse()) {
                (Ok(int), _) => Constant::new(cx, Value::int(cx, int)),
                (_, Ok(float)) => Constant::new(cx, Value::float(cx, float)),
                _ => return Err(SyntaxError::new(span, "expected an expression")),
            },
        })
    }

    /// A call, an assignment or a variable.
    fn use_of(&mut self, name: &str, span: Span) -> Parsed<&'v Node> {
        let cx = self.cx;
        if self.eat("(") {
            let callee = ReadGlobal::new(cx, global(cx, name));
            Ok(Call::<Closure>::new(cx, callee, self.list(",", ")", Self::expression)?))
        } else if self.eat("=") {
            let value = self.expression()?;
            Ok(WriteLocal::new(cx, self.layout.find(name).unwrap_or_else(|| self.layout.local(name)), value))
        } else {
            let unknown = || SyntaxError::new(span, format!("there is no variable `{name}`"));
            Ok(ReadLocal::new(cx, self.layout.find(name).ok_or_else(unknown)?))
        }
    }

    fn function(&mut self) -> Parsed<&'v Node> {
        let (cx, name) = (self.cx, self.name()?);
        self.expect("(")?;
        let layout = FrameLayout::new(self.list(",", ")", Self::name)?);
        let outer = std::mem::replace(&mut self.layout, layout);
        let body = self.block()?;
        let target =
            Target::new(cx, name, Some(self.source), std::mem::replace(&mut self.layout, outer), body);
        Ok(WriteGlobal::new(cx, global(cx, name), MakeClosure::new(cx, target, Vec::new())))
    }
}

/// The variable that holds the function `name`. Until it is redefined, a call of it needs no check.
fn global<'v>(cx: &'v Cx, name: &str) -> &'v Global {
    struct Functions(Root<Table>);
    let Functions(table) = cx.local(|| Functions(Root::new(cx, Table::new(cx))));
    Global::in_table(cx, table.get(cx), name)
}

/// The language.
pub struct Tiny;

impl Language for Tiny {
    fn name(&self) -> &'static str {
        "tiny"
    }

    fn parse<'v>(&self, cx: &'v Cx, source: &Arc<Source>) -> Parsed<&'v Target> {
        let mut parser = Parser { cx, source, end: 0, nesting: 0, layout: FrameLayout::new([]) };
        let body = parser.sequence("")?;
        Ok(Target::new(cx, "<program>", Some(source), parser.layout, body))
    }
}

fn main() -> std::process::ExitCode {
    lagotto::launcher::main(&[&Tiny])
}
