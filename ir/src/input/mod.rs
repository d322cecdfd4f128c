//! What a program is run on.

mod entry;
mod text;

use crate::{Global, Name, Operand};
use serde::{Deserialize, Serialize};

/// One call of one function on constants, with the memory that the call starts from.
///
/// It is made of IR so that a reproducer can state it as a `@main`. The data stays out of the module
/// that LLVM works on, where every dump would print it again.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Input {
    /// The function that is called.
    pub function: Name,
    /// A constant for each parameter. A pointer is `null` or an offset into a global.
    pub args: Vec<Operand>,
    /// Memory for the arguments to point into. One that is named like a global of the module gives
    /// that global's first contents instead.
    pub globals: Vec<Global>,
    /// Decides what external functions answer. A `@main` runs with 0.
    pub environment: u64,
    /// The wanted vscale; the function's `vscale_range` bounds it.
    pub vscale: u32,
}

impl Input {
    /// The call `function(args)` on the module's own memory.
    pub fn call(function: impl Into<Name>, args: Vec<Operand>) -> Input {
        Input { function: function.into(), args, globals: Vec::new(), environment: 0, vscale: 2 }
    }
}
