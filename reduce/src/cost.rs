//! What "simpler" means. Every kept candidate costs less than the last, so the search ends.

use crate::steps::effects::is_bulk_access;
use crate::subject::Subject;
use backedge_case::{Element, Level};
use backedge_ir::{
    Access, BinOp, CastOp, FloatKind, Function, Global, Input, Inst, IntPred, LocalId, Module, Op,
    Operand, Type, Value,
};
use rustc_hash::FxHashSet;

/// Compared field by field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cost {
    passes: usize,
    instructions: usize,
    /// Everything else in the program and the command that a reader has to take in.
    detail: usize,
    inputs: usize,
}

/// The predicates from the plainest on.
pub(crate) const PREDICATES: [IntPred; 10] = {
    use IntPred::*;
    [Eq, Ne, Slt, Ult, Sgt, Ugt, Sle, Ule, Sge, Uge]
};

/// The integer widths from the plainest on.
pub(crate) const WIDTHS: [u32; 3] = [32, 64, 8];

/// A standard pipeline such as `default<O3>` stands for about this many passes.
const STANDARD_PIPELINE: usize = 1000;
const PARAMETER: usize = 3;
const LOCAL: usize = 12;
/// A constant branch condition, or a constant address of an access, distracts more than a parameter.
const ODD_CONSTANT: usize = 40;
/// An operation such as `xor %x, 0` is not plainer than `xor %x, 1`: it hides wrong values, and the first
/// pass of a real pipeline folds it.
const FOLDABLE: usize = 4;
/// A loop usually tests its counter's next value, which takes a larger constant.
const TEST_OF_PHI: usize = 3;
/// LLVM writes the constant of a comparison last, whichever predicate that takes.
const CONSTANT_FIRST: usize = PREDICATES.len() + TEST_OF_PHI;

impl Cost {
    pub fn of(subject: &Subject) -> Cost {
        let Subject { module, inputs, pipeline, flags } = subject;
        let functions = &module.functions;
        Cost {
            passes: pipeline.elements.iter().map(passes).sum(),
            instructions: functions.iter().map(instructions).sum(),
            detail: pipeline.to_string().len()
                + flags.iter().map(String::len).sum::<usize>()
                + surroundings(module)
                + functions.iter().map(function).sum::<usize>(),
            inputs: inputs.iter().map(input).sum(),
        }
    }
}

fn passes(element: &Element) -> usize {
    let level = |text: &str| matches!(text.as_bytes(), [b'O', _] | [b'O', _, b';', ..]);
    match &element.nested {
        Some(nested) => {
            // A loop adaptor runs `loop-simplify` and `lcssa`, and the fault may be theirs alone.
            let own = if element.inner_level() == Some(Level::Loop) { 2 } else { 0 };
            own + nested.iter().map(passes).sum::<usize>()
        }
        None if element.params.as_deref().is_some_and(level) => STANDARD_PIPELINE,
        None => 1,
    }
}

/// A `switch`, an `invoke`, an `indirectbr` and a `memcpy` count as two, so that plain ones may replace them.
fn instructions(function: &Function) -> usize {
    let is_double = |it: &Inst| {
        matches!(it.op, Op::Switch { .. } | Op::Invoke { .. } | Op::IndirectBr { .. })
            || is_bulk_access(it)
    };
    function.size() + function.insts().filter(|(_, inst)| is_double(inst)).count()
}

fn surroundings(module: &Module) -> usize {
    let target = usize::from(module.triple.is_some()) + usize::from(module.datalayout.is_some());
    let lines = module.types.len() + module.verbatim.len() + module.named_metadata.len();
    let nodes: usize = module.metadata.values().map(|node| 1 + node.items.len()).sum();
    10 * (target + lines) + nodes + module.globals.iter().map(|it| 30 + global(it)).sum::<usize>()
}

fn global(global: &Global) -> usize {
    let attrs = global.qualifiers.0.len() + global.options.0.len() + global.attrs.0.len();
    let contents = global.init.as_ref().map_or(0, |init| constant(&global.ty, init));
    5 + attrs + global.metadata.len() + kind(&global.ty) + contents
}

fn input(input: &Input) -> usize {
    let args: usize = input.args.iter().map(|arg| constant(&arg.ty, &arg.value)).sum();
    let memory: usize = input.globals.iter().map(global).sum();
    1 + args + memory + usize::from(input.environment != 0)
}

fn function(function: &Function) -> usize {
    let attrs = function.attrs.0.len() + function.ret_attrs.0.len();
    let params = function.params.iter();
    let params =
        params.map(|it| PARAMETER + it.attrs.0.len() + kind(&function.locals[it.local].ty));
    let body = function.insts().map(|(_, it)| inst(function, it));
    let phis: FxHashSet<LocalId> =
        function.blocks.iter().flat_map(|it| it.phis()).filter_map(|phi| phi.result).collect();
    let tests_phi = |(_, inst): &(_, &Inst)| matches!(&inst.op, Op::ICmp { lhs, .. } if lhs.as_local().is_some_and(|it| phis.contains(&it)));
    10 + attrs
        + function.metadata.len()
        + function.constants.len()
        + TEST_OF_PHI * function.insts().filter(tests_phi).count()
        + params.chain(body).sum::<usize>()
}

