//! The files in the folders of `findings/known` do what their reports say.

use crate::support::{Ran, backedge, project};
use backedge_finding::{Entry, Reach};
use backedge_interp::{Baseline, Machine, Options, Strictness, Target, Verdict};
use backedge_ir::Input;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::rc::Rc;

/// Each known finding that has `file`, with its text.
fn with_file(file: &str) -> Vec<(Entry, String)> {
    let entries = backedge_finding::list(&project("findings/known")).unwrap().into_iter();
    entries
        .filter_map(|it| fs::read_to_string(it.dir.join(file)).ok().map(|text| (it, text)))
        .collect()
}

fn release_of(entry: &Entry) -> &str {
    entry.finding.llvm.version.split('.').next().unwrap()
}

/// Runs `script` in `dir` with the tools of `release`, or else of 22, each within a few seconds and 2 GiB.
fn shell(dir: &Path, release: &str, script: &str) -> Ran {
    let [own, usual] = [release, "22"].map(|release| {
        let opt = which::which(format!("opt-{release}")).unwrap().canonicalize().unwrap();
        opt.parent().unwrap().display().to_string()
    });
    let path = format!("{own}:{usual}:{}", std::env::var("PATH").unwrap());
    let script = format!("set -eo pipefail; ulimit -c 0; ulimit -t 2; {script}");
    let mut bash = Command::new("bash");
    bash.args(["-c", &script])
        .current_dir(dir)
        .env("PATH", path)
        .env("LLVM_DISABLE_SYMBOLIZATION", "1");
    bash.output().unwrap().into()
}

/// Runs the `RUN:` lines of a file of `entry` as `lit` would, after `edit`.
fn lit(entry: &Entry, file: &str, edit: impl Fn(&str) -> String) -> Ran {
    let dir = tempfile::tempdir().unwrap();
    let text = fs::read_to_string(entry.dir.join(file)).unwrap();
    fs::write(dir.path().join("test.ll"), &text).unwrap();
    let lines = text.lines().filter_map(|line| line.strip_prefix("; RUN:")).map(edit);
    let script =
        Vec::from_iter(lines).join("\n").replace("%s", "test.ll").replace("%t", "temporary");
    // The test of a hang may also eat memory.
    shell(dir.path(), release_of(entry), &format!("ulimit -v 3000000\n{script}"))
}

/// Whether `ran` is what `claim` says, such as `prints "x"` or `dies of SIGFPE`.
fn is_as_said(ran: &Ran, claim: &str) -> bool {
    let dies_of = |signals: &[i32]| signals.iter().any(|signal| ran.status == 128 + signal);
    match claim.split_once(' ').unwrap() {
        ("prints", line) => ran.stdout.lines().any(|it| format!("{it:?}") == line),
        ("exits", status) => status == format!("with {}", ran.status),
        ("dies", "of SIGFPE") => dies_of(&[8]),
        ("dies", _) => dies_of(&[7, 11]),
        ("never", _) => dies_of(&[9, 24]),
        _ => panic!("no such claim: {claim}"),
    }
}

/// The two claims of a sentence such as `At -O0 it A. With that command it B.`
fn claims<'a>(line: &'a str, [first, second]: [&str; 2]) -> [&'a str; 2] {
    let (right, wrong) =
        line.strip_prefix(first).and_then(|rest| rest.split_once(second)).expect(line);
    [right, wrong.trim_end_matches('.')]
}

/// Checks that the C program in `file` does what its first two lines say.
pub fn check_repro(file: &Path) {
    let (dir, source) = (tempfile::tempdir().unwrap(), fs::read_to_string(file).unwrap());
    let source = source.replace("model-written.c", "repro.c");
    fs::write(dir.path().join("repro.c"), &source).unwrap();
    let lines: Vec<&str> = source.lines().collect();
    // `exit` keeps the shell from handing its process to the program, and with it the signal.
    let run = |command: &str| shell(dir.path(), "22", &format!("{command} || exit $?"));
    let optimised = run(lines[0].strip_prefix("// ").unwrap());
    let plain = run(
        "clang -w -O0 -fsanitize=address,undefined -fno-sanitize-recover=all repro.c && ./a.out",
    );
    assert!(!plain.stderr.contains("Sanitizer"), "{source}\n{plain:?}");
    if lines[1].contains("crashes clang") {
        assert!(
            optimised.stderr.contains("PLEASE submit a bug report") && plain.status == 0,
            "{source}"
        );
    } else {
        let [right, wrong] = claims(lines[1], ["// At -O0 it ", ". With that command it "]);
        assert!(
            is_as_said(&plain, right) && is_as_said(&optimised, wrong),
            "{source}\n{plain:?}\n{optimised:?}"
        );
        assert!(right != wrong, "{source}");
    }
}

