//! SimpleLanguage on Lagotto.

#![forbid(unsafe_code)]

pub mod syntax;
