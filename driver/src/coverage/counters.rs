//! libFuzzer's extra counters, through which a target reports coverage that libFuzzer cannot see.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// Blocks have the first half, and features the second.
const HALF: usize = 1 << 18;

/// libFuzzer finds the section by its name, clears it before each input, and reads it a word at a time.
#[repr(align(64))]
struct Counters([AtomicU8; 2 * HALF]);

#[unsafe(link_section = "__libfuzzer_extra_counters")]
static COUNTERS: Counters = Counters([const { AtomicU8::new(0) }; 2 * HALF]);

/// Tells libFuzzer that the current input reached these blocks, and showed the features with these hashes.
pub fn report_to_libfuzzer(blocks: &[usize], features: &[u64]) {
    let slots = blocks
        .iter()
        .map(|block| block % HALF)
        .chain(features.iter().map(|&hash| HALF + hash as usize % HALF));
    slots.for_each(|slot| COUNTERS.0[slot].store(1, Relaxed));
}
