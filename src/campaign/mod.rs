//! Campaigns: many generated cases on many jobs, in a folder that survives being killed.

mod folder;
mod ledger;
mod merge;
mod record;
mod shard;
mod stop;

use ledger::Ledger;
pub(crate) use ledger::{Sample, Settings};
pub(crate) use merge::merge;
pub(crate) use record::{Record, Run};
pub(crate) use shard::Shard;
pub(crate) use stop::Stop;
/// As much as the main thread has.
pub(crate) const STACK_BYTES: usize = 8 << 20;
