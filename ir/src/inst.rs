//! Instructions.

use crate::{
    Attachment, Attrs, BinOp, BlockId, CastOp, Flags, FloatPred, IntPred, LocalId, Md, MdId, Name,
    Operand, Type, Value,
};
use smallvec::{SmallVec, smallvec};

/// One instruction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    /// The local that it defines, unless it is `void`.
    pub result: Option<LocalId>,
    /// What it does.
    pub op: Op,
    /// `nsw`, `inbounds`, the fast-math flags and so on.
    pub flags: Flags,
    /// Its metadata, `!dbg` included.
    pub metadata: Vec<Attachment>,
    /// Where it stood in the parsed text.
    pub line: Line,
}

/// A line number from 1, or 0 if there was no text. It takes no part in equality or hashing.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub struct Line(pub u32);

impl PartialEq for Line {
    fn eq(&self, _: &Line) -> bool {
        true
    }
}

impl std::hash::Hash for Line {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

/// An operation with its operands. The fields follow the order and the terms of the LangRef.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the LangRef documents each instruction")]
pub enum Op {
    Binary {
        op: BinOp,
        lhs: Operand,
        rhs: Operand,
    },
    FNeg(Operand),
    Freeze(Operand),
    Cast {
        op: CastOp,
        value: Operand,
        to: Type,
    },
    ICmp {
        pred: IntPred,
        lhs: Operand,
        rhs: Operand,
    },
    FCmp {
        pred: FloatPred,
        lhs: Operand,
        rhs: Operand,
    },
    Select {
        cond: Operand,
        if_true: Operand,
        if_false: Operand,
    },
    Phi {
        ty: Type,
        incoming: Vec<(Operand, BlockId)>,
    },
    Alloca {
        ty: Type,
        count: Option<Operand>,
        align: Option<u64>,
        space: u32,
        inalloca: bool,
    },
    Load {
        ty: Type,
        ptr: Operand,
        access: Access,
    },
    Store {
        value: Operand,
        ptr: Operand,
        access: Access,
    },
    Gep {
        element: Type,
        base: Operand,
        indices: Vec<Operand>,
    },
    AtomicRmw {
        op: Name,
        ptr: Operand,
        value: Operand,
        access: Access,
    },
    CmpXchg {
        weak: bool,
        ptr: Operand,
        expected: Operand,
        new: Operand,
        access: Access,
    },
    ExtractElement {
        vector: Operand,
        index: Operand,
    },
    InsertElement {
        vector: Operand,
        element: Operand,
        index: Operand,
    },
    Shuffle {
        lhs: Operand,
        rhs: Operand,
        mask: Operand,
    },
    ExtractValue {
        aggregate: Operand,
        path: Vec<u32>,
    },
    InsertValue {
        aggregate: Operand,
        element: Operand,
        path: Vec<u32>,
    },
    Call(Box<Call>),
    Ret(Option<Operand>),
    Br(BlockId),
    CondBr {
        cond: Operand,
        if_true: BlockId,
        if_false: BlockId,
    },
    Switch {
        value: Operand,
        default: BlockId,
        cases: Vec<(Operand, BlockId)>,
    },
    IndirectBr {
        address: Operand,
        targets: Vec<BlockId>,
    },
    Invoke {
        call: Box<Call>,
        normal: BlockId,
        unwind: BlockId,
    },
    CallBr {
        call: Box<Call>,
        normal: BlockId,
        indirect: Vec<BlockId>,
    },
    Unreachable,
    /// `#dbg_value(…)` and its kin. It runs nothing, and the locals in it are not uses.
    DebugRecord {
        kind: Name,
        args: Vec<Md>,
    },
    /// `fence`, `va_arg` and the exception-handling instructions: text around values and blocks.
    Other {
        opcode: Name,
        ty: Type,
        parts: Vec<Part>,
    },
}

/// A piece of an [`Op::Other`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// Keywords and punctuation.
    Text(Name),
    /// An operand written with its type.
    Typed(Operand),
    /// An operand written without its type: a funclet pad.
    Bare(Operand),
    /// `label %block`.
    Block(BlockId),
}

/// How memory is accessed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    /// The alignment; without one, that of the type.
    pub align: Option<u64>,
    /// Whether it is `volatile`.
    pub volatile: bool,
    /// For an atomic access, its scope and orderings as written, such as `monotonic`.
    pub ordering: Option<Name>,
}

/// The part that `call`, `invoke` and `callbr` share.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    /// `tail`, `musttail` or `notail`.
    pub tail: Option<Name>,
    /// The calling convention, `addrspace(N)`, and the attributes of the result.
    pub ret_attrs: Attrs,
    /// The type of the result.
    pub ret: Type,
    /// If the callee is variadic, the number of its fixed parameters.
    pub fixed_params: Option<usize>,
    /// What is called.
    pub callee: Operand,
    /// The arguments.
    pub args: Vec<Arg>,
    /// The function attributes of the call site.
    pub attrs: Attrs,
    /// The operand bundles.
    pub bundles: Vec<Bundle>,
}

/// An argument of a call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Arg {
    /// The value passed.
    pub value: Operand,
    /// Its attributes at the call site.
    pub attrs: Attrs,
}

