//! Edits of what stands around the function bodies: symbols, signatures and the target.

use super::{Context, Edit, edit};
use crate::subject::Subject;
use crate::tidy::used_symbols;
use backedge_ir::{Attrs, FuncId, Module, Op, Operand, Type};

pub(super) fn drop_bodies(context: &mut Context) -> Vec<Edit> {
    let drop = |id: FuncId| {
        edit(move |subject| {
            if subject.module.definitions().count() > 1 {
                declare(subject, id);
            }
        })
    };
    context.functions().map(|(id, _)| drop(id)).collect()
}

fn declare(subject: &mut Subject, id: FuncId) {
    let function = &mut subject.module.functions[id];
    function.blocks.clear();
    function.metadata.clear();
    function.constants.clear();
    // Linkage and a comdat would not be valid on a declaration.
    function.ret_attrs = Attrs::default();
    function.attrs.remove("comdat");
    subject.inputs.retain(|input| input.function != function.name);
}

pub(super) fn drop_surroundings(_: &mut Context) -> Vec<Edit> {
    let changes: [fn(&mut Module); 7] = [
        |module| module.strip_debug_info(),
        |module| module.named_metadata.clear(),
        |module| {
            (module.triple, module.datalayout) = (None, None);
            for function in &mut module.functions {
                function.attrs.0.retain(|attr| !attr.name.starts_with("target-"));
            }
        },
        |module| module.triple = None,
        // With a triple and no layout, releases differ in which layout they assume.
        |module| drop(module.datalayout.take_if(|_| module.triple.is_none())),
        |module| module.verbatim.clear(),
        |module| module.types.clear(),
    ];
    changes.map(|change| edit(move |subject| change(&mut subject.module))).into()
}

pub(super) fn drop_globals(context: &mut Context) -> Vec<Edit> {
    let used = used_symbols(context.subject);
    let unused =
        context.subject.module.globals.iter().filter(|global| !used.contains(&global.name));
    let drop = |name: backedge_ir::Name| {
        edit(move |subject| {
            subject.module.globals.retain(|global| global.name != name);
            subject
                .inputs
                .iter_mut()
                .for_each(|input| input.globals.retain(|global| global.name != name));
        })
    };
    unused.map(|global| drop(global.name.clone())).collect()
}

/// Drops the parameters that a body does not use, and those of external functions.
pub(super) fn drop_params(context: &mut Context) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (id, function) in context.subject.module.functions.iter_enumerated() {
        if function.name.starts_with("llvm.") || function.variadic {
            continue;
        }
        let uses = function.insts().flat_map(|(_, inst)| inst.op.operands());
        let used: rustc_hash::FxHashSet<_> = uses.filter_map(Operand::as_local).collect();
        let params = function.params.iter().enumerate().rev();
        for (position, _) in params.filter(|(_, param)| !used.contains(&param.local)) {
            edits.push(edit(move |subject| drop_param(subject, id, position)));
        }
    }
    edits
}

pub(super) fn drop_param(subject: &mut Subject, id: FuncId, position: usize) {
    let function = &mut subject.module.functions[id];
    function.params.remove(position);
    let name = function.name.clone();
    for input in subject.inputs_of(&name).filter(|input| position < input.args.len()) {
        input.args.remove(position);
    }
    for call in subject.calls_of(&name).filter(|call| position < call.args.len()) {
        call.args.remove(position);
    }
}

/// Makes a function that nothing calls return `void`.
pub(super) fn drop_results(context: &mut Context) -> Vec<Edit> {
    let used = used_symbols(context.subject);
    let roots =
        context.functions().filter(|(_, it)| it.ret != Type::Void && !used.contains(&it.name));
    roots.map(|(id, _)| edit(move |subject| set_result(subject, id, None))).collect()
}

/// Makes every `ret` of a function return `value`.
pub(super) fn set_result(subject: &mut Subject, id: FuncId, value: Option<&Operand>) {
    let function = &mut subject.module.functions[id];
    let ty = value.map_or(Type::Void, |value| value.ty.clone());
    if ty != function.ret {
        function.ret = ty;
        // The calling convention of a GPU kernel is no attribute of the result.
        function.ret_attrs.0.retain(|attr| attr.name.ends_with("_kernel"));
    }
    for inst in function.insts_mut() {
        if let Op::Ret(result) = &mut inst.op {
            *result = value.cloned();
        }
    }
}
