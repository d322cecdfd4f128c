//! A campaign folder: finding folders, and beside them `campaign.json` with a ledger for each run.

use super::ledger::Ledger;
use crate::Error;
use crate::finding::Store;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

const FORMAT: u32 = 1;
const FILE: &str = "campaign.json";

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    runs: T,
}

#[derive(Deserialize)]
struct Format {
    format: u32,
}

/// The ledgers in `dir`; none if it holds no campaign.
pub(super) fn read_ledgers(dir: &Path) -> Result<Vec<Ledger>, Error> {
    let path = dir.join(FILE);
    let text = match std::fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        other => other.map_err(Error::reading(&path))?,
    };
    let damaged = |error: serde_json::Error| Error::reading(&path)(error.into());
    let Format { format } = serde_json::from_str(&text).map_err(damaged)?;
    if format > FORMAT {
        let message = format!(
            "{} has format {format}, and this backedge reads up to {FORMAT}; use a newer backedge",
            path.display()
        );
        return Err(Error::Usage(message));
    }
    Ok(serde_json::from_str::<Stored<Vec<Ledger>>>(&text).map_err(damaged)?.runs)
}

/// The cases of each cause over all `ledgers`.
fn counts<'a>(ledgers: impl IntoIterator<Item = &'a Ledger>) -> BTreeMap<&'a str, u64> {
    let mut total: BTreeMap<&str, u64> = BTreeMap::new();
    for (cause, count) in ledgers.into_iter().flat_map(Ledger::counts) {
        *total.entry(cause).or_default() += count;
    }
    total
}

/// A campaign folder that this process alone may write.
pub(super) struct Folder {
    pub dir: PathBuf,
    pub store: Store,
    /// The kernel lets go of it when the process ends, however that happens.
    _lock: File,
}

impl Folder {
    /// Creates or opens `dir`, and gives the ledgers that it holds.
    pub fn open(dir: &Path) -> Result<(Folder, Vec<Ledger>), Error> {
        let store = Store::open(dir)?;
        let path = dir.join(".campaign.lock");
        let lock = File::create(&path).map_err(Error::writing(dir))?;
        match lock.try_lock() {
            Ok(()) => Ok((Folder { dir: dir.to_owned(), store, _lock: lock }, read_ledgers(dir)?)),
            Err(TryLockError::WouldBlock) => Err(Error::Usage(format!(
                "another campaign is running in {}; give this one its own --out, and join them with `backedge merge`",
                dir.display()
            ))),
            Err(TryLockError::Error(error)) => Err(Error::writing(&path)(error)),
        }
    }

    /// Replaces `campaign.json`, whole or not at all.
    pub fn save(&self, runs: &[&Ledger]) -> Result<(), Error> {
        let (path, draft) = (self.dir.join(FILE), self.dir.join(".campaign.draft"));
        let write = || {
            let mut file = File::create(&draft)?;
            file.write_all(&serde_json::to_vec_pretty(&Stored { format: FORMAT, runs })?)?;
            file.sync_data()?;
            std::fs::rename(&draft, &path)
        };
        write().inspect_err(|_| drop(std::fs::remove_file(&draft))).map_err(Error::writing(&path))
    }

    /// Writes into each finding of `runs` how many of their cases it has.
    pub fn write_counts(&self, runs: &[&Ledger]) -> Result<(), Error> {
        let counts = counts(runs.iter().copied());
        for (_, finding) in self.store.list()? {
            if let Some(&count) =
                counts.get(finding.cause.as_str()).filter(|&&count| count != finding.count)
            {
                self.store.update(&finding.cause, |it| it.count = count)?;
            }
        }
        Ok(())
    }
}
