//! From the C++ classes that LLVM logs to the names in a pipeline.

use backedge_case::{Level, Pipeline, passes};
use backedge_ir::Name;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// Rows of level, name and class, for every pass of every release. `scripts/list-classes.py` writes it.
const TABLE: &str = include_str!("classes.txt");

/// They only run other passes, which are logged too.
const WRAPPERS: &[&str] = &[
    "ModuleInlinerWrapperPass",
    "DevirtSCCRepeatedPass",
    "CoroConditionalWrapper",
    "RepeatedPass<",
    "RequireAnalysisPass<",
    "InvalidateAnalysisPass<",
    "InvalidateAllAnalysesPass",
];

/// Polly's passes, which `opt` does not list.
const POLLY: &[(&str, &str)] = &[
    ("polly", "polly::PollyFunctionPass"),
    ("polly-custom", "polly::PollyFunctionPass"),
    ("polly", "polly::PollyModulePass"),
    ("polly-custom", "polly::PollyModulePass"),
    ("polly-prepare", "polly::CodePreparationPass"),
];

fn rows() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    TABLE.lines().filter_map(|row| {
        let (level, rest) = row.split_once(' ')?;
        rest.split_once(' ').map(|(name, class)| (level, name, class))
    })
}

/// What a logged class is to a trace.
#[derive(Debug, PartialEq, Eq)]
pub enum Role {
    /// A pass that may change the IR, with its name.
    Step(Name),
    /// A printer or a verifier, with its whole name, such as `print<domtree>`.
    Probe(Name),
    /// Part of the pass manager.
    Wrapper,
}

/// The role of `class`. Of several names for one class, it has the one that `pipeline` uses.
pub fn role(class: &str, pipeline: &Pipeline) -> Role {
    static NAMES: LazyLock<FxHashMap<&str, Vec<&str>>> = LazyLock::new(|| {
        let known =
            passes::all().flat_map(|pass| pass.classes.iter().map(|&class| (pass.name, class)));
        let mut names = FxHashMap::<_, Vec<_>>::default();
        for (name, class) in
            known.chain(POLLY.iter().copied()).chain(rows().map(|(_, name, class)| (name, class)))
        {
            let names = names.entry(class).or_default();
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    });
    if WRAPPERS.iter().any(|wrapper| class.starts_with(wrapper)) {
        return Role::Wrapper;
    }
    let name = match NAMES.get(class).map(Vec::as_slice) {
        None => class,
        Some([name]) => name,
        Some(names) => {
            let used = pipeline.passes();
            names
                .iter()
                .find(|&&name| used.iter().any(|pass| pass.name == name))
                .unwrap_or(&names[0])
        }
    };
    let bare = name.split('<').next().unwrap_or(name);
    if bare == "print" || bare == "verify" || bare.starts_with("print-") {
        Role::Probe(name.into())
    } else {
        Role::Step(if name == class { name } else { bare }.into())
    }
}

/// The outermost level at which some release has a pass of this name.
pub fn level_of(name: &str) -> Option<Level> {
    static LEVELS: LazyLock<FxHashMap<&str, Level>> = LazyLock::new(|| {
        let mut levels = FxHashMap::default();
        for (level, name, _) in rows() {
            let level = match level {
                "module" => Level::Module,
                "cgscc" => Level::Cgscc,
                "function" => Level::Function,
                _ => Level::Loop,
            };
            levels
                .entry(name)
                .and_modify(|known: &mut Level| *known = level.min(*known))
                .or_insert(level);
        }
        levels
    });
    LEVELS.get(name).copied()
}