#[test]
#[ignore = "needs clang-22 with its sanitizers"]
fn each_c_program_is_right_at_o0_and_wrong_when_optimised() {
    let all = with_file("repro.c");
    assert!(all.len() >= 10);
    for (entry, source) in all {
        assert_eq!(entry.finding.reach, Some(Reach::C));
        assert!(
            fs::read_to_string(entry.dir.join("report.md")).unwrap().contains(source.trim_end())
        );
        check_repro(&entry.dir.join("repro.c"));
    }
    for (entry, _) in with_file("model-written.c") {
        check_repro(&entry.dir.join("model-written.c"));
    }
}

#[test]
#[ignore = "needs opt-22 and lli-22"]
fn most_miscompiles_differ_natively() {
    let all = with_file("native.ll");
    assert!(all.len() >= 18, "{}", all.len());
    for (entry, text) in all {
        let [right, wrong] =
            claims(text.lines().nth(1).unwrap(), ["; As it is, it ", ". After opt, it "]);
        let before = lit(&entry, "native.ll", |_| "lli -O0 %s || exit $?".to_owned());
        let after = lit(&entry, "native.ll", |line| format!("{line} || exit $?"));
        assert!(right != wrong && is_as_said(&before, right), "{}: {before:?}", entry.name());
        assert!(is_as_said(&after, wrong), "{}: {after:?}", entry.name());
    }
}

#[test]
#[ignore = "needs opt-22, opt-23, lli-22 and FileCheck"]
fn each_lit_test_fails_and_passes_once_the_pass_does_nothing() {
    let files = with_file("test.ll");
    assert_eq!(files.len(), with_file("input.ll").len());
    let harmless = |line: &str| {
        let word = |word| if str::starts_with(word, "-passes=") { "-passes=lcssa" } else { word };
        // `lcssa` has a bug of its own, which `-verify-each` sees.
        let line = Vec::from_iter(line.split(' ').map(word)).join(" ");
        if line.contains("-verify-each") { line.replace("=lcssa", "=verify") } else { line }
    };
    for (entry, _) in files {
        let (failed, fixed) =
            (lit(&entry, "test.ll", str::to_owned), lit(&entry, "test.ll", harmless));
        assert!(failed.status != 0, "{}", entry.name());
        assert!(
            fixed.status == 0 && !fixed.stderr.contains("no check strings"),
            "{}: {fixed:?}",
            entry.name()
        );
    }
}

#[test]
fn each_target_of_a_pair_fails_to_refine_its_source() {
    let all = with_file("alive.ll");
    assert_eq!(
        all.len(),
        with_file("input.ll").iter().filter(|it| it.0.name().starts_with("miscompile")).count()
    );
    let mut undefined = Vec::new();
    for (entry, text) in all {
        let module = backedge_ir::parse(&text).unwrap();
        // The input of the finding does not fit a function that it reaches through another.
        if module.function("src").unwrap().params.len() != entry.finding.inputs[0].args.len() {
            backedge(&["diff", entry.dir.join("alive.ll").to_str().unwrap()]).expect(1);
            continue;
        }
        let input = Input { function: "src".into(), ..entry.finding.inputs[0].clone() };
        let machine = Rc::new(Machine::new(&module));
        let baseline = Baseline::new(machine.clone(), &input, Options::under(&entry.finding.flags));
        // The alias scopes that versioning adds are checked only just after it.
        let is_versioned = entry.finding.pass == "loop-versioning";
        let strictness =
            if is_versioned { Strictness::JustVersioned } else { Strictness::Optimised };
        let judge = |entry: &str| {
            let entry = Some(entry.into());
            baseline.judge(&Target { machine: &machine, entry, strictness, choices: 4 }).0
        };
        if baseline.obstacle().is_some() {
            undefined.push(entry.name());
            continue;
        }
        assert!(matches!(judge("src"), Verdict::Holds), "{}", entry.name());
        assert!(matches!(judge("tgt"), Verdict::Fails(_)), "{}", entry.name());
    }
    // There the pair is of the vectorizer, which relies on a promise that an earlier pass made false.
    assert_eq!(undefined, ["miscompile-loop-distribute-b5b86be9"]);
}

#[test]
#[ignore = "needs opt-22 and opt-23"]
fn each_pair_is_valid_ir() {
    for (entry, _) in with_file("alive.ll") {
        let ran = shell(&entry.dir, release_of(&entry), "opt -disable-output alive.ll");
        assert_eq!((ran.status, ran.stderr.as_str()), (0, ""), "{}", entry.name());
    }
}
