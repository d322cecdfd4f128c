//! Passes played by edits of a module. Those of the real LLVM are in the command's tests.

use super::*;
use crate::Severity;
use backedge_case::{End, Step};
use backedge_ir::{Inst, Md, MdId, MdNode, Op, index_vec};

/// A nest and a loop after it. `!10` to `!13` are properties that [`program`] puts into the IDs.
const LOOPS: &str = r#"
define void @f(ptr %p, i32 %n) {
entry:
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ %i.next, %outer.latch ]
  br label %inner
inner:
  %j = phi i32 [ 0, %outer ], [ %j.next, %inner ]
  store i32 %j, ptr %p
  %j.next = add i32 %j, 1
  %j.more = icmp ult i32 %j.next, %n
  br i1 %j.more, label %inner, label %outer.latch, !llvm.loop !1
outer.latch:
  %i.next = add i32 %i, 1
  %i.more = icmp ult i32 %i.next, %n
  br i1 %i.more, label %outer, label %last, !llvm.loop !0
last:
  %k = phi i32 [ 0, %outer.latch ], [ %k.next, %last ]
  %k.next = add i32 %k, 1
  %k.more = icmp ult i32 %k.next, %n
  br i1 %k.more, label %last, label %done
done:
  ret void
}
!10 = !{!"llvm.loop.mustprogress"}
!11 = !{!"llvm.loop.unroll.count", i32 4}
!12 = !{!"llvm.loop.unroll.disable"}
!13 = !{!"acme.note", i32 7}
"#;

const PROGRESS: u32 = 10;
const COUNT: u32 = 11;
const NO_UNROLL: u32 = 12;
const NOTE: u32 = 13;

fn program(outer: &[u32], inner: &[u32]) -> Module {
    let list = |nodes: &[u32]| nodes.iter().map(|it| format!(", !{it}")).collect::<String>();
    let ids = format!("!0 = distinct !{{!0{}}}\n!1 = distinct !{{!1{}}}", list(outer), list(inner));
    backedge_ir::parse(&format!("{LOOPS}{ids}")).unwrap()
}

fn latch<'a>(module: &'a mut Module, label: &str) -> &'a mut Inst {
    let function = &mut module.functions[0];
    let block = function.block_by_label(label).unwrap();
    function.blocks[block].terminator_mut()
}

fn attach(module: &mut Module, label: &str, id: u32) {
    latch(module, label).attach("llvm.loop", MdId(id));
}

fn give_new_id(module: &mut Module, label: &str, properties: &[u32]) {
    let id = module.add_self_referential_node(properties.iter().map(|&it| Md::Ref(MdId(it))));
    attach(module, label, id.0);
}

fn strip(module: &mut Module, label: &str) {
    latch(module, label).metadata.retain(|it| it.kind != "llvm.loop");
}

fn forget_names(module: &mut Module) {
    let function = &mut module.functions[0];
    function.blocks.iter_mut().for_each(|block| block.name = None);
    function.locals.iter_mut().for_each(|local| local.name = None);
}

fn trace(source: &Module, pass: &str, edit: &impl Fn(&mut Module)) -> Trace {
    let mut after = source.clone();
    edit(&mut after);
    let step = Step {
        pass: pass.into(),
        unit: Unit::Function("f".into()),
        before: StateId::SOURCE,
        after: Some(StateId::new(1)),
        deleted: Vec::new(),
    };
    Trace {
        states: index_vec![Program::from_module(source.clone()), Program::from_module(after)],
        steps: index_vec![step],
        printouts: Vec::new(),
        remarks: Vec::new(),
        end: End::Finished,
    }
}

/// The verdicts on `pass` making `edit`. The first look must not have missed a violation.
fn judge(source: &Module, pass: &str, edit: impl Fn(&mut Module)) -> Verdicts {
    let plain = trace(source, pass, &edit);
    let mut verdicts = Verdicts::default();
    check(&plain, &trace(&tag(source), pass, &edit), &mut verdicts);
    assert!(verdicts.violations.is_empty() || applies(&plain) && is_suspect(&plain));
    verdicts
}

fn symptoms(source: &Module, pass: &str, edit: impl Fn(&mut Module)) -> Vec<String> {
    let verdicts = judge(source, pass, edit);
    assert_eq!(verdicts.undecided, []);
    verdicts.violations.iter().map(|it| format!("{}: {}", it.kind, it.failure_class)).collect()
}

const HINT_MOVED: &str = "metadata-moved: a hint moved to another loop";
const HELD: [&str; 0] = [];

#[test]
fn a_swap_is_one_move_for_each_severity_and_no_loss() {
    let verdicts = judge(&program(&[COUNT], &[PROGRESS]), "plugin", |module| {
        attach(module, "inner", 0);
        attach(module, "outer.latch", 1);
    });
    let found: Vec<_> =
        verdicts.violations.iter().map(|it| (it.kind, it.severity, &*it.marks.blocks[0])).collect();
    assert_eq!(
        found,
        [
            (Kind::MetadataMoved, Severity::Error, "outer"),
            (Kind::MetadataMoved, Severity::Warning, "inner")
        ]
    );
}

