//! Cases with types that they cannot have.

use lagotto::prelude::*;

#[node]
struct Narrow {
    operand: Child,
}

#[specialize(operand)]
impl Narrow {
    #[case]
    fn int(n: i32) -> bool {
        n > 0
    }
}

#[node]
struct Negate {
    operand: Child,
}

#[specialize(operand)]
impl Negate {
    #[case]
    fn int(n: i64) -> Option<i64> {
        n.checked_neg()
    }
}

fn main() {}
