//! Pure functions from traces to violations, one module for each oracle.
//!
//! This crate is a part of the `backedge` command, and has no stable interface of its own.

pub mod cached;
mod complaint;
pub mod debug_info;
pub mod divergence;
pub mod failure;
mod fault;
pub mod forms;
mod kind;
pub mod metadata;
pub mod miscompile;
pub mod nondeterminism;
pub mod profile;
pub mod schedules;
mod symptom;
#[cfg(test)]
mod testing;
mod uses;
pub mod validity;
mod view;
mod violation;
pub mod worklist;

pub use backedge_interp::Misbehaviour;
pub use fault::{Fault, Site};
pub use kind::{Kind, Severity, UnknownKind};
pub use symptom::Symptom;
pub use view::function_of;
pub use violation::{Marks, Verdicts, Violation};
