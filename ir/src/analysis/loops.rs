//! Natural loops, as LLVM's LoopInfo defines them: one for each header that has a back edge.

use super::{Cfg, DomTree};
use crate::{BlockId, Function, IndexVec, LoopId, Md, MdId, Module, index_vec};

/// A natural loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    /// The block that dominates all of it.
    pub header: BlockId,
    /// The loop around it.
    pub parent: Option<LoopId>,
    /// The loops directly inside it.
    pub children: Vec<LoopId>,
    /// Its blocks in reverse postorder, those of inner loops too.
    pub blocks: Vec<BlockId>,
    /// The source of each back edge, so a block can occur twice.
    pub latches: Vec<BlockId>,
    /// 1 for an outermost loop.
    pub depth: u32,
}

/// The loops of a function, numbered in reverse postorder of their headers: parents come first.
#[derive(Clone, Debug)]
pub struct LoopForest {
    loops: IndexVec<LoopId, Loop>,
    innermost: IndexVec<BlockId, Option<LoopId>>,
}

impl LoopForest {
    /// The loops of `cfg`.
    pub fn new(cfg: &Cfg, dom: &DomTree) -> LoopForest {
        let mut loops: IndexVec<LoopId, Loop> = IndexVec::new();
        let mut innermost: IndexVec<BlockId, Option<LoopId>> = index_vec![None; cfg.block_count()];
        let reachable_preds =
            |block| cfg.preds(block).iter().copied().filter(|&it| cfg.is_reachable(it));
        for &header in cfg.rpo() {
            let latches: Vec<BlockId> =
                reachable_preds(header).filter(|&pred| dom.dominates(header, pred)).collect();
            if latches.is_empty() {
                continue;
            }
            let id = loops.next_idx();
            let parent = innermost[header].replace(id);
            let mut blocks = vec![header];
            let mut pending = latches.clone();
            while let Some(block) = pending.pop() {
                if innermost[block].replace(id) != Some(id) {
                    blocks.push(block);
                    pending.extend(reachable_preds(block));
                }
            }
            blocks.sort_unstable_by_key(|&block| cfg.rpo_position(block));
            let depth = parent.map_or(1, |parent| {
                loops[parent].children.push(id);
                loops[parent].depth + 1
            });
            loops.push(Loop { header, parent, children: Vec::new(), blocks, latches, depth });
        }
        LoopForest { loops, innermost }
    }

    /// Every loop, parents first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (LoopId, &Loop)> + ExactSizeIterator {
        self.loops.iter_enumerated()
    }

    /// The number of loops.
    pub fn len(&self) -> usize {
        self.loops.len()
    }

    /// Whether there is no loop.
    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    /// The innermost loop that holds `block`.
    pub fn innermost(&self, block: BlockId) -> Option<LoopId> {
        self.innermost[block]
    }

    /// The loops that hold `block`, from the inside out.
    pub fn enclosing(&self, block: BlockId) -> impl Iterator<Item = LoopId> {
        std::iter::successors(self.innermost[block], |&inner| self.loops[inner].parent)
    }

    /// Whether `block` lies in the loop `id`, or in one inside it.
    pub fn contains(&self, id: LoopId, block: BlockId) -> bool {
        self.enclosing(block).any(|around| around == id)
    }

    /// The loop whose header is `block`.
    pub fn with_header(&self, block: BlockId) -> Option<LoopId> {
        self.innermost[block].filter(|&id| self.loops[id].header == block)
    }

    /// The edges that leave the loop `id`, as pairs of the exiting block and the exit.
    pub fn exit_edges(&self, id: LoopId, cfg: &Cfg) -> Vec<(BlockId, BlockId)> {
        let edges = self.loops[id]
            .blocks
            .iter()
            .flat_map(|&from| cfg.succs(from).iter().map(move |&to| (from, to)));
        edges.filter(|&(_, to)| !self.contains(id, to)).collect()
    }
}

impl std::ops::Index<LoopId> for LoopForest {
    type Output = Loop;

    fn index(&self, id: LoopId) -> &Loop {
        &self.loops[id]
    }
}

impl Function {
    /// The `!llvm.loop` node that all latches of the loop carry, if they agree.
    pub fn loop_id(&self, natural: &Loop) -> Option<MdId> {
        let mut ids = natural
            .latches
            .iter()
            .map(|&latch| self.blocks[latch].terminator().attachment("llvm.loop"));
        let first = ids.next()??;
        ids.all(|id| id == Some(first)).then_some(first)
    }
}

impl Module {
    /// The properties in the loop ID `id`. As in LLVM, a node that does not start with itself has none.
    pub fn loop_properties(&self, id: MdId) -> &[Md] {
        match self.metadata.get(&id).map(|node| node.items.as_slice()) {
            Some([Md::Ref(itself), properties @ ..]) if *itself == id => properties,
            _ => &[],
        }
    }
}
