//! The metadata oracles against the real LLVM.

use crate::support::{Fixture, backedge_in};
use backedge_case::{Case, Program, Trace};
use backedge_driver::{Limits, Llvm, Runner};
use backedge_ir::{Analyses, Attrs, Md, MdId, MdNode, Module, Operand};
use backedge_oracle::{Kind, Verdicts, metadata};

/// Gives each loop a property of its own, beside those that it has.
fn number_loops(mut module: Module) -> Module {
    let mut number = 0;
    for id in module.definitions().map(|(id, _)| id).collect::<Vec<_>>() {
        for (_, each) in Analyses::new(&module.functions[id]).loops.iter() {
            number += 1;
            let items = vec![Md::String("test.loop".into()), Md::Value(Operand::int(32, number))];
            let mut properties = vec![Md::Ref(module.add_node(MdNode::tuple(items)))];
            let old = module.functions[id].loop_id(each);
            properties.extend(old.iter().flat_map(|&it| module.loop_properties(it)).cloned());
            let new = module.add_self_referential_node(properties);
            for &latch in &each.latches {
                module.functions[id].blocks[latch].terminator_mut().attach("llvm.loop", new);
            }
        }
    }
    module
}

/// The plain and the tagged run of each trigger that the library can run, with only its
/// `@kernel` defined and its loops numbered.
fn numbered_triggers() -> Vec<(String, Trace, Trace)> {
    let llvm = Llvm::find(None, &[]).unwrap();
    let mut runner = Runner::new(&llvm, Limits::default());
    let triggers = Fixture::all("triggers").into_iter().filter(|it| it.header("passes") != "polly");
    let runs = triggers.map(|trigger| {
        let read = runner.read(trigger.text.as_bytes(), None).unwrap();
        let mut module = read.module().unwrap().clone();
        module.functions.iter_mut().filter(|it| it.name != "kernel").for_each(|it| {
            it.blocks.clear();
            it.ret_attrs = Attrs::default();
        });
        let module = number_loops(module);
        let mut run = |module| {
            let case = Case {
                program: Program::from_module(module),
                inputs: Vec::new(),
                pipeline: trigger.header("passes").parse().unwrap(),
                flags: trigger.header("flags").split_whitespace().map(String::from).collect(),
            };
            runner.run(&case).unwrap()
        };
        (trigger.name.clone(), run(module.clone()), run(metadata::tag(&module)))
    });
    runs.collect()
}

fn judge(plain: &Trace, tagged: &Trace) -> Verdicts {
    let mut verdicts = Verdicts::default();
    metadata::check(plain, tagged, &mut verdicts);
    verdicts
}

/// `trace`, as if its last change had also made `edit`.
fn spoiled(trace: &Trace, edit: impl Fn(&mut Module)) -> Trace {
    let mut trace = trace.clone();
    let last = trace.states.last_mut().unwrap();
    let mut module = last.module().unwrap().clone();
    edit(&mut module);
    *last = Program::from_module(module);
    trace
}

/// The `test.loop` node and its number, for each loop of `@kernel` that has one.
fn numbers(module: &Module) -> Vec<(MdId, u128)> {
    let kernel = module.function("kernel").unwrap();
    let loops = Analyses::new(kernel).loops;
    let ids = loops.iter().filter_map(|(_, each)| kernel.loop_id(each));
    let number = |property: &Md| match (property, &module.node(property)?.items[..]) {
        (Md::Ref(id), [Md::String(name), Md::Value(number)]) if name == "test.loop" => {
            Some((*id, number.as_unsigned()?))
        }
        _ => None,
    };
    ids.flat_map(|id| module.loop_properties(id)).filter_map(number).collect()
}

#[test]
fn every_transformation_is_followed_and_a_fault_inside_it_is_seen() {
    let (mut losses, mut moves) = (0, 0);
    for (name, plain, tagged) in numbered_triggers() {
        assert_eq!(judge(&plain, &tagged), Verdicts::default(), "{name}");
        let Some((_, before, after)) = plain.changes().last() else { continue };
        let [before, after] = [before, after].map(|it| numbers(it.module().unwrap()));
        let finds = |kind: Kind, edit: &dyn Fn(&mut Module)| {
            let (plain, tagged) = (spoiled(&plain, edit), spoiled(&tagged, edit));
            let kinds: Vec<Kind> =
                judge(&plain, &tagged).violations.iter().map(|it| it.kind).collect();
            assert!(kinds.contains(&kind), "{name}: no {kind} in {kinds:?}");
            assert!(metadata::is_suspect(&plain), "{name}: the first look misses {kind}");
        };
        if !before.is_empty() && !after.is_empty() {
            finds(Kind::MetadataDropped, &|module| {
                let insts = module.functions.iter_mut().flat_map(|function| function.insts_mut());
                insts.for_each(|inst| inst.metadata.retain(|it| it.kind != "llvm.loop"));
            });
            losses += 1;
        }
        // Fused loops are one, and either's properties are its own.
        for (position, &(_, number)) in after.iter().enumerate().filter(|_| name != "loop-fusion") {
            let Some(&(_, other)) = before.iter().find(|it| it.1 != number) else { continue };
            finds(Kind::MetadataMoved, &|module| {
                let node = numbers(module)[position].0;
                module.metadata.get_mut(&node).unwrap().items[1] =
                    Md::Value(Operand::int(32, other as i128));
            });
            moves += 1;
        }
    }
    assert!(losses >= 30 && moves >= 8, "only {losses} losses and {moves} moves were planted");
}

