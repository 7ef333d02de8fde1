//! SimpleLanguage on Lagotto.

#![forbid(unsafe_code)]
