//! Examines a case: runs it, hands the trace to the oracles, and runs it again where they need more.
//!
//! The oracles of cached analyses need probes in the pipeline, and probes change what is cached. So a
//! probed run may stand for the case only while it shows nothing: every other violation is judged
//! on the pipeline as it was written.

mod blame;
mod ending;
mod metadata;
mod plan;
mod probes;
pub(crate) mod schedules;
mod victims;

use crate::Error;
use backedge_case::{Case, End, Pipeline, Program, Trace};
use backedge_driver::{Limits, Llvm, Runner};
use backedge_ir::Name;
use backedge_oracle::{self as oracle, Kind, Verdicts, Violation};
use plan::Plan;
use probes::Probes;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::{self, AssertUnwindSafe};

/// How much work to spend on a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Depth {
    /// The cheap oracles, and the costly ones on a share of cases that a hash of the case picks.
    Sampled,
    /// Every oracle.
    Thorough,
    /// The oracles that need no interpreter, tag or second schedule.
    Structural,
    /// The fewest runs that can show this kind. A crash or a hang is not confirmed.
    Only(Kind),
}

/// A violation with what is needed to show it.
#[derive(Clone, Debug)]
pub(crate) struct Found {
    pub violation: Violation,
    /// The IR that the blamed pass was given.
    pub before: Program,
    /// The IR that it left, if it ended.
    pub after: Option<Program>,
    /// The pipeline that shows it in a stock `opt`, if the case's own does not.
    pub probed: Option<Pipeline>,
    /// The flags that `probed` needs besides the case's.
    pub probe_flags: Vec<String>,
}

/// All that was learnt of one case.
#[derive(Clone, Debug)]
pub(crate) struct Examination {
    pub found: Vec<Found>,
    /// Whether it has a violation, or its meaning was judged in every state on some input.
    pub decided: bool,
    /// The checks that could not be made, and why.
    pub undecided: Vec<(Kind, String)>,
    pub notes: BTreeMap<&'static str, u64>,
    /// The main run.
    pub trace: Trace,
}

/// A failure of backedge's own, which is never a finding.
#[derive(Debug, thiserror::Error)]
enum HarnessError {
    #[error("backedge cannot read IR that LLVM printed: {0}")]
    Unreadable(String),
    #[error("an oracle of backedge's panicked: {0}")]
    Panicked(String),
}

/// Examines cases on one LLVM, one at a time.
pub(crate) struct Examiner {
    runner: Runner,
    /// Whether the present case is one of a campaign.
    is_sampled: bool,
    /// The passes that have used up the whole limit on such a case.
    hung: BTreeSet<Name>,
}

impl Examiner {
    pub fn new(llvm: &Llvm, limits: Limits) -> Examiner {
        Examiner { runner: Runner::new(llvm, limits), is_sampled: false, hung: BTreeSet::new() }
    }

    pub fn runner(&mut self) -> &mut Runner {
        &mut self.runner
    }

