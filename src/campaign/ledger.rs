//! The account of one shard of one campaign, and the choice of which cases to reduce.
//!
//! Cases are entered in the order of their numbers, whichever job ran them. So the account, and each
//! choice made from it, is the same for any number of jobs and across a resume.

use super::Shard;
use crate::summary::Tally;
use backedge_oracle::Severity;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The cases that must run before another case of a signature that has a folder is reduced.
/// That keeps such reductions to a small part of the campaign's time.
const CASES_PER_ERROR_SAMPLE: u64 = 250;
const CASES_PER_WARNING_SAMPLE: u64 = 1000;
/// The timeline is thinned to stay within this.
const MAX_SAMPLES: usize = 240;

/// What decides the cases of a campaign, beside its seed. A run resumes only if all of it is the same.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub llvm: String,
    /// The options that shape the cases, as on the command line; files by a hash of their contents.
    pub options: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ledger {
    pub seed: u64,
    pub shard: Shard,
    pub settings: Settings,
    /// Its `cases` is also the position of the shard's next case.
    pub tally: Tally,
    /// The wall time so far.
    pub seconds: f64,
    pub timeline: Vec<Sample>,
    /// When each cause first stood in the timeline, in seconds.
    pub found_at: BTreeMap<String, f64>,
    pub signatures: BTreeMap<String, Seen>,
    /// The cases that are chosen for reduction and not yet stored.
    pub chosen: Vec<Chosen>,
    /// The cases' worth of time that further samples have used.
    spent: u64,
}

/// The state of a campaign at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sample {
    pub seconds: f64,
    pub cases: u64,
    pub findings: u64,
    /// The blocks of LLVM's loop code reached, if they are counted.
    pub blocks: Option<u64>,
}

/// The cases of one signature.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Seen {
    pub count: u64,
    /// What `count` was when a case was last chosen.
    chosen_at: u64,
    /// The stored cases, by their cause.
    pub causes: BTreeMap<String, u64>,
    /// The chosen cases that did not fail again when run alone.
    pub unconfirmed: u64,
}

/// A violation to confirm, reduce and store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Chosen {
    pub case: u64,
    pub signature: String,
    /// What a guided case was generated from, since its number alone does not tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<Vec<u8>>,
}

impl Ledger {
    pub fn new(seed: u64, shard: Shard, settings: Settings) -> Ledger {
        let (tally, timeline, found_at, signatures, chosen) = Default::default();
        Ledger {
            seed,
            shard,
            settings,
            tally,
            seconds: 0.0,
            timeline,
            found_at,
            signatures,
            chosen,
            spent: 0,
        }
    }

    /// Whether the two hold some of the same cases.
    pub fn overlaps(&self, other: &Ledger) -> bool {
        (self.seed, &self.settings) == (other.seed, &other.settings)
            && self.shard.overlaps(other.shard)
    }

    /// Enters a violation, and says whether it is to be stored.
    ///
    /// The first of a signature always is. So that a frequent bug does not hide a rare one that looks
    /// alike, another is chosen each time that the count has grown by half, as far as time allows.
    pub fn enter(&mut self, candidate: &Chosen, severity: Severity, wants_samples: bool) -> bool {
        let seen = self.signatures.entry(candidate.signature.clone()).or_default();
        seen.count += 1;
        if seen.count > 1 {
            let price = if severity == Severity::Error {
                CASES_PER_ERROR_SAMPLE
            } else {
                CASES_PER_WARNING_SAMPLE
            };
            let is_due = seen.count * 2 >= seen.chosen_at * 3;
            let lacks_folder = seen.causes.is_empty() && seen.unconfirmed > 0;
            let is_affordable = wants_samples && self.spent + price <= self.tally.cases;
            if !is_due || !(lacks_folder || is_affordable) {
                return false;
            }
            self.spent += if lacks_folder { 0 } else { price };
        }
        seen.chosen_at = seen.count;
        self.chosen.push(candidate.clone());
        true
    }

    /// Enters what became of a chosen case: its cause, or `None` if it was not confirmed.
    pub fn settle(&mut self, chosen: &Chosen, cause: Option<&str>) {
        self.chosen.retain(|it| it != chosen);
        let seen = self.signatures.entry(chosen.signature.clone()).or_default();
        match cause {
            Some(cause) => *seen.causes.entry(cause.to_owned()).or_default() += 1,
            None => seen.unconfirmed += 1,
        }
    }

