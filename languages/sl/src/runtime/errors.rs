//! SL's run-time errors, in its own words.
//!
//! `#[boundary]` marks ordinary Rust that staged code may call. The compiler emits a call to it and
//! does not look inside.

use std::ops::ControlFlow;
use std::path::Path;

use lagotto::prelude::*;

use super::{TypeName, display};

/// `operation` is not defined for `first`, or for `first` and `second`.
#[boundary]
#[cold]
pub fn type_error(
    cx: &Cx,
    site: &Node,
    operation: &'static str,
    first: Value,
    second: Option<Value>,
) -> Thrown {
    let mut place = String::new();
    cx.walk_stack(Some(site), |activation| {
        if let Some(position) = activation.position() {
            let file = Path::new(position.source().name()).file_name().unwrap_or_default().display();
            place = format!(" at {file} line {} col {}", position.line(), position.column());
        }
        ControlFlow::Break(())
    });
    let describe = |value| match (TypeName::of(value), display(cx, value)) {
        (None | Some(TypeName::Null), text) => text.into_owned(),
        (Some(TypeName::String), text) => format!("String \"{text}\""),
        (Some(ty), text) => format!("{} {text}", ty.as_str()),
    };
    let operands: Vec<_> = std::iter::once(first).chain(second).map(describe).collect();
    cx.raise(
        site,
        format!("Type error{place}: operation \"{operation}\" not defined for {}", operands.join(", ")),
    )
}

#[boundary]
#[cold]
pub fn undefined_function(cx: &Cx, site: &Node, callee: Value) -> Thrown {
    cx.raise(site, format!("Undefined function: {}", display(cx, callee)))
}

#[boundary]
#[cold]
pub fn undefined_property(cx: &Cx, site: &Node, key: Value) -> Thrown {
    cx.raise(site, format!("Undefined property: {}", display(cx, key)))
}
