//! The folder of one finding.

use crate::{Error, Evidence, Finding, digest};
use backedge_case::{Case, Program};
use backedge_oracle::Fault;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

pub(crate) const RECORD: &str = "finding.json";
pub(crate) const EVIDENCE: &str = "evidence.json";
/// The reduced program.
pub const INPUT: &str = "input.ll";
/// Holds further findings of the same bug, each in a folder of its own.
pub(crate) const ALSO: &str = "also";

/// A finding that is not stored yet.
#[derive(Clone, Debug)]
pub struct Draft {
    /// Its record.
    pub finding: Finding,
    /// What its LLVM did with it.
    pub evidence: Option<Evidence>,
    /// The other files, by name.
    pub files: Vec<(&'static str, String)>,
}

impl Draft {
    /// Fills the empty folder `dir`, and gives the record, which is left to the caller to write.
    pub(crate) fn write_files(self, dir: &Path) -> io::Result<Finding> {
        let Draft { mut finding, evidence, files } = self;
        let evidence = evidence.map(|it| serde_json::to_string(&it)).transpose()?;
        for (name, text) in files.into_iter().chain(evidence.map(|text| (EVIDENCE, text))) {
            fs::write(dir.join(name), &text)?;
            finding.written.insert(name.to_owned(), digest(text.as_bytes()));
        }
        finding.written.insert(RECORD.to_owned(), finding.fixed_digest());
        Ok(finding)
    }
}

/// A case that shows a finding.
#[derive(Clone, Debug)]
pub struct Reproducer {
    /// The case.
    pub case: Case,
    /// What it should show.
    pub fault: Fault,
    /// Whether it is reduced.
    pub reduced: bool,
    /// What was unusual about it when it was stored, in words.
    pub required_features: Vec<String>,
    /// Equal for equal reproducers.
    pub digest: String,
    /// What the LLVM that found it did with it, if that was kept.
    pub evidence: Option<Evidence>,
    /// The major release that showed it.
    found_on: Option<u32>,
    /// The major releases that passed it.
    good_releases: Vec<u32>,
}

impl Reproducer {
    /// The reproducer of `finding`, given the text of its `input.ll` and of its `evidence.json`.
    pub fn new(finding: &Finding, input: &str, evidence: Option<&str>) -> Reproducer {
        let input = input.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        // Evidence can always be gathered again, so what is stale or of another version is just left out.
        let is_fresh = finding.written.get(INPUT) == Some(&digest(input.as_bytes()));
        let evidence = evidence.filter(|_| is_fresh).and_then(|it| serde_json::from_str(it).ok());
        let (fault, flags) = (finding.fault(), finding.flags.join(" "));
        let parts = format!("{} {} {} {flags}\n{input}", fault.kind, fault.pass, finding.passes);
        let case = Case {
            program: Program::from_text(input),
            inputs: finding.inputs.clone(),
            pipeline: finding.passes.clone(),
            flags: finding.flags.clone(),
        };
        let (reduced, digest) = (finding.reduced, digest(parts.as_bytes()));
        let required_features = finding.required_features.clone();
        let found_on = finding.llvm.major();
        let good_releases = finding.releases.iter().flat_map(|it| it.good.clone()).collect();
        Reproducer {
            case,
            fault,
            reduced,
            required_features,
            digest,
            evidence,
            found_on,
            good_releases,
        }
    }

    /// Whether a build of the release `major`, which gave `evidence`, fails on it for a reason of its own.
    /// That is so if it is from another release, and this one as it was shipped passes it.
    pub fn fails_by_another_bug(&self, major: u32, evidence: &Evidence) -> bool {
        let is_passed_here = evidence.answers.values().any(|it| it.same_release && !it.fails);
        self.found_on != Some(major) && (is_passed_here || self.good_releases.contains(&major))
    }

    /// The command of its `RUN:` line, for a shell in its folder.
    pub fn command(&self) -> Option<String> {
        let line = self.case.program.text().lines().find_map(|it| it.strip_prefix("; RUN:"))?;
        let parts = line.trim().split("%%").map(|part| part.replace("%s", INPUT));
        Some(Vec::from_iter(parts).join("%"))
    }
}

/// A stored finding.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Its folder.
    pub dir: PathBuf,
    /// Its record.
    pub finding: Finding,
}

