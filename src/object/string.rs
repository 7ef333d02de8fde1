//! Immutable byte strings.
//!
//! A long concatenation is a rope: it refers to its two halves, and copies them when its bytes are
//! first needed. Building a string piece by piece therefore takes linear time.

use std::hash::BuildHasher;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{fmt, ptr};

use lagotto_macros::{heap, staged};

use crate::context::Cx;
use crate::heap::{Header, HeapType, Tracer};
use crate::node::{ErrorKind, Node, Thrown};
use crate::value::raw::{address_of, reinterpret};
use crate::value::{Field, Stored, opaque_resident, same};

/// Shorter concatenations are cheaper to copy than to defer.
const MIN_ROPE: usize = 128;
const IS_ROPE: u32 = 1 << 31;

/// What a string knows of itself. Its bytes follow, or else its two [`Halves`].
#[repr(C)]
struct Contents {
    /// With [`IS_ROPE`].
    len: u32,
    /// Zero until it is computed.
    hash: AtomicU32,
}

opaque_resident!([] Contents);

/// Once the rope is flattened, the first is the whole and the second is empty.
type Halves = [Field<Option<Str>>; 2];

impl Contents {
    #[inline(always)]
    fn tail(&self) -> usize {
        address_of(self) + size_of::<Contents>()
    }

    fn halves(&self) -> Option<[&Field<Option<Str>>; 2]> {
        // SAFETY: two fields follow a rope.
        (self.len & IS_ROPE != 0).then(|| unsafe { [reinterpret(self.tail()), reinterpret(self.tail() + 8)] })
    }
}

// SAFETY: it traces a rope's halves.
unsafe impl Stored for Contents {
    type Init<'v> = std::convert::Infallible;

    unsafe fn store(_: &Cx, never: Self::Init<'_>) -> Contents {
        match never {}
    }

    fn trace(&self, tracer: &mut Tracer) {
        self.halves().into_iter().flatten().for_each(|half| half.trace(tracer));
    }
}

/// A string of bytes. A language decides what they encode.
#[heap]
pub struct Str {
    contents: Contents,
}

impl Str {
    /// The length of the longest string.
    pub const MAX_LEN: usize = IS_ROPE as usize - 1;

    /// Raises an error at `site` unless a string may have `len` bytes.
    #[inline]
    pub fn check_len(cx: &Cx, site: &Node, len: usize) -> Result<(), Thrown> {
        let limit = Str::MAX_LEN.min(cx.options().max_heap);
        if len > limit {
            let message = format!("out of memory: a string is limited to {limit} bytes");
            return Err(cx.raise_kind(ErrorKind::OutOfMemory, Some(site), message));
        }
        Ok(())
    }

    /// A string of `bytes`.
    ///
    /// # Panics
    ///
    /// If there are more than [`Str::MAX_LEN`].
    #[inline]
    pub fn new(cx: &Cx, bytes: impl AsRef<[u8]>) -> &Str {
        let bytes = bytes.as_ref();
        assert!(bytes.len() <= Str::MAX_LEN, "a string is limited to {} bytes", Str::MAX_LEN);
        // SAFETY: the one piece has that length.
        unsafe { Str::flat(cx, bytes.len(), [bytes]) }
    }

    /// # Safety
    ///
    /// The tail must be written before the next safepoint.
    #[inline(always)]
    unsafe fn with_tail(cx: &Cx, len: u32, tail: usize) -> &Str {
        let contents = Contents { len, hash: AtomicU32::new(0) };
        // SAFETY: the header is right, and the caller writes the tail.
        unsafe { cx.place_with_tail(Str { __header: Header::new(Str::CLASS), contents }, tail) }
    }

