//! A guest reference cannot reach another context.

#![forbid(unsafe_code)]

use lagotto::Context;
use lagotto::prelude::*;

fn a_value(value: Value, other: &Context) {
    let _ = other.enter(|cx| Ok(Root::<Value>::new(cx, value)));
}

#[heap]
struct Counter {
    count: i64,
}

fn a_cell_with_only_plain_fields(counter: &Counter, other: &Context) {
    let _ = other.enter(|cx| Ok(Root::<Counter>::new(cx, counter)));
}

fn main() {}
