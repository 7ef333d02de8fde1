//! What the passes' property tests share.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(20_000) }
}

/// Words that are small, near a power of two, or anything.
pub fn edge() -> impl Strategy<Value = u64> {
    let near_power = (0..64u32, -3..=3i64, any::<bool>()).prop_map(|(shift, offset, negate)| {
        let word = (1u64 << shift).wrapping_add_signed(offset);
        if negate { word.wrapping_neg() } else { word }
    });
    prop_oneof![near_power, any::<u64>(), (-70..70i64).prop_map(|small| small as u64)]
}
