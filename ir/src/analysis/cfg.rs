//! The edges between blocks.

use crate::{BlockId, Function, IndexVec, index_vec};
use smallvec::SmallVec;

/// A control-flow graph. Its lists have an entry for each edge, so a block can occur twice.
#[derive(Clone, Debug)]
pub struct Cfg {
    succs: IndexVec<BlockId, SmallVec<[BlockId; 4]>>,
    preds: IndexVec<BlockId, SmallVec<[BlockId; 4]>>,
    rpo: Vec<BlockId>,
    rpo_position: IndexVec<BlockId, Option<usize>>,
}

impl Cfg {
    /// The graph of `function`. A block that is still empty has no successors.
    pub fn new(function: &Function) -> Cfg {
        let terminators = function.blocks.iter().map(|block| block.insts.last());
        let succs: IndexVec<BlockId, _> = terminators
            .map(|last| last.map(|inst| inst.op.successors()).unwrap_or_default())
            .collect();
        let mut preds = index_vec![SmallVec::new(); succs.len()];
        for (from, targets) in succs.iter_enumerated() {
            targets.iter().for_each(|&to| preds[to].push(from));
        }
        let mut cfg =
            Cfg { rpo_position: index_vec![None; succs.len()], succs, preds, rpo: Vec::new() };
        cfg.rpo = cfg.postorder();
        cfg.rpo.reverse();
        for (position, &block) in cfg.rpo.iter().enumerate() {
            cfg.rpo_position[block] = Some(position);
        }
        cfg
    }

    fn postorder(&self) -> Vec<BlockId> {
        let mut order = Vec::with_capacity(self.succs.len());
        let mut seen = index_vec![false; self.succs.len()];
        let Some(first) = self.succs.first() else { return order };
        let mut stack = vec![(BlockId::ENTRY, first.iter())];
        seen[BlockId::ENTRY] = true;
        while let Some((block, rest)) = stack.last_mut() {
            match rest.find(|&&next| !seen[next]) {
                Some(&next) => {
                    seen[next] = true;
                    stack.push((next, self.succs[next].iter()));
                }
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order
    }

    /// The number of blocks, reachable or not.
    pub fn block_count(&self) -> usize {
        self.succs.len()
    }

    /// Where `block` can branch to.
    pub fn succs(&self, block: BlockId) -> &[BlockId] {
        &self.succs[block]
    }

    /// What can branch to `block`, unreachable blocks too.
    pub fn preds(&self, block: BlockId) -> &[BlockId] {
        &self.preds[block]
    }

    /// The reachable blocks in reverse postorder.
    pub fn rpo(&self) -> &[BlockId] {
        &self.rpo
    }

    /// Where a reachable block stands in [`Cfg::rpo`].
    pub fn rpo_position(&self, block: BlockId) -> Option<usize> {
        self.rpo_position[block]
    }

    /// Whether a path leads from the entry to `block`.
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.rpo_position[block].is_some()
    }
}
