//! A destructor could read a neighbour that has already been swept.

use lagotto::prelude::*;

#[heap]
struct Pair {
    first: Ref,
}

impl Drop for Pair {
    fn drop(&mut self) {}
}

fn main() {}
