//! What the stages of backedge hand each other: cases, pipelines, traces and the table of passes.
//!
//! This crate is a part of the `backedge` command, and has no stable interface of its own.

mod case;
pub mod passes;
mod pipeline;
mod program;
mod trace;

pub use case::Case;
pub use pipeline::{Element, Level, Pipeline, PipelineError};
pub use program::Program;
pub use trace::{End, Printout, Remark, StateId, Step, StepId, Trace, Unit};
