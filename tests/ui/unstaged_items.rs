//! Staged code uses only what is staged or behind a boundary.

use lagotto::prelude::*;

fn plain(n: i64) -> i64 {
    n
}

#[derive(Clone, Copy, PartialEq)]
struct Plain(i64);

#[staged]
fn calls_a_plain_function(n: i64) -> i64 {
    plain(n)
}

#[staged]
fn calls_a_plain_method(n: i64) -> u32 {
    n.count_ones()
}

#[staged]
fn takes_a_plain_type(plain: Plain) -> i64 {
    plain.0
}

#[staged]
fn compares_values(a: Value, b: Value) -> bool {
    a == b
}

#[boundary]
fn takes_a_frame(_frame: &Frame) {}

#[boundary]
fn returns_a_string() -> String {
    String::new()
}

fn main() {}
