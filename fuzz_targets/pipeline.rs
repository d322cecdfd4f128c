//! Generated programs and pipelines under every oracle, guided by the coverage of LLVM's loop code.
#![no_main]

use backedge::fuzz;
use libfuzzer_sys::{fuzz_crossover, fuzz_mutator, fuzz_target};

fuzz_target!(init: fuzz::start_pipeline(), |input: fuzz::Input| fuzz::run(input));

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    fuzz::mutate(data, size, max_size, seed)
});

fuzz_crossover!(|first: &[u8], second: &[u8], out: &mut [u8], seed: u32| {
    fuzz::cross(first, second, out, seed)
});
