//! A folder of findings, one for each cause.
//!
//! A finding is written under a hidden name and then renamed, so its own name only ever holds a whole
//! folder. Writers lock the store's folder, which also orders the threads of one process.

use super::Draft;
use super::record::{Finding, RECORD};
use crate::Error;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// Where a folder is written before it gets its name.
const STAGING: &str = ".staging";
/// Where a folder waits, under its own name, while a better one takes its place.
const RETIRED: &str = ".retired";

#[derive(Debug)]
pub(crate) struct Store {
    dir: PathBuf,
}

/// Where a finding went.
#[derive(Clone, Debug)]
pub(crate) struct Stored {
    pub cause: String,
    pub dir: PathBuf,
    /// Whether the store had no folder for the cause before.
    pub is_new: bool,
    /// What the folder now says.
    pub finding: Finding,
}

/// The finding in `dir` or, if it is none, those in its subfolders, in the order of their names.
pub(crate) fn list(dir: &Path) -> Result<Vec<(PathBuf, Finding)>, Error> {
    let lock = File::open(dir).map_err(Error::reading(dir))?;
    lock.lock_shared().map_err(Error::reading(dir))?;
    if dir.join(RECORD).exists() {
        return Ok(vec![(dir.to_owned(), Finding::load(dir)?)]);
    }
    read_all(dir)
}

fn read_all(dir: &Path) -> Result<Vec<(PathBuf, Finding)>, Error> {
    let mut folders = entries(dir).map_err(Error::reading(dir))?;
    folders.retain(|folder| !folder.ends_with(STAGING) && folder.join(RECORD).exists());
    folders.into_iter().map(|folder| Finding::load(&folder).map(|it| (folder, it))).collect()
}