    /// Whether a case of `signature` is stored.
    pub fn has_folder(&self, signature: &str) -> bool {
        self.signatures.get(signature).is_some_and(|seen| !seen.causes.is_empty())
    }

    /// The cases of each cause. Those that were not reduced count for the commonest cause of their signature.
    pub fn counts(&self) -> BTreeMap<&str, u64> {
        let mut counts: BTreeMap<&str, u64> = BTreeMap::new();
        for seen in self.signatures.values() {
            let commonest =
                seen.causes.iter().max_by_key(|(_, stored)| **stored).map(|(cause, _)| cause);
            let rest =
                seen.count.saturating_sub(seen.causes.values().sum::<u64>() + seen.unconfirmed);
            for (cause, stored) in &seen.causes {
                *counts.entry(cause).or_default() +=
                    stored + if Some(cause) == commonest { rest } else { 0 };
            }
        }
        counts
    }

    /// Adds the present state to the timeline.
    pub fn mark(&mut self, seconds: f64, blocks: Option<u64>) {
        self.seconds = seconds;
        for cause in self.signatures.values().flat_map(|seen| seen.causes.keys()) {
            self.found_at.entry(cause.clone()).or_insert(seconds);
        }
        let sample = Sample {
            seconds,
            cases: self.tally.cases,
            findings: self.found_at.len() as u64,
            blocks,
        };
        // The last sample stands for the present until it is a whole step past the one before.
        if let [.., before, last] = self.timeline[..]
            && last.seconds - before.seconds < 2.0 * seconds / MAX_SAMPLES as f64
        {
            self.timeline.pop();
        }
        self.timeline.push(sample);
        if self.timeline.len() > MAX_SAMPLES {
            self.timeline = self.timeline.iter().copied().step_by(2).collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ledger() -> Ledger {
        Ledger::new(1, "1/1".parse().unwrap(), Settings::default())
    }

    fn violation(case: u64) -> Chosen {
        Chosen { case, signature: "s".to_owned(), bytes: None }
    }

    /// Runs `cases` cases, of which each `every`th has the signature; gives the counts at which one was chosen.
    fn chosen_counts(ledger: &mut Ledger, cases: u64, every: u64, wants_samples: bool) -> Vec<u64> {
        let mut counts = Vec::new();
        for case in 1..=cases {
            ledger.tally.cases += 1;
            if case % every == 0 && ledger.enter(&violation(case), Severity::Error, wants_samples) {
                ledger.settle(
                    &violation(case),
                    Some(if counts.len() == 1 { "rare" } else { "frequent" }),
                );
                counts.push(case / every);
            }
        }
        counts
    }

    #[test]
    fn the_sample_thins_and_waits_for_its_budget() {
        assert_eq!(chosen_counts(&mut ledger(), 10_000, 500, true), [1, 2, 3, 5, 8, 12, 18]);
        assert_eq!(chosen_counts(&mut ledger(), 1000, 1, true), [1, 250, 500, 750]);
        assert_eq!(chosen_counts(&mut ledger(), 1000, 1, false), [1]);
    }

    #[test]
    fn every_case_counts_for_one_cause() {
        let mut ledger = ledger();
        chosen_counts(&mut ledger, 1000, 1, true);
        assert_eq!(ledger.counts(), [("frequent", 999), ("rare", 1)].into());
    }

    #[test]
    fn a_signature_that_did_not_confirm_is_tried_again() {
        let mut ledger = ledger();
        assert!(ledger.enter(&violation(0), Severity::Error, false));
        ledger.settle(&violation(0), None);
        assert!(ledger.counts().is_empty());
        assert!(ledger.enter(&violation(1), Severity::Error, false));
    }

    #[test]
    fn the_timeline_stays_short_and_ends_at_the_present() {
        let mut ledger = ledger();
        (1..=50_000).for_each(|second| ledger.mark(f64::from(second), None));
        assert!((MAX_SAMPLES / 4..=MAX_SAMPLES).contains(&ledger.timeline.len()));
        assert_eq!(
            (ledger.timeline[0].seconds, ledger.timeline.last().unwrap().seconds),
            (1.0, 50_000.0)
        );
    }
}
