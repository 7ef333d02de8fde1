//! All the blocks of one context, and when to collect them.

use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;

use rustc_hash::FxHashMap;

use super::block::{BLOCK_SIZE, Block, FIRST_CELL, SizeClass};
use super::{Header, Tracer};

/// Blocks come from the system this many at a time.
const CHUNK_BLOCKS: usize = 32;
const CHUNK: Layout = match Layout::from_size_align(CHUNK_BLOCKS * BLOCK_SIZE, BLOCK_SIZE) {
    Ok(layout) => layout,
    Err(_) => unreachable!(),
};

/// The least that may be allocated between two collections. Above it, the heap may double.
const MIN_ALLOWANCE: usize = 4 << 20;

/// A byte of stack takes about this many times as long to scan as a byte of heap to mark.
const SCAN_COST: usize = 4;

#[derive(Default)]
pub(crate) struct Space {
    chunks: Vec<usize>,
    /// The starts of blocks that hold nothing.
    empty: Vec<usize>,
    /// The blocks that are cut into cells, by their start.
    small: FxHashMap<usize, (Block, SizeClass)>,
    /// Of those, the ones with free cells that no allocator has taken.
    available: [Vec<Block>; SizeClass::COUNT],
    large: BTreeMap<usize, (Block, Layout)>,
    with_host_data: Vec<usize>,
    /// Bytes that survived the last collection, and bytes allocated since.
    survived: usize,
    recent: isize,
    earlier: usize,
    /// Bytes of stack that the last collection scanned.
    scanned: usize,
    limit: usize,
    poison: bool,
}

fn reserve(layout: Layout) -> usize {
    // SAFETY: no layout here is empty.
    let start = unsafe { alloc::alloc(layout) };
    assert!(!start.is_null(), "the system has no memory for {} more bytes", layout.size());
    start.expose_provenance()
}

/// # Safety
///
/// `start` came from [`reserve`] with this layout, and nothing in it is used again.
unsafe fn release(start: usize, layout: Layout) {
    // SAFETY: the caller vouches for it.
    unsafe { alloc::dealloc(ptr::with_exposed_provenance_mut(start), layout) }
}

/// # Safety
///
/// `cell` is dead, and has not been dropped.
unsafe fn drop_cell(cell: usize) {
    let cell = ptr::with_exposed_provenance_mut::<Header>(cell);
    // SAFETY: the caller vouches for the cell.
    let drop = || unsafe { ((*cell).class.drop)(cell) };
    // A panic has been reported by now, and must not stop a sweep halfway.
    let _ = panic::catch_unwind(AssertUnwindSafe(drop));
}

impl Space {
    /// A space that is collected before it passes `limit` bytes, and may `poison` what it frees.
    pub fn new(limit: usize, poison: bool) -> Space {
        let mut space = Space::default();
        (space.limit, space.poison) = (limit, poison);
        space
    }

    pub(super) fn take_block(&mut self, class: SizeClass) -> Block {
        if let Some(block) = self.available[class.index()].pop() {
            return block;
        }
        if self.empty.is_empty() {
            let chunk = reserve(CHUNK);
            self.chunks.push(chunk);
            self.empty.extend((0..CHUNK_BLOCKS).rev().map(|index| chunk + index * BLOCK_SIZE));
        }
        let start = self.empty.pop().expect("a chunk has blocks");
        // SAFETY: the block is unused, and this many cells fit in it.
        let block = unsafe { Block::format(start, class.bytes(), (BLOCK_SIZE - FIRST_CELL) / class.bytes()) };
        self.small.insert(start, (block, class));
        block
    }

    pub(super) fn allocate_large(&mut self, bytes: usize) -> usize {
        let size =
            bytes.checked_add(FIRST_CELL).and_then(|size| Layout::from_size_align(size, BLOCK_SIZE).ok());
        let layout = size.expect("a cell larger than the address space");
        // SAFETY: the memory is fresh, aligned and large enough.
        let mut block = unsafe { Block::format(reserve(layout), bytes, 1) };
        block.header().live.insert(0);
        self.large.insert(block.start(), (block, layout));
        self.note_allocated(bytes as isize);
        block.address_of(0)
    }

    pub(super) fn note_allocated(&mut self, bytes: isize) {
        self.recent += bytes;
    }

    pub(super) fn adopt_host_data(&mut self, cells: &mut Vec<usize>) {
        self.with_host_data.append(cells);
    }

    pub(super) fn is_collection_due(&self) -> bool {
        let room = self.limit.saturating_sub(self.survived);
        let work = self.survived.saturating_add(SCAN_COST * self.scanned);
        // Close to the limit, collecting for every few bytes would never end.
        self.recent > work.max(MIN_ALLOWANCE).min(room.max(self.limit / 8)) as isize
    }

    /// The bytes that survived the last collection.
    pub fn survived(&self) -> usize {
        self.survived
    }

    /// All the bytes that allocators have reported.
    pub fn allocated(&self) -> usize {
        self.earlier.saturating_add_signed(self.recent)
    }

    /// The live cell that `word` points into, if any.
    pub(super) fn live_cell(&self, word: usize) -> Option<usize> {
        let small = self.small.get(&(word & !(BLOCK_SIZE - 1))).map(|&(block, _)| block);
        small.or_else(|| self.large.range(..=word).next_back().map(|(_, &(block, _))| block))?.live_cell(word)
    }

    /// Frees every cell that `roots` does not lead to, and returns the bytes that remain.
    ///
    /// # Safety
    ///
    /// Every allocator is retired, no other thread touches the heap, and the roots are complete.
    pub unsafe fn collect(&mut self, roots: impl FnOnce(&mut Tracer)) -> usize {
        let mut tracer = Tracer::new(self);
        roots(&mut tracer);
        tracer.finish();
        (self.survived, self.scanned) = (tracer.outside_bytes, tracer.scanned_bytes);
        self.earlier = self.allocated();
        self.recent = 0;

        self.with_host_data.retain(|&cell| {
            // SAFETY: these are cells that were live until now.
            unsafe {
                let mut block = Block::around(cell);
                let index = block.index_of(cell);
                let marked = block.header().marked.get(index);
                if !marked {
                    drop_cell(cell);
                }
                marked
            }
        });

        self.available.iter_mut().for_each(Vec::clear);
        self.small.retain(|&start, (block, class)| {
            let live = block.sweep(self.poison);
            self.survived += live * class.bytes();
            match live {
                0 => self.empty.push(start),
                _ if live < block.header().cells => self.available[class.index()].push(*block),
                _ => {}
            }
            live > 0
        });
        self.large.retain(|&start, &mut (block, layout)| {
            let live = block.sweep(self.poison) > 0;
            if live {
                self.survived += layout.size();
            } else {
                // SAFETY: its only cell is dead.
                unsafe { release(start, layout) };
            }
            live
        });
        self.survived
    }
}

impl Drop for Space {
    fn drop(&mut self) {
        // SAFETY: guest references borrow from a context, so none is left.
        unsafe {
            self.with_host_data.iter().for_each(|&cell| drop_cell(cell));
            self.large.iter().for_each(|(&start, &(_, layout))| release(start, layout));
            self.chunks.iter().for_each(|&chunk| release(chunk, CHUNK));
        }
    }
}
