//! Edits of a function's locals and blocks.

use crate::{
    BlockId, Cfg, Function, IndexVec, Local, LocalId, Md, Name, Op, Operand, Value, index_vec,
};
use rustc_hash::FxHashSet;

/// Visits the operands of `op`, those inside its metadata too.
fn for_each_operand(op: &mut Op, visit: &mut impl FnMut(&mut Operand)) {
    fn in_metadata(md: &mut Md, visit: &mut impl FnMut(&mut Operand)) {
        md.walk_mut(&mut |part| {
            if let Md::Value(operand) = part {
                visit(operand);
            }
        });
    }
    if let Op::DebugRecord { args, .. } = op {
        args.iter_mut().for_each(|arg| in_metadata(arg, visit));
    }
    for operand in op.operands_mut() {
        match &mut operand.value {
            Value::Metadata(md) => in_metadata(md, visit),
            _ => visit(operand),
        }
    }
}

impl Function {
    /// Puts `with` in place of every use of `local`.
    pub fn replace_uses(&mut self, local: LocalId, with: &Operand) {
        for inst in self.insts_mut() {
            for_each_operand(&mut inst.op, &mut |operand| {
                if operand.as_local() == Some(local) {
                    *operand = with.clone();
                }
            });
        }
    }

    /// Changes every mention of a block, in branches and in phis.
    pub(crate) fn rename_blocks(&mut self, new_id: impl Fn(BlockId) -> BlockId) {
        for inst in self.insts_mut() {
            match &mut inst.op {
                Op::Phi { incoming, .. } => {
                    incoming.iter_mut().for_each(|(_, from)| *from = new_id(*from))
                }
                op => op.successors_mut().into_iter().for_each(|to| *to = new_id(*to)),
            }
        }
    }

    /// Removes the other blocks and their entries in phis, and renumbers the rest.
    /// No block that is kept may branch to one that is not.
    pub fn retain_blocks(&mut self, mut keep: impl FnMut(BlockId) -> bool) {
        let mut kept = IndexVec::with_capacity(self.blocks.len());
        let blocks = std::mem::take(&mut self.blocks).into_iter_enumerated();
        let new_ids: IndexVec<BlockId, Option<BlockId>> =
            blocks.map(|(id, block)| keep(id).then(|| kept.push(block))).collect();
        self.blocks = kept;
        for inst in self.insts_mut() {
            if let Op::Phi { incoming, .. } = &mut inst.op {
                incoming.retain(|(_, from)| new_ids[*from].is_some());
            }
        }
        self.rename_blocks(|id| new_ids[id].expect("a kept block branches only to kept blocks"));
    }

    /// Removes the blocks that no path reaches, and says whether there were any.
    pub fn remove_unreachable_blocks(&mut self) -> bool {
        let cfg = Cfg::new(self);
        let any = cfg.rpo().len() < self.blocks.len();
        if any {
            self.retain_blocks(|block| cfg.is_reachable(block));
        }
        any
    }

    /// Removes each entry of a phi for which there is no edge any more.
    pub fn prune_phis(&mut self) {
        let cfg = Cfg::new(self);
        for (id, block) in self.blocks.iter_mut_enumerated() {
            for inst in &mut block.insts {
                let Op::Phi { incoming, .. } = &mut inst.op else { break };
                let mut edges = cfg.preds(id).to_vec();
                incoming.retain(|(_, from)| {
                    edges
                        .iter()
                        .position(|pred| pred == from)
                        .map(|at| edges.swap_remove(at))
                        .is_some()
                });
            }
        }
    }

    /// Numbers the locals in the order of their definitions, as the parser does.
    /// A use of a local without a definition becomes `poison`.
    pub fn compact(&mut self) {
        let old = std::mem::take(&mut self.locals);
        let mut locals: IndexVec<LocalId, Local> = IndexVec::with_capacity(old.len());
        let mut new_ids: IndexVec<LocalId, Option<LocalId>> = index_vec![None; old.len()];
        let results = self
            .blocks
            .iter_mut()
            .flat_map(|block| &mut block.insts)
            .filter_map(|it| it.result.as_mut());
        for id in self.params.iter_mut().map(|param| &mut param.local).chain(results) {
            let new_id = locals.push(old[*id].clone());
            new_ids[std::mem::replace(id, new_id)] = Some(new_id);
        }
        self.locals = locals;
        for inst in self.insts_mut() {
            for_each_operand(&mut inst.op, &mut |operand| {
                if let Some(id) = operand.as_local() {
                    operand.value = new_ids[id].map_or(Value::Poison, Value::Local);
                }
            });
        }
    }

    /// Names each local and block of a definition that has only a number.
    pub fn name_everything(&mut self) {
        if !self.is_defined() {
            return;
        }
        let names =
            self.locals.iter().map(|it| &it.name).chain(self.blocks.iter().map(|it| &it.name));
        let taken: FxHashSet<Name> = names.flatten().cloned().collect();
        let fresh = |stem: &'static str| {
            let candidates =
                (0u64..).map(move |number| smol_str::format_smolstr!("{stem}{number}"));
            candidates.filter(|name| !taken.contains(name))
        };
        let (mut values, mut labels) = (fresh("v"), fresh("bb"));
        self.locals
            .iter_mut()
            .filter(|it| it.name.is_none())
            .for_each(|it| it.name = values.next());
        self.blocks
            .iter_mut()
            .filter(|it| it.name.is_none())
            .for_each(|it| it.name = labels.next());
    }
}
