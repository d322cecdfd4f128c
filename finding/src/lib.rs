//! Findings as they are stored: the record, the evidence that tells one bug from another, the store, and
//! the set of known findings. Nothing here runs LLVM.
//!
//! This crate is a part of the `backedge` command, and has no stable interface of its own.

mod error;
mod evidence;
mod feature;
mod folder;
mod known;
mod likeness;
mod reach;
mod record;
mod store;

pub use error::{Error, write_whole};
pub use evidence::{Answer, Code, Evidence};
pub use feature::Feature;
pub use folder::{Draft, Entry, INPUT, Reproducer, list};
pub use known::{Known, KnownFinding};
pub use likeness::Likeness;
pub use reach::{Effect, Priority, Reach};
pub use record::{FORMAT, Finding, KnownAs, Release, Releases, Standing};
pub use store::{Incoming, Joining, Locked, Store};

/// A short name for `bytes`, which no release changes.
pub fn digest(bytes: &[u8]) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(bytes))
}