    /// # Safety
    ///
    /// The pieces have `len` bytes in all, which is at most [`Str::MAX_LEN`].
    #[inline(always)]
    unsafe fn flat<'a>(cx: &Cx, len: usize, pieces: impl IntoIterator<Item = &'a [u8]>) -> &Str {
        // SAFETY: the caller vouches that the pieces fill the tail exactly.
        unsafe {
            let string = Str::with_tail(cx, len as u32, len);
            pieces.into_iter().fold(
                ptr::with_exposed_provenance_mut::<u8>(string.contents.tail()),
                |end, piece| {
                    end.copy_from_nonoverlapping(piece.as_ptr(), piece.len());
                    end.add(piece.len())
                },
            );
            string
        }
    }

    /// Its length in bytes.
    #[inline]
    pub fn len(&self) -> usize {
        (self.contents.len & !IS_ROPE) as usize
    }

    /// Whether it has no bytes.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes, unless it is a rope.
    #[inline(always)]
    fn own_bytes(&self) -> Option<&[u8]> {
        let start = ptr::with_exposed_provenance(self.contents.tail());
        // SAFETY: that many bytes follow a string that is no rope.
        (self.contents.len & IS_ROPE == 0).then(|| unsafe { std::slice::from_raw_parts(start, self.len()) })
    }

    /// Its bytes.
    #[inline]
    pub fn bytes<'v>(&'v self, cx: &'v Cx) -> &'v [u8] {
        self.own_bytes().unwrap_or_else(|| self.flatten(cx))
    }

    /// Its bytes as text, with any that are not UTF-8 replaced.
    pub fn text<'v>(&'v self, cx: &'v Cx) -> std::borrow::Cow<'v, str> {
        String::from_utf8_lossy(self.bytes(cx))
    }

    /// The strings that a rope consists of now, last first.
    fn parts<'v>(&'v self, cx: &'v Cx) -> impl Iterator<Item = &'v Str> {
        let [first, second] =
            self.contents.halves().map_or([None; 2], |halves| halves.map(|half| half.get(cx)));
        // Another thread may be between the two stores of `flatten`, or have made both since we
        // read the first half; then that half is the whole.
        let first = if second.is_none() {
            self.contents.halves().and_then(|[whole, _]| whole.get(cx))
        } else {
            first
        };
        second.filter(|_| first.is_some_and(|first| first.len() < self.len())).into_iter().chain(first)
    }

    #[cold]
    fn flatten<'v>(&'v self, cx: &'v Cx) -> &'v [u8] {
        let mut pending: Vec<_> = self.parts(cx).collect();
        if let [whole] = pending[..] {
            return whole.bytes(cx);
        }
        let pieces = std::iter::from_fn(|| {
            loop {
                let next = pending.pop()?;
                match next.own_bytes() {
                    Some(bytes) => return Some(bytes),
                    None => pending.extend(next.parts(cx)),
                }
            }
        });
        // SAFETY: a rope's length is that of its leaves.
        let whole = unsafe { Str::flat(cx, self.len(), pieces) };
        for (half, contents) in self.contents.halves().into_iter().flatten().zip([Some(whole), None]) {
            half.set(cx, contents);
        }
        whole.bytes(cx)
    }

    /// A hash of its bytes, with a seed that a guest cannot know.
    #[inline]
    pub fn hash(&self, cx: &Cx) -> u32 {
        static HASHER: LazyLock<foldhash::fast::RandomState> = LazyLock::new(Default::default);
        let mut hash = self.contents.hash.load(Ordering::Relaxed);
        if hash == 0 {
            hash = (HASHER.hash_one(self.bytes(cx)) as u32).max(1);
            self.contents.hash.store(hash, Ordering::Relaxed);
        }
        hash
    }
}

#[staged]
impl Str {
    /// This string followed by `other`. If that is too long, raises an error at `site`.
    #[boundary]
    #[inline]
    pub fn concat(&self, cx: &Cx, site: &Node, other: &Str) -> Result<&Str, Thrown> {
        let len = self.len() + other.len();
        if self.is_empty() || other.is_empty() {
            return Ok(if self.is_empty() { other } else { self });
        } else if len < MIN_ROPE {
            // SAFETY: the pieces have that length.
            return Ok(unsafe { Str::flat(cx, len, [self.bytes(cx), other.bytes(cx)]) });
        }
        Str::check_len(cx, site, len)?;
        // SAFETY: both halves are written.
        unsafe {
            let rope = Str::with_tail(cx, len as u32 | IS_ROPE, size_of::<Halves>());
            let halves: Halves = [self, other].map(|half| Field::store(cx, Some(half)));
            ptr::with_exposed_provenance_mut::<Halves>(rope.contents.tail()).write(halves);
            Ok(rope)
        }
    }

    /// Whether the two have the same bytes.
    #[inline]
    pub fn equals(&self, cx: &Cx, other: &Str) -> bool {
        same(self, other) || self.has_same_bytes(cx, other)
    }

    #[boundary]
    #[inline]
    fn has_same_bytes(&self, cx: &Cx, other: &Str) -> bool {
        self.len() == other.len() && self.bytes(cx) == other.bytes(cx)
    }
}

impl fmt::Debug for Str {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.own_bytes() {
            Some(bytes) => write!(f, "\"{}\"", bytes.escape_ascii()),
            None => write!(f, "<{} bytes>", self.len()),
        }
    }
}
