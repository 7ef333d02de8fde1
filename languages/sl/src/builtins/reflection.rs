//! The builtins with which a program looks at itself, and changes itself.

use std::ops::ControlFlow;

use lagotto::prelude::*;
use lagotto::{Activation, Language, Source};

use crate::runtime::{display, type_error};
use crate::{SimpleLanguage, syntax, translate};

pub fn define_function<'v>(
    cx: &'v mut Cx,
    site: &'v Node,
    [code, _]: [Value<'v>; 2],
) -> Result<Value<'v>, Thrown> {
    let text = code.downcast::<Str>().ok_or_else(|| type_error(cx, site, "defineFunction", code, None))?;
    let source = Source::new("[defineFunction]", text.text(cx));
    let functions = syntax::parse(source.text()).map_err(|error| cx.raise_syntax_error(&source, error))?;
    translate::definitions(cx, &source, &functions).for_each(|(function, body)| function.define(cx, body));
    Ok(code)
}

pub fn eval<'v>(
    cx: &'v mut Cx,
    site: &'v Node,
    [language, code]: [Value<'v>; 2],
) -> Result<Value<'v>, Thrown> {
    let (Some(name), Some(text)) = (language.downcast::<Str>(), code.downcast::<Str>()) else {
        return Err(type_error(cx, site, "eval", language, Some(code)));
    };
    if name.text(cx) != SimpleLanguage.name() {
        return Err(cx.raise(
            site,
            format!("No language for id {} found. Supported languages are: [sl]", name.text(cx)),
        ));
    }
    let source = Source::new("(eval)", text.text(cx));
    // The call may collect garbage, so what outlives it has to be in a `Root`. Anything else would not compile.
    let program = cx.parse(&source, |cx| SimpleLanguage.parse_input(cx, &source))?;
    Ok(program.call(cx, &[])?.get(cx))
}

/// Visits the functions that led to the running builtin, innermost first, up to their program.
///
/// An activation looks the same whether it is interpreted, compiled or inlined.
fn walk_callers<'v>(cx: &'v Cx, mut visit: impl FnMut(&Activation<'v, '_>) -> ControlFlow<()>) {
    let mut is_builtin = true;
    cx.walk_stack(None, |activation| match activation.target().source() {
        _ if std::mem::take(&mut is_builtin) => ControlFlow::Continue(()),
        Some(_) => visit(activation),
        None => ControlFlow::Break(()),
    });
}

pub fn stacktrace<'v>(cx: &'v mut Cx, site: &'v Node, _: [Value<'v>; 2]) -> Result<Value<'v>, Thrown> {
    let (mut text, mut fits) = (String::new(), Ok(()));
    walk_callers(cx, |activation| {
        text += &format!("\nFrame: root {}", activation.target().name());
        fits = activation.locals().try_for_each(|(name, _, value)| {
            text += &format!(", {name}={}", display(cx, value));
            Str::check_len(cx, site, text.len())
        });
        if fits.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    fits.map(|()| Value::of(Str::new(cx, text.trim_start())))
}

/// Assigns the caller's local `hello`. A compiled caller goes on in the interpreter.
pub fn hello_equals_world<'v>(cx: &'v mut Cx, _: &'v Node, _: [Value<'v>; 2]) -> Result<Value<'v>, Thrown> {
    let world = Value::of(Str::new(cx, "world"));
    walk_callers(cx, |caller| {
        caller.find_local("hello").into_iter().for_each(|slot| caller.set_local(slot, world));
        ControlFlow::Break(())
    });
    Ok(world)
}
