use super::*;
use crate::finding::record::INPUT;

fn draft(cause: &str, signature: &str, instructions: usize) -> Draft {
    let json = serde_json::json!({
        "format": 1, "kind": "crash", "severity": "error", "pass": "../a<b>", "cause": cause,
        "signatures": [signature], "title": "", "message": "", "passes": "licm", "flags": [], "inputs": [],
        "llvm": {"version": "22.1.0"}, "tier": "default", "reduced": cause != signature,
        "instructions": instructions, "count": 1,
    });
    let files = vec![(INPUT.into(), instructions.to_string().into_bytes())];
    Draft { finding: Finding::from_json(&json.to_string()).unwrap(), files, candidates: 0 }
}

fn reproducer(stored: &Stored) -> String {
    fs::read_to_string(stored.dir.join(INPUT)).unwrap()
}

fn store() -> (tempfile::TempDir, Store) {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).unwrap();
    (dir, store)
}

#[test]
fn a_cause_has_one_folder_with_its_smallest_reproducer() {
    let (dir, store) = store();
    let first = store.add(draft("x", "b", 20)).unwrap();
    assert!(first.is_new && first.dir.parent() == Some(dir.path()));
    store.update("x", |it| drop(it.other.insert("owner".into(), "loops".into()))).unwrap();
    assert!(!store.add(draft("x", "a", 10)).unwrap().is_new);
    let last = store.add(draft("x", "a", 30)).unwrap();
    assert_eq!((reproducer(&last).as_str(), last.finding.count), ("10", 3));
    assert_eq!(last.finding.signatures, ["a", "b"]);
    assert_eq!(last.finding.other["owner"], "loops");
    assert_eq!(store.list().unwrap(), [(first.dir, last.finding)]);

    assert!(store.add(draft("y", "a", 5)).unwrap().is_new);
    assert_eq!(entries(dir.path()).unwrap().len(), 2);
}

#[test]
fn a_case_that_was_not_reduced_joins_the_folder_with_its_signature() {
    let (_dir, store) = store();
    store.add(draft("x", "a", 20)).unwrap();
    let joined = store.add(draft("a", "a", 3)).unwrap();
    assert_eq!((joined.cause.as_str(), reproducer(&joined).as_str()), ("x", "20"));
    assert!(store.add(draft("b", "b", 3)).unwrap().is_new);
}

#[test]
fn an_explained_reproducer_is_not_replaced() {
    let (_dir, store) = store();
    store.add(draft("x", "a", 20)).unwrap();
    store.update("x", |it| it.explanation = Some("%iv wraps".into())).unwrap();
    assert_eq!(reproducer(&store.add(draft("x", "a", 5)).unwrap()), "20");
}

#[test]
fn a_write_that_fails_leaves_the_old_folder_and_nothing_else() {
    let (dir, store) = store();
    let old = store.add(draft("x", "a", 20)).unwrap();
    let mut unwritable = draft("x", "a", 10);
    unwritable.files.push(("no/such/folder".into(), Vec::new()));
    assert!(matches!(store.add(unwritable), Err(Error::Write { .. })));
    assert_eq!(entries(dir.path()).unwrap(), std::slice::from_ref(&old.dir));
    assert_eq!(reproducer(&old), "20");
}

#[test]
fn a_kill_between_the_two_renames_loses_nothing() {
    let (dir, store) = store();
    let old = store.add(draft("x", "a", 20)).unwrap();
    for hidden in [RETIRED, STAGING] {
        fs::create_dir(dir.path().join(hidden)).unwrap();
    }
    fs::write(dir.path().join(STAGING).join(RECORD), "{").unwrap();
    fs::rename(&old.dir, dir.path().join(RETIRED).join(old.dir.file_name().unwrap())).unwrap();
    assert_eq!(list(dir.path()).unwrap(), []);

    Store::open(dir.path()).unwrap();
    assert_eq!(entries(dir.path()).unwrap(), std::slice::from_ref(&old.dir));
    assert_eq!(reproducer(&old), "20");
}

#[test]
fn writers_that_share_a_folder_lose_no_count() {
    let (dir, store) = store();
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let own = Store::open(dir.path()).unwrap();
            scope.spawn(move || {
                (0..10)
                    .rev()
                    .for_each(|size| drop(own.add(draft("x", "a", 4 * size + writer)).unwrap()))
            });
        }
    });
    let (_copy, other) = self::store();
    let copied = other.absorb(dir.path()).unwrap();
    assert_eq!((copied[0].finding.count, reproducer(&copied[0]).as_str()), (40, "0"));
    assert_eq!(store.list().unwrap().len(), 1);
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let error = Finding::from_json(r#"{"format": 2, "kind": "new"}"#).unwrap_err();
    assert!(error.to_string().contains("format 2"), "{error}");
}
