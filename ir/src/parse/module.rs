//! Parses what stands at the top level of a module.

use super::cursor::spelling;
use super::lexer::Kind;
use super::{Parsed, Parser};
use crate::{Attrs, Function, Global, Module, Param, Type};

const CONSTANT_KEYWORDS: [&str; 3] = ["prefix", "prologue", "personality"];

impl Parser<'_> {
    pub(super) fn module(mut self) -> Parsed<Module> {
        loop {
            match (self.token.kind, self.token.text) {
                (Kind::End, _) => break,
                (Kind::Word, "define" | "declare") => self.function()?,
                (Kind::Word, "target") => self.target()?,
                (Kind::Word, "attributes") => {
                    self.bump();
                    self.attribute_group()?;
                }
                (Kind::Bang, name) if !name.is_empty() => self.metadata_definition()?,
                (Kind::Global, _) => self.global()?,
                (Kind::Local, _) => self.type_definition()?,
                (Kind::Comdat, _) | (Kind::Word, "module") => {
                    let start = self.bump().start;
                    self.keep_line(start)?;
                }
                (Kind::Word, "source_filename" | "uselistorder" | "uselistorder_bb")
                | (Kind::Punct(b'^'), _) => {
                    self.bump();
                    self.skip_line()?;
                }
                _ => return self.expected("a function, a global, a type or metadata"),
            }
        }
        self.expand_groups();
        Ok(self.module)
    }

    fn keep_line(&mut self, start: usize) -> Parsed<()> {
        self.skip_line()?;
        self.module.verbatim.push(self.text_since(start).to_owned());
        Ok(())
    }

    fn target(&mut self) -> Parsed<()> {
        self.bump();
        let is_triple = self.eat_word("triple");
        if !is_triple {
            self.expect_word("datalayout")?;
        }
        self.expect(b'=')?;
        let text = Some(self.string()?.to_owned());
        *if is_triple { &mut self.module.triple } else { &mut self.module.datalayout } = text;
        Ok(())
    }

    fn type_definition(&mut self) -> Parsed<()> {
        let token = self.bump();
        let name = spelling(token.text);
        self.expect(b'=')?;
        self.expect_word("type")?;
        if !self.types.defined.insert(name) {
            return self.fail(token.start, format!("the type %{name} is defined twice"));
        }
        let ty = self.named_type(name, token.start)?;
        if self.eat_word("opaque") {
            self.module.types.push((name.into(), None));
            return Ok(());
        }
        match (self.ty()?, &ty) {
            (Type::Struct(_), Type::Struct(_)) => self.module.types.push((name.into(), Some(ty))),
            (_, Type::Opaque(_)) => {
                self.module.verbatim.push(self.text_since(token.start).to_owned())
            }
            // A name for anything but a struct is a mere alias, which its uses have replaced.
            _ => {}
        }
        Ok(())
    }

    fn global(&mut self) -> Parsed<()> {
        let start = self.token.start;
        let name = self.name(Kind::Global, "the name of a global")?;
        self.expect(b'=')?;
        let qualifiers =
            self.attrs(|p| matches!(p.word(), "global" | "constant" | "alias" | "ifunc"))?;
        if matches!(self.word(), "alias" | "ifunc") {
            return self.keep_line(start);
        }
        let constant = self.eat_word("constant");
        if !constant {
            self.expect_word("global")?;
        }
        let ty = self.ty()?;
        let is_declaration = qualifiers.has("external") || qualifiers.has("extern_weak");
        let init = if is_declaration { None } else { Some(self.operand_of(ty.clone())?.value) };
        let (mut align, mut options, mut metadata) = (None, Attrs::default(), Vec::new());
        while self.eat(b',') {
            if self.eat_word("align") {
                align = Some(self.number()?);
            } else if self.token.kind == Kind::Bang {
                metadata.push(self.attachment()?);
            } else {
                options.0.push(self.attr()?);
            }
        }
        let attrs = self.grouped_attrs(Self::at_line_end)?;
        let global =
            Global { name, qualifiers, constant, ty, init, align, options, attrs, metadata };
        self.module.globals.push(global);
        Ok(())
    }

    fn function(&mut self) -> Parsed<()> {
        let is_definition = self.bump().text == "define";
        let mut metadata = Vec::new();
        while self.token.kind == Kind::Bang {
            metadata.push(self.attachment()?);
        }
        let ret_attrs = self.attrs(Self::at_type)?;
        let ret = self.ty()?;
        let name = self.name(Kind::Global, "the name of the function")?;
        let mut function = Function { ret_attrs, metadata, ..Function::new(name, ret) };
        self.expect(b'(')?;
        let params = self.list(b')', Self::param)?;
        function.variadic = params.contains(&None);
        function.params = params.into_iter().flatten().collect();

        function.attrs = self.grouped_attrs(|parser| {
            CONSTANT_KEYWORDS.contains(&parser.word()) || (!is_definition && parser.at_line_end())
        })?;
        while CONSTANT_KEYWORDS.contains(&self.word()) {
            function.constants.push((self.bump().text.into(), self.operand()?));
        }
        if is_definition {
            while self.token.kind == Kind::Bang {
                function.metadata.push(self.attachment()?);
            }
            self.body(&mut function)?;
        }
        self.close_scope(&mut function)?;
        self.module.functions.push(function);
        Ok(())
    }

    /// A parameter, or `None` for `...`.
    fn param(&mut self) -> Parsed<Option<Param>> {
        if self.eat_word("...") {
            return Ok(None);
        }
        let ty = self.ty()?;
        let attrs = self.param_attrs()?;
        let name = (self.token.kind == Kind::Local).then(|| self.bump());
        Ok(Some(Param { local: self.define_local(name, ty)?, attrs }))
    }
}
