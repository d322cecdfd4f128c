//! Edits that turn one type into an integer type everywhere, which makes casts needless.

use super::{Context, Edit, edit};
use crate::cost::WIDTHS;
use crate::subject::{Subject, call_mut};
use backedge_ir::{BinOp, CastOp, Flags, FloatKind, Function, Name, Op, Operand, Type, Value};
use std::cmp::Ordering;
use std::collections::BTreeSet;

pub(super) fn unify_widths(context: &mut Context) -> Vec<Edit> {
    let operands = context.insts().flat_map(|(_, inst)| inst.op.operands());
    let widths = operands.filter_map(|operand| operand.ty.int_bits());
    let present: BTreeSet<_> = widths.filter(|bits| (2..=128).contains(bits)).collect();
    let mut edits = Vec::new();
    for &from in present.iter().rev() {
        let targets = WIDTHS.into_iter().filter(|to| *to == WIDTHS[0] || present.contains(to));
        for to in targets.filter(|&to| to != from) {
            edits.push(edit(move |subject| Retype { from: &Type::Int(from), to }.subject(subject)));
        }
    }
    edits
}

/// Makes integers of the floats of one kind, if they are only moved, added and multiplied.
pub(super) fn drop_floats(context: &mut Context) -> Vec<Edit> {
    let operands = context.insts().flat_map(|(_, inst)| inst.op.operands());
    let mut kinds = Vec::new();
    for operand in operands {
        match operand.ty {
            Type::Float(kind) if kind.bits() <= 64 && !kinds.contains(&kind) => kinds.push(kind),
            _ => {}
        }
    }
    let retype = |kind: FloatKind| {
        edit(move |subject| Retype { from: &Type::Float(kind), to: kind.bits() }.subject(subject))
    };
    kinds.into_iter().map(retype).collect()
}

#[derive(Clone, Copy)]
struct Retype<'a> {
    from: &'a Type,
    to: u32,
}

impl Retype<'_> {
    fn subject(self, subject: &mut Subject) {
        let functions = &mut subject.module.functions;
        functions.iter_mut().for_each(|function| self.function(function));
        // Two overloads of an intrinsic may have become one. Declarations are free to move.
        let mut seen = BTreeSet::new();
        for function in functions.iter_mut().filter(|it| !it.is_defined()) {
            if !seen.insert(function.name.clone()) {
                function.name = format!("{}.unused", function.name).into();
            }
        }
        subject
            .inputs
            .iter_mut()
            .flat_map(|input| &mut input.args)
            .for_each(|arg| self.operand(arg));
    }

    fn function(self, function: &mut Function) {
        self.intrinsic(&mut function.name);
        self.ty(&mut function.ret);
        function.locals.iter_mut().for_each(|local| self.ty(&mut local.ty));
        let mut needless = Vec::new();
        for inst in function.insts_mut() {
            let has_old_type = inst.op.operands().iter().any(|it| it.ty == *self.from);
            if has_old_type && self.from.int_bits().is_none() {
                inst.flags = Flags::empty();
            }
            inst.op.operands_mut().into_iter().for_each(|operand| self.operand(operand));
            match &mut inst.op {
                Op::Binary { op, .. } if has_old_type => match op {
                    BinOp::FAdd => *op = BinOp::Add,
                    BinOp::FSub => *op = BinOp::Sub,
                    BinOp::FMul => *op = BinOp::Mul,
                    _ => {}
                },
                Op::Phi { ty, .. }
                | Op::Load { ty, .. }
                | Op::Alloca { ty, .. }
                | Op::Gep { element: ty, .. } => self.ty(ty),
                Op::Switch { cases, .. } => {
                    cases.iter_mut().for_each(|(case, _)| self.operand(case))
                }
                Op::Cast { op, value, to } => {
                    self.ty(to);
                    let (Some(source), Some(target)) = (value.ty.int_bits(), to.int_bits()) else {
                        continue;
                    };
                    match (source.cmp(&target), *op) {
                        (Ordering::Equal, _) => needless.extend(inst.result),
                        (Ordering::Less, CastOp::Trunc) => {
                            (*op, inst.flags) = (CastOp::ZExt, Flags::empty())
                        }
                        (Ordering::Greater, CastOp::ZExt | CastOp::SExt) => {
                            (*op, inst.flags) = (CastOp::Trunc, Flags::empty())
                        }
                        _ => {}
                    }
                }
                op => call_mut(op).into_iter().for_each(|call| self.ty(&mut call.ret)),
            }
        }
        for local in needless {
            let cast = function.insts().find(|(_, inst)| inst.result == Some(local));
            let Some((at, source)) = cast.map(|(at, inst)| (at, inst.op.operands()[0].clone()))
            else {
                continue;
            };
            function.blocks[at.block].insts.remove(at.index);
            function.replace_uses(local, &source);
        }
    }

    fn ty(self, ty: &mut Type) {
        if ty == self.from {
            *ty = Type::Int(self.to);
        }
    }

    fn operand(self, operand: &mut Operand) {
        match (operand.as_signed(), &mut operand.value) {
            (Some(number), _) if operand.ty == *self.from => {
                *operand = Operand::int(self.to, number)
            }
            (_, &mut Value::Float(bits)) if operand.ty == *self.from => {
                *operand = Operand::int(self.to, f64::from_bits(bits) as i128)
            }
            (_, Value::Global(name)) => self.intrinsic(name),
            _ => self.ty(&mut operand.ty),
        }
    }

    /// An overloaded intrinsic carries its types in its name.
    fn intrinsic(self, name: &mut Name) {
        let stem =
            name.strip_suffix(&format!(".{}", self.from)).filter(|stem| stem.starts_with("llvm."));
        if let Some(stem) = stem {
            *name = format!("{stem}.i{}", self.to).into();
        }
    }
}
