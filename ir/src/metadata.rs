//! Metadata nodes and their attachments.

use crate::{MdId, Name, Operand};

/// An operand of a metadata node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Md {
    /// `null`.
    Null,
    /// `!"text"`, with its escapes as written.
    String(Name),
    /// `!N`.
    Ref(MdId),
    /// A constant, or a local in a debug record or a `metadata` argument.
    Value(Operand),
    /// A node written in place, such as `!DIExpression()`.
    Inline(Box<MdNode>),
    /// A field of a specialised node that is not metadata, as written: `7`, `"x.c"`, `DW_TAG_member`.
    Word(Name),
}

/// A tuple, `!{…}`, or a specialised node such as `!DILocation(line: 7, scope: !1)`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct MdNode {
    /// Whether it is `distinct`.
    pub distinct: bool,
    /// `DILocation` and so on; `None` for a tuple.
    pub kind: Option<Name>,
    /// The operands or fields.
    pub items: Vec<Md>,
    /// The label of each item, or nothing if the items have none.
    pub labels: Vec<Name>,
}

/// `!kind !N` on an instruction, a function or a global.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Attachment {
    /// The kind without its `!`, such as `llvm.loop`.
    pub kind: Name,
    /// The node. The parser gives a number to one that is written in place.
    pub node: MdId,
}

impl MdNode {
    /// The uniqued tuple `!{items}`.
    pub fn tuple(items: Vec<Md>) -> MdNode {
        MdNode { items, ..MdNode::default() }
    }

    /// The field `label` of a specialised node.
    pub fn field(&self, label: &str) -> Option<&Md> {
        self.items.get(self.labels.iter().position(|name| name == label)?)
    }

    /// The string that the tuple starts with, which is the name of a loop property.
    pub fn name(&self) -> Option<&str> {
        match self.items.first()? {
            Md::String(name) => Some(name),
            _ => None,
        }
    }
}

impl Md {
    /// Calls `visit` on this operand and on every operand of the nodes written inside it.
    pub fn walk(&self, visit: &mut impl FnMut(&Md)) {
        visit(self);
        if let Md::Inline(node) = self {
            node.items.iter().for_each(|item| item.walk(visit));
        }
    }

    /// As [`Md::walk`], with leave to change them.
    pub fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Md)) {
        visit(self);
        if let Md::Inline(node) = self {
            node.items.iter_mut().for_each(|item| item.walk_mut(visit));
        }
    }
}
