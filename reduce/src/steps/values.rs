//! Edits that remove instructions, or give a use a plainer value.

use super::module::set_result;
use super::{Context, Edit, Site, edit};
use crate::Observed;
use crate::subject::Subject;
use crate::tidy::{has_effect, needed_locals, plain_value, used_symbols};
use backedge_ir::{FuncId, Inst, LocalId, Op, Operand, Type, Value};

/// How many of the nearest values are tried in place of another.
const NEIGHBOURS: usize = 3;

/// What takes the place of a value.
#[derive(Clone, PartialEq)]
enum Substitute {
    Existing(Operand),
    /// A new parameter, for which the inputs pass this constant.
    Parameter(Operand),
}

impl Substitute {
    fn make(&self, subject: &mut Subject, function: FuncId) -> Operand {
        match self {
            Substitute::Existing(value) => value.clone(),
            Substitute::Parameter(argument) => subject.add_param(function, argument),
        }
    }
}

fn replace_result(site: Site, local: LocalId, substitute: Substitute) -> Edit {
    edit(move |subject| {
        let value = substitute.make(subject, site.function);
        site.remove(subject);
        subject.module.functions[site.function].replace_uses(local, &value);
    })
}

fn replace_use(site: Site, position: usize, substitute: Substitute) -> Edit {
    edit(move |subject| {
        let value = substitute.make(subject, site.function);
        // A recursive call has just gained an argument, but only its callee moved.
        *site.inst(subject).op.operands_mut()[position] = value;
    })
}

/// Whether a constant or a parameter can have this type.
fn is_data(ty: &Type) -> bool {
    matches!(
        ty.scalar(),
        Type::Int(_) | Type::Float(_) | Type::Ptr(_) | Type::Struct(_) | Type::Array(_)
    )
}

/// The operands that an edit may change, with their positions: not a callee, a mask or a field number.
pub(super) fn free_operands(inst: &Inst) -> impl Iterator<Item = (usize, &Operand)> {
    let operands = inst.op.operands();
    let count = match &inst.op {
        Op::Shuffle { .. } => 2,
        Op::Other { .. } | Op::IndirectBr { .. } => 0,
        op => operands.len() - usize::from(op.call().is_some()),
    };
    operands.into_iter().take(count).enumerate().filter(|(_, operand)| is_data(&operand.ty))
}

/// The values that `local` had in the observed run, and failing that the plainest of its type.
fn constants(
    context: &Context,
    observed: &Observed,
    function: FuncId,
    local: LocalId,
) -> Vec<Operand> {
    let body = &context.subject.module.functions[function];
    let ty = &body.locals[local].ty;
    let mut found =
        Vec::from_iter(observed.values.get(&(function, local)).cloned().into_iter().flatten());
    found.push(plain_value(body, ty));
    found.extend(ty.int_bits().map(|bits| Operand::int(bits, 1)));
    // An access through `null` would make the source undefined.
    found.retain(|value| value.value != Value::Null);
    found
}

fn new_parameter(
    context: &Context,
    observed: &Observed,
    function: FuncId,
    value: &Operand,
) -> Substitute {
    let seen = value.as_local().and_then(|local| observed.values.get(&(function, local)));
    let is_poison = value.as_local().is_some_and(|it| observed.poisoned.contains(&(function, it)));
    Substitute::Parameter(match (seen, &value.value) {
        (Some([first, _]), _) => first.clone(),
        // Whatever made the poison is then no part of the case.
        (None, _) if is_poison => Operand { ty: value.ty.clone(), value: Value::Poison },
        (None, Value::Int(_)) => value.clone(),
        (None, _) => context.subject.default_argument(function, &value.ty),
    })
}

/// Removes stores and calls.
pub(super) fn drop_effects(context: &mut Context) -> Vec<Edit> {
    let effects = context.insts().filter(|(_, inst)| has_effect(inst) && !inst.op.is_terminator());
    effects.map(|(site, _)| edit(move |subject| site.remove(subject))).collect()
}

/// Removes the instructions that no effect depends on.
pub(super) fn drop_dead(context: &mut Context) -> Vec<Edit> {
    let functions = &context.subject.module.functions;
    let needed: Vec<_> = functions.iter().map(|function| needed_locals(function, &[])).collect();
    let is_dead =
        |site: Site, inst: &Inst| inst.result.is_some_and(|it| !needed[site.function.index()][it]);
    let dead = context.insts().filter(|(site, inst)| is_dead(*site, inst));
    dead.map(|(site, _)| edit(move |subject| site.remove(subject))).collect()
}

