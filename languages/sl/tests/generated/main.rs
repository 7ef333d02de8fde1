//! Tests on randomly generated SL programs.

mod grammar;
mod programs;

use lagotto_sl::syntax;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, basic_result_cache};

fn config() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 200_000,
        result_cache: basic_result_cache,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn generated_programs_parse(program in programs::program()) {
        prop_assert_eq!(syntax::parse(&program).err(), None, "in\n{}", program);
    }
}
