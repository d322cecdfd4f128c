//! Whether a stored finding is news, for the commands that start from folders.

use crate::identify::compare_with_known;
use crate::{Error, Triage, Triager};
use backedge_driver::Llvm;
use backedge_examine::Examiner;
use backedge_finding::{Entry, Release, Reproducer, Standing};
use std::collections::HashMap;
use std::sync::Arc;

/// Holds stored findings against the known ones and the baseline.
///
/// That takes evidence from one build on both sides. It is gathered anew if the build that showed a finding
/// is at hand. Otherwise only what the folders hold of that build counts, and the rest is new.
pub struct Reviewer {
    triage: Triage,
    /// The LLVM that the user named, which stands for every build.
    given: Option<Triager>,
    /// By version and content id; `None` if it is not installed.
    installed: HashMap<(String, Option<String>), Option<Triager>>,
    baseline: Option<Examiner>,
}

impl Reviewer {
    /// Runs reproducers on `llvm`, or else on the installed build that showed each.
    pub fn new(triage: &Triage, llvm: Option<&Llvm>) -> Reviewer {
        Reviewer {
            triage: triage.clone(),
            given: llvm.map(|llvm| triage.on(llvm)),
            installed: HashMap::new(),
            baseline: triage.0.baseline.as_ref().map(Examiner::new),
        }
    }

    /// The standing of the folder, which is known only if each of its reproducers is.
    pub fn standing(&mut self, entry: &Entry) -> Result<Standing, Error> {
        let own = self.of_one(entry)?;
        for variant in if own.is_known() { entry.variants()? } else { Vec::new() } {
            let standing = self.of_one(&variant)?;
            if !standing.is_known() {
                let similar_to = own.known_as.map(|known| known.folder);
                return Ok(Standing { similar_to, ..standing });
            }
        }
        Ok(own)
    }

    fn of_one(&mut self, entry: &Entry) -> Result<Standing, Error> {
        let (triage, reproducer) = (self.triage.clone(), entry.reproducer()?);
        let (shared, stored) = (&triage.0, &entry.finding.standing);
        let regression = match &mut self.baseline {
            None => stored.regression,
            Some(baseline) => {
                let mut fault = reproducer.fault.clone();
                fault.symptom =
                    reproducer.evidence.as_ref().and_then(|it| it.fault.symptom.clone());
                baseline
                    .shows(&reproducer.case, &fault, shared.limits)
                    .as_bool()
                    .map(|fails| !fails)
            }
        };
        // An earlier match had evidence, and holds while that known finding is listed.
        let earlier = stored.known_as.as_ref().map(|it| &it.reproducer);
        if let Some(known) = shared.known.iter().find(|it| Some(&it.name.reproducer) == earlier) {
            return Ok(Standing {
                regression,
                known_as: Some(known.name.clone()),
                similar_to: None,
            });
        }
        let digest = &reproducer.digest;
        if let Some(triager) = self.triager_for(&entry.finding.llvm)
            && let Some(evidence) = triager.evidence_of(&reproducer)?
        {
            return Ok(Standing { regression, ..triager.standing(digest, &evidence)? });
        }
        let own = reproducer.evidence.as_ref();
        let of_that_build = |known: &Reproducer| {
            let is_of_it = |it: &_| own.is_some_and(|own| own.build == *it);
            Ok(known.evidence.clone().filter(|it| is_of_it(&it.build)).map(Arc::new))
        };
        let major = entry.finding.llvm.major().unwrap_or_default();
        let standing = compare_with_known(&shared.known, major, digest, own, of_that_build)?;
        let earlier = stored.similar_to.clone().filter(|_| standing.known_as.is_none());
        Ok(Standing { regression, similar_to: standing.similar_to.or(earlier), ..standing })
    }

    fn triager_for(&mut self, Release { version, build }: &Release) -> Option<&mut Triager> {
        if self.given.is_some() {
            return self.given.as_mut();
        }
        let find = || {
            let specs = [None, version.split('.').next()];
            let is_it = |llvm: &Llvm| match build {
                Some(build) => llvm.content_id().is_ok_and(|id| id == build),
                None => llvm.version().to_string() == *version,
            };
            let llvm = specs.into_iter().flat_map(|spec| Llvm::find(spec, &[])).find(is_it)?;
            Some(self.triage.on(&llvm))
        };
        self.installed.entry((version.clone(), build.clone())).or_insert_with(find).as_mut()
    }
}