fn inst(function: &Function, inst: &Inst) -> usize {
    let operands: usize = inst.op.operands().iter().map(|it| operand(function, it)).sum();
    let odd = |it: &Operand| if it.as_local().is_some() { 0 } else { ODD_CONSTANT };
    let address = |it: &Operand| if it.value == Value::Null { ODD_CONSTANT } else { 0 };
    let own = match &inst.op {
        Op::Binary { op: BinOp::Add | BinOp::FAdd, .. } | Op::Cast { op: CastOp::ZExt, .. } => 0,
        Op::Binary { op: BinOp::Mul | BinOp::UDiv, .. } | Op::Cast { .. } => 1,
        Op::Binary { .. } => 2,
        Op::ICmp { pred, lhs, rhs } => {
            let is_reversed = lhs.as_local().is_none() && rhs.as_local().is_some();
            PREDICATES.iter().position(|it| it == pred).unwrap_or(0)
                + if is_reversed { CONSTANT_FIRST } else { 0 }
        }
        Op::Load { ptr, access: how, .. } | Op::Store { ptr, access: how, .. } => {
            address(ptr) + access(how)
        }
        Op::Gep { element, base, indices } => address(base) + kind(element) + indices.len(),
        Op::CondBr { cond, .. } => odd(cond),
        Op::Switch { value, cases, .. } => {
            let cases = cases.iter().map(|(case, _)| 10 + constant(&case.ty, &case.value));
            3 * LOCAL + odd(value) + cases.sum::<usize>()
        }
        Op::Alloca { ty, .. } => kind(ty),
        op => op.call().map_or(0, |call| {
            let args: usize = call.args.iter().map(|arg| arg.attrs.0.len()).sum();
            let attrs =
                call.attrs.0.len() + call.ret_attrs.0.len() + usize::from(call.tail.is_some());
            LOCAL + args + attrs + call.bundles.len()
        }),
    };
    let result = inst.result.map_or(0, |local| kind(&function.locals[local].ty));
    let edges = 2 * inst.op.successors().len();
    1 + own
        + if is_foldable(&inst.op) { FOLDABLE } else { 0 }
        + operands
        + result
        + edges
        + inst.flags.bits().count_ones() as usize
        + inst.metadata.len()
}

fn is_foldable(op: &Op) -> bool {
    use BinOp::*;
    let Op::Binary { op, lhs, rhs } = op else { return false };
    let has = |number| [lhs, rhs].iter().any(|it| it.as_signed() == Some(number));
    match op {
        Sub => rhs.as_signed() == Some(0),
        Mul | UDiv | SDiv | URem | SRem => has(0) || has(1),
        _ => has(0),
    }
}

fn access(access: &Access) -> usize {
    usize::from(access.align.is_some())
        + usize::from(access.volatile)
        + usize::from(access.ordering.is_some())
}

fn operand(function: &Function, operand: &Operand) -> usize {
    kind(&operand.ty)
        + match operand.as_local() {
            Some(local) => LOCAL - usize::from(function.params.iter().any(|it| it.local == local)),
            None => constant(&operand.ty, &operand.value),
        }
}

fn constant(ty: &Type, value: &Value) -> usize {
    match value {
        Value::Zero | Value::Null | Value::Float(0) => 0,
        Value::Int(bits) if *ty == Type::BOOL => *bits as usize,
        Value::Int(_) => match (Operand { ty: ty.clone(), value: value.clone() }).as_signed() {
            Some(number) => magnitude(number.unsigned_abs()) + 2 * usize::from(number < 0),
            None => 140,
        },
        Value::Float(bits) => 2 + usize::from(*bits != 1f64.to_bits()),
        Value::Aggregate(members) => {
            1 + members.iter().map(|it| constant(&it.ty, &it.value)).sum::<usize>()
        }
        Value::Splat(lane) => 1 + constant(&lane.ty, &lane.value),
        Value::Bytes(bytes) => 1 + bytes.len(),
        Value::Expr(_, op) => {
            LOCAL + op.operands().iter().map(|it| constant(&it.ty, &it.value)).sum::<usize>()
        }
        Value::Local(_) | Value::Global(_) | Value::Metadata(_) | Value::Raw(_) => LOCAL,
        Value::Poison => 2 * ODD_CONSTANT,
        Value::Undef => 3 * ODD_CONSTANT,
    }
}

/// Small numbers count one by one, large ones by their length.
fn magnitude(number: u128) -> usize {
    match number {
        0..=8 => number as usize,
        _ => 5 + number.ilog2() as usize + usize::from(!number.is_power_of_two()),
    }
}

fn kind(ty: &Type) -> usize {
    match ty {
        Type::Void | Type::Int(1) | Type::Ptr(0) => 0,
        Type::Float(kind) => 2 + usize::from(*kind != FloatKind::Single),
        Type::Int(bits) => WIDTHS.iter().position(|it| it == bits).unwrap_or(WIDTHS.len()),
        Type::Array(items) | Type::Vector(items) => {
            2 + magnitude(items.len.into()) + kind(&items.element)
        }
        Type::Struct(body) => 4 + body.fields.len(),
        _ => 1,
    }
}
