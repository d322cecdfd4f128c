//! The blocks that one case reaches, whatever ran before it.

use super::{BlockList, Coverage, Unavailable};
use crate::{Error, Limits, Llvm, Mode, Runner};
use backedge_case::{Case, Program, Trace};
use std::sync::Arc;

/// Runs cases in a worker of its own, whose breakpoints are all set again before each.
pub struct Tracer {
    coverage: Coverage,
    runner: Runner,
}

impl Tracer {
    /// A tracer of the blocks of `list`, which is that of `llvm`.
    pub fn new(llvm: &Llvm, list: Arc<BlockList>) -> Result<Tracer, Unavailable> {
        let (coverage, mut runner) =
            (Coverage::of_list(list)?, Runner::new(llvm, Limits::default()));
        runner.cover(&coverage);
        Ok(Tracer { coverage, runner })
    }

    /// The blocks, and the functions that hold them.
    pub fn list(&self) -> &BlockList {
        self.coverage.list()
    }

    /// Runs `case` unobserved. Also gives the blocks that LLVM ran, as ascending indices into the list.
    pub fn run(&mut self, case: &Case, limits: Limits) -> Result<(Trace, Vec<u32>), Error> {
        let map = &self.coverage.0.map;
        map.clear();
        let trace = self.runner.run_as(case, Mode::ForCoverage, limits)?;
        let mut blocks: Vec<u32> = map.journal(0..map.reached()).map(|it| it as u32).collect();
        blocks.sort_unstable();
        Ok((trace, blocks))
    }

    /// The blocks that `case` runs for its program. Setting flags and building passes runs others, which
    /// depend on the case before it.
    pub fn blocks_for_program(&mut self, case: &Case, limits: Limits) -> Result<Vec<u32>, Error> {
        let empty = Case { program: Program::from_text(String::new()), ..case.clone() };
        let (_, set_up) = self.run(&empty, limits)?;
        let (_, mut blocks) = self.run(case, limits)?;
        blocks.retain(|block| set_up.binary_search(block).is_err());
        Ok(blocks)
    }
}
