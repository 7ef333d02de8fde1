//! Blocks: aligned runs of equal cells, with their bitmaps in front.

use std::ops::Range;
use std::ptr::{self, NonNull};

pub(super) const BLOCK_SIZE: usize = 32 << 10;
const GRANULE: usize = 16;
pub(super) const FIRST_CELL: usize = size_of::<BlockHeader>().next_multiple_of(64);

/// From 128 bytes up, neighbours differ by at most a half.
const CELL_SIZES: [usize; SizeClass::COUNT] = [
    16, 32, 48, 64, 80, 96, 112, 128, 160, 192, 256, 320, 384, 512, 640, 768, 1024, 1392, 2000, 2672, 4016,
    5360, 8048,
];

/// What freed cells are filled with under stress: a reference to nowhere.
const POISON: u64 = 0x0000_dead_dead_dea0;

/// One of the cell sizes that blocks are cut into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SizeClass(u8);

impl SizeClass {
    pub const COUNT: usize = 23;

    /// The smallest class that holds `bytes`. Larger cells get a block each.
    #[inline(always)]
    pub fn of(bytes: usize) -> Option<SizeClass> {
        const BY_GRANULES: [u8; CELL_SIZES[SizeClass::COUNT - 1] / GRANULE + 1] = {
            let (mut table, mut granules, mut class) = ([0; _], 0, 0);
            while granules < table.len() {
                class += (granules * GRANULE > CELL_SIZES[class]) as usize;
                table[granules] = class as u8;
                granules += 1;
            }
            table
        };
        BY_GRANULES.get(bytes.div_ceil(GRANULE)).map(|&class| SizeClass(class))
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn bytes(self) -> usize {
        CELL_SIZES[self.index()]
    }
}

/// One bit for each cell of a block.
#[derive(Default)]
pub(super) struct Bitmap([u64; BLOCK_SIZE / GRANULE / 64]);

impl Bitmap {
    pub fn get(&self, cell: usize) -> bool {
        self.0[cell / 64] >> (cell % 64) & 1 != 0
    }

    /// Sets a bit, and says whether it was clear.
    pub fn insert(&mut self, cell: usize) -> bool {
        let was_clear = !self.get(cell);
        self.0[cell / 64] |= 1 << (cell % 64);
        was_clear
    }

    /// Inverts the bits of `cells`.
    pub fn toggle(&mut self, cells: Range<usize>) {
        let below = |cell: usize, word: usize| !u64::MAX.unbounded_shl(cell.saturating_sub(word * 64) as u32);
        for word in cells.start / 64..cells.end.div_ceil(64) {
            self.0[word] ^= below(cells.end, word) & !below(cells.start, word);
        }
    }

    /// The first of `cells` whose bit is `wanted`, or their end.
    pub fn find(&self, wanted: bool, cells: Range<usize>) -> usize {
        let mut cell = cells.start;
        while cell < cells.end {
            let bits = if wanted { self.0[cell / 64] } else { !self.0[cell / 64] } >> (cell % 64);
            if bits != 0 {
                return cells.end.min(cell + bits.trailing_zeros() as usize);
            }
            cell = (cell / 64 + 1) * 64;
        }
        cells.end
    }

    fn count(&self) -> usize {
        self.0.iter().map(|bits| bits.count_ones() as usize).sum()
    }
}

pub(super) struct BlockHeader {
    pub cell_size: usize,
    pub cells: usize,
    /// `2^32 / cell_size`, rounded up: exact as a divisor for offsets within a block.
    reciprocal: usize,
    pub live: Bitmap,
    pub marked: Bitmap,
}

/// A block. Its header belongs to the allocator that took it, or else to whoever holds the space.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Block(NonNull<BlockHeader>);

// SAFETY: see the rule of ownership above.
unsafe impl Send for Block {}

impl Block {
    /// # Safety
    ///
    /// `start` is aligned to [`BLOCK_SIZE`], and has room for the header and the cells.
    pub unsafe fn format(start: usize, cell_size: usize, cells: usize) -> Block {
        let reciprocal = if cells == 1 { 0 } else { (1usize << 32).div_ceil(cell_size) };
        let header =
            BlockHeader { cell_size, cells, reciprocal, live: Bitmap::default(), marked: Bitmap::default() };
        // SAFETY: the caller vouches for the memory.
        unsafe {
            let block = Block::around(start);
            block.0.write(header);
            block
        }
    }

    /// # Safety
    ///
    /// `address` is in the first [`BLOCK_SIZE`] bytes of a block.
    #[inline(always)]
    pub unsafe fn around(address: usize) -> Block {
        // SAFETY: blocks are aligned, and not at address zero.
        Block(unsafe {
            NonNull::new_unchecked(ptr::with_exposed_provenance_mut(address & !(BLOCK_SIZE - 1)))
        })
    }

    pub fn start(self) -> usize {
        self.0.addr().get()
    }

    #[inline(always)]
    pub fn header(&mut self) -> &mut BlockHeader {
        // SAFETY: the header has one owner at a time, who keeps no reference across calls.
        unsafe { self.0.as_mut() }
    }

    pub fn address_of(mut self, cell: usize) -> usize {
        self.start() + FIRST_CELL + cell * self.header().cell_size
    }

    /// The index of the cell around `address`, which is among the cells or just past them.
    #[inline(always)]
    pub fn index_of(mut self, address: usize) -> usize {
        ((address - self.start() - FIRST_CELL) * self.header().reciprocal) >> 32
    }

    /// The address of the live cell around `address`, if there is one.
    pub fn live_cell(mut self, address: usize) -> Option<usize> {
        let end = self.address_of(self.clone().header().cells);
        let cell = (self.address_of(0)..end).contains(&address).then(|| self.index_of(address))?;
        self.header().live.get(cell).then(|| self.address_of(cell))
    }

    /// Frees the cells that were not marked, and returns how many remain.
    pub fn sweep(mut self, poison: bool) -> usize {
        let block = self;
        let header = self.header();
        if poison {
            let (cells, words) = (0..header.cells, header.cell_size / 8);
            let dead: Vec<_> =
                cells.filter(|&cell| header.live.get(cell) && !header.marked.get(cell)).collect();
            for cell in dead {
                let start = ptr::with_exposed_provenance_mut(block.address_of(cell));
                // SAFETY: the cell is dead, and within the block.
                unsafe { std::slice::from_raw_parts_mut(start, words).fill(POISON) };
            }
        }
        let header = self.header();
        header.live = std::mem::take(&mut header.marked);
        header.live.count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_size_gets_the_smallest_class_that_fits() {
        for bytes in 1..10_000 {
            let expected = CELL_SIZES.into_iter().find(|&size| size >= bytes);
            assert_eq!(SizeClass::of(bytes).map(SizeClass::bytes), expected);
        }
    }

    #[test]
    fn the_reciprocal_divides_every_offset_exactly() {
        for size in CELL_SIZES {
            let reciprocal = (1usize << 32).div_ceil(size);
            assert!((0..BLOCK_SIZE).all(|offset| (offset * reciprocal) >> 32 == offset / size));
        }
    }

    #[test]
    fn runs_cross_word_boundaries() {
        let mut bitmap = Bitmap::default();
        bitmap.toggle(60..200);
        bitmap.toggle(128..130);
        assert_eq!(bitmap.count(), 138);
        assert_eq!(bitmap.find(true, 0..500), 60);
        assert_eq!(bitmap.find(false, 60..500), 128);
        assert_eq!(bitmap.find(true, 200..500), 500);
    }
}
