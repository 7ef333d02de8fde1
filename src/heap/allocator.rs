//! A thread's own allocation state: it bumps a pointer through runs of free cells.

use std::mem::offset_of;

use parking_lot::Mutex;

use super::block::{Block, SizeClass};
use super::space::Space;

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Run {
    next: usize,
    end: usize,
}

#[derive(Default)]
#[repr(C)]
pub(crate) struct Allocator {
    runs: [Run; SizeClass::COUNT],
    /// The block of each run, and the cell at which to look for the next.
    blocks: [Option<(Block, usize)>; SizeClass::COUNT],
    /// Bytes taken that the space has not been told of.
    unreported: usize,
    /// New cells that have host data to drop.
    with_host_data: Vec<usize>,
    /// Whether runs are one cell long, so that every allocation is counted.
    counting: bool,
}

impl Allocator {
    pub fn new(counting: bool) -> Allocator {
        Allocator { counting, ..Allocator::default() }
    }

    /// The offsets of the next free address of `class`, and of the end of its run.
    pub fn run_offsets(class: SizeClass) -> (usize, usize) {
        let run = offset_of!(Allocator, runs) + class.index() * size_of::<Run>();
        (run + offset_of!(Run, next), run + offset_of!(Run, end))
    }

    /// A cell from the current run, if it has one left.
    #[inline(always)]
    pub fn bump(&mut self, bytes: usize) -> Option<usize> {
        let class = SizeClass::of(bytes)?;
        let run = &mut self.runs[class.index()];
        let cell = run.next;
        (cell != run.end).then(|| {
            run.next += class.bytes();
            cell
        })
    }

    /// A cell from a new run, and whether a collection is now due.
    pub fn refill(&mut self, bytes: usize, space: &Mutex<Space>) -> (usize, bool) {
        let Some(class) = SizeClass::of(bytes) else {
            let mut space = space.lock();
            return (space.allocate_large(bytes), space.is_collection_due());
        };
        let mut due = false;
        while !self.find_run(class) {
            let mut space = space.lock();
            due = self.report(&mut space);
            self.blocks[class.index()] = Some((space.take_block(class), 0));
        }
        (self.bump(bytes).expect("a run has a cell"), due)
    }

    fn find_run(&mut self, class: SizeClass) -> bool {
        let Some((block, from)) = &mut self.blocks[class.index()] else { return false };
        let header = block.header();
        let start = header.live.find(false, *from..header.cells);
        let limit = if self.counting { header.cells.min(start + 1) } else { header.cells };
        *from = header.live.find(true, start..limit);
        header.live.toggle(start..*from);
        self.runs[class.index()] = Run { next: block.address_of(start), end: block.address_of(*from) };
        self.unreported += (*from - start) * class.bytes();
        *from > start
    }

    pub fn note_host_data(&mut self, cell: usize) {
        self.with_host_data.push(cell);
    }

    /// Counts memory outside the heap, and says whether a collection is now due.
    pub fn note_outside(&mut self, bytes: usize, space: &Mutex<Space>) -> bool {
        const BATCH: usize = 64 << 10;
        self.unreported += bytes;
        self.unreported > BATCH && self.report(&mut space.lock())
    }

    fn report(&mut self, space: &mut Space) -> bool {
        space.note_allocated(std::mem::take(&mut self.unreported) as isize);
        space.is_collection_due()
    }

    /// Gives back what is left of every run.
    pub fn retire(&mut self, space: &mut Space) {
        for (run, taken) in self.runs.iter_mut().zip(&mut self.blocks) {
            let Run { next, end } = std::mem::take(run);
            if let Some((mut block, _)) = taken.take() {
                let unused = block.index_of(next)..block.index_of(end);
                block.header().live.toggle(unused);
                space.note_allocated(-((end - next) as isize));
            }
        }
        space.adopt_host_data(&mut self.with_host_data);
        self.report(space);
    }
}
