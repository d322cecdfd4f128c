//! What one build of LLVM did with one reproducer.

use backedge_ir::Name;
use backedge_oracle::Fault;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// What one build of LLVM did with one reproducer. [`Evidence::likeness`] compares two.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    /// The content id of the build.
    pub build: String,
    /// The fault, with the pass in which it shows.
    pub fault: Fault,
    /// The pass at fault: the same, or an earlier one that left a stale analysis behind.
    pub culprit: Name,
    /// Whether the reproducer is reduced. Only then does it need all that it has.
    pub reduced: bool,
    /// What is unusual about the case.
    pub required_features: BTreeSet<Feature>,
    /// The stems of the names that the pass gave to new values and blocks, such as `promoted`.
    pub written: BTreeSet<String>,
    /// The opcodes of the lines that the pass took out or put in, each with a `-` or a `+`.
    pub edited: BTreeSet<String>,
    /// The opcodes of the program and the shape of its loops.
    pub outline: BTreeSet<String>,
    /// `None` if the build cannot be traced, or the pass is no part of its loop code.
    pub code: Option<Code>,
    /// What other builds make of the reproducer, by their content ids.
    pub answers: BTreeMap<String, Answer>,
}

/// Something that few cases have.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Feature {
    /// A flag of LLVM's, without its value.
    Flag(String),
    /// A flag or a parameter that only overrules a cost model, as it is displayed.
    Cost(String),
    /// Another pass than the one at fault.
    Pass(String),
    /// A parameter of a pass, without its value.
    Parameter(String),
    /// A flag of an instruction, such as `samesign`.
    InstFlag(String),
    /// A kind of metadata, or a loop property.
    Metadata(String),
    /// A sort of instruction, or a family of intrinsics.
    Operation(String),
    /// On the failing input an `nsw` or `nuw` makes poison, though the source is defined.
    UnusedPoison,
    /// On the failing input some value is poison, though the source is defined.
    Poison,
    /// On the failing input a store and another access share some of their bytes, but not all.
    PartialOverlap,
    /// The failing input goes past a loop.
    SkippedLoop,
    /// On the failing input the source never ends.
    EndlessRun,
    /// The failing input goes round a loop so often that a narrow counter would wrap, and then ends.
    LongRun,
    /// A cycle with two entries.
    Irreducible,
}

impl Feature {
    /// Whether it belongs to the command, and not to the program.
    pub fn is_of_command(&self) -> bool {
        matches!(
            self,
            Feature::Flag(_) | Feature::Cost(_) | Feature::Pass(_) | Feature::Parameter(_)
        )
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Feature::Flag(name) => write!(f, "-{name}"),
            Feature::Pass(name) => write!(f, "the pass {name}"),
            Feature::Parameter(name) => write!(f, "<{name}>"),
            Feature::Metadata(name) => write!(f, "!{name}"),
            Feature::Cost(name) | Feature::InstFlag(name) | Feature::Operation(name) => {
                f.write_str(name)
            }
            Feature::UnusedPoison => f.write_str("unused poison from a wrap flag"),
            Feature::Poison => f.write_str("a poison value"),
            Feature::PartialOverlap => f.write_str("accesses that overlap in part"),
            Feature::SkippedLoop => f.write_str("a loop that is skipped"),
            Feature::EndlessRun => f.write_str("an endless loop"),
            Feature::LongRun => f.write_str("many iterations"),
            Feature::Irreducible => f.write_str("an irreducible cycle"),
        }
    }
}

/// The basic blocks of LLVM's passes that ran, without the utilities that all passes share.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Code {
    /// The id of the list that `blocks` indexes.
    pub list: String,
    /// In ascending order.
    pub blocks: Vec<u32>,
}

impl Code {
    /// How many of its blocks `other` lacks.
    pub(crate) fn beyond(&self, other: &Code) -> usize {
        self.blocks.iter().filter(|block| other.blocks.binary_search(block).is_err()).count()
    }
}

/// What another build makes of a case. A build that cannot run it gives no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    /// Whether it has a fault of the same kind there.
    pub fails: bool,
    /// Whether that build is of the same major release, and so differs by few commits.
    pub same_release: bool,
}

impl Answer {
    /// Whether some build fails on one of two cases and passes the other. Then they are different bugs.
    pub fn part(one: &BTreeMap<String, Answer>, other: &BTreeMap<String, Answer>) -> bool {
        one.iter()
            .any(|(build, answer)| other.get(build).is_some_and(|it| it.fails != answer.fails))
    }
}