fn entries(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths =
        fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn remove_if_present(dir: &Path) -> io::Result<()> {
    match fs::remove_dir_all(dir) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

impl Store {
    /// Creates `dir` if need be, and checks that it can be written.
    pub fn open(dir: &Path) -> Result<Store, Error> {
        fs::create_dir_all(dir).map_err(Error::writing(dir))?;
        let store = Store { dir: dir.to_owned() };
        let _lock = store.lock()?;
        let staging = dir.join(STAGING);
        fs::create_dir(&staging)
            .and_then(|()| fs::remove_dir(&staging))
            .map_err(Error::writing(dir))?;
        Ok(store)
    }

    pub fn list(&self) -> Result<Vec<(PathBuf, Finding)>, Error> {
        let _lock = self.lock()?;
        read_all(&self.dir)
    }

    /// Stores `draft`. If its cause has a folder, their signatures and counts are joined, and the smaller
    /// reproducer stays. A draft that was not reduced joins any folder that has its signature.
    pub fn add(&self, draft: Draft) -> Result<Stored, Error> {
        let _lock = self.lock()?;
        let Draft { mut finding, files, .. } = draft;
        let mut all = read_all(&self.dir)?;
        let shares_signature =
            |other: &Finding| finding.signatures.iter().all(|it| other.signatures.contains(it));
        let same_cause = all.iter().position(|(_, other)| other.cause == finding.cause);
        let alike =
            || all.iter().position(|(_, other)| !finding.reduced && shares_signature(other));
        let Some(position) = same_cause.or_else(alike) else {
            let dir = self.free_folder(&finding);
            self.place(&dir, &finding, &files).map_err(Error::writing(&dir))?;
            return Ok(Stored { cause: finding.cause.clone(), dir, is_new: true, finding });
        };
        let (dir, mut old) = all.swap_remove(position);
        let cause = old.cause.clone();
        // A reproducer that somebody has explained stays, since the explanation speaks of it.
        let is_better = finding.rank() < old.rank() && old.explanation.is_none();
        if is_better && cause == finding.cause {
            finding.join(old);
            self.place(&dir, &finding, &files).map_err(Error::writing(&dir))?;
            return Ok(Stored { cause, dir, is_new: false, finding });
        }
        old.join(finding);
        self.rewrite_record(&dir, &old).map_err(Error::writing(&dir))?;
        Ok(Stored { cause, dir, is_new: false, finding: old })
    }

    /// Changes the `finding.json` of `cause`, if the store has it.
    pub fn update(&self, cause: &str, change: impl FnOnce(&mut Finding)) -> Result<(), Error> {
        let _lock = self.lock()?;
        let Some((dir, old)) = read_all(&self.dir)?.into_iter().find(|(_, it)| it.cause == cause)
        else {
            return Ok(());
        };
        let mut new = old.clone();
        change(&mut new);
        if new == old {
            Ok(())
        } else {
            self.rewrite_record(&dir, &new).map_err(Error::writing(&dir))
        }
    }

    /// Adds the findings of another store.
    pub fn absorb(&self, other: &Path) -> Result<Vec<Stored>, Error> {
        let copy = |(dir, finding): (PathBuf, Finding)| {
            let paths = entries(&dir).map_err(Error::reading(&dir))?;
            let mut files = Vec::new();
            for path in paths.iter().filter(|path| path.is_file() && !path.ends_with(RECORD)) {
                let bytes = fs::read(path).map_err(Error::reading(path))?;
                files.extend(path.file_name().map(|name| (name.to_owned(), bytes)));
            }
            self.add(Draft { finding, files, candidates: 0 })
        };
        list(other)?.into_iter().map(copy).collect()
    }

    /// Takes a folder out of the store.
    pub fn remove(&self, stored: &Stored) -> Result<(), Error> {
        let _lock = self.lock()?;
        self.discard(&stored.dir).map_err(Error::writing(&stored.dir))
    }

    /// Takes the lock, and clears up after a writer that was killed.
    fn lock(&self) -> Result<File, Error> {
        let locked = || {
            let lock = File::open(&self.dir)?;
            lock.lock()?;
            remove_if_present(&self.dir.join(STAGING))?;
            self.settle_retired()?;
            Ok(lock)
        };
        locked().map_err(Error::writing(&self.dir))
    }

    /// Puts a retired folder back if its successor never arrived, and otherwise deletes it.
    fn settle_retired(&self) -> io::Result<()> {
        let retired = self.dir.join(RETIRED);
        if !retired.exists() {
            return Ok(());
        }
        for folder in entries(&retired)? {
            let home = self.dir.join(folder.file_name().unwrap_or_default());
            if home.exists() { self.discard(&folder)? } else { fs::rename(&folder, &home)? }
        }
        fs::remove_dir(retired)
    }

    fn discard(&self, folder: &Path) -> io::Result<()> {
        let staging = self.dir.join(STAGING);
        fs::rename(folder, &staging)?;
        fs::remove_dir_all(staging)
    }

    /// The folder for a new cause. Something else may have its name: a hash can collide.
    fn free_folder(&self, finding: &Finding) -> PathBuf {
        let mut name = finding.folder_name();
        while self.dir.join(&name).exists() {
            name.push('x');
        }
        self.dir.join(name)
    }

    fn place(
        &self,
        dir: &Path,
        finding: &Finding,
        files: &[(OsString, Vec<u8>)],
    ) -> io::Result<()> {
        self.staged(|staging| {
            files.iter().try_for_each(|(name, bytes)| fs::write(staging.join(name), bytes))?;
            fs::write(staging.join(RECORD), finding.to_json())?;
            if dir.exists() {
                let retired = self.dir.join(RETIRED);
                fs::create_dir(&retired)?;
                fs::rename(dir, retired.join(dir.file_name().unwrap_or_default()))?;
            }
            fs::rename(staging, dir)
        })
    }

    fn rewrite_record(&self, dir: &Path, finding: &Finding) -> io::Result<()> {
        self.staged(|staging| {
            let new = staging.join("record");
            fs::write(&new, finding.to_json())?;
            fs::rename(new, dir.join(RECORD))
        })
    }

    /// Runs `write` on an empty staging folder, and leaves no trace of it even if the disk is full.
    fn staged(&self, write: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        let staging = self.dir.join(STAGING);
        fs::create_dir(&staging)?;
        let written = write(&staging);
        written.and(remove_if_present(&staging)).and(self.settle_retired())
    }
}

#[cfg(test)]
mod tests;
