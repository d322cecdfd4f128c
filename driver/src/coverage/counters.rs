//! libFuzzer's extra counters, through which a target reports coverage that libFuzzer cannot see.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// Blocks have the first half, and features the second.
const HALF: usize = 1 << 18;

/// libFuzzer finds the section by its name, clears it before each input, and reads it a word at a time.
#[repr(C, align(64))]
struct Counters([AtomicU8; 2 * HALF]);

// No Rust code reads them, so without `used` the optimiser removes them and every store.
#[used]
#[unsafe(link_section = "__libfuzzer_extra_counters")]
static COUNTERS: Counters = Counters([const { AtomicU8::new(0) }; 2 * HALF]);

/// Tells libFuzzer that the current input reached these blocks, and showed the features with these hashes.
pub fn report_to_libfuzzer(blocks: &[usize], features: &[u64]) {
    let slots = blocks
        .iter()
        .map(|block| block % HALF)
        .chain(features.iter().map(|&hash| HALF + hash as usize % HALF));
    slots.for_each(|slot| COUNTERS.0[slot].store(1, Relaxed));
    #[cfg(fuzzing)]
    forget_own_coverage();
}

/// Clears the counters that cargo-fuzz put into our own code. They say nothing of LLVM, and libFuzzer
/// would spend a third of its time on their tens of thousands of features.
#[cfg(fuzzing)]
fn forget_own_coverage() {
    unsafe extern "C" {
        static mut __start___sancov_cntrs: u8;
        static mut __stop___sancov_cntrs: u8;
    }
    let (start, stop) = (&raw mut __start___sancov_cntrs, &raw mut __stop___sancov_cntrs);
    // SAFETY: the linker puts these symbols around the counters, for which any value is valid.
    unsafe { start.write_bytes(0, stop.addr() - start.addr()) };
}

#[cfg(test)]
mod tests {
    use super::*;

    unsafe extern "C" {
        static __start___libfuzzer_extra_counters: Counters;
    }

    #[test]
    fn a_report_is_in_the_section_that_libfuzzer_reads() {
        report_to_libfuzzer(&[7], &[9]);
        // SAFETY: the section holds nothing but the counters.
        let counters = unsafe { &__start___libfuzzer_extra_counters.0 };
        let set: Vec<_> = (0..2 * HALF).filter(|&it| counters[it].load(Relaxed) != 0).collect();
        assert_eq!(set, [7, HALF + 9]);
    }
}