#[test]
fn equal_properties_may_change_places() {
    let swap = |module: &mut Module| {
        attach(module, "inner", 0);
        attach(module, "outer.latch", 1);
    };
    assert_eq!(symptoms(&program(&[PROGRESS], &[PROGRESS]), "plugin", swap), HELD);
}

#[test]
fn one_copied_property_has_moved_even_if_every_name_is_gone() {
    let copy = |module: &mut Module| {
        give_new_id(module, "last", &[NOTE]);
        forget_names(module);
    };
    assert_eq!(symptoms(&program(&[COUNT, NOTE], &[]), "plugin", copy), [HINT_MOVED]);
    assert_eq!(symptoms(&program(&[COUNT, NOTE], &[]), "plugin", forget_names), HELD);
}

#[test]
fn names_that_change_places_move_nothing() {
    let rename = |module: &mut Module| {
        let function = &mut module.functions[0];
        let names = function.locals.iter_mut().map(|it| &mut it.name);
        for name in names.chain(function.blocks.iter_mut().map(|it| &mut it.name)).flatten() {
            let pairs = [("inner", "last"), ("last", "inner"), ("j", "k"), ("k", "j")];
            if let Some((from, to)) = pairs.iter().find(|(from, _)| name.starts_with(from)) {
                *name = name.replacen(from, to, 1).into();
            }
        }
    };
    let source = program(&[], &[PROGRESS]);
    assert!(is_suspect(&trace(&source, "plugin", &rename)));
    assert_eq!(symptoms(&source, "plugin", rename), HELD);
}

#[test]
fn a_lost_id_and_a_lost_property_are_told_apart_and_a_rebuilt_id_is_neither() {
    let source = program(&[], &[PROGRESS, NOTE]);
    let after = |edit: fn(&mut Module)| symptoms(&source, "licm", edit);
    assert_eq!(after(|it| strip(it, "inner")), ["metadata-dropped: a loop lost its ID"]);
    assert_eq!(
        after(|it| give_new_id(it, "inner", &[PROGRESS])),
        ["metadata-dropped: a loop's ID lost a property"]
    );
    assert_eq!(after(|it| give_new_id(it, "inner", &[NOTE, PROGRESS])), HELD);
}

#[test]
fn an_unknown_pass_may_write_a_disable_hint_but_not_copy_an_id_that_holds_one() {
    let source = program(&[], &[NO_UNROLL]);
    assert_eq!(symptoms(&source, "plugin", |it| give_new_id(it, "last", &[NO_UNROLL])), HELD);
    assert_eq!(symptoms(&source, "plugin", |it| attach(it, "last", 1)), [HINT_MOVED]);
    assert_eq!(symptoms(&source, "licm", |it| give_new_id(it, "last", &[NO_UNROLL])), [HINT_MOVED]);
}

#[test]
fn a_forcing_hint_may_go_only_with_a_transformation() {
    let source = program(&[], &[COUNT]);
    let tick_off = |module: &mut Module| give_new_id(module, "inner", &[NO_UNROLL]);
    let unroll = |module: &mut Module| {
        tick_off(module);
        let body = &mut module.functions[0].blocks[2].insts;
        body.insert(1, body[1].clone());
    };
    for pass in ["loop-unroll", "plugin"] {
        assert_eq!(symptoms(&source, pass, unroll), HELD);
        assert_eq!(
            symptoms(&source, pass, tick_off),
            ["metadata-dropped: a forcing hint vanished with no transformation and no warning"]
        );
    }
    assert_eq!(
        symptoms(&source, "indvars", unroll),
        ["metadata-dropped: a loop's ID lost a property"]
    );
}

#[test]
fn a_follow_up_list_replaces_the_properties_only_in_its_own_pass() {
    let mut source = program(&[NOTE], &[PROGRESS]);
    let name = Md::String("llvm.loop.unroll.followup_all".into());
    let list = source.add_node(MdNode::tuple(vec![name, Md::Ref(MdId(NOTE))]));
    give_new_id(&mut source, "inner", &[PROGRESS, list.0]);
    let apply = |module: &mut Module| give_new_id(module, "inner", &[NOTE]);
    assert_eq!(symptoms(&source, "loop-unroll", apply), HELD);
    assert_eq!(symptoms(&source, "licm", apply), ["metadata-dropped: a loop's ID lost a property"]);
}

#[test]
fn a_loop_is_undecided_only_without_both_tags_and_names() {
    let rebuild = |module: &mut Module| {
        attach(module, "last", 1);
        strip(module, "inner");
        module.functions[0].insts_mut().for_each(|it| it.metadata.retain(|it| it.kind != "dbg"));
    };
    let source = program(&[], &[PROGRESS]);
    assert_eq!(
        symptoms(&source, "plugin", rebuild),
        ["metadata-moved: a promise moved to another loop"]
    );
    let verdicts = judge(&source, "plugin", |module| {
        rebuild(module);
        forget_names(module);
    });
    assert_eq!(verdicts.violations, []);
    let kinds: Vec<Kind> = verdicts.undecided.iter().map(|(kind, _)| *kind).collect();
    assert_eq!(kinds, [Kind::MetadataMoved, Kind::MetadataDropped]);
}