impl Entry {
    /// Reads the finding in the folder `dir`.
    pub fn load(dir: &Path) -> Result<Entry, Error> {
        let path = dir.join(RECORD);
        let text = fs::read_to_string(&path).map_err(Error::reading(&path))?;
        let finding = Finding::from_json(&text).map_err(|why| Error::Record { path, why })?;
        Ok(Entry { dir: dir.to_owned(), finding })
    }

    /// The name of its folder.
    pub fn name(&self) -> String {
        self.dir.file_name().unwrap_or(self.dir.as_os_str()).to_string_lossy().into_owned()
    }

    /// Its own reproducer.
    pub fn reproducer(&self) -> Result<Reproducer, Error> {
        let path = self.dir.join(INPUT);
        let input = fs::read_to_string(&path).map_err(Error::reading(&path))?;
        let evidence = fs::read_to_string(self.dir.join(EVIDENCE)).ok();
        Ok(Reproducer::new(&self.finding, &input, evidence.as_deref()))
    }

    /// The further findings of the same bug that its folder holds.
    pub fn variants(&self) -> Result<Vec<Entry>, Error> {
        let walk = WalkDir::new(self.dir.join(ALSO)).sort_by_file_name().into_iter().flatten();
        let folders = walk.filter(|it| it.file_type().is_dir() && it.path().join(RECORD).exists());
        folders.map(|it| Entry::load(it.path())).collect()
    }

    /// Its own reproducer, and then those of its variants.
    pub fn reproducers(&self) -> Result<Vec<Reproducer>, Error> {
        [self].into_iter().chain(&self.variants()?).map(Entry::reproducer).collect()
    }

    /// Whether the folder holds just what backedge wrote there, unedited.
    pub(crate) fn is_untouched(&self) -> bool {
        let written = &self.finding.written;
        let is_as_written = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let now = match &*name {
                RECORD => Some(self.finding.fixed_digest()),
                _ => fs::read(path).ok().map(|bytes| digest(&bytes)),
            };
            now.is_some() && written.get(&*name) == now.as_ref()
        };
        paths_in(&self.dir).is_ok_and(|paths| paths.iter().all(is_as_written))
    }

    /// Copies all that the folder holds into the empty folder `to`.
    pub(crate) fn copy_into(&self, to: &Path) -> io::Result<()> {
        for entry in WalkDir::new(&self.dir).min_depth(1) {
            let entry = entry?;
            let copy = to.join(entry.path().strip_prefix(&self.dir).map_err(io::Error::other)?);
            match entry.file_type() {
                kind if kind.is_dir() => fs::create_dir(copy)?,
                kind if kind.is_symlink() => {
                    std::os::unix::fs::symlink(fs::read_link(entry.path())?, copy)?;
                }
                kind if kind.is_file() => drop(fs::copy(entry.path(), copy)?),
                _ => {}
            }
        }
        Ok(())
    }
}

/// The finding in `dir` or, if it is none, those in its subfolders, in the order of their names.
pub fn list(dir: &Path) -> Result<Vec<Entry>, Error> {
    let lock = File::open(dir).map_err(Error::reading(dir))?;
    lock.lock_shared().map_err(Error::reading(dir))?;
    if dir.join(RECORD).exists() { Ok(vec![Entry::load(dir)?]) } else { entries_in(dir) }
}

/// Hidden folders are left out: a finding is in one only on its way in or out.
pub(crate) fn entries_in(dir: &Path) -> Result<Vec<Entry>, Error> {
    let is_hidden =
        |path: &Path| path.file_name().is_some_and(|it| it.as_encoded_bytes()[0] == b'.');
    let paths = paths_in(dir).map_err(Error::reading(dir))?.into_iter();
    paths
        .filter(|it| !is_hidden(it) && it.join(RECORD).exists())
        .map(|it| Entry::load(&it))
        .collect()
}

pub(crate) fn paths_in(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths =
        fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}
