//! Randomly generated SL programs do the same in every tier.
//!
//! `PROPTEST_CASES` sets how many are run, and `PROPTEST_RNG_SEED` picks other ones.

mod grammar;
mod programs;
mod run;

use std::num::NonZeroU32;

use lagotto::{ErrorKind, Options};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, basic_result_cache};
use run::run;

const CASES: u32 = 48;

fn config() -> ProptestConfig {
    // `proptest!` lets the environment override these.
    ProptestConfig {
        cases: CASES,
        rng_seed: RngSeed::Fixed(1),
        // A failure is reproduced by its seed, and kept as a case in `tests/cases`.
        failure_persistence: None,
        max_shrink_iters: 200_000,
        max_shrink_time: 60_000,
        result_cache: basic_result_cache,
        ..ProptestConfig::default()
    }
}

/// Short periods reach every guard and allocation, and long ones let compiled code run on in between.
fn stress_period() -> impl Strategy<Value = Option<NonZeroU32>> {
    prop_oneof![2..20u32, 20..200u32].prop_map(NonZeroU32::new)
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn every_tier_agrees_with_the_interpreter(
        program in programs::program(),
        deopt_alot in stress_period(),
        gc_alot in stress_period(),
    ) {
        let expected = run(&program, Options { jit: false, ..Options::default() });
        let kind = expected.error.as_ref().map(|error| error.kind);
        prop_assert!(matches!(kind, None | Some(ErrorKind::Runtime)), "{:?} in\n{}", expected.error, program);
        // `main` prints two lines of seven fields on each tick. A program that ends early need not get hot.
        let ticks = expected.output.lines().filter(|line| line.split(' ').count() == 7).count() / 2;

        let compiled = Options { compile_alot: true, ..Options::default() };
        for (mode, options) in [
            ("by default", Options::default()),
            ("with compile_alot", compiled.clone()),
            ("with deopt_alot", Options { deopt_alot, ..compiled.clone() }),
            ("with gc_alot", Options { gc_alot, ..compiled }),
        ] {
            let must_compile = options.compile_alot && ticks > 5;
            let found = run(&program, options);
            prop_assert_eq!(found.first_difference(&expected), None, "{} in\n{}", mode, program);
            prop_assert_eq!(&found.error, &expected.error, "{} in\n{}", mode, program);
            prop_assert_eq!(found.statistics.bailouts, 0, "bailouts {} in\n{}", mode, program);
            prop_assert!(found.statistics.compilations > 0 || !must_compile, "no code {} in\n{}", mode, program);
        }
    }
}
