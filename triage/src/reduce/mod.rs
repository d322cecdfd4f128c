//! Confirms a failing case, and shrinks it without leaving its bug.

mod judge;
pub(crate) mod observe;
mod parallel;
pub(crate) mod plainer;
mod probes;
mod shortcuts;
pub(crate) mod visibility;

use crate::{Error, FailingCase, Request, Triager};
use backedge_case::{Case, Program};
use backedge_driver::Limits;
use backedge_examine::{Examiner, Obstacle, Showing, patient};
use backedge_oracle::{Fault, Kind};
use judge::{Bounds, Outcome, SameBug};
use std::time::{Duration, Instant};
use visibility::Merit;

/// The usual budget of a reduction, which few generated cases use up.
pub const CANDIDATES: usize = 4000;
/// A candidate that uses up the interpreter's fuel costs far more than others. So the budget is also
/// spent after this long, unless a user waits for this one case.
const LONGEST: Duration = Duration::from_secs(120);

/// A candidate that still hangs costs the whole time limit. So while a hang is reduced, the limit and the
/// budget are cut by this factor.
const HANG_DIVISOR: u32 = 16;
const SHORTEST_LIMIT: Duration = Duration::from_millis(100);

/// The end of a reduction.
pub(crate) struct Reduced {
    pub best: FailingCase,
    /// What `best` shows.
    pub fault: Fault,
    /// A few of the larger cases on the way to it, the smallest first.
    pub earlier: Vec<FailingCase>,
    pub candidates: usize,
    /// Whether it ran to its end or spent its budget.
    pub is_complete: bool,
    /// A candidate with the same symptom that seems to be another bug.
    pub slipped: Option<FailingCase>,
}

/// The limits under which a case that is known to hang is run.
pub(crate) fn hang_limits(limits: Limits) -> Limits {
    Limits { cpu: (limits.cpu / HANG_DIVISOR).max(SHORTEST_LIMIT).min(limits.cpu), ..limits }
}

impl Triager {
    /// The fault of `failing`, if it shows again alone in a fresh process.
    pub(crate) fn confirm(
        &mut self,
        failing: &FailingCase,
        limits: Limits,
    ) -> Result<Option<Fault>, Error> {
        let fault = Fault::of(&failing.found.violation);
        let any = Fault::any(fault.kind, fault.pass.clone());
        let again = match self.examiner.shows_alone(&failing.case, &any, limits) {
            Showing::Shows(found) => Fault::of(&found.violation),
            Showing::CannotRun(Obstacle::Harness(error)) => return Err(error.into()),
            other => {
                log::debug!(
                    "in a fresh process the {} does not show: {:?}",
                    fault.kind,
                    other.as_bool()
                );
                return Ok(None);
            }
        };
        // A use after free dies wherever the heap has it, and then its site says nothing.
        let is_steady = fault.kind == Kind::Hang || fault.is_at_site_of(&again);
        Ok(Some(Fault { site: again.site.filter(|_| is_steady), ..fault }))
    }

    /// `on_best` is given each case that is the best so far.
    pub(crate) fn reduce(
        &mut self,
        original: &FailingCase,
        fault: &Fault,
        request: &Request,
        on_best: &mut dyn FnMut(&FailingCase),
    ) -> Result<Reduced, Error> {
        let mut reduced = self.shrink(original, fault, request, on_best)?;
        let mut plainer =
            |it: &_| plainer::under_plainer_pass(&mut self.examiner, it, request.limits);
        if let Some(best) = reduced.is_complete.then(|| plainer(&reduced.best)).flatten() {
            reduced.earlier = reduced.earlier.iter().filter_map(plainer).collect();
            (reduced.fault.pass, reduced.best) = (best.found.violation.pass.clone(), best);
        }
        Ok(reduced)
    }

