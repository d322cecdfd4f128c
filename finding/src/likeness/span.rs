//! Whether a case lies within the span of a bug: between what its cases all have, and what any of them has.
//!
//! The shares were chosen on cases whose bug is told by a patch to LLVM, or is model-labelled.
//! `benches/identity.py` measures both mistakes.

use super::{Likeness, is_not_about_cost};
use crate::{Answer, Evidence, Feature};
use backedge_oracle::{Kind, Misbehaviour, Symptom};
use std::collections::BTreeSet;

/// By how much a run may depart from those of a bug, in percent of its blocks.
#[derive(Clone, Copy)]
struct Tolerance {
    /// For blocks that none of them runs.
    extra: usize,
    /// For blocks that they all run, and it does not.
    missing: usize,
}

/// This many blocks differ by chance, as hash tables fill.
const SPARE_BLOCKS: usize = 8;
/// With nothing else to go by.
const PLAIN: Tolerance = Tolerance { extra: 2, missing: 2 };
/// One case alone does not tell which of its blocks the bug needs, and a simpler one takes fewer paths.
const PLAIN_WITH_ONE: Tolerance = Tolerance { missing: 15, ..PLAIN };
/// A run of this many blocks is mostly cost models, which take other paths for each target and type.
const MANY_BLOCKS: usize = 4000;
const EXTRA_PERCENT_OF_MANY: usize = 4;
/// Where a feature, a rare symptom or the edit that lost a form agrees too.
const BACKED: Tolerance = Tolerance { extra: 20, missing: 20 };
/// Where a feature differs that may only steer the case into the same code.
const STEERED: Tolerance = Tolerance { extra: 1, missing: 1 };

impl Evidence {
    /// Whether this case has all that the cases `of_one_bug` share, and nothing that none of them has.
    pub fn lies_among(&self, of_one_bug: &[&Evidence]) -> bool {
        let own = self.telling_features(is_not_about_cost);
        let is_peer = |it: &&&Evidence| {
            let mut needed = it.telling_features(is_not_about_cost).into_iter();
            self.likeness(it) >= Likeness::Similar
                && it.reduced
                && !it.is_placed()
                && (it.fault.severity, it.has_victim()) == (self.fault.severity, self.has_victim())
                && !Answer::part(&self.answers, &it.answers)
                && (self.code_and_that_of(it).is_some() || self.code.is_none() && it.code.is_none())
                && (!self.is_of_upkeep() || self.adds_branch() == it.adds_branch())
                && needed.all(|it| it.may_be_incidental() || own.contains(it))
        };
        let peers = Vec::from_iter(of_one_bug.iter().filter(is_peer).copied());
        self.reduced
            && peers.len() > 1
            && peers.iter().any(|it| self.shows_as(it))
            && if self.code.is_some() { self.fits(&peers) } else { self.is_written_like(&peers) }
    }

    /// Whether its features and its code lie between what `peers` all have and what any of them has.
    pub(super) fn fits(&self, peers: &[&Evidence]) -> bool {
        let own = self.telling_features(is_not_about_cost);
        let needed = Vec::from_iter(peers.iter().map(|it| it.telling_features(is_not_about_cost)));
        let odd = Strays::of(&own, &needed);
        let mut odd = odd.extra.iter().chain(&odd.missing).peekable();
        let mut shared = own
            .iter()
            .filter(|it| it.is_telling() && needed.iter().all(|set| set.contains(*it)))
            .peekable();
        let blocks =
            |of: &Evidence| BTreeSet::from_iter(of.code.iter().flat_map(|it| it.blocks.clone()));
        let ran = blocks(self);
        // Any instruction can be the one that ends up in the wrong place.
        let only_steers = |it: &&Feature| {
            matches!(it, Feature::Flag(_) | Feature::Parameter(_))
                || self.fault.kind == Kind::InvalidIr && it.may_be_incidental()
        };
        let tolerance = if odd.peek().is_none() {
            let plain = if peers.len() == 1 { PLAIN_WITH_ONE } else { PLAIN };
            if shared.peek().is_some() || self.has_rare_symptom() || self.is_of_upkeep() {
                BACKED
            } else if ran.len() > MANY_BLOCKS {
                Tolerance { extra: EXTRA_PERCENT_OF_MANY, ..plain }
            } else {
                plain
            }
        } else if odd.clone().all(|it| it.may_be_incidental())
            && shared.any(|it| !it.may_be_incidental())
        {
            BACKED
        } else if odd.all(only_steers) {
            STEERED
        } else {
            return false;
        };
        let Strays { extra, missing } =
            Strays::of(&ran, &Vec::from_iter(peers.iter().map(|it| blocks(it))));
        let allowed = |percent: usize| SPARE_BLOCKS.max(ran.len() * percent / 100);
        extra.len() <= allowed(tolerance.extra) && missing.len() <= allowed(tolerance.missing)
    }

    /// The same for a pass that cannot be traced, by its programs and its edits, with nothing to spare.
    fn is_written_like(&self, peers: &[&Evidence]) -> bool {
        fn texts(of: &Evidence) -> BTreeSet<&String> {
            of.outline.iter().chain(&of.written).chain(&of.edited).collect()
        }
        let needed = Vec::from_iter(peers.iter().map(|it| it.telling_features(|_| true)));
        Strays::of(&self.telling_features(|_| true), &needed).is_empty()
            && Strays::of(&texts(self), &Vec::from_iter(peers.iter().map(|it| texts(it))))
                .is_empty()
    }

    /// Whether few bugs of one pass go wrong in this way.
    fn has_rare_symptom(&self) -> bool {
        use Misbehaviour::*;
        matches!(
            self.fault.symptom,
            Some(Symptom::Misbehaves(DivisionTraps | EndlessLoopEnds | Undefined(_)))
        )
    }
}

/// How a set departs from some others.
struct Strays<T> {
    /// Its members that none of them has.
    extra: Vec<T>,
    /// What they all have, and it lacks.
    missing: Vec<T>,
}

impl<T: Ord + Copy> Strays<T> {
    fn of(own: &BTreeSet<T>, others: &[BTreeSet<T>]) -> Strays<T> {
        let is_unheard_of = |member: &T| !others.iter().any(|it| it.contains(member));
        let is_shared = |member: &T| others.iter().all(|it| it.contains(member));
        let lacked = others.iter().take(1).flat_map(|first| first.difference(own));
        Strays {
            extra: own.iter().copied().filter(is_unheard_of).collect(),
            missing: lacked.copied().filter(is_shared).collect(),
        }
    }

    fn is_empty(&self) -> bool {
        self.extra.is_empty() && self.missing.is_empty()
    }
}
