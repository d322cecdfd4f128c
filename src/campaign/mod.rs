//! Campaigns: many generated cases on many jobs, in a folder that survives being killed.

mod folder;
mod job;
mod ledger;
mod merge;
mod progress;
mod queue;
mod record;
mod shard;
mod stop;

pub(crate) use ledger::{Sample, Settings};
pub(crate) use merge::merge;
pub(crate) use record::{Record, Run};
pub(crate) use shard::Shard;
pub(crate) use stop::Stop;

use crate::Error;
use crate::guide::Guide;
use crate::summary::{Row, Summary};
use crate::triage::Triage;
use backedge_driver::{Limits, Llvm};
use folder::Folder;
use job::Job;
use ledger::Ledger;
use progress::Progress;
use queue::Queue;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How often the ledger is saved, and so how much work a kill can cost.
const CHECKPOINT_EVERY: Duration = Duration::from_secs(1);
const HARNESS_ERRORS_SHOWN: u64 = 10;
/// As much as the main thread has.
pub(crate) const STACK_BYTES: usize = 8 << 20;

/// What a campaign is to do.
pub(crate) struct Plan {
    pub llvm: Llvm,
    pub limits: Limits,
    pub config: backedge_gen::Config,
    pub settings: Settings,
    pub seed: u64,
    pub shard: Shard,
    /// The cases of all shards together; without it, the campaign runs until it is stopped.
    pub cases: Option<u64>,
    pub jobs: usize,
    /// Whether coverage steers the cases, and whether it is counted even if it does not.
    pub guided: bool,
    pub coverage: bool,
    pub reduce: bool,
    pub out: PathBuf,
}

struct Campaign<'a> {
    plan: &'a Plan,
    stop: &'a Stop,
    folder: Folder,
    guide: Option<Guide>,
    /// The ledgers of the other runs in the folder.
    others: Vec<Ledger>,
    queue: Mutex<Queue>,
    progress: Progress,
    harness_errors: AtomicU64,
}

/// Runs or resumes `plan`, and sums up the whole campaign.
pub(crate) fn run(plan: &Plan, stop: &Stop, triage: &Triage) -> Result<Summary, Error> {
    backedge_driver::keep_freed_memory();
    let (folder, mut others) = Folder::open(&plan.out)?;
    let fresh = Ledger::new(plan.seed, plan.shard, plan.settings.clone());
    let ledger = match others.iter().position(|it| it.overlaps(&fresh)) {
        None => fresh,
        Some(at) if others[at].shard == plan.shard => others.remove(at),
        Some(at) => {
            let (out, shard) = (plan.out.display(), others[at].shard);
            let message = format!(
                "{out} holds shard {shard} of this campaign, which has some of the same cases; resume that shard, or give another --out"
            );
            return Err(Error::Usage(message));
        }
    };
    let resumed = ledger.tally.cases;
    let end = plan.cases.map_or(u64::MAX, |cases| plan.shard.share_of(cases));
    let open_guide = || Guide::open(&plan.out, &plan.llvm, &plan.config, plan.guided);
    let campaign = Campaign {
        guide: (plan.guided || plan.coverage).then(open_guide).transpose()?,
        plan,
        stop,
        folder,
        others,
        queue: Mutex::new(Queue::new(ledger, end, plan.reduce)),
        progress: Progress::new(resumed),
        harness_errors: AtomicU64::new(0),
    };
    let resuming =
        if resumed > 0 { format!(", resuming after {resumed} cases") } else { String::new() };
    campaign.progress.say(&format!(
        "fuzzing LLVM {} with seed {}{resuming}",
        plan.llvm.version(),
        plan.seed
    ));
    let ledger = campaign.supervise()?;
    campaign.folder.write_counts(&campaign.with_others(&ledger))?;
    let mut summary = campaign.summary(&ledger, triage)?;
    summary.resumed = resumed;
    Ok(summary)
}

impl Campaign<'_> {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with_others<'a>(&'a self, ledger: &'a Ledger) -> Vec<&'a Ledger> {
        self.others.iter().chain([ledger]).collect()
    }

    /// Runs the jobs, and saves the ledger until they have ended.
    fn supervise(&self) -> Result<Ledger, Error> {
        let (earlier, started) = (self.queue().ledger.seconds, Instant::now());
        let checkpoint = || {
            self.guide.iter().try_for_each(Guide::save)?;
            let blocks = self.guide.as_ref().and_then(Guide::reached);
            let mut queue = self.queue();
            queue.ledger.mark(earlier + started.elapsed().as_secs_f64(), blocks);
            let ledger = queue.ledger.clone();
            drop(queue);
            self.folder.save(&self.with_others(&ledger)).map(|()| ledger)
        };
        checkpoint()?;
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(self.plan.jobs).stack_size(STACK_BYTES);
        let (ended, endings) = channel();
        let mut failure: Option<Error> = None;
        pool.build().map_err(Error::other)?.in_place_scope(|scope| {
            for ended in std::iter::repeat_n(ended, self.plan.jobs) {
                scope.spawn(move |_| drop(ended.send(Job::new(self).run())));
            }
            loop {
                let result = match endings.recv_timeout(CHECKPOINT_EVERY) {
                    Ok(result) => result,
                    Err(RecvTimeoutError::Timeout) => {
                        checkpoint().map(|ledger| self.progress.update(&ledger))
                    }
                    Err(RecvTimeoutError::Disconnected) => break,
                };
                if let Err(error) = result {
                    self.stop.ask();
                    failure.get_or_insert(error);
                }
            }
        });
        let saved = checkpoint();
        failure.map_or(saved, Err)
    }

    /// Tells of a failure of our own code on one case. A mistake of the user's is handed back.
    fn report_harness_error(&self, case: u64, error: Error) -> Result<(), Error> {
        let config = &self.plan.config;
        if matches!(error, Error::Usage(_))
            && (config.pipeline.is_some() || !config.flags.is_empty())
        {
            return Err(error);
        }
        if self.harness_errors.fetch_add(1, Ordering::Relaxed) < HARNESS_ERRORS_SHOWN {
            self.progress
                .say(&format!("harness error on case {case} of seed {}: {error}", self.plan.seed));
        }
        Ok(())
    }

    fn summary(&self, ledger: &Ledger, triage: &Triage) -> Result<Summary, Error> {
        let mut summary = Summary::new(Some(self.plan.llvm.version()));
        summary.tally = ledger.tally.clone();
        summary.more.insert("seed".to_owned(), ledger.seed.into());
        summary.more.insert("shard".to_owned(), ledger.shard.to_string().into());
        summary.more.extend(
            self.guide
                .as_ref()
                .and_then(Guide::reached)
                .map(|blocks| ("reached".to_owned(), blocks.into())),
        );
        let unconfirmed: u64 = ledger.signatures.values().map(|seen| seen.unconfirmed).sum();
        if unconfirmed > 0 {
            summary.note("violations that did not happen again when run alone", unconfirmed);
        }
        let counts = ledger.counts();
        for (dir, finding) in self.folder.store.list()? {
            let Some(&count) = counts.get(finding.cause.as_str()) else { continue };
            let own = ledger
                .signatures
                .iter()
                .filter(|(_, seen)| seen.causes.contains_key(&finding.cause));
            let signatures = own.map(|(signature, _)| signature.clone()).collect();
            summary.add(Row {
                count,
                signatures,
                ..triage.row(&self.folder.store, &dir, finding)?
            });
        }
        Ok(summary)
    }
}
