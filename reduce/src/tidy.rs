//! Makes an edited module valid again, and clears away what the edit left without a purpose.
//!
//! An edit may move edges and remove instructions freely, but keeps blocks, locals and functions at
//! their indices. Code that was dead or unreachable *before* the edit stays: it may be the trigger.

use crate::subject::Subject;
use backedge_ir::{
    Analyses, BlockId, Cfg, Def, FuncId, Function, IndexVec, Inst, InstRef, LocalId, Md, Module,
    Name, Op, Operand, Type, Value, index_vec,
};
use rustc_hash::FxHashSet;

/// How far to clean up after an edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sweep {
    /// Also remove the instructions whose results are no longer needed.
    Deep,
    /// Keep those instructions.
    Shallow,
    /// The edit touched no function body, or brought a whole new module.
    Nothing,
}

/// The dead and the unreachable code of each function.
pub(crate) struct Leftovers(IndexVec<FuncId, (Vec<LocalId>, Vec<BlockId>)>);

impl Leftovers {
    pub fn of(module: &Module) -> Leftovers {
        let of = |function: &Function| {
            if !function.is_defined() {
                return Default::default();
            }
            let (needed, reached) = (needed_locals(function, &[]), reached_blocks(function, &[]));
            let results = function.insts().filter_map(|(_, inst)| inst.result);
            (
                results.filter(|&local| !needed[local]).collect(),
                function.blocks.indices().filter(|&block| !reached[block]).collect(),
            )
        };
        Leftovers(module.functions.iter().map(of).collect())
    }

    pub fn tidy(&self, subject: &mut Subject, sweep: Sweep) {
        if sweep != Sweep::Nothing {
            for (function, (dead, unreachable)) in subject.module.functions.iter_mut().zip(&self.0)
            {
                if function.is_defined() {
                    tidy_body(function, dead, unreachable, sweep);
                }
            }
            drop_unused_declarations(subject);
        }
        subject.module.compact_metadata();
    }
}

fn tidy_body(function: &mut Function, dead: &[LocalId], unreachable: &[BlockId], sweep: Sweep) {
    repair(function);
    let emptied = |block: BlockId| {
        matches!(function.blocks[block].insts[..], [Inst { op: Op::Unreachable, .. }])
    };
    let spared: Vec<_> = unreachable.iter().copied().filter(|&block| !emptied(block)).collect();
    let reached = reached_blocks(function, &spared);
    function.retain_blocks(|block| reached[block]);
    if !spared.is_empty() {
        repair(function);
    }
    if sweep == Sweep::Deep {
        let needed = needed_locals(function, dead);
        for block in &mut function.blocks {
            block.insts.retain(|inst| has_effect(inst) || inst.result.is_some_and(|it| needed[it]));
        }
    }
    drop_stale_debug_records(function);
    function.compact();
}

/// Whether `inst` matters even if nothing uses its result.
pub(crate) fn has_effect(inst: &Inst) -> bool {
    match &inst.op {
        _ if inst.result.is_none() => true,
        Op::Load { access, .. } => access.volatile || access.ordering.is_some(),
        Op::Call(call) => !call.callee_name().is_some_and(|name| name.starts_with("llvm.")),
        Op::AtomicRmw { .. } | Op::CmpXchg { .. } | Op::Other { .. } => true,
        op => op.is_terminator(),
    }
}

/// The locals that an effect, or one of `roots`, depends on.
pub(crate) fn needed_locals(function: &Function, roots: &[LocalId]) -> IndexVec<LocalId, bool> {
    let defs = function.defs();
    let mut needed = index_vec![false; function.locals.len()];
    let mut work = roots.to_vec();
    let uses = |inst: &Inst, work: &mut Vec<LocalId>| {
        work.extend(inst.op.operands().iter().filter_map(|operand| operand.as_local()));
    };
    for (_, inst) in function.insts().filter(|(_, inst)| has_effect(inst)) {
        work.extend(inst.result);
        uses(inst, &mut work);
    }
    while let Some(local) = work.pop() {
        if let (false, Def::Inst(at)) = (std::mem::replace(&mut needed[local], true), defs[local]) {
            uses(function.inst(at), &mut work);
        }
    }
    needed
}

