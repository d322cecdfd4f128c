//! From a violation to a stored finding: confirm it, reduce it, name its cause, and write its folder.

mod cause;
mod draft;
mod judge;
mod lli;
mod markdown;
mod observe;
mod picture;
mod prepare;
mod probes;
mod record;
mod replay;
mod shortcuts;
mod store;

pub(crate) use draft::Draft;
pub(crate) use prepare::{Effort, Origin, prepare, prepare_with_checkpoints, size};
pub(crate) use record::Finding;
pub(crate) use replay::{Replay, replay};
pub(crate) use store::{Store, Stored, list};
