//! Marking.

use std::collections::VecDeque;
use std::ptr;

use super::block::Block;
use super::{Header, Space};
use crate::os;
use crate::word::encoding;

/// How many cells are on their way from memory while one is traced.
const PREFETCH_DISTANCE: usize = 16;

/// Marks the cells that it is told of, and all that they lead to. It never recurses.
pub struct Tracer<'a> {
    space: &'a Space,
    unvisited: Vec<usize>,
    pub(super) outside_bytes: usize,
    pub(super) scanned_bytes: usize,
}

impl<'a> Tracer<'a> {
    pub(super) fn new(space: &'a Space) -> Tracer<'a> {
        Tracer { space, unvisited: Vec::with_capacity(256), outside_bytes: 0, scanned_bytes: 0 }
    }

    /// # Safety
    ///
    /// `word` is zero, a value, or the address of a live cell.
    #[inline]
    pub(crate) unsafe fn value(&mut self, word: u64) {
        if word != 0 && encoding::is_reference(word) {
            // SAFETY: the caller vouches for the cell.
            let mut block = unsafe { Block::around(word as usize) };
            let index = block.index_of(word as usize);
            if block.header().marked.insert(index) {
                self.unvisited.push(word as usize);
            }
        }
    }

    /// Marks the cell that `word` points into, if there is one.
    pub(crate) fn ambiguous(&mut self, word: u64) {
        if word >> 48 == 0
            && let Some(cell) = self.space.live_cell(word as usize)
        {
            // SAFETY: the cell is live.
            unsafe { self.value(cell as u64) }
        }
    }

    /// # Safety
    ///
    /// `words` is readable memory.
    pub(crate) unsafe fn ambiguous_range(&mut self, words: std::ops::Range<usize>) {
        self.scanned_bytes += words.len();
        for address in words.step_by(8) {
            // SAFETY: the caller vouches for the memory. It may be uninitialized, or be written by
            // a thread in native code; a volatile read takes whatever is there.
            self.ambiguous(unsafe { ptr::with_exposed_provenance::<u64>(address).read_volatile() });
        }
    }

    /// Counts memory outside the heap that a live cell owns.
    pub(crate) fn outside(&mut self, bytes: usize) {
        self.outside_bytes = self.outside_bytes.saturating_add(bytes).min(isize::MAX as usize);
    }

    /// Marks all that the marked cells lead to.
    pub(super) fn finish(&mut self) {
        let mut fetching = VecDeque::with_capacity(PREFETCH_DISTANCE);
        loop {
            while fetching.len() < PREFETCH_DISTANCE
                && let Some(cell) = self.unvisited.pop()
            {
                os::prefetch(cell);
                fetching.push_back(cell);
            }
            let Some(cell) = fetching.pop_front() else { return };
            let cell = ptr::with_exposed_provenance::<Header>(cell);
            // SAFETY: only live cells are marked, and they start with their class.
            unsafe { ((*cell).class.trace)(cell, self) }
        }
    }
}
