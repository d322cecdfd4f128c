//! Parses metadata.

use super::lexer::{Kind, Lexer};
use super::{Parsed, Parser};
use crate::{Attachment, Md, MdId, MdNode};

/// Leaves room above the highest number for the nodes that are added later.
const MAX_NODE_NUMBER: u32 = 1 << 30;

fn node_number(text: &str) -> Option<u32> {
    text.parse().ok().filter(|&number| number <= MAX_NODE_NUMBER)
}

fn first_spare_number(source: &str) -> u32 {
    let mut lexer = Lexer::new(source);
    let tokens =
        std::iter::repeat_with(|| lexer.next()).take_while(|token| token.kind != Kind::End);
    let numbers = tokens.filter(|it| it.kind == Kind::Bang).filter_map(|it| node_number(it.text));
    numbers.max().map_or(0, |highest| highest + 1)
}

impl Parser<'_> {
    /// `!7 = …` or `!name = !{…}`.
    pub(super) fn metadata_definition(&mut self) -> Parsed<()> {
        let name = self.bump();
        self.expect(b'=')?;
        let node = self.node()?;
        match node_number(name.text) {
            Some(number) if self.module.metadata.contains_key(&MdId(number)) => {
                return self.fail(name.start, format!("!{number} is defined twice"));
            }
            Some(number) => drop(self.module.metadata.insert(MdId(number), node)),
            None if node.kind.is_some() => {
                return self.fail(name.start, "named metadata must be a list".into());
            }
            None => self.module.named_metadata.push((name.text.into(), node.items)),
        }
        Ok(())
    }

    pub(super) fn md(&mut self) -> Parsed<Md> {
        if self.eat_word("null") {
            return Ok(Md::Null);
        }
        if self.token.kind != Kind::Bang && self.word() != "distinct" {
            return Ok(Md::Value(self.operand()?));
        }
        if let Some(number) = node_number(self.token.text) {
            self.bump();
            return Ok(Md::Ref(MdId(number)));
        }
        if self.token.text.is_empty() && self.second().kind == Kind::String {
            self.bump();
            return Ok(Md::String(self.string()?.into()));
        }
        Ok(Md::Inline(Box::new(self.nested(Self::node)?)))
    }

    fn node(&mut self) -> Parsed<MdNode> {
        let distinct = self.eat_word("distinct");
        let kind = self.take(Kind::Bang, "a metadata node")?.text;
        if kind.is_empty() {
            self.expect(b'{')?;
            return Ok(MdNode { distinct, ..MdNode::tuple(self.list(b'}', Self::md)?) });
        }
        self.expect(b'(')?;
        let mut labels = Vec::new();
        let items = self.list(b')', |parser| {
            if parser.token.kind == Kind::Label {
                labels.push(parser.bump().text.into());
            }
            parser.field()
        })?;
        if !labels.is_empty() && labels.len() != items.len() {
            return self.fail(self.consumed, format!("a field of this !{kind} has no label"));
        }
        Ok(MdNode { distinct, kind: Some(kind.into()), items, labels })
    }

    fn field(&mut self) -> Parsed<Md> {
        if self.token.kind == Kind::Bang
            || matches!(self.word(), "null" | "distinct")
            || self.at_typed_field()
        {
            return self.md();
        }
        let start = self.token.start;
        if self.at(b',') || self.at(b')') {
            return self.expected("a field");
        }
        while !self.at(b',') && !self.at(b')') {
            self.skip_tree()?;
        }
        Ok(Md::Word(self.text_since(start).into()))
    }

    /// A brace opens the operands of a `!GenericDINode`, unless a function is being read.
    fn at_typed_field(&self) -> bool {
        self.at_type() && (self.scope.is_open || !self.at(b'{'))
    }

    /// `!kind !node`.
    pub(super) fn attachment(&mut self) -> Parsed<Attachment> {
        let kind = self.name(Kind::Bang, "a kind of metadata")?;
        let start = self.token.start;
        let was_open = std::mem::take(&mut self.scope.is_open);
        let md = self.md()?;
        self.scope.is_open = was_open;
        let node = match md {
            Md::Ref(id) => id,
            Md::Inline(node) => {
                let number = self.spare_node.unwrap_or_else(|| first_spare_number(self.source));
                self.spare_node = Some(number + 1);
                self.module.metadata.insert(MdId(number), *node);
                MdId(number)
            }
            _ => return self.fail(start, format!("!{kind} needs a metadata node")),
        };
        Ok(Attachment { kind, node })
    }
}