/// Replaces an instruction by a constant, by one of its operands or by a new parameter.
pub(super) fn replace_results(context: &mut Context) -> Vec<Edit> {
    const OPERANDS: usize = 4;
    let observed = context.observe();
    let mut edits = Vec::new();
    for (site, inst) in context.insts().filter(|(_, inst)| !inst.op.is_terminator()) {
        let Some(local) = inst.result else { continue };
        let result = context.subject.module.functions[site.function].operand(local);
        if !is_data(&result.ty) {
            continue;
        }
        let fits = |value: &&Operand| {
            value.ty == result.ty
                && **value != result
                && !matches!(value.value, Value::Undef | Value::Poison)
        };
        let operands = free_operands(inst).map(|(_, operand)| operand).filter(fits);
        let operands = operands.take(OPERANDS).cloned().map(Substitute::Existing);
        let parameter = new_parameter(context, &observed, site.function, &result);
        let mut substitutes = Vec::new();
        if result.ty == Type::BOOL {
            // A constant condition only hides an edge that `fold_branches` could not remove.
            substitutes.push(parameter.clone());
        }
        substitutes.extend(
            constants(context, &observed, site.function, local)
                .into_iter()
                .map(Substitute::Existing),
        );
        substitutes.extend(operands.chain([parameter]));
        // One that the source never runs may be needed only for the poison that it makes once it is hoisted.
        if site.is_unvisited(&observed) && (!inst.flags.is_empty() || inst.op.call().is_some()) {
            substitutes
                .push(Substitute::Parameter(Operand { value: Value::Poison, ..result.clone() }));
        }
        edits.extend(distinct(substitutes).map(|it| replace_result(site, local, it)));
    }
    edits
}

fn distinct(all: Vec<Substitute>) -> impl Iterator<Item = Substitute> {
    let firsts = all.iter().enumerate().filter(|&(at, it)| !all[..at].contains(it));
    firsts.map(|(_, it)| it.clone()).collect::<Vec<_>>().into_iter()
}

/// Gives one use a constant. `undef`, `poison`, `null` and a constant condition become parameters.
pub(super) fn replace_uses(context: &mut Context) -> Vec<Edit> {
    let observed = context.observe();
    let mut edits = Vec::new();
    for (site, inst) in context.insts() {
        let function = &context.subject.module.functions[site.function];
        let is_branch = matches!(inst.op, Op::CondBr { .. } | Op::Switch { .. });
        for (position, operand) in free_operands(inst) {
            let parameter = new_parameter(context, &observed, site.function, operand);
            let plain = Substitute::Existing(plain_value(function, &operand.ty));
            let substitutes = match operand.value {
                Value::Local(local) if !is_branch => {
                    constants(context, &observed, site.function, local)
                        .into_iter()
                        .map(Substitute::Existing)
                        .collect()
                }
                _ if is_branch => vec![parameter],
                Value::Undef | Value::Poison | Value::Null | Value::Global(_) | Value::Expr(..) => {
                    vec![plain, parameter]
                }
                _ => Vec::new(),
            };
            edits.extend(distinct(substitutes).map(|it| replace_use(site, position, it)));
        }
    }
    edits
}

/// Replaces an instruction, or a parameter, by another value of its type that is at hand.
pub(super) fn reuse_neighbours(context: &mut Context) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (id, function) in context.functions() {
        let scope = context.scope(id);
        for (at, inst) in function.insts().filter(|(_, inst)| !inst.op.is_terminator()) {
            let Some(local) = inst.result else { continue };
            let alike = scope.visible(at).filter(|value| value.ty == function.locals[local].ty);
            let site = Site { function: id, at };
            edits.extend(
                alike
                    .take(NEIGHBOURS)
                    .map(|it| replace_result(site, local, Substitute::Existing(it))),
            );
        }
        for (position, param) in function.params.iter().enumerate() {
            let local = param.local;
            let mut earlier =
                function.params[..position].iter().map(|other| function.operand(other.local));
            if let Some(other) = earlier.find(|other| other.ty == function.locals[local].ty) {
                edits.push(edit(move |subject| {
                    subject.module.functions[id].replace_uses(local, &other);
                    super::module::drop_param(subject, id, position);
                }));
            }
        }
    }
    edits
}

/// Returns a value from further up the chain that leads to the result, or to an effect that then goes.
pub(super) fn return_other(context: &mut Context) -> Vec<Edit> {
    const RETURNED: usize = 8;
    let used = used_symbols(context.subject);
    let mut edits = Vec::new();
    for (id, function) in context.functions().filter(|(_, function)| !used.contains(&function.name))
    {
        let scope = context.scope(id);
        let is_number = |value: &Operand| matches!(value.ty, Type::Int(_) | Type::Float(_));
        for (at, inst) in function.insts() {
            let site = Site { function: id, at };
            match &inst.op {
                Op::Ret(_) => {
                    let values = scope.visible(at).filter(is_number).take(RETURNED);
                    edits.extend(
                        values.map(|it| edit(move |subject| set_result(subject, id, Some(&it)))),
                    );
                }
                Op::Store { .. } | Op::Call(_) if function.ret == Type::Void => {
                    let values = free_operands(inst).map(|(_, value)| value.clone());
                    edits.extend(values.filter(|it| is_number(it) && it.as_local().is_some()).map(
                        |value| {
                            edit(move |subject| {
                                site.remove(subject);
                                set_result(subject, id, Some(&value));
                            })
                        },
                    ));
                }
                _ => {}
            }
        }
    }
    edits
}
