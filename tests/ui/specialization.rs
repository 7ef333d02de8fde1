//! Mistakes in a list of cases.

use lagotto::prelude::*;

struct Negate;

#[specialize(operand)]
impl Negate {
    #[case(gaurd = n > 0)]
    fn unknown_option(n: i64) {}
}

#[specialize(operand)]
impl Negate {
    #[case(replaces = later)]
    fn earlier(n: i64) {}

    #[case]
    fn later(n: f64) {}
}

#[specialize(operand)]
impl Negate {
    #[case]
    fn too_many_operands(a: i64, b: i64) {}
}

#[specialize(operand)]
impl Negate {
    #[fallback]
    fn early(value: Value) {}

    #[case]
    fn int(n: i64) {}
}

#[specialize(operand)]
impl Negate {
    #[case(limit = 2)]
    fn nothing_to_limit(n: i64) {}
}

#[specialize(operand)]
impl Negate {
    #[case(partial, rewrite_on_none)]
    fn two_meanings_of_none(n: i64) -> Option<i64> {
        None
    }
}

#[specialize(operand)]
impl Negate {
    #[fallback]
    fn cached_fallback(value: Value, #[cached(value)] first: Value) {}
}

#[specialize(operand)]
impl Negate {
    fn no_case(n: i64) {}
}

fn main() {}
