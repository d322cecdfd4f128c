//! Real bugs of LLVM's: each must be reported on a release that has it, and not on one that does not.

use crate::support::{Fixture, Ran, backedge};

fn releases(bug: &Fixture, key: &str) -> Vec<u32> {
    bug.header(key).split_whitespace().map(|release| release.parse().unwrap()).collect()
}

fn blamed_for(kind: &str, ran: &Ran) -> Vec<String> {
    ran.findings().into_iter().filter(|it| it.0 == kind).map(|(_, pass)| pass).collect()
}

/// What is wrong with the answer for `bug`, if anything.
fn misjudgement(bug: &Fixture, is_bad: bool, llvm: &[&str]) -> Option<String> {
    let ran = bug.check(&[llvm, &["--timeout", "1"]].concat());
    let blamed = blamed_for(bug.header("kind"), &ran);
    let mut culprits = bug.header("seen-after").split_whitespace().chain([bug.header("culprit")]);
    let is_right = if is_bad {
        culprits.any(|pass| blamed.iter().any(|it| it == pass))
    } else {
        blamed.is_empty()
    };
    (!is_right || ran.status == 2)
        .then(|| format!("{} {llvm:?}: {:?} {}", bug.name, ran.findings(), ran.stderr))
}

fn on_newest(key: &str) -> Vec<String> {
    let judge = |bug: &Fixture| {
        let release = releases(bug, key).into_iter().max()?.to_string();
        misjudgement(bug, key == "bad", &["--llvm", &release])
    };
    Fixture::all("known-bugs").iter().filter_map(judge).collect()
}

#[test]
#[ignore = "needs LLVM 15 to 22"]
fn each_bug_is_reported_on_its_newest_bad_release() {
    assert_eq!(on_newest("bad"), [""; 0]);
}

#[test]
#[ignore = "needs LLVM 15 to 22"]
fn no_bug_is_reported_on_its_newest_good_release() {
    assert_eq!(on_newest("good"), [""; 0]);
}

/// A release that the file lists neither as bad nor as good may answer either way, but must answer.
fn on_the_default_llvm(name: &str) {
    let bug = Fixture::open(&format!("known-bugs/{name}.ll"));
    let ran = bug.check(&[]);
    assert_ne!(ran.status, 2, "{}", ran.stderr);
    let version = ran.json()["llvm"]["version"].as_str().unwrap().to_owned();
    let release: u32 = version.split('.').next().unwrap().parse().unwrap();
    for (key, is_bad) in [("bad", true), ("good", false)] {
        if releases(&bug, key).contains(&release) {
            assert_eq!(misjudgement(&bug, is_bad, &[]), None);
        }
    }
}

#[test]
fn a_loop_pass_that_loses_a_form_is_blamed() {
    on_the_default_llvm("lsr-split-exit-edge");
    on_the_default_llvm("deletion-inner-exit-shared");
}

#[test]
fn a_use_after_free_in_a_loop_pass_is_a_crash() {
    on_the_default_llvm("fusion-peel-guarded");
}

#[test]
#[ignore = "needs LLVM 17 and 18"]
fn the_poisoned_heap_exposes_a_use_after_free_that_opt_survives() {
    let bug = Fixture::open("known-bugs/fusion-peel-guarded.ll");
    for release in ["17", "18"] {
        assert_eq!(misjudgement(&bug, true, &["--llvm", release]), None);
    }
}

#[test]
fn a_barrier_that_a_pass_splits_between_lanes_is_divergence() {
    on_the_default_llvm("peel-splits-barrier");
}

#[test]
fn loop_info_that_a_pass_only_claims_to_keep_is_stale() {
    on_the_default_llvm("idiom-vectorize-nested-search");
}

#[test]
fn mustprogress_that_reaches_an_endless_loop_has_moved() {
    on_the_default_llvm("mustprogress-reaches-spin-loop");
}

#[test]
fn the_other_structural_oracles_fire_on_real_bugs() {
    for name in [
        "interchange-stale-disposition",
        "interchange-chained-exit-phis",
        "peel-domtree-child-order",
    ] {
        on_the_default_llvm(name);
    }
}

#[test]
#[ignore = "needs LLVM 16 and 22"]
fn blame_inside_an_adaptor_skips_the_innocent_passes_around_the_culprit() {
    let bug = Fixture::open("known-bugs/interchange-stale-disposition.ll");
    let passes = "loop(loop-instsimplify,loop-interchange,no-op-loop)";
    // LLVM 16 cannot be stopped inside an adaptor, so its pipeline is cut instead.
    for release in ["16", "22"] {
        let ran = backedge(&["check", &bug.path, "--json", "--passes", passes, "--llvm", release]);
        assert_eq!(blamed_for("stale-scev", &ran), ["loop-interchange"], "{release}");
    }
}