    /// [`Error::Usage`] means that LLVM refuses the pipeline or a flag.
    pub fn examine(&mut self, case: &Case, depth: Depth) -> Result<Examination, Error> {
        let plan = Plan::new(case, depth);
        self.is_sampled = matches!(depth, Depth::Sampled | Depth::Structural);
        panic::catch_unwind(AssertUnwindSafe(|| self.follow(case, plan))).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
            Err(Error::other(HarnessError::Panicked(text.to_owned())))
        })
    }

    /// Whether `case` shows a violation of the same kind by the same pass in a new process.
    pub fn confirm(&mut self, case: &Case, violation: &Violation) -> Result<bool, Error> {
        let mut alone = Examiner::new(self.runner.llvm(), self.runner.limits());
        // Each run of a hang costs the whole limit, and the watched one that named the pass has been made.
        if violation.kind == Kind::Hang {
            let end = alone.runner.run_unobserved(case).map_err(from_driver)?;
            return Ok(matches!(end, End::Exhausted { .. }));
        }
        let examination = alone.follow(case, Plan::confirming(violation.kind))?;
        let same = |it: &Violation| (it.kind, &it.pass) == (violation.kind, &violation.pass);
        Ok(examination.found.iter().any(|found| same(&found.violation)))
    }

    fn follow(&mut self, case: &Case, mut plan: Plan) -> Result<Examination, Error> {
        let mut of_probes = Verdicts::default();
        let mut roots = Vec::new();
        let mut probed_run = None;
        if let Some(probes) = plan.probes {
            let probed = self.probed(case, probes);
            let trace = self.run(&probed)?;
            roots = self.stale_analyses(case, probes, &probed, &trace, &mut of_probes)?;
            if plan.wants_only_probes() {
                return Ok(conclude(plan.select(roots), of_probes, trace));
            }
            // Each run of a hang costs the whole limit, so the probed run stands in for the plain one.
            let is_stuck = matches!(trace.end, End::Exhausted { probe: None, .. } | End::Truncated);
            if !plan.thorough
                && roots.is_empty()
                && is_stuck
                && let Some(hang) = self.bad_ending(case, &trace, &plan, &mut of_probes)?
            {
                return Ok(conclude(vec![hang], of_probes, trace));
            }
            if !plan.thorough && roots.is_empty() && trace.end == End::Finished {
                let (found, mut verdicts) =
                    self.judge(&probed, &trace, &Plan { schedules: false, ..plan })?;
                if found.is_empty() {
                    verdicts.undecided.append(&mut of_probes.undecided);
                    return Ok(conclude(Vec::new(), verdicts, trace));
                }
                plan.pursue(&verdicts.violations);
            }
            probed_run = Some((probed, trace));
        }

        let trace = self.run(case)?;
        let (mut found, mut verdicts) = self.judge(case, &trace, &plan)?;
        let may_be_victim = |it: &Found| {
            matches!(
                it.violation.kind,
                Kind::Crash | Kind::InvalidIr | Kind::Miscompile | Kind::Lcssa
            )
        };
        match probed_run {
            Some((probed, its_trace)) if roots.is_empty() && trace.end == End::Finished => {
                roots.extend(self.failed_verification(case, &probed, &its_trace, &mut verdicts));
            }
            None if plan.only.is_none() && found.iter().any(may_be_victim) => {
                let probed = self.probed(case, Probes::Structure);
                let trace = self.run(&probed)?;
                roots =
                    self.stale_analyses(case, Probes::Structure, &probed, &trace, &mut of_probes)?;
            }
            _ => {}
        }
        verdicts.undecided.append(&mut of_probes.undecided);
        found.append(&mut roots);
        if plan.only.is_none() {
            victims::dismiss(&mut found, &trace, plan.thorough, &mut verdicts);
        }
        Ok(conclude(plan.select(found), verdicts, trace))
    }

    /// Applies the oracles that need no probes.
    fn judge(
        &mut self,
        case: &Case,
        trace: &Trace,
        plan: &Plan,
    ) -> Result<(Vec<Found>, Verdicts), Error> {
        let mut verdicts = Verdicts::default();
        let mut found = Vec::from_iter(self.bad_ending(case, trace, plan, &mut verdicts)?);
        if !matches!(plan.only, Some(Kind::Crash | Kind::Hang)) {
            let invalid = oracle::validity::check(trace, &mut verdicts);
            let valid_part = invalid.map(|step| oracle::validity::until(trace, step));
            self.judge_valid(case, valid_part.as_ref().unwrap_or(trace), plan, &mut verdicts)?;
        }
        found.extend(verdicts.violations.iter().map(|it| Found::in_trace(it.clone(), trace)));
        Ok((found, verdicts))
    }

    fn judge_valid(
        &mut self,
        case: &Case,
        trace: &Trace,
        plan: &Plan,
        verdicts: &mut Verdicts,
    ) -> Result<(), Error> {
        if let Some(error) = trace.states.iter().find_map(|state| state.module().err()) {
            return Err(Error::other(HarnessError::Unreadable(error.to_string())));
        }
        if plan.wants(&[Kind::Lcssa, Kind::LoopSimplify]) {
            oracle::forms::check(trace, verdicts);
        }
        if plan.wants(&[Kind::Worklist]) {
            self.check_worklist(case, trace, verdicts)?;
        }
        if plan.wants_runs(&[Kind::Miscompile]) {
            oracle::miscompile::check(trace, &case.inputs, &case.flags, verdicts);
        }
        if plan.wants_runs(&[Kind::Divergence]) {
            oracle::divergence::check(trace, &case.inputs, verdicts);
        }
        if plan.wants_runs(&[Kind::MetadataMoved, Kind::MetadataDropped]) {
            metadata::check(&mut self.runner, case, trace, plan.tags, verdicts)
                .map_err(from_driver)?;
        }
        if trace.end != End::Finished {
            return Ok(());
        }
        if plan.schedules {
            let llvm = self.runner.llvm().clone();
            schedules::check(&mut self.runner, &llvm, case, trace, verdicts)
                .map_err(from_driver)?;
        }
        self.check_determinism(case, trace, plan.heaps(trace), verdicts)
    }

    fn check_determinism(
        &mut self,
        case: &Case,
        trace: &Trace,
        heaps: u64,
        verdicts: &mut Verdicts,
    ) -> Result<(), Error> {
        for heap in 1..=heaps {
            let again = self.runner.run_on_heap(case, heap).map_err(from_driver)?;
            if again.end != End::Finished {
                verdicts.leave_undecided(Kind::Nondeterminism, "a later run did not finish");
                break;
            }
            if let Some(violation) = oracle::nondeterminism::compare(trace, &again) {
                verdicts.report(violation);
                break;
            }
        }
        Ok(())
    }

    fn run(&mut self, case: &Case) -> Result<Trace, Error> {
        let trace =
            if self.is_sampled { self.run_impatiently(case) } else { self.runner.run(case) };
        let trace = trace.map_err(from_driver)?;
        oracle::failure::refusal(&trace.end).map_or(Ok(trace), |advice| Err(Error::Usage(advice)))
    }
}

