//! One folder is one bug, and a new bug is never known.

use crate::plugin::PLUGIN;
use crate::support::{Fixture, Ran, backedge, backedge_in, data, project};
use serde_json::Value;
use std::fs;
use std::path::Path;
use tempfile::{TempDir, tempdir};

fn rows(ran: &Ran) -> Vec<Value> {
    ran.json()["findings"].as_array().unwrap().clone()
}

fn only_row(ran: Ran) -> Value {
    let [row] = &rows(&ran)[..] else { panic!("{ran:#?}") };
    row.clone()
}

fn record(dir: &Path, row: &Value) -> Value {
    let path = dir.join(row["dir"].as_str().unwrap()).join("finding.json");
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn run(dir: &TempDir, line: &str, more: &[&str]) -> Ran {
    backedge_in(dir.path(), &[&Vec::from_iter(line.split(' ')), more, &["--json"]].concat())
}

/// What `file` is on LLVM 22, if only these of the built-in findings are known.
fn against(file: &str, known: &[&str]) -> Value {
    let known = known
        .iter()
        .map(|it| format!("--known={}", project(&format!("findings/known/{it}")).display()));
    let known = Vec::from_iter(known);
    let more = Vec::from_iter(known.iter().map(String::as_str).chain([file]));
    only_row(run(&tempdir().unwrap(), "check --llvm 22 --out out --no-built-in", &more))
}

/// A folder with `patched-opt.sh`.
pub fn patched_tree() -> TempDir {
    let dir = tempdir().unwrap();
    fs::copy(project("tests/plugin/patched-opt.sh"), dir.path().join("opt.sh")).unwrap();
    fs::copy(&*PLUGIN, dir.path().join("faults.so")).unwrap();
    dir
}

/// The bug is live in LLVM 15 to 23.
#[test]
fn a_known_finding_names_its_match_unless_the_list_is_left_out() {
    let bug = Fixture::open("known-bugs/licm-promote-untaken-typed-store.ll");
    let known = only_row(bug.check(&[]).expect(1));
    assert_eq!(known["known_as"]["folder"], "miscompile-licm-b50479a0", "{known}");
    assert!(known["known_as"]["explanation"].as_str().unwrap().contains("tbaa"));
    assert_eq!(only_row(bug.check(&["--no-built-in"]).expect(1))["known"], false);
    assert_eq!(only_row(bug.check(&["--no-reduce"]).expect(1))["known"], false);
}

#[test]
#[ignore = "needs LLVM 22"]
fn another_bug_with_the_signature_of_a_known_one_is_only_similar() {
    let file = data("identity/fusion-different-guards.ll");
    let row =
        against(&file, &["miscompile-loop-fusion-1407e5f5", "miscompile-loop-fusion-fddfa4cb"]);
    assert_eq!(row["known"], false);
    assert!(row["similar_to"].as_str().unwrap().starts_with("miscompile-loop-fusion-"), "{row}");
}

/// Patches to LLVM tell the two bugs apart. They run the same code, and are live in 15 to 23.
#[test]
#[ignore = "needs LLVM 22"]
fn a_bug_that_needs_many_iterations_is_not_one_that_needs_few() {
    let row =
        against(&data("identity/flatten-count-wraps.ll"), &["miscompile-loop-flatten-0603800e"]);
    assert_eq!(row["known"], false, "{row}");
}

/// The bugs are live in LLVM 22 and 23.
#[test]
#[ignore = "needs LLVM 22"]
fn a_bug_in_code_that_another_pass_runs_is_blamed_on_the_plainer_pass() {
    for (file, passes, culprit) in [
        ("lcssa-lifetime-marker", "irce", "lcssa"),
        ("licm-promote-untaken-typed-store", "loop-mssa(lnicm)", "licm"),
    ] {
        let (dir, file) = (tempdir().unwrap(), data(&format!("known-bugs/{file}.ll")));
        let row = only_row(run(&dir, "check --llvm 22 --out out --passes", &[passes, &file]));
        assert_eq!((&row["pass"], &row["known"]), (&culprit.into(), &true.into()), "{row}");
    }
}

#[test]
#[ignore = "needs LLVM 20 and 21"]
fn a_bug_that_was_fixed_is_not_one_that_lives_on() {
    for (file, release) in [
        ("identity/indvars-float-counter-rounds.ll", "21"),
        ("known-bugs/unroll-jam-wide-access-overlap.ll", "20"),
    ] {
        let row = only_row(Fixture::open(file).check(&["--llvm", release]).expect(1));
        assert_eq!(row["known"], false, "{row}");
    }
}

#[test]
#[ignore = "needs LLVM 21 and 22"]
fn a_known_finding_that_is_fixed_matches_nothing() {
    let dir = tempdir().unwrap();
    let file = data("identity/dead-switch-before-loop.ll");
    let hang = |pass: &str, more: &[&str]| {
        let line = format!("check --llvm 21 --timeout 0.1 --no-reduce --passes {pass}");
        only_row(run(&dir, &line, &[&[&*file], more].concat()).expect(1))
    };
    // One hang in scalar evolution has one folder, whichever pass asks.
    let first = hang("loop(loop-unroll-full)", &["--out", "out"]);
    assert_eq!(hang("loop-unroll", &["--out", "out"])["dir"], first["dir"]);
    assert_eq!(hang("loop-unroll<O3>", &["--known", "out"])["known"], true);

    let input = dir.path().join(first["dir"].as_str().unwrap()).join("input.ll");
    fs::write(input, "define void @f() {\n  ret void\n}\n").unwrap();
    assert_eq!(hang("loop-unroll<O3>", &["--known", "out"])["known"], false);
}

#[test]
#[ignore = "needs opt-22, llvm-22-dev and clang++-22"]
fn a_regression_is_never_known_and_a_rebuild_is_not_resumed() {
    let dir = patched_tree();
    let fuzz =
        "fuzz --passes loop(loop-bound-split) --seed 1 --cases 8 --no-reduce --out out --llvm";
    run(&dir, fuzz, &["22"]).expect(0);
    let gate = ["./opt.sh", "--baseline", "22", "--fail-on", "error", "--known", "out"];
    let patched = run(&dir, fuzz, &gate).expect(1);
    assert_eq!(patched.json()["resumed"], 0);
    assert!(rows(&patched).iter().any(|it| it["regression"] == true && it["known"] == false));

    // Not even the very same finding is known while the baseline passes it.
    assert_eq!(run(&dir, fuzz, &gate).expect(1).json()["resumed"], 8);
}

#[test]
#[ignore = "needs opt-22, llvm-22-dev and clang++-22"]
fn a_new_bug_that_breaks_the_reproducer_of_another_release_is_not_that_bug() {
    let dir = patched_tree();
    let fuzz =
        "fuzz --passes loop(loop-bound-split) --seed 1 --cases 8 --no-reduce --llvm ./opt.sh --out";
    let stored = rows(&run(&dir, fuzz, &["known"]).expect(0));
    let any_is_new = |out: &str| {
        rows(&run(&dir, fuzz, &[out, "--known", "known"]).expect(0))
            .iter()
            .any(|it| it["known"] == false)
    };
    assert!(!any_is_new("same"));
    for row in &stored {
        let mut record = record(dir.path(), row);
        record["llvm"]["version"] = "23.1.0".into();
        let path = dir.path().join(row["dir"].as_str().unwrap()).join("finding.json");
        fs::write(path, record.to_string()).unwrap();
    }
    assert!(any_is_new("other"));
}

#[test]
#[ignore = "needs opt-22, llvm-22-dev and clang++-22"]
fn a_frequent_bug_does_not_hide_a_rare_one_of_its_signature() {
    let dir = tempdir().unwrap();
    let corpus = dir.path().join("corpus");
    fs::create_dir(&corpus).unwrap();
    let sum = |predicate: &str, term: &str| {
        format!(
            "define i32 @f(i32 %x) {{\ne:\n br label %h\nh:\n %i = phi i32 [ 0, %e ], [ %n, %h ]\n \
             %s = phi i32 [ 0, %e ], [ %t, %h ]\n %v = {term} i32 %x, 3\n %t = add i32 %s, %v\n \
             %n = add i32 %i, 1\n %c = icmp {predicate} i32 %n, 4\n br i1 %c, label %h, label %x.exit\n\
             x.exit:\n ret i32 %t\n}}\n"
        )
    };
    for copy in 0..9 {
        fs::write(corpus.join(format!("{copy}.ll")), sum("ult", "xor")).unwrap();
    }
    fs::write(corpus.join("rare.ll"), sum("ne", "urem")).unwrap();
    let fuzz =
        "fuzz --llvm 22 --passes loop(two-faults) --corpus corpus --seed 1 --cases 60 --plugin";
    let ran = run(&dir, fuzz, &[&PLUGIN]).expect(0);
    let needs_division =
        |row: &Value| record(dir.path(), row)["required_features"][0] == "division";
    assert!(rows(&ran).iter().any(needs_division) && !rows(&ran).iter().all(needs_division));

    // The cases that were not reduced count for neither.
    let sum = |counts: Vec<&Value>| counts.iter().map(|it| it.as_u64().unwrap()).sum::<u64>();
    let (json, rows) = (ran.json(), rows(&ran));
    let unexamined = sum(json["unexamined"].as_object().unwrap().values().collect());
    assert!(unexamined > sum(rows.iter().map(|it| &it["count"]).collect()), "{json}");
}

#[test]
#[ignore = "needs opt-22, llvm-22-dev and clang++-22"]
fn a_bug_of_the_adaptor_is_reduced_to_its_own_pass_and_is_known() {
    let (dir, file) = (tempdir().unwrap(), data("known-bugs/lcssa-lifetime-marker.ll"));
    let check = "check --llvm 22 --passes loop(sound-hoist) --out out --plugin";
    let row = only_row(run(&dir, check, &[&PLUGIN, &file]).expect(1));
    assert_eq!((&row["pass"], &row["known"]), (&"lcssa".into(), &true.into()), "{row}");
    assert_eq!(record(dir.path(), &row)["passes"], "function(lcssa)");
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_folder_is_named_for_the_pass_that_left_the_stale_analysis() {
    let dir = tempdir().unwrap();
    let out = dir.path().to_str().unwrap();
    let bug = Fixture::open("known-bugs/flatten-then-vectorize.ll");
    let ran = bug.check(&["--llvm", "22", "--out", out, "-v"]).expect(1);
    let row = rows(&ran).into_iter().find(|it| it["kind"] == "miscompile").unwrap();
    let record = record(dir.path(), &row);
    assert_eq!([&record["pass"], &record["shows_in"]], ["loop-flatten", "loop-vectorize"]);
    assert!(ran.stderr.contains("invalidate<all>"), "{}", ran.stderr);
    backedge(&["replay", out, "--llvm", "22"]).expect(1);
}

#[test]
#[ignore = "needs opt-22, llvm-22-dev and clang++-22"]
fn a_slow_compile_is_no_hang_and_a_hang_is_blamed_on_the_pass_that_took_the_time() {
    let dir = tempdir().unwrap();
    fs::write(dir.path().join("f.ll"), "define void @f() {\n  ret void\n}\n").unwrap();
    let check = |passes: &str| {
        let line = format!("check f.ll --llvm 22 --timeout 0.08 --passes {passes} --plugin");
        run(&dir, &line, &[&PLUGIN])
    };
    assert_eq!(check("function(take-a-while)").expect(0).json()["decided"], 1);
    let many = format!("function({})", ["take-a-while,instsimplify"; 12].join(","));
    assert_eq!(check(&many).expect(1).findings(), [("hang".into(), "TakeAWhile".into())]);
}

/// Both bugs are live in LLVM 15 to 23.
#[test]
#[ignore = "needs LLVM 22"]
fn a_known_bug_in_one_function_does_not_hide_a_new_one_in_the_next() {
    let (dir, known) =
        (tempdir().unwrap(), project("findings/known/miscompile-loop-flatten-0603800e"));
    let kernel = |file: &Path, name: &str| {
        let text = fs::read_to_string(file).unwrap().replace("@kernel", name);
        text.split("define i32 @main").next().unwrap().to_owned()
    };
    let new = data("identity/flatten-count-wraps.ll");
    let both = kernel(&known.join("input.ll"), "@first") + &kernel(Path::new(&new), "@second");
    fs::write(dir.path().join("both.ll"), both).unwrap();
    let check = "check both.ll --llvm 22 --out out --no-built-in --known";
    let rows = rows(&run(&dir, check, &[known.to_str().unwrap()]).expect(1));
    assert!(
        [true, false].iter().all(|known| rows.iter().any(|it| it["known"] == *known)),
        "{rows:?}"
    );
}
