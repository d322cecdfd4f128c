//! The reducer under predicates that need no LLVM.

use backedge_case::{Case, Program};
use backedge_ir::{Analyses, BinOp, Def, Function, Input, Module, Op, Operand, Value};
use backedge_reduce::{Error, Judge, Ruling, reduce};
use proptest::prelude::*;
use std::collections::HashSet;

const NEST: &str = r#"
target triple = "x86_64-unknown-linux-gnu"
@table = global [4 x i32] [i32 1, i32 2, i32 3, i32 4]
declare void @observe(i32)

define i32 @other(i32 %x) {
  %y = mul i32 %x, 3
  ret i32 %y
}

define i32 @f(ptr noalias %p, i16 %n, i32 %k) nounwind {
entry:
  %m = sext i16 %n to i32
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ %i.next, %latch ]
  %sum = phi i32 [ 7, %entry ], [ %total, %latch ]
  br label %inner
inner:
  %j = phi i32 [ 0, %outer ], [ %j.next, %join ]
  %at = getelementptr inbounds i32, ptr %p, i32 %j
  %old = load i32, ptr %at, align 4
  switch i32 %old, label %join [ i32 3, label %divide
                                 i32 9, label %latch ]
divide:
  %q = sdiv exact i32 %j, 1000
  call void @observe(i32 %q)
  br label %join
join:
  %new = phi i32 [ %q, %divide ], [ %sum, %inner ]
  store i32 %new, ptr @table
  %j.next = add nsw i32 %j, 1
  %again = icmp slt i32 %j.next, %m
  br i1 %again, label %inner, label %latch, !llvm.loop !0
latch:
  %total = call i32 @other(i32 %sum)
  %i.next = add i32 %i, %k
  %more = icmp ne i32 %i.next, 100
  br i1 %more, label %outer, label %exit
exit:
  ret i32 %total
}
!0 = distinct !{!0, !1, !2}
!1 = !{!"llvm.loop.mustprogress"}
!2 = !{!"llvm.loop.unroll.count", i32 4}
"#;

fn case(text: &str) -> Case {
    let args = vec![Operand::global("table"), Operand::int(16, 300), Operand::int(32, 5)];
    Case {
        program: Program::from_text(text.to_owned()),
        inputs: vec![Input::call("f", args)],
        pipeline: "function(loop-mssa(licm,indvars),loop-unroll<O3;runtime>,gvn)".parse().unwrap(),
        flags: vec!["-a".into(), "-b=1".into()],
    }
}

fn module(case: &Case) -> &Module {
    case.program.module().unwrap()
}

fn size(case: &Case) -> usize {
    module(case).functions.iter().map(Function::size).sum()
}

fn divides_in_a_loop(case: &Case) -> bool {
    module(case).definitions().any(|(id, function)| {
        let loops = &case.program.analyses(id).loops;
        let mut insts = function.insts();
        insts.any(|(at, it)| {
            matches!(it.op, Op::Binary { op: BinOp::SDiv, .. })
                && loops.innermost(at.block).is_some()
        })
    })
}

/// Checks what LLVM's verifier would of phis and dominance, and that no `undef` or poison crept in.
fn assert_sound(case: &Case) {
    let text = case.program.text();
    for (_, function) in backedge_ir::parse(text).expect(text).definitions() {
        let (Analyses { cfg, dom, .. }, defs) = (Analyses::new(function), function.defs());
        for (at, inst) in function.insts() {
            let mut places = vec![(at.block, at.index); inst.op.operands().len()];
            if let Op::Phi { incoming, .. } = &inst.op {
                places = incoming.iter().map(|(_, from)| (*from, usize::MAX)).collect();
                let mut sources: Vec<_> = places.iter().map(|place| place.0).collect();
                let mut preds = cfg.preds(at.block).to_vec();
                sources.sort();
                preds.sort();
                assert_eq!(sources, preds, "{text}");
            }
            for (operand, (block, index)) in inst.op.operands().into_iter().zip(places) {
                assert!(!matches!(operand.value, Value::Undef | Value::Poison), "{text}");
                if let (Some(Def::Inst(def)), true) =
                    (operand.as_local().map(|it| defs[it]), cfg.is_reachable(block))
                {
                    let dominates = if def.block == block {
                        def.index < index
                    } else {
                        dom.dominates(def.block, block)
                    };
                    assert!(dominates, "{text}");
                }
            }
        }
    }
}

