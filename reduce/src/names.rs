//! Names that tell a reader what each block and value is for.

use crate::subject::Subject;
use backedge_ir::{Analyses, BlockId, Function, Inst, LoopId, Name, Op, Type};
use rustc_hash::FxHashMap;

pub(crate) fn where_missing(subject: &mut Subject) {
    subject
        .module
        .functions
        .iter_mut()
        .filter(|it| it.is_defined())
        .for_each(Function::name_everything);
}

pub(crate) fn by_role(subject: &mut Subject) {
    subject.module.functions.iter_mut().filter(|it| it.is_defined()).for_each(rename);
}

/// Hands out `name`, `name2`, `name3` and so on.
#[derive(Default)]
struct Namer(FxHashMap<String, u32>);

impl Namer {
    fn fresh(&mut self, stem: &str) -> Name {
        let count = self.0.entry(stem.to_owned()).or_default();
        *count += 1;
        if *count == 1 { stem.into() } else { format!("{stem}{count}").into() }
    }
}

fn rename(function: &mut Function) {
    let analyses = Analyses::new(function);
    let mut namer = Namer::default();
    let mut loops = FxHashMap::default();
    for block in function.blocks.indices() {
        let Some(id) = analyses.loops.with_header(block) else { continue };
        let found = &analyses.loops[id];
        let stem = match (found.parent.is_some(), found.children.is_empty()) {
            (false, true) => "loop",
            (false, false) => "outer",
            (true, false) => "middle",
            (true, true) => "inner",
        };
        loops.insert(id, namer.fresh(stem));
    }
    for param in &function.params {
        let local = &mut function.locals[param.local];
        local.name = Some(namer.fresh(match local.ty {
            Type::Ptr(_) => "p",
            Type::Int(1) => "c",
            Type::Int(_) => "n",
            _ => "x",
        }));
    }
    for block in function.blocks.indices() {
        function.blocks[block].name = Some(match analyses.loops.with_header(block) {
            Some(id) => loops[&id].clone(),
            None => namer.fresh(&block_role(function, &analyses, &loops, block)),
        });
        let is_header = analyses.loops.with_header(block).is_some();
        for inst in &function.blocks[block].insts {
            if let Some(result) = inst.result {
                function.locals[result].name = Some(namer.fresh(value_role(inst, is_header)));
            }
        }
    }
}

fn block_role(
    function: &Function,
    analyses: &Analyses,
    names: &FxHashMap<LoopId, Name>,
    block: BlockId,
) -> String {
    let Analyses { cfg, loops, .. } = analyses;
    let entered = match cfg.succs(block) {
        [next] => loops.with_header(*next).filter(|&id| !loops.contains(id, block)),
        _ => None,
    };
    match (loops.innermost(block), entered) {
        _ if block == BlockId::ENTRY => "entry".into(),
        _ if !cfg.is_reachable(block) => "dead".into(),
        (_, Some(id)) => format!("{}.ph", names[&id]),
        (Some(id), _) if loops[id].latches.contains(&block) => format!("{}.latch", names[&id]),
        (Some(id), _) => format!("{}.body", names[&id]),
        _ if function.blocks[block].terminator().op.successors().is_empty() => "exit".into(),
        _ => "bb".into(),
    }
}

fn value_role(inst: &Inst, in_header: bool) -> &str {
    match &inst.op {
        Op::Phi { .. } if in_header => "iv",
        Op::ICmp { .. } | Op::FCmp { .. } => "cmp",
        Op::Gep { .. } => "gep",
        Op::Select { .. } => "sel",
        Op::Alloca { .. } => "slot",
        op => op.opcode(),
    }
}
