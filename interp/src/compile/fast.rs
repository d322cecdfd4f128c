//! The specialised forms of the commonest scalar instructions.
//!
//! Each handles only operands without marks and results without surprises. Anything else sends the
//! same instruction down the general path, which alone defines what it means.

use super::{Reg, Span};
use crate::value::{Kind, Shapes};
use backedge_ir::{BinOp, CastOp, Flags, Inst, IntPred, Op};

/// Two operands and a result, of `64 - unused` bits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Three {
    pub to: Reg,
    pub a: Reg,
    pub b: Reg,
    pub unused: u8,
    pub flags: Flags,
}

/// A load or a store of an integer or a float.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Move {
    pub value: Reg,
    pub pointer: Reg,
    pub size: u8,
    pub align_log: u8,
    pub has_claims: bool,
}

/// An index of a `getelementptr`, of `64 - unused` bits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Index {
    pub value: Reg,
    pub unused: u8,
    pub scale: i64,
}

/// An `inbounds` `getelementptr` with one index, of 64 bits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Element {
    pub to: Reg,
    pub base: Reg,
    pub index: Reg,
    pub scale: u16,
    pub unsigned: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Fast {
    General,
    Add(Three),
    Sub(Three),
    Mul(Three),
    CheckedAdd(Three),
    CheckedSub(Three),
    CheckedMul(Three),
    And(Three),
    Or(Three),
    Xor(Three),
    Shl(Three),
    LShr(Three),
    AShr(Three),
    UDiv(Three),
    URem(Three),
    SDiv(Three),
    SRem(Three),
    Eq(Three),
    Ne(Three),
    Ult(Three),
    Ule(Three),
    Slt(Three),
    Sle(Three),
    /// Any comparison of two pointers into one object.
    ComparePointers(Three, IntPred),
    /// `unused` is that of the result; `b` is that of the operand.
    Truncate(Three),
    SignExtend(Three),
    ZeroExtend(Three),
    /// `freeze`, on one lane.
    Copy {
        to: Reg,
        from: Reg,
    },
    Select {
        to: Reg,
        condition: Reg,
        if_true: Reg,
        if_false: Reg,
    },
    Load(Move),
    Store(Move),
    /// Of that many bits, and without claims.
    Load32(Move),
    Load64(Move),
    Store32(Move),
    Store64(Move),
    Element(Element),
    Gep {
        to: Reg,
        base: Reg,
        first_index: u32,
        indices: u16,
        flags: Flags,
    },
    Jump {
        edge: u32,
    },
    /// The edge for false follows that for true.
    Branch {
        condition: Reg,
        edge: u32,
    },
}

impl Move {
    pub(super) fn load(self) -> Fast {
        match (self.size, self.has_claims) {
            (4, false) => Fast::Load32(self),
            (8, false) => Fast::Load64(self),
            _ => Fast::Load(self),
        }
    }

    pub(super) fn store(self) -> Fast {
        match (self.size, self.has_claims) {
            (4, false) => Fast::Store32(self),
            (8, false) => Fast::Store64(self),
            _ => Fast::Store(self),
        }
    }
}

/// The fast form of an instruction that needs nothing but its registers.
pub(super) fn arithmetic(
    inst: &Inst,
    shapes: Shapes,
    result: Span,
    operands: &[Span],
) -> Option<Fast> {
    if result.len != 1 || operands.iter().any(|span| span.len != 1) {
        return None;
    }
    let (to, flags) = (result.start, inst.flags);
    let reg = |position: usize| operands.get(position).map_or(0, |span| span.start);
    let unused = |ty| match shapes.kind(ty)? {
        Kind::Int(width @ ..=64) => Some((64 - width) as u8),
        _ => None,
    };
    let three = |unused| Three { to, a: reg(0), b: reg(1), unused, flags };
    Some(match &inst.op {
        Op::Binary { op, lhs, .. } => {
            let make = match (op, flags.is_empty()) {
                (BinOp::Add, true) => Fast::Add,
                (BinOp::Sub, true) => Fast::Sub,
                (BinOp::Mul, true) => Fast::Mul,
                (BinOp::Add, false) => Fast::CheckedAdd,
                (BinOp::Sub, false) => Fast::CheckedSub,
                (BinOp::Mul, false) => Fast::CheckedMul,
                (BinOp::And, _) => Fast::And,
                (BinOp::Or, _) => Fast::Or,
                (BinOp::Xor, _) => Fast::Xor,
                (BinOp::Shl, _) => Fast::Shl,
                (BinOp::LShr, _) => Fast::LShr,
                (BinOp::AShr, _) => Fast::AShr,
                (BinOp::UDiv, true) => Fast::UDiv,
                (BinOp::URem, true) => Fast::URem,
                (BinOp::SDiv, true) => Fast::SDiv,
                (BinOp::SRem, true) => Fast::SRem,
                _ => return None,
            };
            make(three(unused(&lhs.ty)?))
        }
        Op::ICmp { pred, lhs, .. } if shapes.kind(&lhs.ty) == Some(Kind::Ptr(64)) => {
            Fast::ComparePointers(three(0), *pred)
        }
        Op::ICmp { pred, lhs, .. } => {
            let straight = three(unused(&lhs.ty)?);
            let swapped = Three { a: straight.b, b: straight.a, ..straight };
            match pred {
                IntPred::Eq => Fast::Eq(straight),
                IntPred::Ne => Fast::Ne(straight),
                IntPred::Ult => Fast::Ult(straight),
                IntPred::Ule => Fast::Ule(straight),
                IntPred::Slt => Fast::Slt(straight),
                IntPred::Sle => Fast::Sle(straight),
                IntPred::Ugt => Fast::Ult(swapped),
                IntPred::Uge => Fast::Ule(swapped),
                IntPred::Sgt => Fast::Slt(swapped),
                IntPred::Sge => Fast::Sle(swapped),
            }
        }
        Op::Cast { op, value, to } => {
            let widths = Three { b: unused(&value.ty)?.into(), ..three(unused(to)?) };
            match op {
                CastOp::Trunc => Fast::Truncate(widths),
                CastOp::SExt => Fast::SignExtend(widths),
                CastOp::ZExt => Fast::ZeroExtend(widths),
                _ => return None,
            }
        }
        Op::Freeze(_) => Fast::Copy { to, from: reg(0) },
        Op::Select { .. } if flags.is_empty() => {
            Fast::Select { to, condition: reg(0), if_true: reg(1), if_false: reg(2) }
        }
        _ => return None,
    })
}