/// An operand bundle, `"tag"(operands)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bundle {
    /// The tag, without its quotes.
    pub tag: Name,
    /// The operands.
    pub operands: Vec<Operand>,
}

impl Inst {
    /// An instruction without flags or metadata.
    pub fn new(result: Option<LocalId>, op: Op) -> Inst {
        Inst { result, op, flags: Flags::empty(), metadata: Vec::new(), line: Line(0) }
    }

    /// The node attached as `!kind`.
    pub fn attachment(&self, kind: &str) -> Option<MdId> {
        self.metadata.iter().find(|it| it.kind == kind).map(|it| it.node)
    }

    /// Attaches `node` as `!kind`, in place of any node of that kind.
    pub fn attach(&mut self, kind: &str, node: MdId) {
        self.metadata.retain(|it| it.kind != kind);
        self.metadata.push(Attachment { kind: kind.into(), node });
    }
}

impl Call {
    /// A plain call of `@callee`.
    pub fn direct(ret: Type, callee: &str, args: impl IntoIterator<Item = Operand>) -> Call {
        Call {
            tail: None,
            ret_attrs: Attrs::default(),
            ret,
            fixed_params: None,
            callee: Operand::global(callee),
            args: args.into_iter().map(|value| Arg { value, attrs: Attrs::default() }).collect(),
            attrs: Attrs::default(),
            bundles: Vec::new(),
        }
    }

    /// The name of the callee, if the call is direct.
    pub fn callee_name(&self) -> Option<&Name> {
        match &self.callee.value {
            Value::Global(name) => Some(name),
            _ => None,
        }
    }
}

/// The operands of `$op`, for both kinds of reference.
macro_rules! operands {
    ($op:expr $(, $mutable:tt)?) => {
        match $op {
            Op::Br(_) | Op::Unreachable | Op::DebugRecord { .. } => smallvec![],
            Op::Ret(value) | Op::Alloca { count: value, .. } => value.into_iter().collect(),
            Op::FNeg(a)
            | Op::Freeze(a)
            | Op::Cast { value: a, .. }
            | Op::Load { ptr: a, .. }
            | Op::ExtractValue { aggregate: a, .. }
            | Op::CondBr { cond: a, .. }
            | Op::Switch { value: a, .. }
            | Op::IndirectBr { address: a, .. } => smallvec![a],
            Op::Binary { lhs: a, rhs: b, .. }
            | Op::ICmp { lhs: a, rhs: b, .. }
            | Op::FCmp { lhs: a, rhs: b, .. }
            | Op::Store { value: a, ptr: b, .. }
            | Op::AtomicRmw { ptr: a, value: b, .. }
            | Op::ExtractElement { vector: a, index: b }
            | Op::InsertValue { aggregate: a, element: b, .. } => smallvec![a, b],
            Op::Select { cond: a, if_true: b, if_false: c }
            | Op::CmpXchg { ptr: a, expected: b, new: c, .. }
            | Op::InsertElement { vector: a, element: b, index: c }
            | Op::Shuffle { lhs: a, rhs: b, mask: c } => smallvec![a, b, c],
            Op::Phi { incoming, .. } => incoming.into_iter().map(|(value, _)| value).collect(),
            Op::Gep { base, indices, .. } => std::iter::once(base).chain(indices).collect(),
            Op::Call(call) | Op::Invoke { call, .. } | Op::CallBr { call, .. } => {
                let Call { callee, args, bundles, .. } = &$($mutable)? **call;
                let args = args.into_iter().map(|Arg { value, .. }| value);
                let bundled = bundles.into_iter().flat_map(|Bundle { operands, .. }| operands);
                args.chain(bundled).chain([callee]).collect()
            }
            Op::Other { parts, .. } => parts
                .into_iter()
                .filter_map(|part| match part {
                    Part::Typed(value) | Part::Bare(value) => Some(value),
                    Part::Text(_) | Part::Block(_) => None,
                })
                .collect(),
        }
    };
}

/// The blocks that `$op` can branch to, for both kinds of reference.
macro_rules! successors {
    ($op:expr) => {
        match $op {
            Op::Br(to) => smallvec![to],
            Op::CondBr { if_true: a, if_false: b, .. }
            | Op::Invoke { normal: a, unwind: b, .. } => {
                smallvec![a, b]
            }
            Op::Switch { default, cases, .. } => {
                std::iter::once(default).chain(cases.into_iter().map(|(_, to)| to)).collect()
            }
            Op::IndirectBr { targets, .. } => targets.into_iter().collect(),
            Op::CallBr { normal, indirect, .. } => {
                std::iter::once(normal).chain(indirect).collect()
            }
            Op::Other { parts, .. } => parts
                .into_iter()
                .filter_map(|part| if let Part::Block(to) = part { Some(to) } else { None })
                .collect(),
            _ => smallvec![],
        }
    };
}

impl Op {
    /// The values that it uses. A call lists its callee last; a switch omits its case values.
    pub fn operands(&self) -> SmallVec<[&Operand; 4]> {
        operands!(self)
    }