#[test]
fn everything_that_the_predicate_does_not_need_goes() {
    let mut fails = |case: &Case| {
        divides_in_a_loop(case)
            && case.pipeline.to_string().contains("runtime")
            && case.flags.contains(&"-b=1".into())
    };
    let reduced = reduce(&case(NEST), &mut fails, 5000).unwrap();
    assert!(reduced.finished);
    let expected = "define void @f() {\nentry:\n  br label %loop\nloop:\n  %sdiv = sdiv i32 2, 2\n  br label %loop\n}";
    assert_eq!(
        module(&reduced.case).to_string(),
        backedge_ir::parse(expected).unwrap().to_string()
    );
    assert_eq!(reduced.case.pipeline.to_string(), "function(loop-unroll<runtime>)");
    assert_eq!(reduced.case.flags, ["-b=1"]);
    assert_eq!(reduced.case.inputs, []);
}

#[test]
fn a_needed_input_and_loop_property_are_kept_and_shrunk() {
    let mut fails = |case: &Case| {
        let is_large = |arg: &Operand| arg.as_signed().is_some_and(|it| it >= 7);
        case.program.text().contains("mustprogress")
            && case.inputs.iter().flat_map(|it| &it.args).any(is_large)
    };
    let reduced = reduce(&case(NEST), &mut fails, 5000).unwrap().case;
    assert!(!reduced.program.text().contains("unroll.count"));
    assert_eq!(Vec::from_iter(reduced.inputs[0].args.iter().map(Operand::as_signed)), [Some(7)]);
}

#[test]
fn unreachable_and_dead_code_can_be_the_trigger() {
    let text =
        NEST.replace("exit:\n", "island:\n  %idle = xor i32 %k, 5\n  br label %island\nexit:\n");
    let mut fails = |case: &Case| case.program.text().contains("xor");
    let reduced = reduce(&case(&text), &mut fails, 5000).unwrap().case;
    assert!(size(&reduced) <= 3, "{}", reduced.program.text());
}

#[test]
fn an_invoke_and_a_memcpy_stay_only_if_the_predicate_needs_them() {
    let text = "declare void @g()\ndeclare i32 @personality(...)
        declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
        define void @f(ptr %p, i16 %n, i32 %k) personality ptr @personality {
          invoke void @g() to label %next unwind label %pad
        next:
          call void @llvm.memcpy.p0.p0.i32(ptr %p, ptr %p, i32 4, i1 false)
          ret void
        pad:
          %caught = landingpad { ptr, i32 } cleanup
          resume { ptr, i32 } %caught
        }";
    let reduced = |call: &str, write: &[&str]| {
        let mut fails = |case: &Case| {
            let body = case.program.text().lines().filter(|it| it.starts_with("  "));
            let has = |word: &&str| body.clone().any(|it| it.contains(word));
            has(&call) && write.iter().any(has) && has(&"invoke") == has(&"landingpad")
        };
        reduce(&case(text), &mut fails, 500).unwrap().case.program.text().to_owned()
    };
    let plain = reduced("void @g()", &["memcpy", "store"]);
    assert!(["invoke", "personality", "memcpy"].iter().all(|it| !plain.contains(it)), "{plain}");
    let needed = reduced("invoke void @g()", &["memcpy"]);
    assert!(needed.contains("invoke") && needed.contains("memcpy"), "{needed}");
}

#[test]
fn an_indirect_branch_stays_only_if_the_predicate_needs_it() {
    let text = "define void @f(ptr %p, i16 %n, i32 %k) {
        e: br label %h
        h: indirectbr ptr blockaddress(@f, %x), [label %h, label %x]
        x: ret void
        }";
    let reduced = |needed: &str| {
        let mut fails = |case: &Case| {
            let has_loop = |(id, _)| !case.program.analyses(id).loops.is_empty();
            let has = |word| case.program.text().contains(word);
            module(case).definitions().any(has_loop) && has("ret void") && has(needed)
        };
        reduce(&case(text), &mut fails, 500).unwrap().case.program.text().to_owned()
    };
    assert!(!reduced("br ").contains("indirectbr") && reduced("indirectbr").contains("indirectbr"));
}

#[test]
fn one_loop_comes_out_the_same_however_its_test_and_its_data_are_written() {
    let reduced = |test: &str, arms: &str, data: &str| {
        let text = format!(
            "define void @f(ptr %p, i16 %m, i32 %k) {{
             e: br label %h
             h: %i = phi i32 [ 0, %e ], [ %n, %h ]
                store {data}, ptr %p
                %n = add i32 %i, 1
                %c = icmp {test}
                br i1 %c, {arms}
             x: ret void
             }}"
        );
        // Whichever of the spellings of one loop of five iterations it is.
        let mut fails = |case: &Case| {
            let has = |words: &str| case.program.text().contains(words);
            let (leaves, stays) = (has("%c, label %x, label %h"), has("%c, label %h, label %x"));
            let tests = |pred: &str| {
                ["%n, 5", "%i, 4", "5, %n"].iter().any(|it| has(&format!("icmp {pred} i32 {it}")))
            };
            has("store ")
                && has("[ %n, %h ]")
                && has("%n = add i32 %i, 1")
                && (leaves && tests("eq") || stays && tests("ne"))
        };
        reduce(&case(&text), &mut fails, 2000).unwrap().case.program.text().to_owned()
    };
    let plain = reduced("eq i32 %n, 5", "label %x, label %h", "i32 0");
    assert_eq!(reduced("ne i32 %i, 4", "label %h, label %x", "double 0.0"), plain);
    assert_eq!(reduced("ne i32 5, %n", "label %h, label %x", "float 1.0"), plain);
}

