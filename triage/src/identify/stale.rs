//! Finds the pass at fault where another one suffers.

use crate::reduce::hang_limits;
use crate::{Error, Triager};
use backedge_case::{Case, Element, Pipeline};
use backedge_driver::{Limits, Mode};
use backedge_ir::Name;
use backedge_oracle::{Fault, Kind};
use backedge_reduce::keep_passes;

/// The analyses that loop passes keep. Dropping one drops those before it too, if they depend on it.
const ANALYSES: [&str; 4] = ["memoryssa", "scalar-evolution", "loops", "domtree"];

/// A pass that left something behind which another one trips over.
pub(super) struct StaleMaker {
    pub pass: Name,
    /// The pipeline up to it.
    pub pipeline: Pipeline,
    /// `None` if it is no analysis of ours, or a form that the next adaptor restores.
    pub analysis: Option<&'static str>,
}

impl Triager {
    /// The pass that the fault needs only for what it leaves in the cached analyses.
    ///
    /// The reducer has tried to start from the IR after it, so what is needed is not in the IR. If the fault
    /// goes once the analyses are dropped after that pass, the pass changed the IR and kept them.
    pub(super) fn stale_maker(
        &mut self,
        case: &Case,
        fault: &Fault,
        limits: Limits,
    ) -> Result<Option<StaleMaker>, Error> {
        use Kind::*;
        let is_victim_kind = matches!(fault.kind, Crash | Hang | InvalidIr | Miscompile | Lcssa);
        let limits = if fault.kind == Hang { hang_limits(limits) } else { limits };
        let whole = case.pipeline.spelled_out(|name| self.examiner.llvm().level_of(name));
        let passes = whole.passes();
        if !is_victim_kind || passes.len() < 2 {
            return Ok(None);
        }
        let trace = self.examiner.runner().run_as(case, Mode::Usual, limits)?;
        let changed = |name: &str| trace.steps.iter().any(|it| it.pass == name && it.changed());
        let is_victim = |at: usize| passes[at].name == fault.pass;
        let Some(suspect) =
            (0..passes.len()).find(|&at| !is_victim(at) && changed(&passes[at].name))
        else {
            return Ok(None);
        };
        let [before, after] = [true, false]
            .map(|side| keep_passes(&whole, |at| (at <= suspect && !is_victim(at)) == side));
        let mut shows_without = |analysis: Option<&str>| {
            let invalidate =
                |it| Element::adaptor("function", vec![Element::with_params("invalidate", it)]);
            let between = Vec::from_iter(analysis.map(invalidate));
            let elements = [&before.elements[..], &between, &after.elements].concat();
            let parted = Case { pipeline: Pipeline { elements }, ..case.clone() };
            let shows = self.examiner.shows(&parted, fault, limits).as_bool();
            log::debug!("{}: the {} shows: {shows:?}", parted.pipeline, fault.kind);
            shows
        };
        if shows_without(Some("all")) != Some(false) {
            return Ok(None);
        }
        let analysis = match shows_without(None) {
            Some(true) => ANALYSES.into_iter().find(|it| shows_without(Some(it)) == Some(false)),
            // A later pass of one adaptor has run on the inner loops already, and the new order is the cure.
            _ if (0..suspect).any(is_victim) => return Ok(None),
            _ => None,
        };
        Ok(Some(StaleMaker {
            pass: passes[suspect].name.as_str().into(),
            pipeline: before,
            analysis,
        }))
    }
}
