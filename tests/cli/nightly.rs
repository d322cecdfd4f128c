//! Runs the commands of the shipped workflow and Slurm script, as their schedulers would.

use crate::support::{Ran, project};
use std::fs;
use std::path::Path;
use std::process::Command;

/// Runs bash in `dir`, with the built command on the PATH.
pub fn bash(dir: &Path, args: &[&str], env: &[(&str, &str)]) -> Ran {
    let built = Path::new(env!("CARGO_BIN_EXE_backedge")).parent().unwrap().to_owned();
    let path = std::env::join_paths(
        [built].into_iter().chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())),
    );
    let mut bash = Command::new("bash");
    bash.args(args).current_dir(dir).env("PATH", path.unwrap()).envs(env.iter().copied());
    bash.output().unwrap().into()
}

/// The script of the workflow's step `name`.
fn step(name: &str) -> String {
    let workflow = fs::read_to_string(project(".github/workflows/nightly.yml")).unwrap();
    let (_, rest) = workflow.split_once(&format!("- name: {name}\n        run: |\n")).unwrap();
    rest.lines().map_while(|line| line.strip_prefix("          ")).collect::<Vec<_>>().join("\n")
}

/// A merge fails if the few cases met a new bug, which is no fault of the scripts.
fn assert_merged(ran: Ran, merged: &Path) {
    assert!(ran.status == 0 || ran.status == 1, "{ran:#?}");
    let campaign: serde_json::Value =
        serde_json::from_slice(&fs::read(merged.join("campaign.json")).unwrap()).unwrap();
    let shards: Vec<_> = campaign["runs"]
        .as_array()
        .unwrap()
        .iter()
        .map(|run| run["shard"].as_str().unwrap())
        .collect();
    assert_eq!(shards, ["1/2", "2/2"]);
    assert!(merged.join("index.html").is_file());
}

#[test]
fn the_workflow_fuzzes_merges_and_writes_its_summary() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    fs::create_dir_all(dir.join("findings/known")).unwrap();
    fs::create_dir(dir.join("shards")).unwrap();
    for shard in ["1", "2"] {
        let env = [
            ("RELEASE", "toolchain"),
            ("SEED", "16843009123"),
            ("SHARD", shard),
            ("SHARDS", "2"),
            ("TIME", "2s"),
        ];
        let ran = bash(dir, &["-ec", &step("Fuzz")], &env);
        // On a busy machine the time can pass before any case has run.
        assert!(ran.status == 0 || ran.status == 3, "{ran:#?}");
        fs::rename(dir.join("shard"), dir.join("shards").join(shard)).unwrap();
    }
    assert_merged(
        bash(dir, &["-ec", &step("Merge")], &[("GITHUB_STEP_SUMMARY", "summary")]),
        &dir.join("merged"),
    );
    assert!(fs::read_to_string(dir.join("summary")).unwrap().contains("cases"));
}

#[test]
fn the_slurm_script_fuzzes_and_merges() {
    let dir = tempfile::tempdir().unwrap();
    let script = project("nightly/slurm.sh");
    let script = script.to_str().unwrap();
    for task in ["1", "2"] {
        let env = [
            ("SLURM_ARRAY_JOB_ID", "77"),
            ("SLURM_ARRAY_TASK_ID", task),
            ("SLURM_ARRAY_TASK_COUNT", "2"),
        ];
        bash(dir.path(), &[script, "shard", "the results", "--cases", "20", "--no-reduce"], &env)
            .expect(0);
    }
    assert_merged(
        bash(dir.path(), &[script, "merge", "the results"], &[]),
        &dir.path().join("the results/merged"),
    );
}
