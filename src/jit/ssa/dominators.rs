//! The dominator tree, by Cooper, Harvey and Kennedy's iteration.

use std::ops::Range;

use smallvec::SmallVec;

use super::{BlockId, Graph};

pub struct Dominators {
    pub predecessors: Vec<SmallVec<[BlockId; 2]>>,
    /// Each block before those that it dominates, and otherwise in the graph's order.
    pub preorder: Vec<BlockId>,
    /// The part of `preorder` that each block dominates.
    subtrees: Vec<Range<usize>>,
    parents: Vec<Option<BlockId>>,
}

impl Dominators {
    /// `graph` must be in reverse postorder.
    pub fn new(graph: &Graph) -> Dominators {
        let predecessors = graph.predecessors();
        let mut parents = vec![None; graph.blocks.len()];
        parents[0] = Some(BlockId::ENTRY);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for block in graph.block_ids().skip(1) {
                let visited = predecessors[block.index()]
                    .iter()
                    .copied()
                    .filter(|from| parents[from.index()].is_some());
                let parent = visited.reduce(|mut a, mut b| {
                    while a != b {
                        let later = if a > b { &mut a } else { &mut b };
                        *later = parents[later.index()].expect("it was visited");
                    }
                    a
                });
                changed |= std::mem::replace(&mut parents[block.index()], parent) != parent;
            }
        }

        let parent = |block: BlockId| parents[block.index()].expect("every block is reachable").index();
        let mut sizes = vec![1; graph.blocks.len()];
        graph.block_ids().skip(1).rev().for_each(|block| sizes[parent(block)] += sizes[block.index()]);
        // Each subtree grows to its full size as its children are placed.
        let (mut subtrees, mut preorder) =
            (vec![0..1; graph.blocks.len()], vec![BlockId::ENTRY; graph.blocks.len()]);
        for block in graph.block_ids().skip(1) {
            let start = subtrees[parent(block)].end;
            subtrees[parent(block)].end += sizes[block.index()];
            subtrees[block.index()] = start..start + 1;
            preorder[start] = block;
        }
        Dominators { predecessors, preorder, subtrees, parents }
    }

    /// The immediate dominator of `block`.
    pub fn parent(&self, block: BlockId) -> BlockId {
        self.parents[block.index()].expect("every block is reachable")
    }

    /// Whether every path to `block` passes through `dominator`, which may be the block itself.
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        self.subtrees[dominator.index()].contains(&self.subtrees[block.index()].start)
    }

    /// How many natural loops each block is in.
    pub fn loop_depths(&self) -> Vec<u32> {
        let (mut depths, mut last_header) = (vec![0; self.preorder.len()], vec![None; self.preorder.len()]);
        for &header in &self.preorder {
            let latches = self.predecessors[header.index()]
                .iter()
                .copied()
                .filter(|&from| self.dominates(header, from));
            let mut pending: Vec<_> = latches.collect();
            while let Some(block) = pending.pop() {
                if last_header[block.index()].replace(header) != Some(header) {
                    depths[block.index()] += 1;
                    pending.extend(self.predecessors[block.index()].iter().filter(|_| block != header));
                }
            }
        }
        depths
    }
}
