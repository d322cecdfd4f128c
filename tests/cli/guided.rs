//! Coverage: `cover`, guided campaigns, artifacts of cargo-fuzz, and `doctor`.

use crate::support::{backedge, backedge_in, command, data, project};
use serde_json::Value;
use std::path::Path;

fn cover(dir: &Path, args: &[&str]) -> Value {
    backedge_in(dir, &[&["cover", "--json"], args].concat()).expect(0).json()
}

fn reached(count: &Value) -> u64 {
    count["reached"].as_u64().unwrap()
}

fn fuzz(dir: &Path, args: &[&str]) -> crate::support::Ran {
    backedge_in(
        dir,
        &[&["fuzz", "--seed", "1", "--jobs", "1", "--no-reduce", "--json"], args].concat(),
    )
    .expect(0)
}

#[test]
fn cover_credits_the_pass_that_ran() {
    let file = data("triggers/loop-flatten.ll");
    let here = Path::new(".");
    let flattened = cover(here, &[&file, "--passes", "loop(loop-flatten)"]);
    let rotated =
        cover(here, &[&file, "--passes", "loop(loop-rotate)", "--missed-in", "loop-flatten"]);
    assert!(
        reached(&flattened["passes"]["loop-flatten"])
            > 50 + reached(&rotated["passes"]["loop-flatten"])
    );
    assert!(reached(&flattened) < flattened["blocks"].as_u64().unwrap() / 10);
    assert!(rotated["never_entered"][0]["function"].as_str().unwrap().contains("Flatten"));
}

#[test]
fn a_guided_campaign_keeps_the_inputs_that_reach_its_blocks() {
    let dir = tempfile::tempdir().unwrap();
    fuzz(dir.path(), &["--guided", "--cases", "60", "--out", "out"]);
    let first = reached(&cover(dir.path(), &["out"]));
    assert!(first > 15_000, "{first}");
    assert!(reached(&cover(dir.path(), &["out", "--replay"])) > first * 9 / 10);

    assert_eq!(
        fuzz(dir.path(), &["--guided", "--cases", "90", "--out", "out"]).json()["resumed"],
        60
    );
    assert!(reached(&cover(dir.path(), &["out"])) > first);
}

#[test]
fn counting_blocks_changes_nothing_in_a_plain_campaign() {
    let dir = tempfile::tempdir().unwrap();
    let plain = fuzz(dir.path(), &["--cases", "100", "--out", "plain"]);
    let counted = fuzz(dir.path(), &["--cases", "100", "--out", "counted", "--coverage"]);
    assert_eq!(
        (plain.findings(), &plain.json()["passes"]),
        (counted.findings(), &counted.json()["passes"])
    );
    let [replayed, recorded] = ["plain", "counted"].map(|out| reached(&cover(dir.path(), &[out])));
    assert!(replayed.abs_diff(recorded) < recorded / 10, "{replayed} and {recorded}");
}

#[test]
#[ignore = "needs opt-22"]
fn without_blocks_features_guide() {
    let dir = tempfile::tempdir().unwrap();
    let ran = fuzz(dir.path(), &["--guided", "--cases", "20", "--llvm", "opt-22", "--out", "out"]);
    assert!(ran.stderr.contains("blocks are not counted"));
    assert!(dir.path().join("out/corpus").read_dir().unwrap().count() >= 5);
    assert!(
        backedge_in(dir.path(), &["cover", "out", "--llvm", "opt-22"])
            .expect(2)
            .stderr
            .contains("through opt")
    );
}

#[test]
fn an_artifact_becomes_a_finding_under_the_targets_settings() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("crash-1"), [200; 500]).unwrap();
    let with_passes = |passes| -> crate::support::Ran {
        let mut artifact = command(&["artifact", "crash-1", "--json"]);
        artifact.current_dir(&dir).env("BACKEDGE_PASSES", passes).output().unwrap().into()
    };
    assert_eq!(with_passes("function(lcssa)").expect(0).findings(), []);
    let ran = with_passes("function(trigger-verifier-error)").expect(1);
    assert_eq!(ran.findings(), [("invalid-ir".to_owned(), "trigger-verifier-error".to_owned())]);
    assert!(
        dir.path()
            .join(ran.json()["findings"][0]["dir"].as_str().unwrap())
            .join("input.ll")
            .exists()
    );
}

#[test]
fn doctor_describes_an_llvm_or_says_what_is_missing() {
    let library = backedge_driver::Llvm::find(None, &[]).unwrap();
    let report = backedge(&["doctor", "--json", "--llvm", library.path().to_str().unwrap()])
        .expect(0)
        .json();
    assert_eq!(report["llvms"][0]["version"], library.version().to_string());
    assert!(report["llvms"][0]["targets"].as_array().unwrap().contains(&"x86-64".into()));

    let lost: crate::support::Ran =
        command(&["doctor"]).env("PATH", project("docs")).output().unwrap().into();
    assert!(lost.expect(2).stderr.contains("found no LLVM"));
}
