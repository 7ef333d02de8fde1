//! The attribute macros of Lagotto.