    /// As [`Op::operands`], with leave to change them.
    pub fn operands_mut(&mut self) -> SmallVec<[&mut Operand; 4]> {
        operands!(self, mut)
    }

    /// The target of each edge that leaves it, so a block can occur twice.
    pub fn successors(&self) -> SmallVec<[BlockId; 4]> {
        let targets: SmallVec<[&BlockId; 4]> = successors!(self);
        targets.into_iter().copied().collect()
    }

    /// As [`Op::successors`], with leave to change them.
    pub fn successors_mut(&mut self) -> SmallVec<[&mut BlockId; 4]> {
        successors!(self)
    }

    /// The call of a `call`, an `invoke` or a `callbr`.
    pub fn call(&self) -> Option<&Call> {
        match self {
            Op::Call(call) | Op::Invoke { call, .. } | Op::CallBr { call, .. } => Some(call),
            _ => None,
        }
    }

    /// Whether it is a `phi`.
    pub fn is_phi(&self) -> bool {
        matches!(self, Op::Phi { .. })
    }

    /// Whether it ends a block.
    pub fn is_terminator(&self) -> bool {
        match self {
            Op::Ret(_)
            | Op::Br(_)
            | Op::CondBr { .. }
            | Op::Switch { .. }
            | Op::IndirectBr { .. }
            | Op::Invoke { .. }
            | Op::CallBr { .. }
            | Op::Unreachable => true,
            Op::Other { opcode, .. } => {
                matches!(opcode.as_str(), "resume" | "catchswitch" | "catchret" | "cleanupret")
            }
            _ => false,
        }
    }

    /// Its keyword in LLVM's syntax.
    pub fn opcode(&self) -> &str {
        match self {
            Op::Binary { op, .. } => op.keyword(),
            Op::FNeg(_) => "fneg",
            Op::Freeze(_) => "freeze",
            Op::Cast { op, .. } => op.keyword(),
            Op::ICmp { .. } => "icmp",
            Op::FCmp { .. } => "fcmp",
            Op::Select { .. } => "select",
            Op::Phi { .. } => "phi",
            Op::Alloca { .. } => "alloca",
            Op::Load { .. } => "load",
            Op::Store { .. } => "store",
            Op::Gep { .. } => "getelementptr",
            Op::AtomicRmw { .. } => "atomicrmw",
            Op::CmpXchg { .. } => "cmpxchg",
            Op::ExtractElement { .. } => "extractelement",
            Op::InsertElement { .. } => "insertelement",
            Op::Shuffle { .. } => "shufflevector",
            Op::ExtractValue { .. } => "extractvalue",
            Op::InsertValue { .. } => "insertvalue",
            Op::Call(_) => "call",
            Op::Ret(_) => "ret",
            Op::Br(_) | Op::CondBr { .. } => "br",
            Op::Switch { .. } => "switch",
            Op::IndirectBr { .. } => "indirectbr",
            Op::Invoke { .. } => "invoke",
            Op::CallBr { .. } => "callbr",
            Op::Unreachable => "unreachable",
            Op::DebugRecord { kind: word, .. } | Op::Other { opcode: word, .. } => word,
        }
    }

    /// The type of its result; `void` if it has none, or if its operands make no sense.
    pub fn result_type(&self) -> Type {
        match self {
            Op::Binary { lhs: like, .. }
            | Op::FNeg(like)
            | Op::Freeze(like)
            | Op::Select { if_true: like, .. }
            | Op::AtomicRmw { value: like, .. }
            | Op::InsertElement { vector: like, .. }
            | Op::InsertValue { aggregate: like, .. } => like.ty.clone(),
            Op::Cast { to: ty, .. }
            | Op::Phi { ty, .. }
            | Op::Load { ty, .. }
            | Op::Other { ty, .. } => ty.clone(),
            Op::ICmp { lhs, .. } | Op::FCmp { lhs, .. } => lhs.ty.with_scalar(Type::BOOL),
            Op::Alloca { space, .. } => Type::Ptr(*space),
            Op::Gep { base, indices, .. } => {
                let lanes = indices.iter().find(|index| matches!(index.ty, Type::Vector(_)));
                lanes.unwrap_or(base).ty.with_scalar(base.ty.scalar().clone())
            }
            Op::CmpXchg { new, .. } => Type::tuple(vec![new.ty.clone(), Type::BOOL]),
            Op::ExtractElement { vector, .. } => vector.ty.scalar().clone(),
            Op::Shuffle { lhs, mask, .. } => mask.ty.with_scalar(lhs.ty.scalar().clone()),
            Op::ExtractValue { aggregate, path } => path
                .iter()
                .try_fold(&aggregate.ty, |ty, &index| ty.member(index.into()))
                .map_or(Type::Void, Type::clone),
            Op::Call(call) | Op::Invoke { call, .. } | Op::CallBr { call, .. } => call.ret.clone(),
            Op::Store { .. }
            | Op::Ret(_)
            | Op::Br(_)
            | Op::CondBr { .. }
            | Op::Switch { .. }
            | Op::IndirectBr { .. }
            | Op::Unreachable
            | Op::DebugRecord { .. } => Type::Void,
        }
    }
}
