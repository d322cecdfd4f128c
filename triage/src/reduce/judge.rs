//! The reducer's predicate: a candidate is valid, still defined, and shows the same bug.

use super::visibility::{Merit, Visibility};
use super::{observe, parallel, shortcuts};
use crate::FailingCase;
use crate::builds::{Asking, Workers};
use crate::identify::features;
use backedge_case::Case;
use backedge_driver::{Limits, Mode};
use backedge_examine::{Examiner, Found, Showing};
use backedge_finding::{Answer, Feature};
use backedge_interp::Misbehaviour;
use backedge_oracle::{Fault, Kind, Symptom, Violation};
use backedge_reduce::{Judge, Observed, Ruling};
use std::collections::{BTreeMap, BTreeSet};

pub(super) struct SameBug<'a> {
    pub examiner: &'a mut Examiner,
    pub workers: &'a mut Workers,
    pub limits: Limits,
    /// It changes if a candidate shows the same mistake more plainly.
    pub fault: Fault,
    /// That of the best case so far, which no candidate may fall below.
    pub merit: Merit,
    pub stop: &'a dyn Fn() -> bool,
    pub on_best: &'a mut dyn FnMut(&FailingCase),
    pub bounds: Bounds,
    pub outcome: Outcome,
}

/// What a candidate must stay within, or it may be another bug with the same symptom.
pub(super) struct Bounds {
    /// A miscompile proves its source defined, and a source that never was need not become so.
    must_be_defined: bool,
    /// `None` if the fault's site or symptom says enough.
    features: Option<BTreeSet<Feature>>,
    /// The other builds that pass the original.
    passed_by: BTreeMap<String, Answer>,
}

#[derive(Default)]
pub(super) struct Outcome {
    last: Option<FailingCase>,
    /// Each best case so far, the simplest last.
    pub history: Vec<FailingCase>,
    /// The first candidate that failed out of bounds.
    pub slipped: Option<FailingCase>,
    /// Whether the heap decides how the fault shows.
    pub is_chancy: bool,
}

impl Bounds {
    pub fn of(
        original: &FailingCase,
        fault: &Fault,
        workers: &mut Workers,
        limits: Limits,
    ) -> Bounds {
        let mut passed_by = match fault.kind {
            Kind::Hang | Kind::Nondeterminism => BTreeMap::new(),
            _ => workers.answers(Asking::All, &original.case, fault, limits),
        };
        passed_by.retain(|_, answer| !answer.fails);
        let needs_features =
            fault.site.is_none() && fault.kind.severity() == backedge_oracle::Severity::Error;
        Bounds {
            must_be_defined: fault.kind != Kind::Miscompile && observe::is_defined(&original.case),
            features: needs_features.then(|| features::of_program(original)),
            passed_by,
        }
    }
}

impl SameBug<'_> {
    /// Whether the same pass now plainly takes a wrong way, where poison or a trap on that way hid it.
    fn unmasks(&self, found: &Found) -> bool {
        use Misbehaviour::*;
        matches!(self.fault.symptom, Some(Symptom::Misbehaves(NewPoison | DivisionTraps)))
            && matches!(found.violation.symptom, Symptom::Misbehaves(WrongValue | EndlessLoopEnds))
            && found.violation.pass == self.fault.pass
    }

    /// Whether the wrong value, which no processor would show, is poison that got into memory or an assumption.
    fn is_only_poison(&self, found: &Found) -> bool {
        self.fault.symptom == Some(Symptom::Misbehaves(Misbehaviour::WrongValue))
            && self.merit.visibility == Visibility::Latent
            && found.violation.symptom == Symptom::Misbehaves(Misbehaviour::NewPoison)
            && found.violation.pass == self.fault.pass
    }

    /// Whether the pass ends badly in another way than before, though it was once given the very same IR and
    /// settings. Then it leaves a dangling pointer, and what shows is whatever the heap has there.
    fn ends_by_chance(&mut self, case: &Case, found: &Found) -> bool {
        let is_fatal = |kind| matches!(kind, Kind::InvalidIr | Kind::Crash);
        let params = |case: &Case| {
            let blamed = case.pipeline.passes().into_iter().filter(|it| it.name == self.fault.pass);
            BTreeSet::from_iter(blamed.map(|it| it.params.clone()))
        };
        let is_same_run = |best: &FailingCase| {
            best.found.before == found.before
                && best.case.flags == case.flags
                && params(&best.case) == params(case)
        };
        let Outcome { history, last, is_chancy, .. } = &self.outcome;
        let by_chance = is_fatal(self.fault.kind)
            && is_fatal(found.violation.kind)
            && found.violation.assertion.is_none()
            && found.violation.pass == self.fault.pass
            && (*is_chancy || history.last().or(last.as_ref()).is_some_and(is_same_run));
        self.outcome.is_chancy |= by_chance;
        by_chance
    }

    fn is_in_bounds(&mut self, candidate: &FailingCase) -> bool {
        let Bounds { features, passed_by, .. } = &self.bounds;
        let mut answers =
            || self.workers.answers(Asking::All, &candidate.case, &self.fault, self.limits);
        features.as_ref().is_none_or(|allowed| features::of_program(candidate).is_subset(allowed))
            && (passed_by.is_empty() || !Answer::part(passed_by, &answers()))
    }
}

