//! The primitive types, as they are held in a word.

/// A primitive type. In a word, a signed integer is sign-extended, anything else zero-extended,
/// and a float is its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is the Rust type of the same name")]
pub enum Scalar {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
}

impl Scalar {
    /// How many bits the type takes in memory.
    pub const fn bits(self) -> u32 {
        match self {
            Scalar::Bool | Scalar::I8 | Scalar::U8 => 8,
            Scalar::I16 | Scalar::U16 => 16,
            Scalar::I32 | Scalar::U32 | Scalar::F32 => 32,
            Scalar::I64 | Scalar::U64 | Scalar::F64 => 64,
        }
    }

    /// Whether this is a signed integer.
    pub const fn is_signed(self) -> bool {
        matches!(self, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64)
    }

    /// Whether this is `f32` or `f64`.
    pub const fn is_float(self) -> bool {
        matches!(self, Scalar::F32 | Scalar::F64)
    }

    /// The word that holds the low bits of `word` as this type.
    pub const fn extend(self, word: u64) -> u64 {
        let unused = 64 - self.bits();
        if self.is_signed() { ((word << unused) as i64 >> unused) as u64 } else { word << unused >> unused }
    }

    /// Rust's `as`, from this type to `to`.
    pub fn cast(self, word: u64, to: Scalar) -> u64 {
        macro_rules! cast {
            ($from:expr) => {
                match to {
                    Scalar::I8 => $from as i8 as u64,
                    Scalar::I16 => $from as i16 as u64,
                    Scalar::I32 => $from as i32 as u64,
                    Scalar::I64 => $from as i64 as u64,
                    Scalar::Bool | Scalar::U8 => $from as u8 as u64,
                    Scalar::U16 => $from as u16 as u64,
                    Scalar::U32 => $from as u32 as u64,
                    Scalar::U64 => $from as u64,
                    Scalar::F32 => ($from as f32).to_bits() as u64,
                    Scalar::F64 => ($from as f64).to_bits(),
                }
            };
        }
        match self {
            Scalar::F32 => cast!(f32::from_bits(word as u32)),
            Scalar::F64 => cast!(f64::from_bits(word)),
            _ if self.is_signed() => cast!(word as i64),
            _ => cast!(word),
        }
    }
}
