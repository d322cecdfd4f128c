//! What the stages of backedge hand each other: cases, pipelines, traces and the table of passes.

mod case;
pub mod passes;
mod pipeline;
mod program;
mod trace;

pub use case::Case;
pub use pipeline::{Element, Level, Pipeline, PipelineError};
pub use program::Program;
pub use trace::{End, Printout, Remark, StateId, Step, StepId, Trace, Unit};
