//! The one definition of "the same bug".
//!
//! Two reproducers are compared by what one build did with each. A crash or a hang is its place in LLVM.
//! Any other fault is its pass and symptom, what the reduced case needs, and the blocks of the pass that
//! ran. Another build that passes only one of the two parts them, whatever else agrees.
//!
//! A wrong "same" hides a bug and a wrong "different" costs a folder, so doubt means different. What this
//! can miss: two missing checks in one transform, whose cases need the same features and which no other
//! build at hand tells apart, run the same code.

mod span;
#[cfg(test)]
mod tests;

use crate::{Answer, Code, Evidence, Feature};
use backedge_case::passes;
use backedge_oracle::{Kind, Severity, Symptom};
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// How one reproducer stands to another, from the least alike on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// Nothing ties them.
    Different,
    /// The same kind of fault in the same pass, and no more.
    Similar,
    /// One is not reduced, and nothing that is known of it tells them apart.
    Indistinct,
    /// Errors in the same code, which another build of the same release is free of. They share a folder
    /// if both are new, but one never makes the other known.
    SameRegression,
    /// The evidence agrees.
    Same,
}

/// Of two warnings or regressions, one run need only lie within the other, but for this share of it.
const OUTSIDE_PERCENT: usize = 20;
/// The same for a fault in a form or an analysis.
const OUTSIDE_PERCENT_OF_UPKEEP: usize = 8;

impl Evidence {
    /// How this case stands to `stored`.
    pub fn likeness(&self, stored: &Evidence) -> Likeness {
        let ends_alike = self.is_fatal_to_victim() && stored.is_fatal_to_victim();
        let is_similar =
            self.culprit == stored.culprit && (ends_alike || self.fault.kind == stored.fault.kind);
        if Answer::part(&self.answers, &stored.answers) {
            return if is_similar { Likeness::Similar } else { Likeness::Different };
        }
        let by_site = self.is_placed() && stored.is_placed();
        let is_alike = is_similar && !by_site && self.shows_as(stored);
        let is_reduced = self.reduced && stored.reduced;
        if by_site && self.fault.is_at_site_of(&stored.fault)
            || is_alike && is_reduced && self.takes_the_path_of(stored)
        {
            Likeness::Same
        } else if is_reduced && self.regressed_with(stored) {
            Likeness::SameRegression
        } else if is_alike && !is_reduced {
            Likeness::Indistinct
        } else if is_similar {
            Likeness::Similar
        } else {
            Likeness::Different
        }
    }

    /// A higher number for a case that a reader should compare it with first.
    pub fn nearness(&self, stored: &Evidence) -> impl Ord + Copy + use<> {
        let [own, needed] = [self, stored].map(|it| it.telling_features(is_not_about_cost));
        let apart =
            self.code_and_that_of(stored).map_or(usize::MAX, |(a, b)| a.beyond(b) + b.beyond(a));
        let shared = own.intersection(&needed).count();
        (
            self.likeness(stored),
            self.shows_as(stored),
            shared,
            Reverse(apart),
            needed.is_subset(&own),
        )
    }

    /// The likeness with its grounds, for a log.
    pub fn comparison(&self, stored: &Evidence) -> String {
        let features = self.required_features.symmetric_difference(&stored.required_features);
        let features = Vec::from_iter(features.map(Feature::to_string));
        let code = self.code_and_that_of(stored).map_or("not traced".to_owned(), |(own, other)| {
            format!("+{} -{} of {}", own.beyond(other), other.beyond(own), other.blocks.len())
        });
        format!(
            "{:?}; same symptom: {}; same site: {}; another build parts them: {}; only one needs: {features:?}; blocks: {code}",
            self.likeness(stored),
            self.fault.symptom == stored.fault.symptom,
            self.fault.is_at_site_of(&stored.fault),
            Answer::part(&self.answers, &stored.answers),
        )
    }

    /// Whether this unreduced case has all that `stored` needs, so that a reduction may show them to be one.
    pub fn may_reduce_to(&self, stored: &Evidence) -> bool {
        let shows_unreduced =
            |it: &Feature| !it.is_of_command() && !it.is_about_cost() && !it.is_of_reduced_case();
        let [own, needed] = [self, stored].map(|it| it.telling_features(shows_unreduced));
        self.fault.symptom == stored.fault.symptom
            && !Answer::part(&self.answers, &stored.answers)
            && (needed.is_empty() || !needed.is_disjoint(&own))
    }

    /// Whether its place in LLVM names the bug. Where a pass trips over another's fault, it does not.
    pub fn is_placed(&self) -> bool {
        self.fault.site.is_some() && !self.has_victim()
    }

    /// Whether it shows in another pass than the one at fault.
    pub fn has_victim(&self) -> bool {
        self.culprit != self.fault.pass
    }

