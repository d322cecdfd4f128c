//! Pure functions from traces to violations, one module for each oracle.

pub mod divergence;
mod kind;
pub mod metadata;
pub mod miscompile;
pub mod schedules;
mod violation;

pub use kind::{Kind, Severity, UnknownKind};
pub use violation::{Marks, Verdicts, Violation};
