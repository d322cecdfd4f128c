//! All the runs in a campaign folder, seen as one.

use super::Shard;
use super::folder::read_ledgers;
use super::ledger::{Ledger, Sample};
use crate::Error;
use crate::summary::Tally;
use std::collections::BTreeSet;
use std::path::Path;

#[derive(Clone, Debug)]
pub(crate) struct Record {
    /// The versions of LLVM that ran, with commas between them.
    pub llvm: String,
    pub tally: Tally,
    /// Time runs on from one run to the next, as if one machine had made them all.
    pub timeline: Vec<Sample>,
    pub seeds: Vec<u64>,
    pub seconds: f64,
    pub runs: Vec<Run>,
}

/// What it takes to generate the cases of one shard again.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub seed: u64,
    pub shard: Shard,
    pub cases: u64,
    /// As in [`Settings::options`](super::Settings::options).
    pub options: Vec<String>,
}

impl Record {
    /// `None` if no campaign has run in `dir`.
    pub fn load(dir: &Path) -> Result<Option<Record>, Error> {
        let ledgers = read_ledgers(dir)?;
        Ok((!ledgers.is_empty()).then(|| Record::of(&ledgers)))
    }

    pub(super) fn of(ledgers: &[Ledger]) -> Record {
        let versions: BTreeSet<&str> = ledgers.iter().map(|it| it.settings.llvm.as_str()).collect();
        let seeds: BTreeSet<u64> = ledgers.iter().map(|it| it.seed).collect();
        let llvm = Vec::from_iter(versions).join(", ");
        let mut record = Record {
            llvm,
            tally: Tally::default(),
            timeline: Vec::new(),
            seeds: Vec::from_iter(seeds),
            seconds: 0.0,
            runs: Vec::new(),
        };
        let mut causes: BTreeSet<&str> = BTreeSet::new();
        for ledger in ledgers {
            let earlier_blocks = record.timeline.last().and_then(|it| it.blocks);
            let found_at =
                |cause: &&str| ledger.found_at.get(*cause).copied().unwrap_or(ledger.seconds);
            let fresh: Vec<&str> =
                ledger.counts().into_keys().filter(|cause| !causes.contains(cause)).collect();
            record.timeline.extend(ledger.timeline.iter().map(|sample| Sample {
                seconds: record.seconds + sample.seconds,
                cases: record.tally.cases + sample.cases,
                findings: (causes.len()
                    + fresh.iter().filter(|cause| found_at(cause) <= sample.seconds).count())
                    as u64,
                blocks: sample.blocks.max(earlier_blocks),
            }));
            causes.extend(fresh);
            record.tally.add(&ledger.tally);
            record.seconds += ledger.seconds;
            let options = ledger.settings.options.clone();
            record.runs.push(Run {
                seed: ledger.seed,
                shard: ledger.shard,
                cases: ledger.tally.cases,
                options,
            });
        }
        record
    }
}
