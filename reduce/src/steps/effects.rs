//! Edits that put a plain effect in place of an unusual one, which may only be what makes a fault show.

use super::{Context, Edit, edit};
use crate::subject::Subject;
use backedge_ir::{Access, Call, Function, Inst, Op, Operand, Type};

/// The external function that marks a block.
const MARKER: &str = "mark";

/// Makes each `invoke` a call and a branch, and each landing pad a plain block.
pub(super) fn lower_invokes(context: &mut Context) -> Vec<Edit> {
    let is_invoke = |(_, inst): (_, &Inst)| matches!(inst.op, Op::Invoke { .. });
    let with_invokes = context.functions().filter(|(_, it)| it.insts().any(is_invoke));
    let lower = |id, returns| {
        edit(move |subject| {
            let cond = subject.add_param(id, &Operand::bool(returns));
            let function = &mut subject.module.functions[id];
            let result = (function.ret != Type::Void).then(|| Operand::zero(function.ret.clone()));
            function.constants.clear();
            for block in &mut function.blocks {
                block.insts.retain(|inst| inst.op.opcode() != "landingpad");
                let end = block.terminator_mut();
                if let Op::Invoke { call, normal, unwind } = end.op.clone() {
                    let call = Inst::new(end.result.take(), Op::Call(call));
                    end.op = Op::CondBr { cond: cond.clone(), if_true: normal, if_false: unwind };
                    block.insts.insert(block.insts.len() - 1, call);
                } else if end.op.opcode() == "resume" {
                    end.op = Op::Ret(result.clone());
                }
            }
        })
    };
    with_invokes.flat_map(|(id, _)| [true, false].map(|returns| lower(id, returns))).collect()
}

pub(super) fn drop_personalities(context: &mut Context) -> Vec<Edit> {
    let with_personality = context.functions().filter(|(_, it)| !it.constants.is_empty());
    with_personality
        .map(|(id, _)| edit(move |subject| subject.module.functions[id].constants.clear()))
        .collect()
}

/// Whether `inst` is a `memset`, a `memcpy` or a `memmove`.
pub(crate) fn is_bulk_access(inst: &Inst) -> bool {
    let callee = inst.op.call().and_then(Call::callee_name);
    callee.is_some_and(|name| name.starts_with("llvm.mem"))
}

/// Makes a `memset` one store, and a copy one load and one store.
pub(super) fn plain_accesses(context: &mut Context) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (site, inst) in context.insts().filter(|(_, inst)| is_bulk_access(inst)) {
        let Some([to, from, ..]) = inst.op.call().map(|call| &call.args[..]) else { continue };
        let (to, from) = (to.value.clone(), from.value.clone());
        edits.push(edit(move |subject| {
            let function = &mut subject.module.functions[site.function];
            let load = Op::Load { ty: Type::Int(8), ptr: from.clone(), access: Access::default() };
            let load = matches!(from.ty, Type::Ptr(_)).then(|| function.make_inst(None, load));
            let loaded = load.as_ref().and_then(|it| it.result).map(|it| function.operand(it));
            let value = loaded.unwrap_or_else(|| from.clone());
            let store = Op::Store { value, ptr: to.clone(), access: Access::default() };
            let both = load.into_iter().chain([Inst::new(None, store)]);
            function.blocks[site.at.block].insts.splice(site.at.index..=site.at.index, both);
        }));
    }
    edits
}

/// Leaves one call in a block that the source never enters. If the target does, any effect shows that.
pub(super) fn mark_unvisited_blocks(context: &mut Context) -> Vec<Edit> {
    let observed = context.observe();
    let ends = context.insts().filter(|(site, inst)| {
        inst.op.is_terminator() && site.at.index > 0 && site.is_unvisited(&observed)
    });
    ends.map(|(site, _)| {
        edit(move |subject: &mut Subject| {
            if subject.module.function(MARKER).is_none() {
                subject.module.functions.push(Function::new(MARKER, Type::Void));
            }
            let block = &mut subject.module.functions[site.function].blocks[site.at.block];
            let call = Op::Call(Call::direct(Type::Void, MARKER, []).into());
            block.insts.splice(block.phis().len()..site.at.index, [Inst::new(None, call)]);
        })
    })
    .collect()
}
