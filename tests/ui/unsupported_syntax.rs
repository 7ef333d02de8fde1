//! What the macro can refuse from the text alone.

use lagotto::prelude::*;

#[staged]
fn closure(n: i64) -> i64 {
    let double = |n: i64| n * 2;
    n
}

#[staged]
fn printing(n: i64) {
    println!("{n}");
}

#[staged]
fn formatted_panic(n: i64) {
    panic!("bad number {n}");
}

#[staged]
fn late_initialization(n: i64) -> i64 {
    let result;
    result = n;
    result
}

#[staged]
fn function_pointer(f: fn() -> i64) -> i64 {
    f()
}

#[staged]
fn slice_pattern(pair: [i64; 2]) -> i64 {
    let [first, _] = pair;
    first
}

#[staged]
fn open_range() {
    for _ in 0.. {}
}

#[staged]
fn destructuring_assignment(mut a: i64, mut b: i64) {
    (a, b) = (b, a);
}

#[staged]
struct NotAFunction;

fn main() {}
