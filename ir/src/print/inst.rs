//! Prints instructions.

use super::value::dots;
use super::{Commas, In, With, when};
use crate::{Access, Arg, Bundle, Call, Inst, Op, Part, Type};
use std::fmt::{self, Display, Formatter};

impl Display for In<'_, Inst> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let In(labels, inst) = *self;
        if let Op::DebugRecord { kind, args } = &inst.op {
            return write!(f, "#{kind}({})", labels.list(args));
        }
        if let Some(result) = inst.result {
            write!(f, "%{} = ", labels.locals[result])?;
        }
        if let Some(tail) = inst.op.call().and_then(|call| call.tail.as_ref()) {
            write!(f, "{tail} ")?;
        }
        write!(f, "{}{}{}", inst.op.opcode(), inst.flags, In(labels, &inst.op))?;
        inst.metadata.iter().try_for_each(|attachment| write!(f, ", {attachment}"))
    }
}

/// What follows the opcode and the flags.
impl Display for In<'_, Op> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let In(labels, op) = *self;
        let operands = With(|f: &mut Formatter<'_>| {
            Commas(op.operands().iter().map(|operand| In(labels, *operand))).fmt(f)
        });
        let label = |block| In(labels, block);
        match op {
            Op::Binary { lhs, rhs, .. } => write!(f, " {}, {}", In(labels, lhs), labels.bare(rhs)),
            Op::ICmp { pred, lhs, rhs } => {
                write!(f, " {} {}, {}", pred.keyword(), In(labels, lhs), labels.bare(rhs))
            }
            Op::FCmp { pred, lhs, rhs } => {
                write!(f, " {} {}, {}", pred.keyword(), In(labels, lhs), labels.bare(rhs))
            }
            Op::FNeg(_)
            | Op::Freeze(_)
            | Op::Select { .. }
            | Op::ExtractElement { .. }
            | Op::InsertElement { .. }
            | Op::Shuffle { .. }
            | Op::Ret(Some(_)) => write!(f, " {operands}"),
            Op::Cast { to, .. } => write!(f, " {operands} to {to}"),
            Op::Phi { ty, incoming } => {
                let edges = incoming.iter().map(|(value, from)| {
                    With(move |f: &mut Formatter<'_>| {
                        write!(f, "[ {}, %{} ]", labels.bare(value), labels.blocks[*from])
                    })
                });
                write!(f, " {ty} {}", Commas(edges))
            }
            Op::Alloca { ty, count, align, space, inalloca } => {
                write!(
                    f,
                    "{} {ty}{}{operands}",
                    when(*inalloca, " inalloca"),
                    when(count.is_some(), ", ")
                )?;
                align.iter().try_for_each(|align| write!(f, ", align {align}"))?;
                if *space == 0 { Ok(()) } else { write!(f, ", addrspace({space})") }
            }
            Op::Load { ty, access, .. } => write_access(
                f,
                when(access.ordering.is_some(), " atomic"),
                access,
                format_args!("{ty}, {operands}"),
            ),
            Op::Store { access, .. } => {
                write_access(f, when(access.ordering.is_some(), " atomic"), access, operands)
            }
            Op::AtomicRmw { op, access, .. } => {
                write_access(f, "", access, format_args!("{op} {operands}"))
            }
            Op::CmpXchg { weak, access, .. } => {
                write_access(f, when(*weak, " weak"), access, operands)
            }
            Op::Gep { element, .. } => write!(f, " {element}, {operands}"),
            Op::ExtractValue { path, .. } | Op::InsertValue { path, .. } => {
                write!(f, " {operands}")?;
                path.iter().try_for_each(|index| write!(f, ", {index}"))
            }
            Op::Call(call) => In(labels, &**call).fmt(f),
            Op::Invoke { call, normal, unwind } => {
                write!(f, "{} to {} unwind {}", In(labels, &**call), label(normal), label(unwind))
            }
            Op::CallBr { call, normal, indirect } => {
                write!(
                    f,
                    "{} to {} [{}]",
                    In(labels, &**call),
                    label(normal),
                    labels.list(indirect)
                )
            }
            Op::Ret(None) => f.write_str(" void"),
            Op::Br(to) => write!(f, " {}", label(to)),
            Op::CondBr { if_true, if_false, .. } => {
                write!(f, " {operands}, {}, {}", label(if_true), label(if_false))
            }
            Op::Switch { default, cases, .. } => {
                write!(f, " {operands}, {} [", label(default))?;
                cases.iter().try_for_each(|(case, to)| write!(f, "\n    {case}, {}", label(to)))?;
                f.write_str("\n  ]")
            }
            Op::IndirectBr { targets, .. } => write!(f, " {operands}, [{}]", labels.list(targets)),
            Op::Unreachable | Op::DebugRecord { .. } => Ok(()),
            Op::Other { parts, .. } => parts.iter().try_for_each(|part| match part {
                Part::Text(text) => write!(f, "{}{text}", when(!text.starts_with(','), " ")),
                Part::Typed(operand) => write!(f, " {}", In(labels, operand)),
                Part::Bare(operand) => write!(f, " {}", labels.bare(operand)),
                Part::Block(block) => write!(f, " {}", label(block)),
            }),
        }
    }
}

fn write_access(
    f: &mut Formatter<'_>,
    mode: &str,
    access: &Access,
    operands: impl Display,
) -> fmt::Result {
    write!(f, "{mode}{} {operands}", when(access.volatile, " volatile"))?;
    access.ordering.iter().try_for_each(|ordering| write!(f, " {ordering}"))?;
    access.align.iter().try_for_each(|align| write!(f, ", align {align}"))
}

impl Display for In<'_, Call> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let In(labels, call) = *self;
        write!(f, "{} {}", call.ret_attrs, call.ret)?;
        if let Some(fixed) = call.fixed_params {
            let types = call.args.iter().take(fixed).map(|arg| &arg.value.ty);
            write!(f, " ({}{})", Commas(types), dots(true, fixed))?;
        }
        write!(f, " {}({}){}", labels.bare(&call.callee), labels.list(&call.args), call.attrs)?;
        if call.bundles.is_empty() {
            Ok(())
        } else {
            write!(f, " [ {} ]", labels.list(&call.bundles))
        }
    }
}

impl Display for In<'_, Arg> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let In(labels, Arg { value, attrs }) = *self;
        if value.ty != Type::Void {
            write!(f, "{}{attrs} ", value.ty)?;
        }
        labels.bare(value).fmt(f)
    }
}

impl Display for In<'_, Bundle> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"({})", self.1.tag, self.0.list(&self.1.operands))
    }
}
