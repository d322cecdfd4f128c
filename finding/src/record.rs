//! `finding.json`.

use crate::{Effect, Priority, Reach, digest};
use backedge_case::passes::Tier;
use backedge_case::{Capabilities, Pipeline};
use backedge_ir::Input;
use backedge_oracle::{Fault, Kind, Severity};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The newest format that this version reads, and the one that it writes.
pub const FORMAT: u32 = 1;

/// What a finding's folder says of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// See [`FORMAT`].
    pub format: u32,
    /// The oracle.
    pub kind: Kind,
    /// How bad it is.
    pub severity: Severity,
    /// The pass at fault.
    pub pass: String,
    /// The later pass that goes wrong, if the one at fault only leaves a stale analysis behind.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shows_in: Option<String>,
    /// Its name among the findings of a store. Equal causes in two stores are no evidence.
    pub cause: String,
    /// The signatures that its cases had before reduction.
    pub signatures: Vec<String>,
    /// As for LLVM's tracker.
    pub title: String,
    /// What went wrong in the reproducer.
    pub message: String,
    /// What is unusual about the reduced case, in words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub required_features: Vec<String>,
    /// The reduced pipeline.
    pub passes: Pipeline,
    /// The flags that it needs.
    pub flags: Vec<String>,
    /// The triple that `input.ll` names.
    pub target: Option<String>,
    /// The calls that show it.
    pub inputs: Vec<Input>,
    /// The LLVM that showed it.
    pub llvm: Release,
    /// Whether it needs a pass or a flag that is off by default.
    pub tier: Tier,
    /// The most everyday way in which it was shown. Old folders lack it: use [`Finding::reach`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reach: Option<Reach>,
    /// What a miscompile does natively, if that was looked into.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effect: Option<Effect>,
    /// Whether the reducer ran to its end or spent its budget.
    pub reduced: bool,
    /// The size of `input.ll`, without the `@main` that was added to it.
    pub instructions: usize,
    /// How many cases showed it.
    pub count: u64,
    /// The seed of the campaign that it came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    /// The number of its case there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<u64>,
    /// The name of the user's file that it came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Whether it is news.
    #[serde(flatten)]
    pub standing: Standing,
    /// A digest of each file as backedge wrote it. Only what still has its digest is ever replaced.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub written: BTreeMap<String, String>,
    /// Triage: what LLVM does wrong.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explanation: Option<String>,
    /// The releases that it was replayed on.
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
pub struct Release {
    /// Such as `22.1.8`.
    pub version: String,
    /// Its content id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub build: Option<String>,
}

impl Release {
    /// Such as 22.
    pub fn major(&self) -> Option<u32> {
        self.version.split('.').next()?.parse().ok()
    }
}

/// Whether a finding is news.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    /// Whether the baseline LLVM is free of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub regression: Option<bool>,
    /// The known finding whose evidence it matches.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_as: Option<KnownAs>,
    /// The folder of a known finding that it resembles and does not match.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub similar_to: Option<String>,
}

impl Standing {
    /// Whether the baseline has it too, or it matches a known finding and no baseline passes it.
    pub fn is_known(&self) -> bool {
        self.regression.map_or(self.known_as.is_some(), |is_regression| !is_regression)
    }

    /// Whether two findings with these standings may share a folder. Else one could hide the other.
    pub fn agrees_with(&self, other: &Standing) -> bool {
        let [own, others] = [self, other].map(|it| it.known_as.as_ref().map(|known| &known.cause));
        self.is_known() == other.is_known() && own == others
    }
}

/// A known finding, as another names it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownAs {
    /// The name of its folder.
    pub folder: String,
    /// Its [`Finding::cause`].
    pub cause: String,
    /// The digest of its reproducer.
    pub reproducer: String,
    /// Its [`Finding::explanation`].
    pub explanation: Option<String>,
    /// Its [`Finding::upstream`].
    pub upstream: Option<String>,
    /// Its [`Finding::reach`].
    #[serde(default)]
    pub reach: Option<Reach>,
    /// Its [`Finding::effect`].
    #[serde(default)]
    pub effect: Option<Effect>,
}

/// Major versions of LLVM.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Releases {
    /// Those that fail.
    pub bad: Vec<u32>,
    /// Those that pass.
    pub good: Vec<u32>,
}

/// Why a text is not a `finding.json` that this version can read.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("it has format {0}, and this backedge reads only format {FORMAT}; update backedge")]
    Newer(u32),
    #[error("it is damaged ({0}); restore it, or remove its folder")]
    Damaged(#[from] serde_json::Error),
}

impl Finding {
    /// Reads a `finding.json`.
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

    pub(crate) fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a finding has only string keys") + "\n"
    }

    /// What running its reproducer should show.
    pub fn fault(&self) -> Fault {
        Fault::any(self.kind, self.shows_in.as_ref().unwrap_or(&self.pass))
    }

    /// Its reach as recorded, or else that of its command; or that of its known bug, if that is nearer.
    pub fn reach(&self) -> Reach {
        let of_command = || Reach::of_command(&Capabilities::default(), &self.passes, &self.flags);
        let known = self.standing.known_as.iter().filter_map(|it| it.reach);
        known.fold(self.reach.unwrap_or_else(of_command), Reach::min)
    }

    /// Its effect as recorded, or else that of its known bug.
    pub fn effect(&self) -> Option<Effect> {
        self.effect.or_else(|| self.standing.known_as.as_ref()?.effect)
    }

    /// Its place in a list.
    pub fn priority(&self) -> Priority {
        Priority::new(self.severity, self.reach(), self.effect())
    }

    /// Of two findings of one bug, the lesser has the better reproducer.
    pub(crate) fn rank(&self) -> impl Ord + use<> {
        let own = Finding { standing: Standing::default(), ..self.clone() };
        (!self.reduced, own.priority(), self.complexity())
    }

    /// Of two findings of one bug, the lesser has the simpler `input.ll` and command.
    pub fn complexity(&self) -> impl Ord + use<> {
        let command = (self.tier, self.passes.passes().len());
        (!self.reduced, command, self.instructions, self.flags.len(), self.seed, self.case)
    }

    /// Takes in what `other`, a finding of the same bug, knows beyond its reproducer.
    pub(crate) fn join(&mut self, other: Finding) {
        self.signatures.extend(other.signatures);
        self.signatures.sort();
        self.signatures.dedup();
        self.count = self.count.saturating_add(other.count);
        self.explanation = self.explanation.take().or(other.explanation);
        self.releases = self.releases.take().or(other.releases);
        self.upstream = self.upstream.take().or(other.upstream);
        for (key, value) in other.other {
            self.other.entry(key).or_insert(value);
        }
    }

    /// A digest of the fields that backedge does not change once they are written, and so only a user does.
    pub(crate) fn fixed_digest(&self) -> String {
        let (cause, signatures, count, standing, written) = Default::default();
        let fixed = Finding { cause, signatures, count, standing, written, ..self.clone() };
        digest(fixed.to_json().as_bytes())
    }

    /// `<kind>-<pass>-<hash of the cause>`, whatever characters the name of the pass has.
    pub(crate) fn folder_name(&self) -> String {
        const LONGEST_PASS: usize = 48;
        let safe = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
        let pass: String = self.pass.chars().take(LONGEST_PASS).map(safe).collect();
        format!("{}-{pass}-{}", self.kind, &digest(self.cause.as_bytes())[..8])
    }
}
