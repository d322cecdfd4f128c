//! Edits of edges and blocks.

use super::{Context, Edit, Site, edit, edit_function};
use crate::tidy::plain_value;
use backedge_ir::{BlockId, Function, Inst, IntPred, Op, Operand, Type};

/// Leads the edges from `source` to `old` to `new` instead. The phis of `new` get what would have come
/// by way of `old`.
pub(super) fn retarget(function: &mut Function, source: BlockId, old: BlockId, new: BlockId) {
    let passed_on = |function: &Function, value: &Operand| {
        let phi = function.blocks[old].phis().iter().find(|phi| phi.result == value.as_local());
        phi.and_then(|phi| entry_of(phi, source)).unwrap_or(value).clone()
    };
    for index in 0..function.blocks[new].phis().len() {
        let phi = &function.blocks[new].insts[index];
        let value = entry_of(phi, old).map(|value| passed_on(function, value));
        if let (Some(value), Op::Phi { incoming, .. }) =
            (value, &mut function.blocks[new].insts[index].op)
        {
            incoming.push((value, source));
        }
    }
    let terminator = function.blocks[source].terminator_mut();
    terminator.op.successors_mut().into_iter().filter(|to| **to == old).for_each(|to| *to = new);
}

fn entry_of(phi: &Inst, from: BlockId) -> Option<&Operand> {
    let Op::Phi { incoming, .. } = &phi.op else { return None };
    incoming.iter().find(|(_, block)| *block == from).map(|(value, _)| value)
}

/// Ends `block` with a `ret` of its last fitting value.
pub(super) fn return_from(function: &mut Function, block: BlockId) {
    if matches!(function.blocks[block].terminator().op, Op::Ret(_)) {
        return;
    }
    let results = function.blocks[block].insts.iter().rev().skip(1).filter_map(|inst| inst.result);
    let last = results.map(|local| function.operand(local)).find(|value| value.ty == function.ret);
    let value = (function.ret != Type::Void)
        .then(|| last.unwrap_or_else(|| plain_value(function, &function.ret)));
    *function.blocks[block].terminator_mut() = Inst::new(None, Op::Ret(value));
}

fn jump(site: Site, to: BlockId) -> Edit {
    site.edit(move |inst| {
        (inst.result, inst.op) = (None, Op::Br(to));
        inst.metadata.retain(|attachment| matches!(attachment.kind.as_str(), "llvm.loop" | "dbg"));
    })
}

fn distinct_successors(inst: &Inst) -> Vec<BlockId> {
    let mut targets = inst.op.successors().to_vec();
    targets.sort_unstable();
    targets.dedup();
    targets
}

fn branches<'a>(context: &Context<'a>) -> impl Iterator<Item = (Site, &'a Inst)> + use<'a> {
    context
        .insts()
        .filter(|(_, inst)| !matches!(inst.op, Op::Br(_)) && !inst.op.successors().is_empty())
}

pub(super) fn drop_unreachable(context: &mut Context) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (id, function) in context.functions() {
        let cfg = &context.case.program.analyses(id).cfg;
        for block in function.blocks.indices().filter(|&block| !cfg.is_reachable(block)) {
            edits.push(edit_function(id, move |function| {
                function.blocks[block].insts = vec![Inst::new(None, Op::Unreachable)];
            }));
        }
    }
    edits
}

/// Folds the branches that the observed run left by one edge only.
pub(super) fn fold_untaken_edges(context: &mut Context) -> Vec<Edit> {
    let taken = context.observe().edges;
    let fold = |(site, inst): (Site, &Inst)| {
        let mut targets = distinct_successors(inst);
        targets.retain(|&to| taken.contains(&(site.function, site.at.block, to)));
        (targets.len() == 1).then(|| jump(site, targets[0]))
    };
    branches(context).filter_map(fold).collect()
}

pub(super) fn fold_branches(context: &mut Context) -> Vec<Edit> {
    let mut all: Vec<_> = branches(context).collect();
    // An early branch decides over more code.
    all.reverse();
    let folds = |(site, inst)| distinct_successors(inst).into_iter().map(move |to| jump(site, to));
    all.into_iter().flat_map(folds).collect()
}

pub(super) fn drop_cases(context: &mut Context) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (site, inst) in context.insts() {
        let Op::Switch { cases, .. } = &inst.op else { continue };
        edits.extend((0..cases.len()).rev().map(|position| {
            site.edit(move |inst| {
                if let Op::Switch { cases, .. } = &mut inst.op {
                    cases.remove(position);
                }
                inst.metadata.retain(|attachment| attachment.kind != "prof");
            })
        }));
    }
    edits
}

/// Replaces a `switch` by a test for one of its cases, with another of its targets for the rest.
pub(super) fn switch_to_branch(context: &mut Context) -> Vec<Edit> {
    const CASES: usize = 4;
    let mut edits = Vec::new();
    for (site, inst) in context.insts() {
        let Op::Switch { value, cases, .. } = &inst.op else { continue };
        for (case, if_true) in cases.iter().take(CASES).cloned() {
            for if_false in
                distinct_successors(inst).into_iter().filter(|&to| to != if_true).take(CASES)
            {
                // The order of the successors decides the order in which LLVM visits blocks.
                for (pred, arms) in
                    [(IntPred::Eq, [if_true, if_false]), (IntPred::Ne, [if_false, if_true])]
                {
                    let test = Op::ICmp { pred, lhs: value.clone(), rhs: case.clone() };
                    edits.push(branch_on(site, test, arms));
                }
            }
        }
    }
    edits
}

