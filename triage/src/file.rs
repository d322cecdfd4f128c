//! The way of one failing case into a store.

use crate::draft::{ReportInputs, command};
use crate::identify::may_be_related;
use crate::reduce::{CANDIDATES, plainer, presented, size, with_main};
use crate::{Error, FailingCase, Origin, Triager};
use backedge_driver::{Limits, Mode};
use backedge_examine::patient;
use backedge_finding::{
    Draft, Entry, Evidence, Finding, INPUT, Incoming, Joining, Likeness, Reach, Reproducer,
    Standing, Store,
};
use backedge_oracle::{Fault, Kind};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How often a watched reduction stores its best case so far, in case the process is killed.
const CHECKPOINT: Duration = Duration::from_secs(2);
/// A case that is not to be stored is reduced, to learn whether it is known, only up to this many instructions.
const LARGEST_UNSTORED: usize = 1000;
/// And only for this long.
const LONGEST_UNSTORED: Duration = Duration::from_secs(20);

/// What is to become of a failing case.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// Where it came from.
    pub origin: &'a Origin,
    /// For each run of LLVM.
    pub limits: Limits,
    /// The most candidates to test; 0 leaves the case as it is.
    pub candidates: usize,
    /// Whether a user waits for this one case. Then it is escalated at length, even if its bug is known.
    pub is_thorough: bool,
    /// Ends the reduction early, with its best so far.
    pub stop: &'a dyn Fn() -> bool,
    /// If set, the best case so far is stored now and then, and this is told its size.
    pub on_checkpoint: Option<&'a dyn Fn(usize)>,
}

impl<'a> Request<'a> {
    /// A reduction with the usual budget, which nothing stops.
    pub fn new(origin: &'a Origin, limits: Limits) -> Request<'a> {
        Request {
            origin,
            limits,
            candidates: CANDIDATES,
            is_thorough: false,
            stop: &|| false,
            on_checkpoint: None,
        }
    }
}

/// A case that was stored.
#[derive(Clone, Debug)]
pub struct Filed {
    /// The folder of its bug.
    pub entry: Entry,
    /// Whether the store had none before.
    pub is_new_folder: bool,
    /// What LLVM does with the reduced case.
    pub evidence: Arc<Evidence>,
    /// The size of the reduced case.
    pub instructions: usize,
    /// How many candidates its reduction tested.
    pub candidates: usize,
}

impl Triager {
    /// Confirms, reduces, identifies and stores `failing`.
    ///
    /// The result is empty if the fault does not show again. A second element is another bug, into which the
    /// reduction would have slipped.
    pub fn file(
        &mut self,
        failing: &FailingCase,
        request: &Request,
        store: &Store,
    ) -> Result<Vec<Filed>, Error> {
        let Some((own, slipped)) = self.file_one(failing, request, store)? else {
            return Ok(Vec::new());
        };
        let mut filed = vec![own];
        if let Some(slipped) = slipped.filter(|_| !(request.stop)()) {
            log::debug!("a candidate fails with what the case lacks, or where it passes");
            filed.extend(self.file_one(&slipped, request, store)?.map(|(other, _)| other));
        }
        Ok(filed)
    }

    /// Whether `failing` is news, without storing it.
    pub fn judge(&mut self, failing: &FailingCase, request: &Request) -> Result<Standing, Error> {
        let fault = Fault::of(&failing.found.violation);
        let triage = self.triage.clone();
        let stored = triage.0.known.iter().flat_map(|known| &known.reproducers);
        let is_related = |it: &&Reproducer| {
            it.fault.kind == fault.kind
                && (may_be_related(it, &fault, &fault.pass)
                    || plainer::passes_within(&fault.pass).any(|pass| pass == it.fault.pass))
        };
        let related = Vec::from_iter(stored.filter(is_related));
        if related.is_empty() && triage.0.baseline.is_none() {
            return Ok(Standing::default());
        }
        let unreduced = self.gather(failing, fault.clone(), false, request.limits)?;
        let mut is_worth_reducing = false;
        if fault.kind != Kind::Hang && size(&failing.case.program) <= LARGEST_UNSTORED {
            for stored in related {
                is_worth_reducing |=
                    self.evidence_of(stored)?.is_some_and(|it| unreduced.may_reduce_to(&it));
            }
        }
        if !is_worth_reducing {
            return self.standing("", &unreduced);
        }
        let deadline = Instant::now() + LONGEST_UNSTORED;
        let request = &Request { stop: &|| Instant::now() >= deadline, ..*request };
        let reduced = self.reduce(failing, &fault, request, &mut |_| {})?;
        let evidence =
            self.gather(&reduced.best, reduced.fault.clone(), reduced.is_complete, request.limits)?;
        self.standing("", &evidence)
    }

