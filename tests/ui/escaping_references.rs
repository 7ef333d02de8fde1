//! A guest reference cannot outlive what keeps it alive.

#![forbid(unsafe_code)]

use std::cell::Cell;

use lagotto::Context;
use lagotto::prelude::*;

fn across_a_call(cx: &mut Cx, function: &Root<Target>) -> usize {
    let text = Str::new(cx, "unrooted");
    let _ = function.call(cx, &[]);
    text.len()
}

#[boundary]
fn an_argument_across_a_call(cx: &mut Cx, field: &Array, function: &Target) -> bool {
    let value = field.element(0).unwrap().get(cx);
    let _ = Root::<Target>::new(cx, function).call(cx, &[]);
    value.is_nil()
}

thread_local! {
    static KEPT: Cell<Value<'static>> = const { Cell::new(Value::NIL) };
}

fn in_a_static(cx: &Cx) {
    KEPT.set(Value::of(Str::new(cx, "kept")));
}

fn out_of_its_context(context: &Context) {
    let _ = context.enter(|cx| Ok(Str::new(cx, "escaped").bytes(cx)));
}

fn main() {}
