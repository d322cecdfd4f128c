//! Runs LLVM IR by LLVM's rules, with poison, undefined behaviour and fuel.

mod execution;
mod lanes;
mod observer;

use backedge_ir::{Function, Input, Module, Operand};
pub use execution::{Execution, Outcome, Place, Ub};
pub use lanes::{Lanes, Meeting, run_lanes};
pub use observer::{Observer, Scalar};

/// How to run.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How many instructions may run.
    pub fuel: u64,
    /// The GPU lane.
    pub lane: u32,
}

/// A module, ready to run.
pub struct Machine<'m>(&'m Module);

impl<'m> Machine<'m> {
    /// A machine for `module`.
    pub fn new(module: &'m Module) -> Machine<'m> {
        Machine(module)
    }

    /// Makes the call that `input` describes.
    pub fn run(&self, input: &Input, _: &Options) -> Execution {
        let reason = match self.0.function(&input.function) {
            Some(_) => "the interpreter has no engine yet",
            None => "no such function",
        };
        Execution { outcome: Outcome::Unsupported(reason.into()), steps: 0, convergent: Vec::new() }
    }

    /// As [`Machine::run`], telling `observer` what happens.
    pub fn observe(&self, input: &Input, options: &Options, _: &mut dyn Observer) -> Execution {
        self.run(input, options)
    }
}

/// Inputs for `function`.
pub fn invent_inputs(_: &Module, function: &Function, count: usize) -> Vec<Input> {
    let zeros =
        function.params.iter().map(|it| Operand::zero(function.locals[it.local].ty.clone()));
    vec![Input::call(function.name.clone(), zeros.collect()); count.min(1)]
}
