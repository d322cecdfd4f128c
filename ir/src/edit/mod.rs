//! Edits that more than one stage needs.

mod function;
mod module;