    fn file_one(
        &mut self,
        original: &FailingCase,
        request: &Request,
        store: &Store,
    ) -> Result<Option<(Filed, Option<FailingCase>)>, Error> {
        let Some(fault) = self.confirm_in_full(original, request.limits)? else { return Ok(None) };
        let llvm = self.examiner.llvm().clone();
        let inputs = ReportInputs {
            llvm: &llvm,
            origin: request.origin,
            original,
            shown: original,
            instructions: 0,
            evidence: None,
            trace: None,
            escalation: None,
        };
        let (mut provisional, mut due): (Option<String>, _) = (None, Instant::now() + CHECKPOINT);
        let mut on_best = |best: &FailingCase| {
            let Some(tell) = request.on_checkpoint.filter(|_| Instant::now() >= due) else {
                return;
            };
            let shown = &FailingCase { case: with_main(best), ..best.clone() };
            let instructions = size(&best.case.program);
            let draft = ReportInputs { shown, instructions, ..inputs }.draft();
            // If the folder cannot be written, the last write says so.
            _ = store.lock().and_then(|mut locked| {
                let cause = locked.insert(Incoming::Draft(Box::new(draft)))?.finding.cause.clone();
                provisional.replace(cause).map_or(Ok(()), |earlier| locked.withdraw(&earlier))
            });
            tell(instructions);
            due = Instant::now() + CHECKPOINT;
        };
        let reduced = self.reduce(original, &fault, request, &mut on_best)?;

        let shown = &presented(&mut self.examiner, &reduced, request.limits);
        let gathering = Instant::now();
        let evidence = Arc::new(self.gather(
            &reduced.best,
            reduced.fault.clone(),
            reduced.is_complete,
            request.limits,
        )?);
        self.triage.spend(gathering);
        let ends = !matches!(reduced.fault.kind, Kind::Crash | Kind::Hang);
        let run =
            || self.examiner.runner().run_as(&command::probed(shown), Mode::Usual, request.limits);
        let (trace, instructions) =
            (ends.then(run).and_then(Result::ok), size(&reduced.best.case.program));
        let inputs = ReportInputs {
            shown,
            instructions,
            evidence: Some(&evidence),
            trace: trace.as_ref(),
            ..inputs
        };
        let mut draft = inputs.draft();
        if reduced.is_complete && self.deserves_escalation(&mut draft, &evidence, request, store)? {
            let escalation = self.escalate(&reduced, shown, request)?;
            draft = ReportInputs { escalation: Some(&escalation), ..inputs }.draft();
        }
        if let Some(cause) = provisional {
            store.lock()?.withdraw(&cause)?;
        }
        let comparing = Instant::now();
        let (entry, is_new_folder) = self.store(draft, &evidence, request.origin, store)?;
        self.triage.spend(comparing);
        let candidates = reduced.candidates;
        Ok(Some((
            Filed { entry, is_new_folder, evidence, instructions, candidates },
            reduced.slipped,
        )))
    }

    /// As `confirm`, but a hang must outlast a far longer limit, unless it is stuck where a known one is.
    fn confirm_in_full(
        &mut self,
        failing: &FailingCase,
        limits: Limits,
    ) -> Result<Option<Fault>, Error> {
        let fault = Fault::of(&failing.found.violation);
        if fault.kind != Kind::Hang {
            return self.confirm(failing, limits);
        }
        if failing.found.is_confirmed_hang {
            return Ok(Some(fault));
        }
        let evidence = self.gather(failing, fault, false, limits)?;
        match self.standing("", &evidence)?.known_as {
            Some(_) => Ok(Some(evidence.fault)),
            None => self.confirm(failing, patient(limits)),
        }
    }

    /// A campaign escalates only what is news and will be its folder's reproducer, which few cases are.
    fn deserves_escalation(
        &mut self,
        draft: &mut Draft,
        evidence: &Arc<Evidence>,
        request: &Request,
        store: &Store,
    ) -> Result<bool, Error> {
        if request.is_thorough {
            return Ok(true);
        }
        let (digest, own) = (self.settle_standing(draft, evidence)?, &draft.finding);
        if own.standing.is_known() {
            return Ok(false);
        }
        let locked = store.lock()?;
        Ok(self.folder_for(&digest, evidence, own, locked.entries())?.is_none_or(|(_, index)| {
            let stored = &locked.entries()[index].finding;
            stored.reach() != Reach::C && own.complexity() < stored.complexity()
        }))
    }

