//! The other ways to run a case: on other builds of LLVM, and under breakpoints.

use crate::{Error, Triager, locked};
use backedge_case::Case;
use backedge_case::passes::{self, Role};
use backedge_driver::coverage::{BlockList, Tracer};
use backedge_driver::{Limits, Llvm};
use backedge_examine::{Examiner, Showing};
use backedge_finding::{Answer, Code};
use backedge_oracle::{Fault, Kind};
use std::collections::BTreeMap;
use std::sync::Arc;

/// What surrounds one build under test.
pub(crate) struct Builds {
    id: String,
    references: Vec<Reference>,
    /// The same code as a library, if it is one or its `opt` links one.
    traceable: Option<(Llvm, Arc<BlockList>)>,
}

/// Another build: the baseline, the installed one of the same release, or the default one.
struct Reference {
    llvm: Llvm,
    id: String,
    is_baseline: bool,
    same_release: bool,
}

/// One thread's workers for [`Builds`].
pub(crate) struct Workers {
    builds: Arc<Builds>,
    references: Vec<Examiner>,
    tracer: Option<Tracer>,
}

/// Which of the other builds are asked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Asking {
    All,
    /// The baseline and builds of the same release. Another release often just leaves a large case alone.
    Near,
}

impl Builds {
    fn around(llvm: &Llvm, baseline: Option<&Llvm>) -> Result<Builds, Error> {
        let (id, major) = (llvm.content_id()?.to_owned(), llvm.version().major);
        let stock = [Some(major.to_string()), None].map(|spec| Llvm::find(spec.as_deref(), &[]));
        let stock = stock.into_iter().flatten().map(|other| (other, false));
        let mut references: Vec<Reference> = Vec::new();
        for (other, is_baseline) in baseline.map(|it| (it.clone(), true)).into_iter().chain(stock) {
            let other_id = other.content_id()?.to_owned();
            if is_baseline || other_id != id && references.iter().all(|it| it.id != other_id) {
                let same_release = other.version().major == major
                    && other.has_assertions() == llvm.has_assertions();
                log::debug!("cases are also run on {other:?}");
                references.push(Reference { llvm: other, id: other_id, is_baseline, same_release });
            }
        }
        let traceable = llvm.through_library().and_then(|library| {
            let list = BlockList::of(&library).ok()?;
            Some((library, Arc::new(list)))
        });
        Ok(Builds { id, references, traceable })
    }
}

impl Triager {
    pub(crate) fn workers(&mut self) -> Result<&mut Workers, Error> {
        if let Some(workers) = self.workers.take() {
            return Ok(self.workers.insert(workers));
        }
        let (shared, llvm) = (&self.triage.0, self.examiner.llvm());
        let (mut all, id) = (locked(&shared.builds), llvm.content_id()?);
        if !all.contains_key(id) {
            all.insert(id.to_owned(), Arc::new(Builds::around(llvm, shared.baseline.as_ref())?));
        }
        let builds = all[id].clone();
        let references = builds.references.iter().map(|it| Examiner::new(&it.llvm)).collect();
        let traceable = builds.traceable.as_ref();
        let tracer = traceable.and_then(|(llvm, list)| Tracer::new(llvm, list.clone()).ok());
        Ok(self.workers.insert(Workers { builds, references, tracer }))
    }
}

impl Workers {
    /// The content id of the build under test.
    pub fn build(&self) -> &str {
        &self.builds.id
    }

    /// Whether the baseline is among `answers`, and passes the case.
    pub fn regression(&self, answers: &BTreeMap<String, Answer>) -> Option<bool> {
        let baseline = self.builds.references.iter().find(|it| it.is_baseline)?;
        answers.get(&baseline.id).map(|answer| !answer.fails)
    }

    /// Whether `case` shows `fault` on each other build that gives a plain answer.
    pub fn answers(
        &mut self,
        asking: Asking,
        case: &Case,
        fault: &Fault,
        limits: Limits,
    ) -> BTreeMap<String, Answer> {
        // These come and go with the heap, the clock or the build's assertions, and not with its code.
        let is_chancy = matches!(fault.kind, Kind::Hang | Kind::Nondeterminism)
            || fault.site.as_ref().is_some_and(|site| site.assertion.is_some());
        // The frames of another build may have other names.
        let anywhere = Fault { site: None, ..fault.clone() };
        let mut answers = BTreeMap::new();
        for (it, examiner) in self.builds.references.iter().zip(&mut self.references) {
            if it.is_baseline || !is_chancy && (asking == Asking::All || it.same_release) {
                let fails = match examiner.shows(case, &anywhere, limits) {
                    Showing::Shows(found)
                        if it.is_baseline
                            && it.same_release
                            && fault.crashes_elsewhere_than(&Fault::of(&found.violation)) =>
                    {
                        None
                    }
                    showing => showing.as_bool(),
                };
                let answer = fails.map(|fails| Answer { fails, same_release: it.same_release });
                answers.extend(answer.map(|answer| (it.id.clone(), answer)));
            }
        }
        answers
    }

    /// The blocks that `case` runs, of the passes and their own analyses, and of `culprit` in any case.
    pub fn code(&mut self, case: &Case, culprit: &str, limits: Limits) -> Option<Code> {
        let tracer = self.tracer.as_mut()?;
        // Only loop code is traced, and what another pass calls of that says little of its own.
        passes::by_name(culprit).filter(|it| it.role == Role::LoopTransform)?;
        let mut blocks = tracer.blocks_for_program(case, limits).ok()?;
        let BlockList { id, functions, blocks: listed, .. } = tracer.list();
        blocks.retain(|&block| {
            let function = &functions[listed[block as usize].function as usize];
            !function.is_shared() || function.component == culprit
        });
        (!blocks.is_empty()).then(|| Code { list: id.clone(), blocks })
    }
}
