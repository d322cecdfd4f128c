//! Attributes of functions, parameters, results and calls. Groups (`#0`) are expanded in place.

use crate::{Name, Type};

/// One attribute.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Attr {
    /// The keyword, or the key of a string attribute without its quotes.
    pub name: Name,
    /// What follows it.
    pub arg: AttrArg,
}

/// The argument of an attribute.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AttrArg {
    /// A bare keyword, as in `noundef`.
    None,
    /// One number, as in `align 4` and `dereferenceable(8)`.
    Int(u64),
    /// A type, as in `byval(i32)`.
    Type(Type),
    /// Any other text between parentheses, as in `memory(argmem: read)` and `range(i32 0, 5)`.
    Text(Name),
    /// The value of a string attribute, `"key"="value"`; empty for a bare `"key"`.
    String(Name),
}

/// A list of attributes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attrs(pub Vec<Attr>);

impl Attrs {
    /// The argument of the attribute `name`, if that is in the list.
    pub fn get(&self, name: &str) -> Option<&AttrArg> {
        self.0.iter().find(|attr| attr.name == name).map(|attr| &attr.arg)
    }

    /// Whether `name` is in the list.
    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// The number that `name` carries.
    pub fn int(&self, name: &str) -> Option<u64> {
        match self.get(name)? {
            AttrArg::Int(value) => Some(*value),
            _ => None,
        }
    }

    /// The text between the parentheses of `name`, or the value of the string attribute `name`.
    pub fn text(&self, name: &str) -> Option<&str> {
        match self.get(name)? {
            AttrArg::Text(text) | AttrArg::String(text) => Some(text),
            _ => None,
        }
    }

    /// Adds `name`, in place of any attribute of that name.
    pub fn set(&mut self, name: &str, arg: AttrArg) {
        self.remove(name);
        self.0.push(Attr { name: name.into(), arg });
    }

    /// Takes `name` out of the list.
    pub fn remove(&mut self, name: &str) {
        self.0.retain(|attr| attr.name != name);
    }

    /// A list of bare keywords.
    pub fn of(keywords: &[&str]) -> Attrs {
        Attrs(keywords.iter().map(|&name| Attr { name: name.into(), arg: AttrArg::None }).collect())
    }
}

impl Attr {
    /// Whether a string follows this keyword without brackets, as in `section ".text"`.
    pub(crate) fn takes_bare_string(name: &str) -> bool {
        matches!(name, "section" | "partition" | "gc" | "code_model")
    }
}
