//! Misuse that must not compile, with the message that an author gets.
//!
//! After changing a message, run this with `TRYBUILD=overwrite` and read the difference.

#[test]
fn misuse_is_refused_with_advice() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
