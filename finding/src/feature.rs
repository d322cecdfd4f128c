//! What is unusual about a case, and how much that says of its bug.

use serde::{Deserialize, Serialize};
use std::fmt;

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
    /// A sort of instruction that only computes or branches, or a family of intrinsics.
    Operation(String),
    /// A sort of instruction that a pass may not move, merge or redirect at will, such as `invoke`.
    Barrier(String),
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
    /// The use that breaks LCSSA form or dominance is in a phi.
    BadUseInPhi,
    /// That use is in another instruction.
    BadUseOutsidePhi,
    /// The analysis that the pass at fault left stale, by its name in a pipeline.
    Stale(String),
}

impl Feature {
    /// Whether it belongs to the command, and not to the program.
    pub fn is_of_command(&self) -> bool {
        matches!(
            self,
            Feature::Flag(_) | Feature::Cost(_) | Feature::Pass(_) | Feature::Parameter(_)
        )
    }

    /// Whether it only overrules or feeds a cost model. What that lets through shows in the code that runs.
    pub(crate) fn is_about_cost(&self) -> bool {
        const HINTS: [&str; 5] =
            [".count", "vectorize.width", "vectorize.enable", "distribute.enable", "prof"];
        match self {
            Feature::Metadata(name) => HINTS.iter().any(|hint| name.ends_with(hint)),
            _ => matches!(self, Feature::Cost(_)),
        }
    }

    /// Whether it tells how the fault shows, and not what brings it about.
    pub(crate) fn is_of_fault(&self) -> bool {
        matches!(self, Feature::BadUseInPhi | Feature::BadUseOutsidePhi)
    }

    /// Whether it is looked for only once a case is reduced.
    pub(crate) fn is_of_reduced_case(&self) -> bool {
        use Feature::*;
        matches!(self, Poison | SkippedLoop | EndlessRun | LongRun | Stale(_))
    }

    /// Whether a reduction often ends with it only because no single edit takes it out.
    pub(crate) fn may_be_incidental(&self) -> bool {
        use Feature::*;
        matches!(self, Operation(_) | Poison | SkippedLoop | EndlessRun | LongRun)
    }

    /// Whether it narrows down the bug. Every case of some passes has an irreducible cycle.
    pub(crate) fn is_telling(&self) -> bool {
        !self.is_of_fault() && *self != Feature::Irreducible
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Feature::Flag(name) => write!(f, "-{name}"),
            Feature::Pass(name) => write!(f, "the pass {name}"),
            Feature::Parameter(name) => write!(f, "<{name}>"),
            Feature::Metadata(name) => write!(f, "!{name}"),
            Feature::Cost(name)
            | Feature::InstFlag(name)
            | Feature::Operation(name)
            | Feature::Barrier(name) => f.write_str(name),
            Feature::Stale(name) => write!(f, "a stale {name}"),
            Feature::BadUseInPhi => f.write_str("the bad use in a phi"),
            Feature::BadUseOutsidePhi => f.write_str("the bad use outside a phi"),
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
