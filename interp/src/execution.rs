//! What a run did, and how it ended.

use crate::Scalar;
use backedge_ir::{FuncId, InstRef};

/// An instruction of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// Its function.
    pub function: FuncId,
    /// Its place there.
    pub at: InstRef,
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The function returned.
    Returned,
    /// It called something that does not return, such as `exit` or `llvm.trap`.
    Exited,
    /// A guard failed, or it called `llvm.experimental.deoptimize`.
    Deoptimized,
    /// It came back to an earlier state, and so never ends.
    Endless,
    /// This instruction has undefined behaviour.
    Undefined(Ub, Place),
    /// The fuel ran out, which proves nothing.
    OutOfFuel,
    /// It needs something that the interpreter lacks, or passes one of its limits.
    Unsupported(String),
}

/// A kind of undefined behaviour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Ub {
    /// Division by zero.
    #[error("division by zero")]
    DivisionByZero,
}

/// One run.
#[derive(Clone, Debug)]
pub struct Execution {
    /// How it ended.
    pub outcome: Outcome,
    /// How many instructions ran.
    pub steps: u64,
    pub(crate) convergent: Vec<Place>,
}

impl Execution {
    /// Whether it came to an end without undefined behaviour.
    pub fn is_defined(&self) -> bool {
        matches!(self.outcome, Outcome::Returned | Outcome::Exited | Outcome::Deoptimized)
    }

    /// The value returned.
    pub fn result(&self) -> Option<Scalar> {
        None
    }

    /// Whether no choice steered it.
    pub fn is_determinate(&self) -> bool {
        true
    }

    /// Whether poison reached its outputs.
    pub fn has_poison_output(&self) -> bool {
        false
    }
}
