//! Runs a job by whichever way into LLVM there is.

use crate::job::{Job, Output};
use crate::library::Library;
use crate::opt::Opt;
use crate::process::fork_server::Budget;
use crate::process::killed_from_outside;
use crate::{Error, Limits};

/// The processes behind one [`crate::Runner`].
pub enum Engine {
    /// Through a `libLLVM`.
    Library(Library),
    /// Through `opt`.
    Opt(Opt),
}

impl Engine {
    /// Runs `job`. If something else kills the worker, the job is tried once more.
    pub fn run(&mut self, job: &Job, limits: Limits, heap_variant: u64) -> Result<Output, Error> {
        let cpu_micros = limits.cpu.as_micros().min(i64::MAX as u128) as u64;
        let budget = Budget { cpu_micros, memory: limits.memory, heap_variant };
        match self.attempt(job, budget) {
            Err(Error::Killed { .. }) => self.attempt(job, budget),
            result => result,
        }
    }

    fn attempt(&mut self, job: &Job, budget: Budget) -> Result<Output, Error> {
        let output = match self {
            Engine::Library(library) => library.run(job, budget),
            Engine::Opt(opt) => opt.run(job, budget),
        };
        let result = output.and_then(|output| match output.death.and_then(killed_from_outside) {
            Some(signal) => Err(Error::Killed { signal }),
            None => Ok(output),
        });
        // After these, an answer may still be on its way.
        if let Err(
            Error::Killed { .. } | Error::Stalled { .. } | Error::Worker { .. } | Error::Io(_),
        ) = result
        {
            match self {
                Engine::Library(library) => library.restart(),
                Engine::Opt(opt) => opt.restart(),
            }
        }
        result
    }
}