    /// Whether a stale analysis brings its victim to a crash, a hang or invalid IR is chance.
    fn is_fatal_to_victim(&self) -> bool {
        self.has_victim() && matches!(self.fault.kind, Kind::Crash | Kind::Hang | Kind::InvalidIr)
    }

    fn shows_as(&self, other: &Evidence) -> bool {
        self.has_victim() == other.has_victim()
            && (self.has_victim() || self.fault.symptom == other.fault.symptom)
    }

    /// Whether it is a failed assertion, which a build without assertions passes whatever its code.
    fn is_assertion(&self) -> bool {
        self.fault.site.as_ref().is_some_and(|site| site.assertion.is_some())
    }

    /// Whether the pass failed to keep a form or an analysis. That goes with one edit, and not with whatever
    /// else the pass computes for the case.
    fn is_of_upkeep(&self) -> bool {
        use Kind::*;
        !self.has_victim()
            && matches!(
                self.fault.kind,
                Lcssa | StaleDomtree | StaleLoopinfo | StaleScev | Worklist | Nondeterminism
            )
    }

    fn adds_branch(&self) -> bool {
        self.edited.contains("+br")
    }

    /// Nearly any operation serves to show a warning or a fault of upkeep, so only the command tells there.
    /// Where there is a victim, most of the case is for that.
    fn telling_features(&self, is_wanted: fn(&Feature) -> bool) -> BTreeSet<&Feature> {
        let is_error = self.fault.kind.severity() == Severity::Error && !self.is_of_upkeep();
        let tells = |feature: &&Feature| match self.has_victim() && self.code.is_some() {
            true => matches!(feature, Feature::Stale(_)),
            false => {
                is_wanted(feature) && (is_error || feature.is_of_command() || feature.is_of_fault())
            }
        };
        self.required_features.iter().filter(tells).collect()
    }

    fn takes_the_path_of(&self, stored: &Evidence) -> bool {
        if self.fault.kind == Kind::MissedUnroll {
            // The fault is in what did not run, and any of LLVM's passes can set the stage for it.
            let is_newcomer =
                |it: &Feature| matches!(it, Feature::Pass(name) if passes::by_name(name).is_none());
            return self.telling_features(is_newcomer) == stored.telling_features(is_newcomer);
        }
        let code = self.code_and_that_of(stored);
        // What a cost model lets through shows in the code that ran.
        let tells = if code.is_some() { is_not_about_cost } else { |_: &Feature| true };
        let [own, needed] = [self, stored].map(|it| it.telling_features(tells));
        let is_warning = self.fault.kind.severity() == Severity::Warning;
        match code {
            Some(_) if !self.is_of_upkeep() && (self.has_victim() || !is_warning) => {
                self.fits(&[stored])
            }
            _ if own != needed => false,
            Some((code, other)) if self.is_of_upkeep() => {
                self.adds_branch() == stored.adds_branch()
                    && one_lies_within(code, other, OUTSIDE_PERCENT_OF_UPKEEP)
            }
            Some((code, other)) => one_lies_within(code, other, OUTSIDE_PERCENT),
            None if is_warning => true,
            None => {
                let is_quoted = self.fault.kind == Kind::InvalidIr
                    && matches!(self.fault.symptom, Some(Symptom::LlvmSays(_)));
                (&self.written, &self.edited) == (&stored.written, &stored.edited)
                    && (is_quoted && own.iter().any(|it| it.is_telling())
                        || self.outline == stored.outline)
            }
        }
    }

    fn regressed_with(&self, other: &Evidence) -> bool {
        let is_clean = |answer: &Answer| answer.same_release && !answer.fails;
        let mut clean = self.answers.iter().filter(|(_, answer)| is_clean(answer));
        self.culprit == other.culprit
            && [self, other]
                .iter()
                .all(|it| it.fault.severity == Severity::Error && !it.is_assertion())
            && clean.any(|(build, _)| other.answers.get(build).is_some_and(is_clean))
            && self
                .code_and_that_of(other)
                .is_some_and(|(own, other)| one_lies_within(own, other, OUTSIDE_PERCENT))
    }

    fn code_and_that_of<'a>(&'a self, other: &'a Evidence) -> Option<(&'a Code, &'a Code)> {
        self.code.as_ref().zip(other.code.as_ref()).filter(|(own, other)| own.list == other.list)
    }
}

fn is_not_about_cost(feature: &Feature) -> bool {
    !feature.is_about_cost()
}

fn one_lies_within(one: &Code, other: &Code, but_for_percent: usize) -> bool {
    let lies_within = |a: &Code, b: &Code| 100 * a.beyond(b) <= but_for_percent * a.blocks.len();
    lies_within(one, other) || lies_within(other, one)
}
