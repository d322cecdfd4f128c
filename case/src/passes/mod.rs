//! What is known of each of LLVM's passes, as data: names, adaptor, releases, promises and options.

mod loops;
mod others;

use crate::{Element, Level, Pipeline};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::RangeInclusive;

/// The major versions of LLVM that have something.
pub type Releases = RangeInclusive<u32>;

/// The end of a range of releases that is still open.
const LATEST: u32 = u32::MAX;
const EVERY: Releases = 0..=LATEST;

/// One pass.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PassInfo {
    /// Its name in a pipeline.
    pub name: &'static str,
    /// The names of its C++ class, which dumps and the pass gate may give instead.
    pub classes: &'static [&'static str],
    /// What it runs on.
    pub level: Level,
    /// Whether it is a loop pass that runs only on outermost loops.
    pub nest: bool,
    /// What it is to backedge.
    pub role: Role,
    /// Which loop adaptor it can run in.
    pub memory_ssa: MemorySsa,
    /// The releases that have it.
    pub releases: Releases,
    /// What it promises of LCSSA form.
    pub lcssa: Promise,
    /// What it promises of LoopSimplify form.
    pub simplify_form: Promise,
    /// Whether `clang -O3` runs it, on some target.
    pub tier: Tier,
    /// What may stand between `<` and `>`.
    pub params: &'static [Setting],
    /// Command-line flags that steer it and keep the program's meaning.
    pub flags: &'static [Setting],
}

/// What a pass is to backedge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It transforms loops, and so is under test.
    LoopTransform,
    /// Generated pipelines put it between loop transforms.
    CleanUp,
    /// It is only met inside a larger pipeline.
    Other,
}

/// How a loop pass stands to the `loop-mssa` adaptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemorySsa {
    /// It aborts under plain `loop`.
    Required,
    /// It runs under either adaptor.
    Allowed,
    /// It does not update MemorySSA, so `loop-mssa` aborts once it changes something.
    Fatal,
}

/// What a pass promises of a canonical form of loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Promise {
    /// Nothing.
    None,
    /// If the function had the form, it still has.
    Keeps,
    /// The function has the form afterwards, wherever that is possible.
    Establishes,
}

/// How close to everyday compilation a pipeline is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    /// Only passes, parameters and flags that `clang -O3` uses.
    Default,
    /// Anything else.
    #[default]
    Extended,
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Tier::Default => "default",
            Tier::Extended => "extended",
        })
    }
}

/// A parameter or a flag, with the spellings of which a pipeline takes at most one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    /// For a flag, its name with the dash. Empty for a parameter.
    pub name: &'static str,
    /// For a flag, what may follow `=`. For a parameter, its whole text.
    pub values: &'static [&'static str],
    /// The releases that accept every value.
    pub releases: Releases,
    /// Whether `clang -O3` uses it.
    pub tier: Tier,
    /// In how many of a hundred generated pipelines with the pass it is set.
    pub percent: u8,
    /// Whether it is a `cl::list`. Once given and reset, such a flag adds to its default list and no longer
    /// replaces it.
    pub is_list: bool,
}

impl Setting {
    /// The setting with `value`, as it is written.
    pub fn spell(&self, value: &str) -> String {
        if self.name.is_empty() { value.to_owned() } else { format!("{}={value}", self.name) }
    }

    const fn releases(mut self, releases: Releases) -> Setting {
        self.releases = releases;
        self
    }

    const fn since(self, release: u32) -> Setting {
        self.releases(release..=LATEST)
    }

    const fn list(mut self) -> Setting {
        self.is_list = true;
        self
    }

    const fn by_default(mut self) -> Setting {
        self.tier = Tier::Default;
        self
    }
}

const fn flag(percent: u8, name: &'static str, values: &'static [&'static str]) -> Setting {
    Setting { name, values, releases: EVERY, tier: Tier::Extended, percent, is_list: false }
}

const fn param(percent: u8, values: &'static [&'static str]) -> Setting {
    flag(percent, "", values)
}

const ON: &[&str] = &["true"];
const OFF: &[&str] = &["false"];
const EITHER: &[&str] = &["true", "false"];

/// A function pass of `clang -O3` that promises nothing; rows of the table say how they differ.
const fn pass(name: &'static str, classes: &'static [&'static str]) -> PassInfo {
    PassInfo {
        name,
        classes,
        level: Level::Function,
        nest: false,
        role: Role::Other,
        memory_ssa: MemorySsa::Allowed,
        releases: EVERY,
        lcssa: Promise::None,
        simplify_form: Promise::None,
        tier: Tier::Default,
        params: &[],
        flags: &[],
    }
}

/// Every pass in the table, the loop transforms first.
pub fn all() -> impl Iterator<Item = &'static PassInfo> + Clone {
    loops::TRANSFORMS.iter().chain(others::CLEAN_UPS).chain(others::REST)
}

/// The pass that a pipeline calls `name`.
pub fn by_name(name: &str) -> Option<&'static PassInfo> {
    all().find(|pass| pass.name == name)
}

/// The pass whose C++ class is `class`. If it was renamed, this is the row of its newest name.
pub fn by_class(class: &str) -> Option<&'static PassInfo> {
    let class = class.strip_prefix("llvm::").unwrap_or(class);
    all().find(|pass| pass.classes.contains(&class))
}

/// The tier of a pipeline with its flags. Printers, verifiers and `require` do not count.
pub fn tier(pipeline: &Pipeline, flags: &[String]) -> Tier {
    let everyday = flags.is_empty() && pipeline.elements.iter().all(is_everyday);
    if everyday { Tier::Default } else { Tier::Extended }
}

fn is_everyday(element: &Element) -> bool {
    if let Some(nested) = &element.nested {
        return nested.iter().all(is_everyday);
    }
    if matches!(&*element.name, "default" | "print" | "verify" | "require" | "invalidate") {
        return true;
    }
    let Some(pass) = by_name(&element.name) else { return false };
    let unusual = |word: &str| {
        pass.params.iter().any(|it| it.tier == Tier::Extended && it.values.contains(&word))
    };
    pass.tier == Tier::Default && !element.params.iter().flat_map(|it| it.split(';')).any(unusual)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_unique_and_classes_lead_back_to_their_pass() {
        for pass in all() {
            assert_eq!(by_name(pass.name), Some(pass));
            for class in pass.classes {
                assert_eq!(by_class(class).unwrap().classes, pass.classes, "{class}");
            }
        }
    }

    #[test]
    fn one_unusual_pass_parameter_or_flag_leaves_the_default_tier() {
        let of = |text: &str, flags: &[String]| tier(&text.parse().unwrap(), flags);
        assert_eq!(
            of("function(loop-mssa(licm),loop-unroll<O3>,print<loops>)", &[]),
            Tier::Default
        );
        assert_eq!(of("default<O2>", &[]), Tier::Default);
        assert_eq!(of("function(loop(indvars,loop-flatten))", &[]), Tier::Extended);
        assert_eq!(of("loop-unroll<O3;runtime>", &[]), Tier::Extended);
        assert_eq!(of("loop(my-pass)", &[]), Tier::Extended);
        assert_eq!(of("loop-unroll", &["-unroll-count=3".into()]), Tier::Extended);
    }
}