fn reached_blocks(function: &Function, roots: &[BlockId]) -> IndexVec<BlockId, bool> {
    let mut reached = index_vec![false; function.blocks.len()];
    let mut work: Vec<_> = roots.iter().copied().chain([BlockId::ENTRY]).collect();
    while let Some(block) = work.pop() {
        if !std::mem::replace(&mut reached[block], true) {
            work.extend(function.blocks[block].terminator().op.successors());
        }
    }
    reached
}

/// Gives each phi one entry for each edge, and each use a definition that dominates it.
fn repair(function: &mut Function) {
    let analyses = Analyses::new(function);
    for_each_phi(function, &analyses.cfg, add_missing_entries);
    let scope = Scope { function, analyses: &analyses, defs: function.defs() };
    let mut fixes = Vec::new();
    for (at, inst) in function.insts() {
        for (position, operand) in inst.op.operands().into_iter().enumerate() {
            let place = scope.place_of_use(at, position);
            if !scope.is_visible(operand, place) {
                fixes.push((at, position, scope.stand_in(operand, place)));
            }
        }
    }
    for (at, position, value) in fixes {
        *function.blocks[at.block].insts[at.index].op.operands_mut()[position] = value;
    }
    for_each_phi(function, &analyses.cfg, drop_extra_entries);
}

type Incoming = Vec<(Operand, BlockId)>;

fn for_each_phi(function: &mut Function, cfg: &Cfg, fix: fn(&mut Incoming, &Type, &[BlockId])) {
    for (id, block) in function.blocks.iter_mut_enumerated() {
        for inst in &mut block.insts {
            let Op::Phi { ty, incoming } = &mut inst.op else { break };
            fix(incoming, ty, cfg.preds(id));
        }
    }
}

/// A new edge most likely replaces one that went away, so it takes over that edge's value.
fn add_missing_entries(incoming: &mut Incoming, ty: &Type, preds: &[BlockId]) {
    for &pred in preds {
        let edges = preds.iter().filter(|&&it| it == pred).count();
        if incoming.iter().filter(|(_, from)| *from == pred).count() < edges {
            let own = incoming.iter().find(|(_, from)| *from == pred);
            let orphan = || incoming.iter().find(|(_, from)| !preds.contains(from));
            let value = own.or_else(orphan).or(incoming.first()).map(|(value, _)| value.clone());
            incoming.push((value.unwrap_or_else(|| Operand::zero(ty.clone())), pred));
        }
    }
}

fn drop_extra_entries(incoming: &mut Incoming, _: &Type, preds: &[BlockId]) {
    let mut edges = preds.to_vec();
    incoming.retain(|(_, from)| {
        edges.iter().position(|it| it == from).map(|at| edges.swap_remove(at)).is_some()
    });
    // Two edges from one block must bring the same value.
    for later in 1..incoming.len() {
        if let Some(first) = incoming[..later].iter().position(|it| it.1 == incoming[later].1) {
            incoming[later].0 = incoming[first].0.clone();
        }
    }
}

/// Which values a place in a function can use.
pub(crate) struct Scope<'a> {
    pub function: &'a Function,
    pub analyses: &'a Analyses,
    pub defs: IndexVec<LocalId, Def>,
}

