//! Gathers the evidence of a case, and holds it against the known findings.
//!
//! A stored reproducer is run again on the LLVM under test, so both sides of a comparison come from one
//! build, and a bug that is fixed there matches nothing.

pub(crate) mod features;
mod run;
mod stale;

use crate::builds::Asking;
use crate::reduce::hang_limits;
use crate::{Error, FailingCase, Triager, locked};
use backedge_case::{Case, Program};
use backedge_driver::Limits;
use backedge_finding::{Evidence, Feature, Known, KnownFinding, Likeness, Reproducer, Standing};
use backedge_oracle::{Fault, Kind};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Whether `stored` is worth running to compare it with a case that shows `fault` because of `culprit`.
pub(crate) fn may_be_related(stored: &Reproducer, fault: &Fault, culprit: &str) -> bool {
    let has_site = matches!(fault.kind, Kind::Crash | Kind::Hang);
    has_site && stored.fault.kind == fault.kind
        || stored.fault.pass == fault.pass
        || stored.case.pipeline.passes().iter().any(|pass| pass.name == culprit)
}

/// Holds `evidence`, that of the reproducer `digest`, against `known`. `evidence_of` gives the other side.
/// Both are from a build of the release `major`.
pub(crate) fn compare_with_known(
    known: &Known,
    major: u32,
    digest: &str,
    evidence: Option<&Evidence>,
    mut evidence_of: impl FnMut(&Reproducer) -> Result<Option<Arc<Evidence>>, Error>,
) -> Result<Standing, Error> {
    let known_as = |finding: &KnownFinding| {
        Ok(Standing { known_as: Some(finding.name.clone()), ..Standing::default() })
    };
    let is_the_very_case = |stored: &Reproducer| {
        stored.digest == digest
            && !evidence.is_some_and(|it| stored.fails_by_another_bug(major, it))
    };
    if let Some(finding) = known.iter().find(|it| it.reproducers.iter().any(is_the_very_case)) {
        return known_as(finding);
    }
    let Some(own) = evidence else { return Ok(Standing::default()) };
    let is_candidate = |stored: &&Reproducer| {
        let has_victim = own.has_victim() && stored.case.pipeline.passes().len() > 1;
        (has_victim || stored.fault.kind == own.fault.kind)
            && may_be_related(stored, &own.fault, &own.culprit)
    };
    // Each stored reproducer has to be run, so those that were recorded with the same features come first.
    let features = Vec::from_iter(own.required_features.iter().map(ToString::to_string));
    let mut candidates = Vec::new();
    for (index, finding) in known.iter().enumerate() {
        let stored = finding.reproducers.iter().filter(is_candidate);
        candidates.extend(stored.map(|stored| (index, finding, stored)));
    }
    candidates.sort_by_key(|(.., it)| {
        (it.fault.pass != own.fault.pass, it.required_features != features)
    });

    let mut compared: BTreeMap<usize, (&KnownFinding, Vec<Arc<Evidence>>)> = BTreeMap::new();
    for (index, finding, stored) in candidates {
        let name = &finding.name.folder;
        let Some(other) = evidence_of(stored)? else {
            log::debug!("{name}: its reproducer does not fail here");
            continue;
        };
        if stored.fails_by_another_bug(major, &other) {
            log::debug!("{name}: a stock LLVM {major} passes its reproducer");
            continue;
        }
        log::debug!("{name}: {}", own.comparison(&other));
        match own.likeness(&other) {
            Likeness::Same => return known_as(finding),
            Likeness::Different => {}
            _ => compared.entry(index).or_insert((finding, Vec::new())).1.push(other),
        }
    }
    for (finding, others) in compared.values() {
        if own.lies_among(&Vec::from_iter(others.iter().map(Arc::as_ref))) {
            log::debug!("{}: it lies among the cases of this bug", finding.name.folder);
            return known_as(finding);
        }
    }
    let nearest =
        compared.values().max_by_key(|(_, others)| others.iter().map(|it| own.nearness(it)).max());
    Ok(Standing { similar_to: nearest.map(|it| it.0.name.folder.clone()), ..Standing::default() })
}

