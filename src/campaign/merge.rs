//! Joins campaign folders.

use super::folder::{Folder, read_ledgers};
use super::{Ledger, Record};
use crate::summary::Summary;
use crate::triage::Triage;
use crate::{Error, finding, guide};
use std::path::{Path, PathBuf};

/// The ledgers of `sources`, unless one holds cases that another does, or one of `present`.
fn disjoint_ledgers(
    sources: &[&Path],
    present: &[Ledger],
    out: &Path,
) -> Result<Vec<Ledger>, Error> {
    let mut all: Vec<(&Path, Ledger)> =
        present.iter().map(|ledger| (out, ledger.clone())).collect();
    for &source in sources {
        let ledgers = read_ledgers(source)?;
        if finding::list(source)?.is_empty() && ledgers.is_empty() {
            return Err(Error::Usage(format!(
                "{} holds no campaign and no finding; give the --out folders of `backedge fuzz`",
                source.display()
            )));
        }
        for ledger in ledgers {
            if let Some((first, other)) = all.iter().find(|(_, other)| other.overlaps(&ledger)) {
                return Err(Error::Usage(format!(
                    "shard {} of seed {} in {} would be counted twice: {} holds shard {} of the same campaign",
                    ledger.shard,
                    ledger.seed,
                    source.display(),
                    first.display(),
                    other.shard
                )));
            }
            all.push((source, ledger));
        }
    }
    Ok(all.into_iter().map(|(_, ledger)| ledger).collect())
}

/// Adds `sources` to `out`, and sums up all that `out` then holds. A refusal changes nothing.
pub(crate) fn merge(sources: &[PathBuf], out: &Path, triage: &Triage) -> Result<Summary, Error> {
    let mut places: Vec<PathBuf> = Vec::new();
    let mut others: Vec<&Path> = Vec::new();
    for source in sources {
        let place = source.canonicalize().map_err(Error::reading(source))?;
        if places.contains(&place) {
            return Err(Error::Usage(format!(
                "{} is given twice, and would be counted twice",
                source.display()
            )));
        }
        if out.canonicalize().ok().as_ref() != Some(&place) {
            others.push(source);
        }
        places.push(place);
    }
    // Once before `out` is made, and once more under its lock.
    disjoint_ledgers(&others, &[], out)?;
    let (folder, present) = Folder::open(out)?;
    let ledgers = disjoint_ledgers(&others, &present, out)?;
    for source in others {
        folder.store.absorb(source)?;
        guide::absorb(source, out)?;
    }
    let runs: Vec<&Ledger> = ledgers.iter().collect();
    folder.write_counts(&runs)?;
    folder.save(&runs)?;

    let record = Record::of(&ledgers);
    let mut summary = Summary::new(None);
    summary.llvm.version = Some(record.llvm).filter(|versions| !versions.is_empty());
    summary.tally = record.tally;
    for (dir, finding) in folder.store.list()? {
        summary.add(triage.row(&folder.store, &dir, finding)?);
    }
    Ok(summary)
}