impl Found {
    /// `violation` with the IR around its step in `trace`; around the whole run if it has no step.
    fn in_trace(violation: Violation, trace: &Trace) -> Found {
        let (before, after) = match violation.step {
            Some(step) => (trace.steps[step].before, trace.steps[step].after),
            None => (backedge_case::StateId::SOURCE, trace.states.indices().next_back()),
        };
        let after = after.filter(|_| !matches!(violation.kind, Kind::Crash | Kind::Hang));
        Found {
            violation,
            before: trace.states[before].clone(),
            after: after.map(|state| trace.states[state].clone()),
            probed: None,
            probe_flags: Vec::new(),
        }
    }

    /// Notes that it takes `probed`, a variant of `case`, to show this.
    fn shown_by(self, probed: &Case, case: &Case) -> Found {
        let probe_flags = probed.flags[case.flags.len()..].to_vec();
        Found { probed: Some(probed.pipeline.clone()), probe_flags, ..self }
    }
}

fn conclude(found: Vec<Found>, mut verdicts: Verdicts, trace: Trace) -> Examination {
    // Polly also changes functions that it only prepares, so its count of changes says too little.
    let is_generated = |program: &Program| program.text().contains("\npolly.start");
    let mut by_polly =
        trace.changes().filter(|&(id, ..)| trace.steps[id].pass.starts_with("polly"));
    if by_polly.any(|(_, before, after)| is_generated(after) && !is_generated(before)) {
        verdicts.note("cases in which Polly generated code", 1);
    }
    drop(by_polly);
    let Verdicts { undecided, decided, notes, .. } = verdicts;
    Examination { decided: decided || !found.is_empty(), found, undecided, notes, trace }
}

fn from_driver(error: backedge_driver::Error) -> Error {
    use backedge_driver::Error::{BadFlag, BadPipeline};
    match error {
        BadPipeline { .. } | BadFlag { .. } => Error::Usage(error.to_string()),
        _ => Error::other(error),
    }
}
