//! `alive.ll`: the miscompiled function before and after the pass, as `@src` and `@tgt`.

use backedge_examine::Found;
use backedge_ir::{Function, Md, MdId, Module, Value};
use backedge_oracle::Kind;

pub(super) const FILE: &str = "alive.ll";

pub(super) fn pair(found: &Found) -> Option<String> {
    let name =
        found.violation.function.as_ref().filter(|_| found.violation.kind == Kind::Miscompile)?;
    let [mut source, mut target] =
        [found.before.module().ok()?, found.after.as_ref()?.module().ok()?].map(Module::clone);
    for (module, role) in [(&mut source, "src"), (&mut target, "tgt")] {
        module.strip_debug_info();
        let id = module.function_id(name)?;
        module.functions.push(renamed(&module.functions[id], role));
    }
    // What the pass added comes along with `@tgt`.
    let first = source.next_node_id().0;
    renumber_metadata(&mut target, first);
    source.metadata.append(&mut target.metadata);
    target.functions.retain(|it| source.function(&it.name).is_none());
    target.globals.retain(|it| source.global(&it.name).is_none());
    target.types.retain(|(name, _)| source.types.iter().all(|(own, _)| own != name));
    source.functions.extend(target.functions);
    source.globals.extend(target.globals);
    source.types.extend(target.types);
    drop_unused(&mut source);
    source.compact_metadata();
    Some(format!(
        "; Alive2 sees only as many iterations as --src-unroll and --tgt-unroll allow.\n\n{source}"
    ))
}

/// A copy of `function` that takes the addresses of its own blocks.
fn renamed(function: &Function, name: &str) -> Function {
    let own = format!("blockaddress(@{},", function.name);
    let mut copy = Function { name: name.into(), ..function.clone() };
    for operand in copy.insts_mut().flat_map(|inst| inst.op.operands_mut()) {
        if let Value::Raw(text) = &mut operand.value {
            *text = text.replace(&own, &format!("blockaddress(@{name},")).into();
        }
    }
    copy
}

fn renumber_metadata(module: &mut Module, first: u32) {
    let shift = |md: &mut Md| {
        md.walk_mut(&mut |part| {
            if let Md::Ref(id) = part {
                id.0 += first;
            }
        })
    };
    let nodes = std::mem::take(&mut module.metadata).into_iter();
    module.metadata = nodes.map(|(id, node)| (MdId(id.0 + first), node)).collect();
    module.metadata.values_mut().flat_map(|node| &mut node.items).for_each(shift);
    module.globals.iter_mut().flat_map(|it| &mut it.metadata).for_each(|it| it.node.0 += first);
    for function in &mut module.functions {
        function.metadata.iter_mut().for_each(|it| it.node.0 += first);
        for inst in function.insts_mut() {
            inst.metadata.iter_mut().for_each(|it| it.node.0 += first);
            for operand in inst.op.operands_mut() {
                if let Value::Metadata(md) = &mut operand.value {
                    shift(md);
                }
            }
        }
    }
}

/// Drops the functions and globals that nothing mentions, such as `@main` and its memory.
fn drop_unused(module: &mut Module) {
    // Without a `@main`, the reducer left a global only if a callee or another thread needs it.
    let keeps_globals = module.function("main").is_none();
    loop {
        let (text, count) = (module.to_string(), module.functions.len() + module.globals.len());
        let is_used = |name: &str| {
            let mention = format!("@{name}");
            let goes_on = |c: char| c.is_alphanumeric() || "._$-".contains(c);
            text.split(&mention).skip(1).filter(|rest| !rest.starts_with(goes_on)).count() > 1
        };
        module
            .functions
            .retain(|it| matches!(it.name.as_str(), "src" | "tgt") || is_used(&it.name));
        module.globals.retain(|it| keeps_globals || is_used(&it.name));
        if module.functions.len() + module.globals.len() == count {
            return;
        }
    }
}
