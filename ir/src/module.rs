//! Modules and their global variables.

use crate::{Attachment, Attrs, FuncId, Function, IndexVec, Md, MdId, MdNode, Name, Type, Value};
use std::collections::BTreeMap;

/// A module. `Display` prints it in LLVM's syntax.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Module {
    /// The `target datalayout`.
    pub datalayout: Option<String>,
    /// The `target triple`.
    pub triple: Option<String>,
    /// The named types in the order of their definitions; `None` for an opaque one.
    pub types: Vec<(Name, Option<Type>)>,
    /// Comdats, aliases, ifuncs, module-level assembly and vast types, a line each, as written.
    pub verbatim: Vec<String>,
    /// The global variables.
    pub globals: Vec<Global>,
    /// The functions, defined and declared.
    pub functions: IndexVec<FuncId, Function>,
    /// Named metadata, such as `!llvm.module.flags`.
    pub named_metadata: Vec<(Name, Vec<Md>)>,
    /// The numbered metadata nodes.
    pub metadata: BTreeMap<MdId, MdNode>,
}

/// A global variable. `Display` prints its line.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Global {
    /// Its name.
    pub name: Name,
    /// What stands before `global`: linkage, visibility, `addrspace(N)` and so on.
    pub qualifiers: Attrs,
    /// Whether it is `constant`.
    pub constant: bool,
    /// The type of its contents.
    pub ty: Type,
    /// Its first contents; `None` for a declaration.
    pub init: Option<Value>,
    /// Its alignment.
    pub align: Option<u64>,
    /// What else follows the contents, such as `section` and `comdat`.
    pub options: Attrs,
    /// Its attributes.
    pub attrs: Attrs,
    /// Its metadata.
    pub metadata: Vec<Attachment>,
}

impl Global {
    /// A plain variable with these contents.
    pub fn new(name: impl Into<Name>, ty: Type, init: Value) -> Global {
        Global {
            name: name.into(),
            qualifiers: Attrs::default(),
            constant: false,
            ty,
            init: Some(init),
            align: None,
            options: Attrs::default(),
            attrs: Attrs::default(),
            metadata: Vec::new(),
        }
    }

    /// The address space that it lies in.
    pub fn space(&self) -> u32 {
        self.qualifiers.int("addrspace").unwrap_or(0) as u32
    }
}

impl Module {
    /// The index of the function `name`.
    pub fn function_id(&self, name: &str) -> Option<FuncId> {
        self.functions.position(|function| function.name == name)
    }

    /// The function `name`.
    pub fn function(&self, name: &str) -> Option<&Function> {
        self.function_id(name).map(|id| &self.functions[id])
    }

    /// The functions that have a body.
    pub fn definitions(&self) -> impl Iterator<Item = (FuncId, &Function)> {
        self.functions.iter_enumerated().filter(|(_, function)| function.is_defined())
    }

    /// The global variable `name`.
    pub fn global(&self, name: &str) -> Option<&Global> {
        self.globals.iter().find(|global| global.name == name)
    }

    /// The node that `md` refers to or holds.
    pub fn node<'a>(&'a self, md: &'a Md) -> Option<&'a MdNode> {
        match md {
            Md::Ref(id) => self.metadata.get(id),
            Md::Inline(node) => Some(node),
            _ => None,
        }
    }

    /// The number that the next node will get.
    pub fn next_node_id(&self) -> MdId {
        MdId(self.metadata.last_key_value().map_or(0, |(id, _)| id.0 + 1))
    }

    /// Adds a node.
    pub fn add_node(&mut self, node: MdNode) -> MdId {
        let id = self.next_node_id();
        self.metadata.insert(id, node);
        id
    }

    /// Adds a distinct tuple of itself and `rest`: a loop ID, an alias scope or its domain.
    pub fn add_self_referential_node(&mut self, rest: impl IntoIterator<Item = Md>) -> MdId {
        let items = std::iter::once(Md::Ref(self.next_node_id())).chain(rest).collect();
        self.add_node(MdNode { distinct: true, ..MdNode::tuple(items) })
    }
}