/// The metadata findings of `check` on `text`, each as its kind, its severity and its pass.
fn check(text: &str, passes: &str) -> Vec<String> {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("loops.ll"), text).unwrap();
    let json = backedge_in(dir.path(), &["check", "loops.ll", "--passes", passes, "--json"]).json();
    assert_eq!(json["harness_errors"], 0);
    let findings = json["findings"].as_array().unwrap().iter();
    let describe = |it: &serde_json::Value| {
        ["kind", "severity", "pass"].map(|field| it[field].as_str().unwrap()).join(" ")
    };
    findings.map(describe).filter(|it| it.starts_with("metadata")).collect()
}

#[test]
fn a_shared_latch_is_blamed_on_the_pass_that_made_it() {
    // A live bug of LLVM 15 to 22.
    let spin = Fixture::open("known-bugs/mustprogress-reaches-spin-loop.ll").text;
    assert_eq!(check(&spin, "simplifycfg,loop-simplify"), ["metadata-moved error simplifycfg"]);

    let both = spin.replace("again:\n  br label %wait", "again:\n  br label %wait, !llvm.loop !2");
    assert_eq!(check(&(both + "!2 = distinct !{!2, !1}"), "simplifycfg,loop-simplify"), [""; 0]);
}

#[test]
fn loops_are_followed_without_names_and_beside_the_users_debug_info() {
    let grid = Fixture::open("known-bugs/outer-hint-lands-on-plain-inner.ll").text;
    let mut module = metadata::tag(&backedge_ir::parse(&grid).unwrap());
    for function in &mut module.functions {
        function.blocks.iter_mut().for_each(|block| block.name = None);
        function.locals.iter_mut().for_each(|local| local.name = None);
    }
    // As in real code, many instructions share a line.
    for node in module.metadata.values_mut().filter(|it| it.field("line").is_some()) {
        node.items[0] = Md::Word("7".into());
    }
    assert_eq!(check(&module.to_string(), "simplifycfg"), ["metadata-moved warning simplifycfg"]);
    assert_eq!(check(&module.to_string(), "loop(loop-rotate),loop-unroll"), [""; 0]);
}

#[test]
fn a_reproducer_carries_no_tags() {
    let bug = Fixture::open("known-bugs/switch-latch-folded.ll");
    let out = tempfile::tempdir().unwrap();
    let out = out.path().to_str().unwrap();
    let ran = bug.check(&["--out", out]);
    assert_eq!(ran.findings(), [("metadata-dropped".to_owned(), "simplifycfg".to_owned())]);
    let dir = ran.json()["findings"][0]["dir"].as_str().unwrap().to_owned();
    for file in ["input.ll", "before.ll", "after.ll"] {
        let text = std::fs::read_to_string(format!("{dir}/{file}")).unwrap();
        assert!(!text.contains("!dbg"), "{text}");
        assert_eq!(text.contains("!llvm.loop"), file != "after.ll", "{text}");
    }
}

#[test]
fn a_nest_with_one_header_loses_nothing_until_its_latches_are_merged() {
    // A live bug of LLVM 15 to 22.
    let nest = Fixture::open("metadata/one-header.ll").text;
    assert_eq!(check(&nest, "simplifycfg<no-keep-loops>"), [""; 0]);
    let passes = "simplifycfg<no-keep-loops>,loop-simplify";
    assert_eq!(check(&nest, passes), ["metadata-moved error loop-simplify"]);

    let at_once = nest.replace("@spin()", "@spin(i32 %key)");
    let at_once = at_once.replace("call i1 @again()", "icmp ne i32 %key, 3");
    assert_eq!(check(&at_once, passes), ["metadata-moved error simplifycfg"]);

    // Here the user wrote one loop, with the ID on one of its latches.
    let one_loop = nest.replace("label %wait, label %done", "label %delay, label %done");
    assert_eq!(check(&one_loop, passes), [""; 0]);
}

#[test]
fn a_hint_is_obeyed_even_if_the_copies_fold_into_one() {
    let dir = tempfile::tempdir().unwrap();
    for body in ["", "%i = phi i32 [ 0, %entry ], [ %next, %spin ]\n %next = add i32 %i, 1"] {
        let text = format!(
            "define void @f() {{\nentry:\n br label %spin\nspin:\n {body}\n br label %spin, !llvm.loop !0\n}}
            !0 = distinct !{{!0, !1}}
            !1 = !{{!\"llvm.loop.unroll.count\", i32 2}}"
        );
        std::fs::write(dir.path().join("spin.ll"), text).unwrap();
        let ran =
            backedge_in(dir.path(), &["check", "spin.ll", "--passes", "loop-unroll", "--json"])
                .expect(0);
        assert_eq!(ran.json()["passes"]["loop-unroll"]["changed"], 1);
    }
}

#[test]
fn a_cycle_that_becomes_a_loop_keeps_its_own_id() {
    let text = r#"define void @f(i1 %c) {
        entry:
          br label %first
        first:
          br i1 %c, label %first, label %fork, !llvm.loop !0
        fork:
          br i1 %c, label %side, label %top
        top:
          br label %side
        side:
          br label %inner
        inner:
          br i1 %c, label %inner, label %back
        back:
          br label %top, !llvm.loop !2
        }
        !0 = distinct !{!0, !1}
        !1 = !{!"llvm.loop.mustprogress"}
        !2 = distinct !{!2, !1}"#;
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("f.ll"), text).unwrap();
    let args = ["check", "f.ll", "--passes", "loop(loop-rotate),fix-irreducible", "--json"];
    let ran = backedge_in(dir.path(), &args);
    assert_eq!(ran.json()["passes"]["fix-irreducible"]["changed"], 1);
    assert_eq!(ran.findings(), []);
}
