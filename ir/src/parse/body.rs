//! Parses a function's blocks, and resolves the names of its locals and blocks.

use super::cursor::spelling;
use super::lexer::{Kind, Token};
use super::{Parsed, Parser};
use crate::{Block, BlockId, Function, IndexVec, Local, LocalId, Name, Type};
use rustc_hash::FxHashMap;
use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key<'a> {
    Number(u32),
    Name(&'a str),
}

/// A name that has been seen, at the offset `at`. Ids are given by first mention until the scope closes.
struct Mention<'a> {
    key: Key<'a>,
    at: usize,
    is_defined: bool,
}

#[derive(Default)]
pub(super) struct Scope<'a> {
    /// Whether a local may be used here.
    pub is_open: bool,
    next_number: u32,
    local_ids: FxHashMap<Key<'a>, LocalId>,
    locals: IndexVec<LocalId, (Mention<'a>, Type)>,
    block_ids: FxHashMap<Key<'a>, BlockId>,
    /// Each block, with its position in the function.
    blocks: IndexVec<BlockId, (Mention<'a>, BlockId)>,
}

impl<'a> Key<'a> {
    fn of(token: Token<'a>) -> Key<'a> {
        token.text.parse().map_or_else(|_| Key::Name(spelling(token.text)), Key::Number)
    }

    fn name(self) -> Option<Name> {
        match self {
            Key::Number(_) => None,
            Key::Name(name) => Some(name.into()),
        }
    }
}

impl fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Key::Number(number) => write!(f, "%{number}"),
            Key::Name(name) => write!(f, "%{name}"),
        }
    }
}

impl<'a> Parser<'a> {
    pub(super) fn body(&mut self, function: &mut Function) -> Parsed<()> {
        self.expect(b'{')?;
        self.scope.is_open = true;
        loop {
            let label = (self.token.kind == Kind::Label).then(|| self.bump());
            let (key, at) = self.defining_key(label);
            let id = self.mention_block(key, at);
            let (mention, position) = &mut self.scope.blocks[id];
            *position = function.blocks.next_idx();
            if std::mem::replace(&mut mention.is_defined, true) {
                return self.fail(at, format!("{key} is defined twice"));
            }
            let mut block = Block { name: key.name(), insts: Vec::with_capacity(8) };
            while !block.insts.last().is_some_and(|inst| inst.op.is_terminator()) {
                block.insts.push(self.inst()?);
            }
            function.blocks.push(block);
            while self.eat_word("uselistorder") {
                self.skip_line()?;
            }
            if self.eat(b'}') {
                return Ok(());
            }
        }
    }

    /// The key and the offset of a definition; one without a name takes the next number.
    fn defining_key(&mut self, name: Option<Token<'a>>) -> (Key<'a>, usize) {
        let key = name.map_or(Key::Number(self.scope.next_number), Key::of);
        if let Key::Number(number) = key {
            self.scope.next_number = number.saturating_add(1);
        }
        (key, name.map_or(self.token.start, |token| token.start))
    }

    fn mention_block(&mut self, key: Key<'a>, at: usize) -> BlockId {
        let Scope { block_ids, blocks, .. } = &mut self.scope;
        let add = || blocks.push((Mention { key, at, is_defined: false }, BlockId::ENTRY));
        *block_ids.entry(key).or_insert_with(add)
    }

    fn mention_local(&mut self, key: Key<'a>, at: usize, ty: &Type) -> Parsed<LocalId> {
        let Scope { local_ids, locals, .. } = &mut self.scope;
        let add = || locals.push((Mention { key, at, is_defined: false }, ty.clone()));
        let id = *local_ids.entry(key).or_insert_with(add);
        match &self.scope.locals[id].1 {
            _ if key == Key::Name("") => self.fail(at, "a name must follow `%`".to_owned()),
            known if known == ty => Ok(id),
            known => self.fail(at, format!("{key} is {ty} here and {known} elsewhere")),
        }
    }

    pub(super) fn define_local(&mut self, name: Option<Token<'a>>, ty: Type) -> Parsed<LocalId> {
        let (key, at) = self.defining_key(name);
        let id = self.mention_local(key, at, &ty)?;
        if std::mem::replace(&mut self.scope.locals[id].0.is_defined, true) {
            return self.fail(at, format!("{key} is defined twice"));
        }
        Ok(id)
    }

    pub(super) fn use_local(&mut self, ty: &Type) -> Parsed<LocalId> {
        if !self.scope.is_open {
            return self.expected("a constant");
        }
        let token = self.bump();
        self.mention_local(Key::of(token), token.start, ty)
    }

    /// `%block`.
    pub(super) fn block(&mut self) -> Parsed<BlockId> {
        let token = self.take(Kind::Local, "a block")?;
        Ok(self.mention_block(Key::of(token), token.start))
    }

    /// `label %block`.
    pub(super) fn label(&mut self) -> Parsed<BlockId> {
        self.expect_word("label")?;
        self.block()
    }

    /// Checks that every name is defined, and numbers locals and blocks in the order of definition.
    pub(super) fn close_scope(&mut self, function: &mut Function) -> Parsed<()> {
        let Scope { locals, blocks, .. } = &self.scope;
        let mentions = locals.iter().map(|it| &it.0).chain(blocks.iter().map(|it| &it.0));
        if let Some(missing) = mentions.filter(|it| !it.is_defined).min_by_key(|it| it.at) {
            return self.fail(missing.at, format!("{} is not defined", missing.key));
        }
        let scope = &mut self.scope;
        let locals = scope.locals.drain(..);
        function.locals =
            locals.map(|(mention, ty)| Local { name: mention.key.name(), ty }).collect();
        function.rename_blocks(|id| scope.blocks[id].1);
        function.compact();
        scope.local_ids.clear();
        scope.block_ids.clear();
        scope.blocks.clear();
        (scope.is_open, scope.next_number) = (false, 0);
        Ok(())
    }
}