#[test]
fn a_property_that_refers_to_itself_is_spelled_in_bounded_space() {
    let mut source = program(&[], &[]);
    let (first, second) = (source.next_node_id(), MdId(source.next_node_id().0 + 1));
    for other in [second, first] {
        source.add_node(MdNode::tuple(vec![
            Md::String("x".into()),
            Md::Ref(other),
            Md::Ref(other),
        ]));
    }
    give_new_id(&mut source, "inner", &[first.0]);
    let verdicts = judge(&source, "licm", |it| strip(it, "inner"));
    assert!(verdicts.violations[0].message.len() < 4000);
}

/// The tagged program, with the last loop tagged as a clone of the inner one.
fn twins() -> Module {
    let mut module = tag(&program(&[], &[NOTE]));
    let function = &mut module.functions[0];
    let [inner, last] = ["inner", "last"].map(|it| function.block_by_label(it).unwrap());
    let mut originals = function.blocks[inner].insts.clone();
    originals.remove(1);
    for (copy, original) in function.blocks[last].insts.iter_mut().zip(originals) {
        copy.attach("dbg", original.attachment("dbg").unwrap());
    }
    module
}

fn judge_tagged(source: &Module, edit: impl Fn(&mut Module)) -> Vec<Kind> {
    let (trace, mut verdicts) = (trace(source, "indvars", &edit), Verdicts::default());
    check(&trace, &trace, &mut verdicts);
    verdicts.violations.iter().map(|it| it.kind).collect()
}

#[test]
fn clones_are_judged_each_by_its_own_properties() {
    let source = twins();
    assert_eq!(judge_tagged(&source, |it| strip(it, "inner")), [Kind::MetadataDropped]);
    assert_eq!(judge_tagged(&source, |it| attach(it, "last", 1)), [Kind::MetadataMoved]);

    // Nothing but a branch is left of the bare clone.
    let gut = |module: &mut Module| {
        let function = &mut module.functions[0];
        let last = function.block_by_label("last").unwrap();
        let to = function.blocks[last].terminator().op.successors();
        let cond = backedge_ir::Operand::bool(false);
        function.blocks[last].insts.drain(..3);
        function.blocks[last].insts[0].op = Op::CondBr { cond, if_true: to[0], if_false: to[1] };
    };
    assert_eq!(judge_tagged(&source, gut), []);
}

#[test]
fn instructions_that_change_loops_move_no_property_while_every_edge_stays() {
    let source = tag(&program(&[], &[NOTE]));
    let exchange = |module: &mut Module| {
        let function = &mut module.functions[0];
        let [inner, last] = ["inner", "last"].map(|it| function.block_by_label(it).unwrap());
        for (here, there) in [(0, 0), (1, 1), (2, 1), (3, 2), (4, 3)] {
            let places = [(inner, here), (last, there)];
            let lines = places
                .map(|(block, at)| function.blocks[block].insts[at].attachment("dbg").unwrap());
            for ((block, at), line) in places.into_iter().zip(lines.into_iter().rev()) {
                function.blocks[block].insts[at].attach("dbg", line);
            }
        }
    };
    assert_eq!(judge_tagged(&source, exchange), []);
    let also_turn_a_branch = |module: &mut Module| {
        exchange(module);
        let Op::CondBr { if_true, if_false, .. } = &mut latch(module, "last").op else { panic!() };
        std::mem::swap(if_true, if_false);
    };
    assert_eq!(judge_tagged(&source, also_turn_a_branch), [Kind::MetadataDropped]);
    assert_eq!(judge_tagged(&source, |it| strip(it, "inner")), [Kind::MetadataDropped]);
}

#[test]
fn a_new_latch_needs_the_id_unless_it_may_be_an_edge_of_an_irreducible_cycle() {
    let with_new_latch = |entry: &str| {
        let text = format!(
            "define void @f(ptr %p, i1 %c) {{
             e: {entry}
             a: br i1 %c, label %b, label %h
             b: br label %a
             h: store i8 0, ptr %p
                br i1 %c, label %l, label %x
             l: store i8 1, ptr %p
                br label %h, !llvm.loop !0
             x: ret void
             }}
             !0 = distinct !{{!0, !1}}
             !1 = !{{!\"acme.note\"}}"
        );
        judge_tagged(&tag(&backedge_ir::parse(&text).unwrap()), |module| {
            let header = module.functions[0].block_by_label("h").unwrap();
            latch(module, "x").op = Op::Br(header);
        })
    };
    assert_eq!(with_new_latch("br label %a"), [Kind::MetadataDropped]);
    assert_eq!(with_new_latch("br i1 %c, label %a, label %b"), []);
}
