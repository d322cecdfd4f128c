//! Parses attributes, and expands the references to their groups.

use super::lexer::Kind;
use super::value::starts_value;
use super::{Parsed, Parser};
use crate::{Attr, AttrArg, Attrs, Op};

/// The name of the stand-in for `#N`, until the groups have been read.
const GROUP: &str = "#";
const WITH_TYPE: [&str; 6] = ["byval", "byref", "sret", "inalloca", "preallocated", "elementtype"];

impl Parser<'_> {
    /// Attributes, up to a token that is none or at which `ends` holds.
    pub(super) fn attrs(&mut self, ends: impl Fn(&Self) -> bool) -> Parsed<Attrs> {
        let mut attrs = Vec::new();
        while matches!(self.token.kind, Kind::Word | Kind::String) && !ends(self) {
            attrs.push(self.attr()?);
        }
        Ok(Attrs(attrs))
    }

    /// As [`Parser::attrs`], where a group may stand among them.
    pub(super) fn grouped_attrs(&mut self, ends: impl Fn(&Self) -> bool) -> Parsed<Attrs> {
        let mut attrs = self.attrs(&ends)?;
        while self.token.kind == Kind::Hash && !ends(self) {
            attrs.0.push(Attr { name: GROUP.into(), arg: AttrArg::Int(self.group_number()?) });
            attrs.0.extend(self.attrs(&ends)?.0);
        }
        Ok(attrs)
    }

    /// The attributes between a type and its value.
    pub(super) fn param_attrs(&mut self) -> Parsed<Attrs> {
        self.attrs(|parser| parser.token.kind == Kind::Word && starts_value(parser.token.text))
    }

    pub(super) fn attr(&mut self) -> Parsed<Attr> {
        if self.token.kind == Kind::String {
            let name = self.string()?.into();
            let value = if self.eat(b'=') { self.string()? } else { "" };
            return Ok(Attr { name, arg: AttrArg::String(value.into()) });
        }
        if !self.word().starts_with(|first: char| first.is_ascii_alphabetic()) {
            return self.expected("an attribute");
        }
        let name = self.bump().text;
        let arg = if self.at(b'(') {
            self.bracketed_arg(name)?
        } else if self.eat(b'=') || matches!(name, "align" | "cc") {
            AttrArg::Int(self.number()?)
        } else if Attr::takes_bare_string(name) {
            AttrArg::Text(self.take(Kind::String, "a string")?.text.into())
        } else {
            AttrArg::None
        };
        Ok(Attr { name: name.into(), arg })
    }

    fn bracketed_arg(&mut self, name: &str) -> Parsed<AttrArg> {
        if WITH_TYPE.contains(&name) {
            self.bump();
            let ty = self.ty()?;
            self.expect(b')')?;
            return Ok(AttrArg::Type(ty));
        }
        let start = self.token.start;
        self.skip_tree()?;
        let bracketed = self.text_since(start);
        let text = &bracketed[1..bracketed.len() - 1];
        Ok(text.trim().parse().map_or_else(|_| AttrArg::Text(text.into()), AttrArg::Int))
    }

    fn group_number(&mut self) -> Parsed<u64> {
        let Ok(number) = self.token.text.parse() else {
            return self.expected("an attribute group");
        };
        self.take(Kind::Hash, "an attribute group")?;
        Ok(number)
    }

    /// `#N = { … }`.
    pub(super) fn attribute_group(&mut self) -> Parsed<()> {
        let number = self.group_number()?;
        self.expect(b'=')?;
        self.expect(b'{')?;
        let attrs = self.attrs(|_| false)?;
        self.groups.entry(number).or_default().0.extend(attrs.0);
        self.expect(b'}')
    }

    /// As in LLVM, a group that is never defined is empty.
    pub(super) fn expand_groups(&mut self) {
        let expand = |attrs: &mut Attrs| {
            for attr in std::mem::take(&mut attrs.0) {
                match attr.arg {
                    AttrArg::Int(number) if attr.name == GROUP => {
                        attrs.0.extend(
                            self.groups.get(&number).into_iter().flat_map(|it| it.0.clone()),
                        );
                    }
                    _ => attrs.0.push(attr),
                }
            }
        };
        self.module.globals.iter_mut().for_each(|global| expand(&mut global.attrs));
        for function in &mut self.module.functions {
            expand(&mut function.attrs);
            for inst in function.insts_mut() {
                if let Op::Call(call) | Op::Invoke { call, .. } | Op::CallBr { call, .. } =
                    &mut inst.op
                {
                    expand(&mut call.attrs);
                }
            }
        }
    }
}
