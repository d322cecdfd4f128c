//! Parses the instructions that become an [`Op::Other`].

use super::lexer::Kind;
use super::{Parsed, Parser};
use crate::{Op, Part, Type};

fn text(words: &str) -> Part {
    Part::Text(words.into())
}

impl Parser<'_> {
    /// `None` if `opcode` is no instruction at all.
    pub(super) fn other(&mut self, opcode: &str) -> Parsed<Option<Op>> {
        let mut parts = Vec::new();
        let ty = match opcode {
            "fence" => {
                parts.extend(self.ordering()?.map(Part::Text));
                Type::Void
            }
            "resume" => {
                parts.push(Part::Typed(self.operand()?));
                Type::Void
            }
            "va_arg" => {
                parts.push(Part::Typed(self.operand()?));
                self.expect(b',')?;
                let ty = self.ty()?;
                parts.push(text(&format!(", {ty}")));
                ty
            }
            "landingpad" => {
                let ty = self.ty()?;
                parts.push(text(&ty.to_string()));
                while matches!(self.word(), "cleanup" | "catch" | "filter") {
                    let clause = self.bump().text;
                    parts.push(text(clause));
                    if clause != "cleanup" {
                        parts.push(Part::Typed(self.operand()?));
                    }
                }
                ty
            }
            "catchpad" | "cleanuppad" | "catchswitch" => {
                self.funclet_operands(&mut parts)?;
                Type::Token
            }
            "catchret" | "cleanupret" => {
                self.funclet_operands(&mut parts)?;
                Type::Void
            }
            _ => return Ok(None),
        };
        Ok(Some(Op::Other { opcode: opcode.into(), ty, parts }))
    }

    /// `within|from pad [operands or labels] [to label | unwind label | unwind to caller]`.
    fn funclet_operands(&mut self, parts: &mut Vec<Part>) -> Parsed<()> {
        parts.push(text(self.take(Kind::Word, "`within` or `from`")?.text));
        parts.push(Part::Bare(self.operand_of(Type::Token)?));
        if self.eat(b'[') {
            parts.push(text("["));
            for (index, part) in self.list(b']', Self::label_or_operand)?.into_iter().enumerate() {
                parts.extend((index > 0).then(|| text(",")));
                parts.push(part);
            }
            parts.push(text("]"));
        }
        while matches!(self.word(), "unwind" | "to" | "caller") {
            parts.push(text(self.bump().text));
        }
        if self.word() == "label" {
            parts.push(Part::Block(self.label()?));
        }
        Ok(())
    }

    fn label_or_operand(&mut self) -> Parsed<Part> {
        Ok(if self.word() == "label" {
            Part::Block(self.label()?)
        } else {
            Part::Typed(self.operand()?)
        })
    }
}