impl Scope<'_> {
    /// A phi uses its operand at the end of the block that it comes from.
    pub fn place_of_use(&self, user: InstRef, position: usize) -> InstRef {
        match &self.function.inst(user).op {
            Op::Phi { incoming, .. } => InstRef { block: incoming[position].1, index: usize::MAX },
            _ => user,
        }
    }

    pub fn is_visible(&self, operand: &Operand, place: InstRef) -> bool {
        let Analyses { cfg, dom, .. } = self.analyses;
        match operand.as_local().map(|local| self.defs[local]) {
            None | Some(Def::Param(_)) => true,
            Some(Def::Nowhere) => false,
            Some(Def::Inst(_)) if !cfg.is_reachable(place.block) => true,
            Some(Def::Inst(at)) if at.block == place.block => at.index < place.index,
            Some(Def::Inst(at)) => {
                cfg.is_reachable(at.block) && dom.dominates(at.block, place.block)
            }
        }
    }

    /// The results that `place` can use, the nearest first, and then the parameters.
    pub fn visible(&self, place: InstRef) -> impl Iterator<Item = Operand> {
        let chain =
            std::iter::successors(Some(place.block), |&block| self.analyses.dom.idom(block));
        let insts = chain.flat_map(move |block| {
            let insts = &self.function.blocks[block].insts;
            let end = if block == place.block { place.index } else { usize::MAX };
            insts[..end.min(insts.len() - 1)].iter().rev()
        });
        let params = self.function.params.iter().map(|param| param.local);
        insts.filter_map(|inst| inst.result).chain(params).map(|local| self.function.operand(local))
    }

    /// The nearest value that `lost` was computed from and that `place` can use, or else a plain one.
    fn stand_in(&self, lost: &Operand, place: InstRef) -> Operand {
        const SEARCHED: usize = 32;
        let mut sources = vec![lost];
        for next in 0..SEARCHED {
            let Some(&source) = sources.get(next) else { break };
            if self.is_visible(source, place)
                && !matches!(source.value, Value::Undef | Value::Poison)
            {
                return source.clone();
            }
            if let Some(Def::Inst(at)) = source.as_local().map(|local| self.defs[local]) {
                sources.extend(
                    self.function.inst(at).op.operands().into_iter().filter(|it| it.ty == lost.ty),
                );
            }
        }
        plain_value(self.function, &lost.ty)
    }
}

/// Zero; for a pointer rather a parameter, since an access through `null` is undefined.
pub(crate) fn plain_value(function: &Function, ty: &Type) -> Operand {
    let mut params = function.params.iter().map(|param| function.operand(param.local));
    let pointer = params.find(|param| matches!(ty, Type::Ptr(_)) && param.ty == *ty);
    pointer.unwrap_or_else(|| Operand::zero(ty.clone()))
}

fn drop_stale_debug_records(function: &mut Function) {
    let defs = function.defs();
    let is_stale = |md: &Md| {
        let mut stale = false;
        md.walk(&mut |item| {
            stale |= matches!(item, Md::Value(value) if value.as_local().is_some_and(|it| defs[it] == Def::Nowhere));
        });
        stale
    };
    for block in &mut function.blocks {
        block.insts.retain(|inst| match &inst.op {
            Op::DebugRecord { args, .. } => !args.iter().any(is_stale),
            op => !op
                .operands()
                .iter()
                .any(|it| matches!(&it.value, Value::Metadata(md) if is_stale(md))),
        });
    }
}

fn drop_unused_declarations(subject: &mut Subject) {
    let used = used_symbols(subject);
    let Module { functions, verbatim, .. } = &mut subject.module;
    let is_quoted = |name: &str| verbatim.iter().any(|line| line.contains(name));
    functions.retain(|it| it.is_defined() || used.contains(&it.name) || is_quoted(&it.name));
}

/// The functions and global variables that code, data, metadata or an input's arguments refer to.
pub(crate) fn used_symbols(subject: &Subject) -> FxHashSet<Name> {
    let Subject { module, inputs, .. } = subject;
    let mut used = FxHashSet::default();
    for function in &module.functions {
        let operands = function.insts().flat_map(|(_, inst)| inst.op.operands());
        let constants = function.constants.iter().map(|(_, constant)| constant);
        operands.chain(constants).for_each(|operand| add_symbols(&operand.value, &mut used));
    }
    let globals = module.globals.iter().chain(inputs.iter().flat_map(|input| &input.globals));
    globals.flat_map(|global| &global.init).for_each(|init| add_symbols(init, &mut used));
    inputs.iter().flat_map(|input| &input.args).for_each(|arg| add_symbols(&arg.value, &mut used));
    for item in module.metadata.values().flat_map(|node| &node.items) {
        if let Md::Value(operand) = item {
            add_symbols(&operand.value, &mut used);
        }
    }
    used
}

fn add_symbols(value: &Value, used: &mut FxHashSet<Name>) {
    match value {
        Value::Global(name) => drop(used.insert(name.clone())),
        Value::Aggregate(members) => members.iter().for_each(|it| add_symbols(&it.value, used)),
        Value::Splat(lane) => add_symbols(&lane.value, used),
        Value::Expr(_, op) => op.operands().iter().for_each(|it| add_symbols(&it.value, used)),
        _ => {}
    }
}
