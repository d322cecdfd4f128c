//! Which values may differ between the lanes of a group.
//!
//! A value differs if an operand does, if it is a phi where the paths from a divergent branch join, or if
//! it uses a value of a loop that lanes leave in different iterations.

use super::gpu::{Gpu, Source, has_one_lane};
use backedge_ir::{
    Analyses, BlockId, Def, Function, IndexVec, Inst, InstRef, LocalId, LoopId, Module, Op,
    Operand, Value, index_vec,
};
use rustc_hash::FxHashMap;

/// How a value varies over the lanes of a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spread {
    /// It is the same in all.
    Uniform,
    /// It comes from a caller, a callee or memory, and so may be either.
    Unknown,
    /// It depends on the lane's id.
    Divergent,
}

/// The [`Spread`] of every value and branch of one function.
#[derive(Clone, Debug)]
pub struct Uniformity {
    values: IndexVec<LocalId, Spread>,
    branches: IndexVec<BlockId, Spread>,
}

impl Uniformity {
    /// The uniformity of `function`; `None` unless the module is for a GPU.
    pub fn new(module: &Module, function: &Function, analyses: &Analyses) -> Option<Uniformity> {
        let gpu = Gpu::of(module)?;
        let per_block = || index_vec![Spread::Uniform; function.blocks.len()];
        let mut solver = Solver {
            function,
            analyses,
            defs: function.defs(),
            result: Uniformity {
                values: index_vec![Spread::Uniform; function.locals.len()],
                branches: per_block(),
            },
            joins: per_block(),
            exits: index_vec![Spread::Uniform; analyses.loops.len()],
        };
        if !has_one_lane(function) {
            for param in &function.params {
                solver.result.values[param.local] = gpu.parameter(function, param);
            }
            while solver.sweep(gpu) {}
        }
        Some(solver.result)
    }

    /// That of a parameter or a result.
    pub fn value(&self, local: LocalId) -> Spread {
        self.values[local]
    }

    /// That of the way in which `block` ends.
    pub fn branch(&self, block: BlockId) -> Spread {
        self.branches[block]
    }
}

struct Solver<'a> {
    function: &'a Function,
    analyses: &'a Analyses,
    defs: IndexVec<LocalId, Def>,
    result: Uniformity,
    /// How far lanes may differ in the edge by which they enter a block.
    joins: IndexVec<BlockId, Spread>,
    /// How far lanes may differ in the iteration in which they leave a loop.
    exits: IndexVec<LoopId, Spread>,
}

/// Raises `slot` to `spread`, and says whether that changed it.
fn raise(slot: &mut Spread, spread: Spread) -> bool {
    let changed = spread > *slot;
    *slot = spread.max(*slot);
    changed
}

impl Solver<'_> {
    /// Visits each instruction once, and says whether anything changed.
    fn sweep(&mut self, gpu: &Gpu) -> bool {
        let mut changed = false;
        for &block in self.analyses.cfg.rpo() {
            for inst in &self.function.blocks[block].insts {
                let spread = self.evaluate(gpu, block, inst);
                if let Some(local) = inst.result {
                    changed |= raise(&mut self.result.values[local], spread);
                }
                let chooses = matches!(
                    inst.op,
                    Op::CondBr { .. } | Op::Switch { .. } | Op::IndirectBr { .. }
                );
                if chooses && raise(&mut self.result.branches[block], spread) {
                    self.part_lanes(block, spread);
                    changed = true;
                }
            }
        }
        changed
    }

    fn evaluate(&self, gpu: &Gpu, block: BlockId, inst: &Inst) -> Spread {
        let Source::AtLeast(mut least) = gpu.source(self.function, &inst.op) else {
            return Spread::Uniform;
        };
        if let Op::Phi { incoming, .. } = &inst.op {
            let is_open = |it: &&Operand| {
                !matches!(it.value, Value::Undef | Value::Poison) && it.as_local() != inst.result
            };
            let mut choices = incoming.iter().map(|(value, _)| value).filter(is_open);
            let first = choices.next();
            if choices.any(|it| Some(it) != first) {
                least = self.joins[block];
            }
        }
        let locals = inst.op.operands().into_iter().filter_map(Operand::as_local);
        locals.map(|local| self.seen_from(block, local)).fold(least, Spread::max)
    }

    /// The spread of `local` for a use in `block`, which may lie outside the loops that define it.
    fn seen_from(&self, block: BlockId, local: LocalId) -> Spread {
        let loops = &self.analyses.loops;
        let Def::Inst(InstRef { block: home, .. }) = self.defs[local] else {
            return self.result.values[local];
        };
        let left = loops.enclosing(home).take_while(|&id| !loops.contains(id, block));
        left.map(|id| self.exits[id]).fold(self.result.values[local], Spread::max)
    }

    /// Marks where lanes that part at the end of `branch` join again, and the loops that they leave apart.
    ///
    /// Each successor's label flows forward, one loop at a time from the inside out. A block that two
    /// labels reach is a join, and starts a label of its own.
    fn part_lanes(&mut self, branch: BlockId, spread: Spread) {
        let Analyses { cfg, dom, loops } = self.analyses;
        let mut pending: Vec<(BlockId, BlockId)> =
            cfg.succs(branch).iter().map(|&to| (to, to)).collect();
        let mut irreducible = false;
        for region in loops.enclosing(branch).map(Some).chain([None]) {
            let header = region.map(|id| loops[id].header);
            let mut labels = FxHashMap::<BlockId, BlockId>::default();
            let mut leaving = Vec::new();
            let mut arrive = |labels: &mut FxHashMap<_, _>, to: BlockId, label: BlockId| {
                if region.is_some_and(|id| !loops.contains(id, to)) {
                    leaving.push((to, label));
                } else if labels.insert(to, label).is_some_and(|other| other != label) {
                    labels.insert(to, to);
                    raise(&mut self.joins[to], spread);
                }
            };
            pending.drain(..).for_each(|(to, label)| arrive(&mut labels, to, label));
            for &block in cfg.rpo().iter().filter(|&&block| Some(block) != header) {
                let Some(&label) = labels.get(&block) else { continue };
                for &to in cfg.succs(block) {
                    if Some(to) == header || !dom.dominates(to, block) {
                        irreducible |=
                            Some(to) != header && cfg.rpo_position(to) <= cfg.rpo_position(block);
                        arrive(&mut labels, to, label);
                    }
                }
            }
            let Some(id) = region else { break };
            let again = labels.get(&loops[id].header).copied();
            // Lanes that leave the parent too do not part those that go on in it.
            leaving.retain(|&(_, label)| Some(label) != again);
            let in_parent = |to| loops[id].parent.is_none_or(|parent| loops.contains(parent, to));
            let apart = leaving.iter().any(|&(to, _)| in_parent(to));
            if !apart {
                pending.append(&mut leaving);
            }
            for (from, exit) in loops.exit_edges(id, cfg) {
                pending.push((exit, again.filter(|_| !apart).unwrap_or(exit)));
                if apart {
                    raise(&mut self.exits[id], spread);
                    if cfg.preds(exit).iter().any(|&it| it != from && loops.contains(id, it)) {
                        raise(&mut self.joins[exit], spread);
                    }
                }
            }
        }
        if irreducible {
            // A cycle with two entries has no iterations to count.
            self.result.values.iter_mut().for_each(|it| _ = raise(it, Spread::Unknown));
        }
    }
}
