//! backedge's own parser and printer: no panic, and a round trip.
#![no_main]

use backedge::fuzz;
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

fuzz_target!(|text: &[u8]| {
    fuzz::parse_and_print(text);
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    fuzz::mutate_text(data, size, max_size, seed, fuzzer_mutate)
});
