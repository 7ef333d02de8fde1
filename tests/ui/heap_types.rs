//! A heap type exists only in the heap, and runs no code when it dies.

#![forbid(unsafe_code)]

use lagotto::prelude::*;

#[heap]
struct Counter {
    count: i64,
}

fn on_the_stack() -> Counter {
    Counter { count: 0 }
}

#[heap]
struct Borrowing<'v> {
    value: Value<'v>,
}

fn main() {}
