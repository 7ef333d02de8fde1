//! The one-word encoding of guest values.
//!
//! | Bits | Meaning |
//! |---|---|
//! | `0`, `1` | no value: what a call returns for a pending error or tail call |
//! | below `16`, with bit 1 set | an immediate: nil, a boolean, a marker |
//! | below `2^48`, with bit 1 clear | the address of a heap cell |
//! | from `2^48` | a double, plus `2^48` |
//! | from `INT_FLOOR` | a 50-bit integer, less `2^49` |
//!
//! References are stored as they are, so following one costs nothing and a conservative scan needs
//! no decoding. Wider integers, and the few NaNs that would land among the integers, live in a heap
//! cell; no bit of a number is ever lost to boxing.

/// What compiled code returns in place of a value when an error is pending.
pub const THROWN: u64 = 0;
/// What the interpreter returns in place of a value when a tail call is pending.
pub const TAIL_CALL: u64 = 1;
/// The value `nil`.
pub const NIL: u64 = 2;
/// The nil that a local holds outside its lifetime, which a stack walk leaves out.
pub const UNSET: u64 = 3;
/// The value `false`; `true` is one more.
pub const FALSE: u64 = 6;
/// The value `true`.
pub const TRUE: u64 = 7;
/// The marker of a result that is really several.
pub const MANY: u64 = 10;

/// A word is a reference if it has none of these bits.
pub const NON_REFERENCE_BITS: u64 = 0xffff << 48 | 2;
/// Added to the bits of a double.
pub const FLOAT_BIAS: u64 = 1 << 48;
/// Doubles whose bits are below this are stored in the word.
pub const FLOAT_LIMIT: u64 = INT_FLOOR - FLOAT_BIAS;
/// The width of an integer that is stored in the word.
pub const INT_BITS: u32 = 50;
/// Subtracted from an integer.
pub const INT_BIAS: u64 = 1 << (INT_BITS - 1);
/// Words from here up are integers.
pub const INT_FLOOR: u64 = u64::MAX << INT_BITS;

/// Whether `word`, a value, points to a heap cell.
#[inline(always)]
pub const fn is_reference(word: u64) -> bool {
    word & NON_REFERENCE_BITS == 0
}

/// Whether `word` is `true` or `false`.
#[inline(always)]
pub const fn is_bool(word: u64) -> bool {
    word | 1 == TRUE
}

/// The word for `int`, if it fits in one.
#[inline(always)]
pub const fn encode_int(int: i64) -> Option<u64> {
    let word = (int as u64).wrapping_sub(INT_BIAS);
    if word >= INT_FLOOR { Some(word) } else { None }
}

/// The integer stored in `word` itself, if there is one.
#[inline(always)]
pub const fn decode_int(word: u64) -> Option<i64> {
    if word >= INT_FLOOR { Some(word.wrapping_add(INT_BIAS) as i64) } else { None }
}

/// The word for the double with these `bits`, if it fits in one.
#[inline(always)]
pub const fn encode_float(bits: u64) -> Option<u64> {
    if bits < FLOAT_LIMIT { Some(bits + FLOAT_BIAS) } else { None }
}

/// The bits of the double stored in `word` itself, if there is one.
#[inline(always)]
pub const fn decode_float(word: u64) -> Option<u64> {
    let bits = word.wrapping_sub(FLOAT_BIAS);
    if bits < FLOAT_LIMIT { Some(bits) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_fit_up_to_fifty_bits() {
        for int in [0, -1, 1, (1 << 49) - 1, -(1 << 49)] {
            let word = encode_int(int).unwrap();
            assert_eq!(decode_int(word), Some(int));
            assert!(decode_float(word).is_none() && !is_reference(word) && !is_bool(word));
        }
        for int in [1 << 49, -(1 << 49) - 1, i64::MAX, i64::MIN] {
            assert_eq!(encode_int(int), None);
        }
    }

    #[test]
    fn doubles_fit_but_for_the_highest_nans() {
        for float in [0.0, -0.0, 1.5, f64::MIN, f64::NEG_INFINITY, f64::NAN, -f64::NAN] {
            let word = encode_float(float.to_bits()).unwrap();
            assert_eq!(decode_float(word), Some(float.to_bits()));
            assert!(decode_int(word).is_none() && !is_reference(word) && !is_bool(word));
        }
        assert!(f64::from_bits(FLOAT_LIMIT).is_nan());
        assert_eq!(encode_float(FLOAT_LIMIT), None);
    }
}