impl Triager {
    /// What LLVM does with `failing`, which shows `fault`.
    pub(crate) fn gather(
        &mut self,
        failing: &FailingCase,
        fault: Fault,
        reduced: bool,
        limits: Limits,
    ) -> Result<Evidence, Error> {
        let FailingCase { case, found } = failing;
        let stale_maker = if reduced { self.stale_maker(case, &fault, limits)? } else { None };
        // What the victim makes of a stale analysis is chance, so the evidence ends before it.
        let (culprit, up_to_culprit, stale) = match stale_maker {
            Some(it) => (it.pass, Case { pipeline: it.pipeline, ..case.clone() }, it.analysis),
            None => (fault.pass.clone(), case.clone(), None),
        };
        let mut required_features = features::of_command(case, &culprit);
        required_features.extend(stale.map(|analysis| Feature::Stale(analysis.to_owned())));
        required_features.extend(features::of_program(failing));
        required_features.extend(if reduced { features::of_run(failing) } else { Vec::new() });
        let workers = self.workers()?;
        let is_traced = reduced && (fault.kind != Kind::Hang || culprit != fault.pass);
        Ok(Evidence {
            build: workers.build().to_owned(),
            required_features,
            written: features::written(&found.before, found.after.as_ref()),
            edited: features::edited(&found.before, found.after.as_ref()),
            outline: features::outline(&case.program),
            code: is_traced.then(|| workers.code(&up_to_culprit, &culprit, limits)).flatten(),
            answers: workers.answers(
                if reduced { Asking::All } else { Asking::Near },
                case,
                &fault,
                limits,
            ),
            fault,
            culprit,
            reduced,
        })
    }

    /// What this LLVM does with a stored reproducer; `None` unless it still fails.
    pub(crate) fn evidence_of(
        &mut self,
        stored: &Reproducer,
    ) -> Result<Option<Arc<Evidence>>, Error> {
        let key = (self.workers()?.build().to_owned(), stored.digest.clone());
        if let Some(evidence) = locked(&self.triage.0.evidence).get(&key) {
            return Ok(evidence.clone());
        }
        let limits = self.triage.0.limits;
        let mut evidence = None;
        for case in without_main(&stored.case).into_iter().chain([stored.case.clone()]) {
            let showing = match stored.fault.kind {
                Kind::Hang => self.examiner.shows(&case, &stored.fault, hang_limits(limits)),
                Kind::Crash | Kind::Nondeterminism => {
                    self.examiner.shows_alone(&case, &stored.fault, limits)
                }
                _ => self.examiner.shows(&case, &stored.fault, limits),
            };
            if let Some(found) = showing.found() {
                let (fault, failing) = (Fault::of(&found.violation), FailingCase { case, found });
                evidence = Some(Arc::new(self.gather(&failing, fault, stored.reduced, limits)?));
                break;
            }
        }
        Ok(locked(&self.triage.0.evidence).entry(key).or_insert(evidence).clone())
    }

    /// Notes that `evidence` is that of the reproducer `digest`, which spares running it again.
    pub(crate) fn remember(&self, digest: &str, evidence: &Arc<Evidence>) {
        let key = (evidence.build.clone(), digest.to_owned());
        locked(&self.triage.0.evidence).entry(key).or_insert_with(|| Some(evidence.clone()));
    }

    /// Whether the reproducer `digest`, which has `evidence`, is news.
    pub(crate) fn standing(
        &mut self,
        digest: &str,
        evidence: &Evidence,
    ) -> Result<Standing, Error> {
        let (triage, regression) =
            (self.triage.clone(), self.workers()?.regression(&evidence.answers));
        let major = self.examiner.llvm().version().major;
        let evidence_of = |stored: &Reproducer| self.evidence_of(stored);
        let standing =
            compare_with_known(&triage.0.known, major, digest, Some(evidence), evidence_of)?;
        Ok(Standing { regression, ..standing })
    }
}

/// The case without the `@main` that was added to it, whose code is no part of the bug.
fn without_main(case: &Case) -> Option<Case> {
    let mut module = case.program.module().ok()?.clone();
    if case.inputs.iter().any(|input| input.function == "main") || case.inputs.is_empty() {
        return None;
    }
    module.function("main")?;
    module.functions.retain(|it| it.name != "main" && it.name != "backedge.digest");
    Some(Case { program: Program::from_module(module), ..case.clone() })
}
