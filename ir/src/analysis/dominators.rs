//! Dominators, by iterating to a fixed point in reverse postorder (Cooper, Harvey and Kennedy).

use super::Cfg;
use crate::{BlockId, IndexVec, index_vec};
use smallvec::SmallVec;
use std::ops::Range;

/// The dominator tree of the reachable blocks.
#[derive(Clone, Debug)]
pub struct DomTree {
    idom: IndexVec<BlockId, Option<BlockId>>,
    children: IndexVec<BlockId, SmallVec<[BlockId; 4]>>,
    /// The preorder numbers of each block's subtree; empty for an unreachable block.
    subtree: IndexVec<BlockId, Range<u32>>,
}

fn immediate_dominators(cfg: &Cfg) -> IndexVec<BlockId, Option<BlockId>> {
    let mut idom: IndexVec<BlockId, Option<BlockId>> = index_vec![None; cfg.block_count()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in cfg.rpo().iter().skip(1) {
            let common = |mut a: BlockId, mut b: BlockId| {
                while a != b {
                    let later =
                        if cfg.rpo_position(a) > cfg.rpo_position(b) { &mut a } else { &mut b };
                    *later = idom[*later].unwrap_or(BlockId::ENTRY);
                }
                a
            };
            let placed = |&pred: &BlockId| pred == BlockId::ENTRY || idom[pred].is_some();
            let found = cfg.preds(block).iter().copied().filter(placed).reduce(common);
            changed |= std::mem::replace(&mut idom[block], found) != found;
        }
    }
    idom
}

impl DomTree {
    /// The tree of `cfg`.
    pub fn new(cfg: &Cfg) -> DomTree {
        let idom = immediate_dominators(cfg);
        let mut sizes = index_vec![1u32; idom.len()];
        for &block in cfg.rpo().iter().rev() {
            if let Some(parent) = idom[block] {
                sizes[parent] += sizes[block];
            }
        }
        let mut children = index_vec![SmallVec::<[BlockId; 4]>::new(); idom.len()];
        let mut subtree = index_vec![0..0; idom.len()];
        for &block in cfg.rpo() {
            let start = idom[block].map_or(0, |parent| {
                let elder = children[parent].last().map(|&sibling| subtree[sibling].end);
                children[parent].push(block);
                elder.unwrap_or(subtree[parent].start + 1)
            });
            subtree[block] = start..start + sizes[block];
        }
        DomTree { idom, children, subtree }
    }

    /// The immediate dominator; the entry and unreachable blocks have none.
    pub fn idom(&self, block: BlockId) -> Option<BlockId> {
        self.idom[block]
    }

    /// The blocks that `block` dominates immediately.
    pub fn children(&self, block: BlockId) -> &[BlockId] {
        &self.children[block]
    }

    /// Whether every path from the entry to `b` passes `a`. So all blocks dominate an unreachable one.
    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        self.subtree[b].is_empty() || self.subtree[a].contains(&self.subtree[b].start)
    }
}
