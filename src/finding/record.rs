//! `finding.json`.

use crate::Error;
use backedge_case::passes::Tier;
use backedge_case::{Case, Pipeline, Program};
use backedge_ir::Input;
use backedge_oracle::{Kind, Severity};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// The newest format that this version reads, and the one that it writes.
pub(super) const FORMAT: u32 = 1;
pub(super) const RECORD: &str = "finding.json";
pub(super) const INPUT: &str = "input.ll";

/// What a finding's folder says of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Finding {
    pub format: u32,
    pub kind: Kind,
    pub severity: Severity,
    pub pass: String,
    /// Equal for the cases of one bug, as nearly as can be told.
    pub cause: String,
    /// The signatures that its cases had before reduction.
    pub signatures: Vec<String>,
    pub title: String,
    pub message: String,
    /// The reduced pipeline.
    pub passes: Pipeline,
    pub flags: Vec<String>,
    /// The triple that `input.ll` names.
    pub target: Option<String>,
    pub inputs: Vec<Input>,
    pub llvm: Release,
    pub tier: Tier,
    /// Whether the reducer ran to its end or spent its budget.
    pub reduced: bool,
    /// The size of `input.ll`, without the `@main` that was added to it.
    pub instructions: usize,
    /// How many cases showed it.
    pub count: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<u64>,
    /// The name of the user's file that it came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Whether the campaign's baseline LLVM was free of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub regression: Option<bool>,
    /// Triage: what LLVM does wrong.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explanation: Option<String>,
    /// Triage: other causes that are the same bug.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// Triage: the releases that it was replayed on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub releases: Option<Releases>,
    /// Triage: the address of the upstream report.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub upstream: Option<String>,
    /// Fields that a user or a later version added, which a rewrite keeps.
    #[serde(flatten)]
    pub other: serde_json::Map<String, serde_json::Value>,
}

/// The LLVM that showed a finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Release {
    pub version: String,
}

/// Major versions of LLVM.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Releases {
    pub bad: Vec<u32>,
    pub good: Vec<u32>,
}

/// Why a text is not a `finding.json` that this version can read.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unreadable {
    #[error("it has format {0}, and this backedge reads only format {FORMAT}; update backedge")]
    Newer(u32),
    #[error("it is damaged ({0}); restore it, or remove its folder")]
    Damaged(#[from] serde_json::Error),
}

#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {why}", path.display())]
struct UnreadableFile {
    path: PathBuf,
    why: Unreadable,
}

impl Finding {
    /// Reads the finding in the folder `dir`.
    pub fn load(dir: &Path) -> Result<Finding, Error> {
        let path = dir.join(RECORD);
        let text = std::fs::read_to_string(&path).map_err(Error::reading(&path))?;
        Finding::from_json(&text).map_err(|why| Error::other(UnreadableFile { path, why }))
    }

    pub fn from_json(text: &str) -> Result<Finding, Unreadable> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        match serde_json::from_str(text)? {
            Versioned { format } if format > FORMAT => Err(Unreadable::Newer(format)),
            _ => Ok(serde_json::from_str(text)?),
        }
    }

    pub(super) fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a finding has only string keys") + "\n"
    }

    pub fn input_path(dir: &Path) -> PathBuf {
        dir.join(INPUT)
    }

    /// The reduced case, from the `input.ll` in `dir`.
    pub fn case(&self, dir: &Path) -> Result<Case, Error> {
        let path = Finding::input_path(dir);
        let text = std::fs::read_to_string(&path).map_err(Error::reading(&path))?;
        Ok(Case {
            program: Program::from_text(text),
            inputs: self.inputs.clone(),
            pipeline: self.passes.clone(),
            flags: self.flags.clone(),
        })
    }

    /// Of two findings of one cause, the lesser has the better reproducer.
    pub(super) fn rank(&self) -> impl Ord + use<> {
        let command = (self.tier, self.passes.passes().len());
        (!self.reduced, command, self.instructions, self.flags.len(), self.seed, self.case)
    }

    /// Takes in what `other`, a finding of the same cause, knows beyond its reproducer.
    pub(super) fn join(&mut self, other: Finding) {
        self.signatures.extend(other.signatures);
        self.signatures.sort();
        self.signatures.dedup();
        self.count += other.count;
        self.severity = self.severity.max(other.severity);
        self.regression = self.regression.max(other.regression);
        self.explanation = self.explanation.take().or(other.explanation);
        self.aliases.extend(other.aliases);
        self.aliases.sort();
        self.aliases.dedup();
        self.releases = self.releases.take().or(other.releases);
        self.upstream = self.upstream.take().or(other.upstream);
        for (key, value) in other.other {
            self.other.entry(key).or_insert(value);
        }
    }

    /// `<kind>-<pass>-<hash of the cause>`, whatever characters the name of the pass has.
    pub(super) fn folder_name(&self) -> String {
        const LONGEST_PASS: usize = 48;
        let safe = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
        let pass: String = self.pass.chars().take(LONGEST_PASS).map(safe).collect();
        let hash = xxhash_rust::xxh3::xxh3_64(self.cause.as_bytes());
        format!("{}-{pass}-{:08x}", self.kind, hash >> 32)
    }
}
