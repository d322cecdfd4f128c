//! Further passes for a case that has earned them.
//!
//! A long pipeline is slow and seldom leads anywhere, so a new case has no extension. A guided campaign
//! adds them one at a time, and keeps those that reach something new.

use crate::{BYTES, EXTENSIONS};
use rand::RngCore;
use std::ops::Range;

/// How many extensions a case has at most, and the bytes of each.
pub(crate) const MAX_EXTENSIONS: usize = 4;
pub(crate) const EXTENSION_BYTES: usize = 256;
/// The first byte of an extension that is in use.
const IN_USE: u8 = 0xff;

/// Adds an extension to the bytes of a case, or replaces the last if there is no room for another.
pub fn extend(bytes: &mut [u8], rng: &mut impl RngCore) {
    let free = places().find(|place| bytes.get(place.start) != Some(&IN_USE));
    if let Some(extension) = bytes.get_mut(free.unwrap_or(BYTES - EXTENSION_BYTES..BYTES)) {
        rng.fill_bytes(extension);
        extension[0] = IN_USE;
    }
}

/// Where the choices of each extension in use are.
pub(crate) fn in_use(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let used = places().filter(|place| bytes.get(place.start) == Some(&IN_USE));
    used.map(|place| place.start + 1..place.end)
}

fn places() -> impl Iterator<Item = Range<usize>> {
    EXTENSIONS.step_by(EXTENSION_BYTES).map(|start| start..start + EXTENSION_BYTES)
}