/// Replaces an `indirectbr` by a branch on a new parameter, to two of its targets.
pub(super) fn lower_indirect_branches(context: &mut Context) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (site, inst) in context.insts().filter(|(_, it)| matches!(it.op, Op::IndirectBr { .. })) {
        let [if_true, if_false, ..] = distinct_successors(inst)[..] else { continue };
        edits.extend([true, false].map(|argument| {
            edit(move |subject| {
                let cond = subject.add_param(site.function, &Operand::bool(argument));
                site.inst(subject).op = Op::CondBr { cond, if_true, if_false };
            })
        }));
    }
    edits
}

fn branch_on(site: Site, test: Op, [if_true, if_false]: [BlockId; 2]) -> Edit {
    edit_function(site.function, move |function| {
        let test = function.make_inst(None, test.clone());
        let cond = function.operand(test.result.expect("a comparison has a result"));
        let block = &mut function.blocks[site.at.block];
        block.insts.insert(site.at.index, test);
        block.terminator_mut().op = Op::CondBr { cond, if_true, if_false };
        block.terminator_mut().metadata.retain(|attachment| attachment.kind != "prof");
    })
}

/// Joins a block to its only predecessor, if that has no other successor.
pub(super) fn merge(context: &mut Context) -> Vec<Edit> {
    let jumps = context.insts().filter_map(|(site, inst)| match inst.op {
        Op::Br(to) if context.case.program.analyses(site.function).cfg.preds(to).len() == 1 => {
            Some((site, to))
        }
        _ => None,
    });
    jumps
        .map(|(site, to)| edit_function(site.function, move |function| join(function, to)))
        .collect()
}

fn join(function: &mut Function, block: BlockId) {
    // An earlier edit of the same group may have moved the jump.
    let Some(pred) = function.blocks.position(|it| it.terminator().op == Op::Br(block)) else {
        return;
    };
    if pred == block {
        return;
    }
    while let Some(phi) = function.blocks[block].phis().first().cloned() {
        function.blocks[block].insts.remove(0);
        if let (Some(local), Some(value)) = (phi.result, entry_of(&phi, pred)) {
            function.replace_uses(local, value);
        }
    }
    let body = std::mem::replace(
        &mut function.blocks[block].insts,
        vec![Inst::new(None, Op::Unreachable)],
    );
    function.blocks[pred].insts.pop();
    function.blocks[pred].insts.extend(body);
    for next in function.blocks[pred].terminator().op.successors() {
        for inst in &mut function.blocks[next].insts {
            let Op::Phi { incoming, .. } = &mut inst.op else { break };
            incoming
                .iter_mut()
                .filter(|(_, from)| *from == block)
                .for_each(|(_, from)| *from = pred);
        }
    }
}

/// Leads the edges into a block that only jumps on to where it jumps.
pub(super) fn forward_empty(context: &mut Context) -> Vec<Edit> {
    let forward = |block: BlockId, function: &mut Function| {
        if let Op::Br(next) = function.blocks[block].terminator().op {
            lead_past(function, block, next);
        }
    };
    let is_empty = |site: Site| {
        let block = &context.subject.module.functions[site.function].blocks[site.at.block];
        site.at.block != BlockId::ENTRY && block.phis().len() == site.at.index
    };
    let sites =
        context.insts().filter(|(site, inst)| matches!(inst.op, Op::Br(_)) && is_empty(*site));
    sites
        .map(|(site, _)| edit_function(site.function, move |it| forward(site.at.block, it)))
        .collect()
}

fn lead_past(function: &mut Function, block: BlockId, next: BlockId) {
    let hints = function.blocks[block].terminator().attachment("llvm.loop");
    for source in function.blocks.indices().filter(|&source| source != block && next != block) {
        if function.blocks[source].terminator().op.successors().contains(&block) {
            retarget(function, source, block, next);
            if let Some(node) = hints {
                function.blocks[source].terminator_mut().attach("llvm.loop", node);
            }
        }
    }
}

/// Takes a block out of the CFG, whatever it holds.
pub(super) fn bypass(context: &mut Context) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (site, inst) in context.insts().filter(|(site, _)| site.at.block != BlockId::ENTRY) {
        for next in distinct_successors(inst) {
            edits.push(edit_function(site.function, move |it| lead_past(it, site.at.block, next)));
        }
    }
    edits
}

pub(super) fn return_early(context: &mut Context) -> Vec<Edit> {
    let ends = context.insts().filter(|(_, inst)| !inst.op.successors().is_empty());
    ends.map(|(site, _)| edit_function(site.function, move |it| return_from(it, site.at.block)))
        .collect()
}

/// Leads an edge into a block without another predecessor somewhere else, so that the block goes.
pub(super) fn redirect_edges(context: &mut Context) -> Vec<Edit> {
    const TARGETS: usize = 8;
    let mut edits = Vec::new();
    for (site, inst) in branches(context) {
        let cfg = &context.case.program.analyses(site.function).cfg;
        for old in distinct_successors(inst).into_iter().filter(|&to| cfg.preds(to).len() == 1) {
            let others = cfg.rpo().iter().rev().filter(|&&to| to != old && to != BlockId::ENTRY);
            for &new in others.take(TARGETS) {
                edits.push(edit(move |subject| {
                    retarget(&mut subject.module.functions[site.function], site.at.block, old, new);
                }));
            }
        }
    }
    edits
}
