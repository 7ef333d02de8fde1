//! SimpleLanguage (SL), Truffle's teaching language, on Lagotto.
//!
//! This crate is also the framework's manual. Read it in this order:
//!
//! | File | Shows |
//! |---|---|
//! | `nodes/arithmetic.rs` | specializing nodes: cases, guards, boundaries, a fallback |
//! | `nodes/logic.rs` | hand-written staged nodes, and profiles |
//! | `runtime/function.rs` | heap types, and state that the compiler folds |
//! | `runtime/integer.rs` | host data in the heap, and an operand type of one's own |
//! | `translate.rs` | building trees, mostly from stock nodes |
//! | `builtins/` | calling back into the guest, and walking the stack |
//!
//! ```
//! use lagotto::{Context, Options, Source};
//!
//! let context = Context::new(Options::default());
//! let source = Source::new("answer.sl", "function main() { return 6 * 7; }");
//! let result = context.run(&lagotto_sl::SimpleLanguage, &source).unwrap();
//! assert_eq!(context.enter(|cx| Ok(result.get(cx).as_int())).unwrap(), Some(42));
//! ```

#![forbid(unsafe_code)]

mod builtins;
mod nodes;
mod runtime;
pub mod syntax;
mod translate;

use std::sync::Arc;

use lagotto::prelude::*;
use lagotto::{Language, Source, SyntaxError};
use runtime::World;

/// The language. A program defines its functions, and then runs its `main`.
pub struct SimpleLanguage;

impl Language for SimpleLanguage {
    fn name(&self) -> &'static str {
        "sl"
    }

    fn parse<'v>(&self, cx: &'v Cx, source: &Arc<Source>) -> Result<&'v Target, SyntaxError> {
        let functions = syntax::parse(source.text())?;
        if !functions.iter().any(|function| function.name == translate::MAIN) {
            return Err(SyntaxError::new(0..0, "No function main() defined in SL source file."));
        }
        Ok(translate::program(cx, source, &functions))
    }

    fn parse_input<'v>(&self, cx: &'v Cx, source: &Arc<Source>) -> Result<&'v Target, SyntaxError> {
        Ok(translate::program(cx, source, &syntax::parse(source.text())?))
    }

    fn shows_result(&self) -> bool {
        true
    }

    fn display(&self, cx: &Cx, value: Value) -> String {
        runtime::display(cx, value).into_owned()
    }

    fn shut_down(&self, cx: &mut Cx) -> Result<(), Thrown> {
        while let Some(hook) = World::of(cx).take_shutdown_hook(cx) {
            hook.call(cx, &[])?;
        }
        Ok(())
    }
}