#[test]
fn a_predicate_that_says_nothing_of_the_program_is_refused() {
    assert!(matches!(reduce(&case(NEST), &mut |_: &Case| false, 10), Err(Error::DoesNotFail)));
    assert!(matches!(reduce(&case(NEST), &mut |_: &Case| true, 10), Err(Error::AlwaysFails)));
}

/// Stops after three improvements.
#[derive(Default)]
struct Impatient(Vec<Case>);

impl Judge for Impatient {
    fn test(&mut self, case: &Case) -> Ruling {
        divides_in_a_loop.test(case)
    }

    fn improved(&mut self, best: &Case) {
        self.0.push(best.clone());
    }

    fn stopped(&self) -> bool {
        self.0.len() >= 3
    }
}

#[test]
fn a_stop_or_a_spent_budget_leaves_the_best_so_far() {
    let mut judge = Impatient::default();
    let stopped = reduce(&case(NEST), &mut judge, 5000).unwrap();
    assert!(!stopped.finished && judge.0.len() <= 4);
    assert_eq!(Some(&stopped.case), judge.0.last());

    let short = reduce(&case(NEST), &mut divides_in_a_loop, 20).unwrap();
    assert!(!short.finished && short.candidates <= 24 && divides_in_a_loop(&short.case));
    assert!(size(&short.case) < size(&case(NEST)));
}

/// Blocks that each merge, add to and pass on one value, joined by these edges.
fn graph(targets: &[(usize, usize)]) -> String {
    let count = targets.len();
    let name = |target: usize| {
        if target % (count + 1) == count {
            "exit".into()
        } else {
            format!("b{}", target % (count + 1))
        }
    };
    let phi = |block: &str| {
        let edges = targets.iter().enumerate().flat_map(|(from, (a, b))| [(from, *a), (from, *b)]);
        let entries = edges
            .filter(|(_, to)| name(*to) == block)
            .map(|(from, _)| format!("[ %v{from}, %b{from} ]"));
        let entries: Vec<_> =
            entries.chain((block == "b0").then(|| "[ %k, %entry ]".into())).collect();
        if entries.is_empty() {
            "add i32 %k, 1".into()
        } else {
            format!("phi i32 {}", entries.join(", "))
        }
    };
    let mut text =
        "@table = global i32 0\ndefine i32 @f(ptr %p, i16 %n, i32 %k) {\nentry:\n br label %b0\n"
            .to_owned();
    for (at, (a, b)) in targets.iter().enumerate() {
        text += &format!(
            "b{at}:\n %in{at} = {}\n %v{at} = mul i32 %in{at}, %in0\n store i32 %v{at}, ptr %p\n \
             %c{at} = icmp sle i32 %v{at}, 77\n br i1 %c{at}, label %{}, label %{}\n",
            phi(&format!("b{at}")),
            name(*a),
            name(*b)
        );
    }
    text + &format!("exit:\n %result = {}\n ret i32 %result\n}}", phi("exit"))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16,
        rng_seed: proptest::test_runner::RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// The predicate accepts at random, so that each kind of edit meets the results of the others.
    #[test]
    fn every_candidate_is_sound_and_new_and_a_second_run_agrees(
        targets in prop::collection::vec((0..9usize, 0..9usize), 1..8),
        odds in 4..40u64,
    ) {
        for original in [case(&graph(&targets)), case(NEST)] {
            let run = || {
                let mut seen = HashSet::new();
                let mut fails = |candidate: &Case| {
                    assert_sound(candidate);
                    let whole = format!("{}{:?}{}", candidate.program.text(), candidate.inputs, candidate.opt_arguments());
                    let lucky = xxhash_rust::xxh3::xxh3_64(whole.as_bytes()).is_multiple_of(odds);
                    assert!(seen.insert(whole), "tested twice: {}", candidate.program.text());
                    *candidate == original || (lucky && size(candidate) > 0)
                };
                reduce(&original, &mut fails, 400).unwrap().case
            };
            prop_assert_eq!(run(), run());
        }
    }
}
