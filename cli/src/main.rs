//! The `lagotto` launcher.

fn main() {}
