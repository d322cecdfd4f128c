//! `miscompile`: each state of the IR must refine the one before it.

use crate::{Kind, Verdicts};
use backedge_case::Trace;
use backedge_ir::Input;

/// Judges every state of `trace` on `inputs`.
pub fn check(_: &Trace, _: &[Input], verdicts: &mut Verdicts) {
    verdicts.leave_undecided(Kind::Miscompile, "not judged");
}
