//! Parses instructions.

use super::lexer::Kind;
use super::{Parsed, Parser};
use crate::{
    Access, Arg, Attrs, BinOp, BlockId, Bundle, Call, CastOp, FloatPred, Inst, IntPred, Line, Name,
    Op, Operand, Type, Value,
};

const ORDERINGS: [&str; 6] = ["unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"];

impl Parser<'_> {
    pub(super) fn inst(&mut self) -> Parsed<Inst> {
        let line = Line(self.token.line);
        if self.token.kind == Kind::Hash {
            let kind = self.name(Kind::Hash, "a debug record")?;
            self.expect(b'(')?;
            let args = self.list(b')', Self::md)?;
            return Ok(Inst { line, ..Inst::new(None, Op::DebugRecord { kind, args }) });
        }
        let name = (self.token.kind == Kind::Local).then(|| self.bump());
        if name.is_some() {
            self.expect(b'=')?;
        }
        let tail =
            matches!(self.word(), "tail" | "musttail" | "notail").then(|| self.bump().text.into());
        let opcode = self.take(Kind::Word, "an instruction")?;
        let flags = self.flags();
        let Some(op) = self.op(opcode.text, tail)? else {
            return self.fail(opcode.start, format!("`{}` is not an instruction", opcode.text));
        };
        let result = match (op.result_type(), name) {
            (Type::Void, None) => None,
            (Type::Void, Some(name)) => {
                return self.fail(name.start, "this instruction has no result to name".to_owned());
            }
            (ty, name) => Some(self.define_local(name, ty)?),
        };
        let mut metadata = Vec::new();
        while self.eat(b',') {
            metadata.push(self.attachment()?);
        }
        Ok(Inst { result, op, flags, metadata, line })
    }

    fn op(&mut self, opcode: &str, tail: Option<Name>) -> Parsed<Option<Op>> {
        Ok(Some(match opcode {
            "br" if self.word() == "label" => Op::Br(self.label()?),
            "br" => Op::CondBr {
                cond: self.operand()?,
                if_true: self.next_label()?,
                if_false: self.next_label()?,
            },
            "phi" => self.phi()?,
            "icmp" => {
                let pred = self.keyword("a predicate", IntPred::from_keyword)?;
                let (lhs, rhs) = self.operand_pair()?;
                Op::ICmp { pred, lhs, rhs }
            }
            "fcmp" => {
                let pred = self.keyword("a predicate", FloatPred::from_keyword)?;
                let (lhs, rhs) = self.operand_pair()?;
                Op::FCmp { pred, lhs, rhs }
            }
            "getelementptr" => self.gep()?,
            "load" => {
                let volatile = self.volatile();
                let (ty, ptr) = (self.ty()?, self.next_operand()?);
                Op::Load { ty, ptr, access: self.access(volatile)? }
            }
            "store" => {
                let volatile = self.volatile();
                let (value, ptr) = (self.operand()?, self.next_operand()?);
                Op::Store { value, ptr, access: self.access(volatile)? }
            }
            "atomicrmw" => {
                let volatile = self.volatile();
                let op = self.name(Kind::Word, "an operation")?;
                let (ptr, value) = (self.operand()?, self.next_operand()?);
                Op::AtomicRmw { op, ptr, value, access: self.access(volatile)? }
            }
            "cmpxchg" => {
                let (weak, volatile) = (self.eat_word("weak"), self.volatile());
                let (ptr, expected, new) =
                    (self.operand()?, self.next_operand()?, self.next_operand()?);
                Op::CmpXchg { weak, ptr, expected, new, access: self.access(volatile)? }
            }
            "alloca" => self.alloca()?,
            "select" => Op::Select {
                cond: self.operand()?,
                if_true: self.next_operand()?,
                if_false: self.next_operand()?,
            },
            "freeze" => Op::Freeze(self.operand()?),
            "fneg" => Op::FNeg(self.operand()?),
            "extractelement" => {
                Op::ExtractElement { vector: self.operand()?, index: self.next_operand()? }
            }
            "insertelement" => Op::InsertElement {
                vector: self.operand()?,
                element: self.next_operand()?,
                index: self.next_operand()?,
            },
            "shufflevector" => Op::Shuffle {
                lhs: self.operand()?,
                rhs: self.next_operand()?,
                mask: self.next_operand()?,
            },
            "extractvalue" => Op::ExtractValue { aggregate: self.operand()?, path: self.path()? },
            "insertvalue" => Op::InsertValue {
                aggregate: self.operand()?,
                element: self.next_operand()?,
                path: self.path()?,
            },
            "call" => Op::Call(self.call(tail)?),
            "invoke" => {
                let (call, normal) = (self.call(None)?, self.label_after("to")?);
                Op::Invoke { call, normal, unwind: self.label_after("unwind")? }
            }
            "callbr" => {
                let (call, normal) = (self.call(None)?, self.label_after("to")?);
                Op::CallBr { call, normal, indirect: self.labels()? }
            }
            "ret" => match self.ty()? {
                Type::Void => Op::Ret(None),
                ty => Op::Ret(Some(self.operand_of(ty)?)),
            },
            "switch" => self.switch()?,
            "indirectbr" => {
                let address = self.operand()?;
                self.expect(b',')?;
                Op::IndirectBr { address, targets: self.labels()? }
            }
            "unreachable" => Op::Unreachable,
            _ => match (BinOp::from_keyword(opcode), CastOp::from_keyword(opcode)) {
                (Some(op), _) => {
                    let (lhs, rhs) = self.operand_pair()?;
                    Op::Binary { op, lhs, rhs }
                }
                (_, Some(op)) => self.cast(op)?,
                _ => return self.other(opcode),
            },
        }))
    }

    /// `type a, b`.
    fn operand_pair(&mut self) -> Parsed<(Operand, Operand)> {
        let lhs = self.operand()?;
        self.expect(b',')?;
        let rhs = self.operand_of(lhs.ty.clone())?;
        Ok((lhs, rhs))
    }

    fn next_label(&mut self) -> Parsed<BlockId> {
        self.expect(b',')?;
        self.label()
    }

    fn label_after(&mut self, word: &str) -> Parsed<BlockId> {
        self.expect_word(word)?;
        self.label()
    }

    fn labels(&mut self) -> Parsed<Vec<BlockId>> {
        self.expect(b'[')?;
        self.list(b']', Self::label)
    }

    fn path(&mut self) -> Parsed<Vec<u32>> {
        let mut path = Vec::new();
        while self.eat_operand_comma() {
            path.push(self.number()?);
        }
        Ok(path)
    }

    pub(super) fn cast(&mut self, op: CastOp) -> Parsed<Op> {
        let value = self.operand()?;
        self.expect_word("to")?;
        Ok(Op::Cast { op, value, to: self.ty()? })
    }

    pub(super) fn gep(&mut self) -> Parsed<Op> {
        let (element, base) = (self.ty()?, self.next_operand()?);
        let mut indices = Vec::new();
        while self.eat_operand_comma() {
            // Releases before 19 mark an index of a vtable's address so.
            self.eat_word("inrange");
            indices.push(self.operand()?);
        }
        Ok(Op::Gep { element, base, indices })
    }

    fn phi(&mut self) -> Parsed<Op> {
        let ty = self.ty()?;
        let mut incoming = Vec::with_capacity(2);
        while self.eat(b'[') {
            let value = self.operand_of(ty.clone())?;
            self.expect(b',')?;
            incoming.push((value, self.block()?));
            self.expect(b']')?;
            if !self.eat_operand_comma() {
                break;
            }
        }
        Ok(Op::Phi { ty, incoming })
    }

    fn switch(&mut self) -> Parsed<Op> {
        let (value, default) = (self.operand()?, self.next_label()?);
        self.expect(b'[')?;
        let mut cases = Vec::new();
        while !self.eat(b']') {
            let start = self.token.start;
            let case = self.operand()?;
            if case.as_local().is_some() {
                return self.fail(start, "a case must be a constant".to_owned());
            }
            cases.push((case, self.next_label()?));
        }
        Ok(Op::Switch { value, default, cases })
    }

    fn alloca(&mut self) -> Parsed<Op> {
        let inalloca = self.eat_word("inalloca");
        self.eat_word("swifterror");
        let ty = self.ty()?;
        let (mut count, mut align, mut space) = (None, None, 0);
        while self.eat_operand_comma() {
            if self.eat_word("align") {
                align = Some(self.number()?);
            } else if self.eat_word("addrspace") {
                space = self.bracketed_number()?;
            } else {
                count = Some(self.operand()?);
            }
        }
        Ok(Op::Alloca { ty, count, align, space, inalloca })
    }

    /// `atomic` says nothing that the ordering does not.
    fn volatile(&mut self) -> bool {
        self.eat_word("atomic");
        self.eat_word("volatile")
    }

    pub(super) fn ordering(&mut self) -> Parsed<Option<Name>> {
        let start = self.token.start;
        if self.eat_word("syncscope") {
            self.skip_tree()?;
        }
        while ORDERINGS.contains(&self.word()) {
            self.bump();
        }
        Ok(Some(self.text_since(start)).filter(|text| !text.is_empty()).map(Name::from))
    }

    fn access(&mut self, volatile: bool) -> Parsed<Access> {
        let mut access = Access { volatile, ordering: self.ordering()?, align: None };
        if self.eat_operand_comma() {
            self.expect_word("align")?;
            access.align = Some(self.number()?);
        }
        Ok(access)
    }

    fn call(&mut self, tail: Option<Name>) -> Parsed<Box<Call>> {
        let ret_attrs = self.attrs(Self::at_type)?;
        let (ret, fixed_params) = match self.ty()? {
            Type::Function(it) => (it.ret.clone(), it.variadic.then_some(it.params.len())),
            ret => (ret, None),
        };
        let callee = self.operand_of(Type::Ptr(ret_attrs.int("addrspace").unwrap_or(0) as u32))?;
        self.expect(b'(')?;
        let args = self.list(b')', Self::arg)?;
        if fixed_params.is_some_and(|fixed| fixed > args.len()) {
            return self.fail(self.consumed, "this call has too few arguments".to_owned());
        }
        let attrs = self.grouped_attrs(|parser| parser.at_line_end() || parser.word() == "to")?;
        let bundles = if self.eat(b'[') { self.list(b']', Self::bundle)? } else { Vec::new() };
        Ok(Box::new(Call { tail, ret_attrs, ret, fixed_params, callee, args, attrs, bundles }))
    }

    fn arg(&mut self) -> Parsed<Arg> {
        // A `musttail` call hands on the variadic arguments of its caller.
        if self.eat_word("...") {
            let value = Operand { ty: Type::Void, value: Value::Raw("...".into()) };
            return Ok(Arg { value, attrs: Attrs::default() });
        }
        let ty = self.ty()?;
        let attrs = if ty == Type::Metadata { Attrs::default() } else { self.param_attrs()? };
        Ok(Arg { value: self.operand_of(ty)?, attrs })
    }

    fn bundle(&mut self) -> Parsed<Bundle> {
        let tag = self.string()?.into();
        self.expect(b'(')?;
        Ok(Bundle { tag, operands: self.list(b')', Self::operand)? })
    }
}