    /// Holds `draft` against the known findings, and gives the digest of its reproducer.
    fn settle_standing(
        &mut self,
        draft: &mut Draft,
        evidence: &Arc<Evidence>,
    ) -> Result<String, Error> {
        let input = draft.files.iter().find(|(name, _)| *name == INPUT).map_or("", |it| &it.1);
        let digest = Reproducer::new(&draft.finding, input, None).digest;
        self.remember(&digest, evidence);
        draft.finding.standing = self.standing(&digest, evidence)?;
        if let Some(known) = &draft.finding.standing.known_as {
            draft.finding.cause.clone_from(&known.cause);
        }
        Ok(digest)
    }

    /// The one of `entries` that holds the bug of `own`.
    fn folder_for(
        &mut self,
        digest: &str,
        evidence: &Evidence,
        own: &Finding,
        entries: &[Entry],
    ) -> Result<Option<(Likeness, usize)>, Error> {
        let mut best: Option<(Likeness, usize)> = None;
        for (index, entry) in entries.iter().enumerate() {
            let likeness = self.likeness_to_folder(digest, evidence, own, entry)?;
            if likeness > best.map_or(Likeness::Similar, |(likeness, _)| likeness) {
                best = Some((likeness, index));
            }
        }
        Ok(best)
    }

    /// Puts `draft` into the folder of its bug, and says whether that is a new one.
    fn store(
        &mut self,
        mut draft: Draft,
        evidence: &Arc<Evidence>,
        origin: &Origin,
        store: &Store,
    ) -> Result<(Entry, bool), Error> {
        let digest = self.settle_standing(&mut draft, evidence)?;
        let standing = draft.finding.standing.clone();
        let mut locked = store.lock()?;
        let best = self.folder_for(&digest, evidence, &draft.finding, locked.entries())?;
        let incoming = Incoming::Draft(Box::new(draft));
        let Some((likeness, index)) = best else {
            return Ok((locked.insert(incoming)?.clone(), true));
        };
        let folder = locked.entries()[index].dir.canonicalize().ok();
        let joining = match origin {
            _ if likeness == Likeness::SameRegression => Joining::Variant,
            Origin::Generated { .. } => Joining::Better,
            Origin::File(file) => match file.canonicalize().ok().zip(folder) {
                Some((file, folder)) if file.starts_with(&folder) => Joining::Variant,
                Some(_) => Joining::BetterOrVariant,
                None => Joining::Better,
            },
        };
        locked.join(index, incoming, joining)?;
        Ok((locked.update(index, |finding| finding.standing = standing)?.clone(), false))
    }

    /// Anything above [`Likeness::Similar`] means that the case belongs into the folder.
    fn likeness_to_folder(
        &mut self,
        digest: &str,
        evidence: &Evidence,
        own: &Finding,
        entry: &Entry,
    ) -> Result<Likeness, Error> {
        let (finding, standing) = (&entry.finding, &own.standing);
        let has_signature = own.signatures.iter().all(|it| finding.signatures.contains(it));
        if finding.kind != evidence.fault.kind && finding.pass != evidence.culprit {
            return Ok(Likeness::Different);
        }
        // A folder whose reproducer is damaged stays as it is, and must not keep others from being stored.
        let reproducers = entry.reproducers().unwrap_or_default();
        let mut best = Likeness::Different;
        for stored in
            reproducers.iter().filter(|it| may_be_related(it, &evidence.fault, &evidence.culprit))
        {
            let Some(other) = self.evidence_of(stored)? else { continue };
            let likeness = match evidence.likeness(&other) {
                _ if stored.digest == digest => Likeness::Same,
                // Two cases of one known bug need not match each other.
                _ if standing.known_as.as_ref().is_some_and(|it| it.cause == finding.cause) => {
                    Likeness::Same
                }
                Likeness::Indistinct if evidence.reduced || other.reduced || !has_signature => {
                    continue;
                }
                Likeness::SameRegression if standing.is_known() => continue,
                likeness => likeness,
            };
            if likeness > best.max(Likeness::Similar) {
                let its_standing = self.standing(&stored.digest, &other)?;
                best = if its_standing.agrees_with(standing) { likeness } else { best };
            }
        }
        Ok(best)
    }
}