    fn shrink(
        &mut self,
        original: &FailingCase,
        fault: &Fault,
        request: &Request,
        on_best: &mut dyn FnMut(&FailingCase),
    ) -> Result<Reduced, Error> {
        let &Request { mut candidates, mut limits, stop, is_thorough, .. } = request;
        let unreduced = |candidates, is_complete, slipped| {
            let (best, fault, earlier) = (original.clone(), fault.clone(), Vec::new());
            Reduced { best, fault, earlier, candidates, is_complete, slipped }
        };
        if candidates == 0 || stop() {
            return Ok(unreduced(0, false, None));
        }
        if fault.kind == Kind::Hang {
            (candidates, limits) =
                (candidates.div_ceil(HANG_DIVISOR as usize), hang_limits(limits));
        }
        self.workers()?;
        let Triager { examiner, workers, .. } = self;
        let workers = workers.as_mut().expect("they were just started");
        let bounds = Bounds::of(original, fault, workers, limits);
        let (outcome, merit) = (Outcome::default(), Merit::of(original));
        let started = Instant::now();
        let is_over = || stop() || !is_thorough && started.elapsed() > LONGEST;
        let mut judge = SameBug {
            examiner,
            workers,
            limits,
            fault: fault.clone(),
            merit,
            stop: &is_over,
            on_best,
            bounds,
            outcome,
        };
        // A case that cannot be reduced is still a finding.
        let reduction = backedge_reduce::reduce(&original.case, &mut judge, candidates);
        let candidates = reduction.map_or(0, |it| it.candidates);
        let is_complete = candidates > 0 && !stop();
        let Outcome { history, slipped, is_chancy, .. } = judge.outcome;

        // A fault that depends on the heap or on the clock may have been lost on the way.
        let steps_back = std::iter::successors(Some(1), |back| Some(back * 2));
        for back in steps_back.take_while(|&back| back <= history.len()) {
            let best = &history[history.len() - back];
            // If the smallest case ends, the time grows with the size, and a larger one may be only slow.
            let is_suspect = fault.kind == Kind::Hang && back > 1;
            let limits = if is_suspect { patient(request.limits) } else { request.limits };
            if let Some(confirmed) = self.confirm(best, limits)? {
                let fault = match is_chancy {
                    true => confirmed,
                    false => Fault { symptom: confirmed.symptom, ..fault.clone() },
                };
                let earlier = larger_and_larger(&history[..=history.len() - back]);
                return Ok(Reduced {
                    best: best.clone(),
                    fault,
                    earlier,
                    candidates,
                    is_complete,
                    slipped,
                });
            }
        }
        let is_complete = is_complete && history.is_empty();
        Ok(unreduced(candidates, is_complete, slipped))
    }
}

/// Of the cases before the last in `history`, a few that have its pipeline, each half as large again as the
/// one before.
fn larger_and_larger(history: &[FailingCase]) -> Vec<FailingCase> {
    let Some((best, earlier)) = history.split_last() else { return Vec::new() };
    let mut last = size(&best.case.program);
    let grows = |it: &&FailingCase| {
        let size = size(&it.case.program);
        (it.case.pipeline == best.case.pipeline && 2 * size >= 3 * last)
            .then(|| last = size)
            .is_some()
    };
    earlier.iter().rev().filter(grows).take(3).cloned().collect()
}

/// The number of instructions.
pub fn size(program: &Program) -> usize {
    program
        .module()
        .map_or(0, |module| module.functions.iter().map(|function| function.size()).sum())
}

/// The case with a name for each value, and with a `@main` if the fault takes an input.
pub(crate) fn with_main(failing: &FailingCase) -> Case {
    let Ok(module) = failing.case.program.module() else { return failing.case.clone() };
    let input = failing.found.violation.input.as_ref();
    let mut module = input.map_or_else(|| module.clone(), |input| input.main(module));
    module.functions.iter_mut().for_each(|function| function.name_everything());
    let inputs = input.map_or_else(|| failing.case.inputs.clone(), |input| vec![input.clone()]);
    Case { program: Program::from_module(module), inputs, ..failing.case.clone() }
}

/// What goes into `input.ll`. Names and a `@main` can hide a fault, and then the case goes without.
pub(crate) fn presented(examiner: &mut Examiner, reduced: &Reduced, limits: Limits) -> FailingCase {
    let (best, case) = (&reduced.best, with_main(&reduced.best));
    let found = match case.program == best.case.program {
        true => Some(best.found.clone()),
        false => examiner.shows(&case, &reduced.fault, limits).found(),
    };
    let mut shown = found.map_or_else(|| best.clone(), |found| FailingCase { case, found });
    if reduced.is_complete {
        probes::trim(examiner.runner(), limits, &mut shown);
    }
    shown
}