impl Judge for SameBug<'_> {
    fn test(&mut self, case: &Case) -> Ruling {
        let (found, least) = match self.examiner.shows(case, &self.fault, self.limits) {
            Showing::Shows(found) => (*found, self.merit),
            Showing::Other(found) if self.unmasks(&found) => {
                (*found, Merit { visibility: Visibility::Termination, ..self.merit })
            }
            Showing::Other(found)
                if self.is_only_poison(&found) || self.ends_by_chance(case, &found) =>
            {
                (*found, self.merit)
            }
            _ => return Ruling::NotInteresting,
        };
        let input = found.violation.input.clone();
        if input.is_none() && self.bounds.must_be_defined && !observe::is_defined(case) {
            return Ruling::NotInteresting;
        }
        if self.fault.kind == Kind::Miscompile
            && input.as_ref().is_some_and(|it| parallel::breaks_promise(case, it))
        {
            return Ruling::NotInteresting;
        }
        let candidate = FailingCase { case: case.clone(), found };
        let merit = Merit::of(&candidate);
        if !merit.is_at_least(least) {
            return Ruling::NotInteresting;
        }
        if !self.is_in_bounds(&candidate) {
            self.outcome.slipped.get_or_insert(candidate);
            return Ruling::NotInteresting;
        }
        let Violation { kind, symptom, .. } = &candidate.found.violation;
        (self.merit, self.fault.kind, self.fault.symptom) = (merit, *kind, Some(symptom.clone()));
        self.outcome.last = Some(candidate);
        input.map_or(Ruling::Fails, |input| Ruling::FailsOn(Box::new(input)))
    }

    fn improved(&mut self, best: &Case) {
        /// Older ones are thinned out beyond this many.
        const KEPT: usize = 32;
        let Outcome { last, history, .. } = &mut self.outcome;
        let Some(FailingCase { found, .. }) = last.take() else { return };
        if history.len() == KEPT {
            let mut positions = 0..;
            history.retain(|_| positions.next().is_some_and(|at| at % 2 == 0));
        }
        let best = FailingCase { case: best.clone(), found };
        (self.on_best)(&best);
        history.push(best);
    }

    fn stopped(&self) -> bool {
        (self.stop)()
    }

    fn shortcuts(&mut self, case: &Case) -> Vec<Case> {
        let is_alone = matches!(case.pipeline.passes()[..], [only] if only.name == self.fault.pass);
        let best = self.outcome.history.last().or(self.outcome.last.as_ref());
        let (false, Some(best)) = (is_alone, best) else { return Vec::new() };
        let runner = self.examiner.runner();
        let trace = runner.run_as(case, Mode::Usual, self.limits);
        trace
            .map(|trace| shortcuts::shortcuts(runner.llvm(), case, &trace, &best.found))
            .unwrap_or_default()
    }

    fn observe(&mut self, case: &Case) -> Observed {
        observe::observe(case)
    }
}
