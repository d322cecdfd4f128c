//! What one build of LLVM did with one reproducer.

use crate::Feature;
use backedge_ir::Name;
use backedge_oracle::Fault;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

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
    /// `None` if the build cannot be traced, or the pass is no part of its loop code. It ends with the culprit.
    pub code: Option<Code>,
    /// What other builds make of the reproducer, by their content ids.
    pub answers: BTreeMap<String, Answer>,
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
