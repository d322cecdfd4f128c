//! Prints modules, globals and functions.

use super::value::{braces, dots};
use super::{Commas, In, Labels, With, when};
use crate::{Attr, AttrArg, Function, Global, Module, Type};
use std::fmt::{self, Display, Formatter};

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.datalayout
            .iter()
            .try_for_each(|text| writeln!(f, "target datalayout = \"{text}\""))?;
        self.triple.iter().try_for_each(|text| writeln!(f, "target triple = \"{text}\""))?;
        let mut is_blank = self.datalayout.is_none() && self.triple.is_none();
        let mut paragraph = |f: &mut Formatter<'_>, wanted: bool| {
            f.write_str(when(wanted && !std::mem::take(&mut is_blank), "\n"))
        };

        paragraph(f, !self.types.is_empty())?;
        for (name, ty) in &self.types {
            write!(f, "%{name} = type ")?;
            match ty {
                Some(Type::Struct(body)) => braces(f, body, Commas(body.fields.iter()))?,
                _ => f.write_str("opaque")?,
            }
            writeln!(f)?;
        }
        // An alias may have a number, which must then follow those of the variables.
        let (aliases, rest): (Vec<_>, Vec<_>) =
            self.verbatim.iter().partition(|line| line.starts_with('@'));
        paragraph(f, !self.globals.is_empty() || !self.verbatim.is_empty())?;
        rest.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        self.globals.iter().try_for_each(|global| writeln!(f, "{global}"))?;
        aliases.iter().try_for_each(|line| writeln!(f, "{line}"))?;

        let mut follows_declaration = false;
        for function in &self.functions {
            paragraph(f, function.is_defined() || !follows_declaration)?;
            follows_declaration = !function.is_defined();
            function.fmt(f)?;
        }

        paragraph(f, !self.metadata.is_empty() || !self.named_metadata.is_empty())?;
        for (name, items) in &self.named_metadata {
            writeln!(f, "!{name} = !{{{}}}", Commas(items.iter()))?;
        }
        self.metadata.iter().try_for_each(|(id, node)| writeln!(f, "!{} = {node}", id.0))
    }
}

impl Display for Global {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let keyword = if self.constant { "constant" } else { "global" };
        write!(f, "@{} ={} {keyword} {}", self.name, self.qualifiers, self.ty)?;
        if let Some(init) = &self.init {
            f.write_str(" ")?;
            Labels::default().write_value(f, &self.ty, init)?;
        }
        self.options.0.iter().try_for_each(|option| write!(f, ", {option}"))?;
        self.align.iter().try_for_each(|align| write!(f, ", align {align}"))?;
        self.metadata.iter().try_for_each(|attachment| write!(f, ", {attachment}"))?;
        self.attrs.fmt(f)
    }
}

/// Where LLVM's grammar wants this among what follows a function's parameters.
fn place(attr: &Attr) -> u8 {
    match attr.name.as_str() {
        _ if matches!(attr.arg, AttrArg::String(_)) => 2,
        "unnamed_addr" | "local_unnamed_addr" => 0,
        "addrspace" => 1,
        "section" => 3,
        "partition" => 4,
        "comdat" => 5,
        "align" => 6,
        "gc" => 7,
        _ => 2,
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let labels = &self.labels();
        let metadata = With(|f: &mut Formatter<'_>| {
            self.metadata.iter().try_for_each(|it| write!(f, " {it}"))
        });
        if self.is_defined() {
            f.write_str("define")?
        } else {
            write!(f, "declare{metadata}")?
        }

        let params = self.params.iter().map(|param| {
            With(move |f: &mut Formatter<'_>| {
                let local = &self.locals[param.local];
                write!(f, "{}{}", local.ty, param.attrs)?;
                let is_labelled = self.is_defined() || local.name.is_some();
                if is_labelled { write!(f, " %{}", labels.locals[param.local]) } else { Ok(()) }
            })
        });
        let dots = dots(self.variadic, self.params.len());
        write!(f, "{} {} @{}({}{dots})", self.ret_attrs, self.ret, self.name, Commas(params))?;
        let mut attrs: Vec<&Attr> = self.attrs.0.iter().collect();
        attrs.sort_by_key(|attr| place(attr));
        attrs.iter().try_for_each(|attr| write!(f, " {attr}"))?;
        self.constants
            .iter()
            .try_for_each(|(keyword, constant)| write!(f, " {keyword} {constant}"))?;
        if !self.is_defined() {
            return writeln!(f);
        }

        write!(f, "{metadata} {{")?;
        for (id, block) in self.blocks.iter_enumerated() {
            writeln!(f)?;
            if id.index() > 0 || block.name.is_some() {
                writeln!(f, "{}:", labels.blocks[id])?;
            }
            block.insts.iter().try_for_each(|inst| writeln!(f, "  {}", In(labels, inst)))?;
        }
        writeln!(f, "}}")
    }
}
