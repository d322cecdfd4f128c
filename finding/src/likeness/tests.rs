//! Made-up evidence. That of the real LLVM is in the command's tests.

use super::Likeness::*;
use super::*;
use backedge_oracle::{Fault, Site};
use std::ops::Range;

fn ran(blocks: Range<u32>) -> Evidence {
    Evidence {
        build: "b".into(),
        fault: Fault { symptom: Some(Symptom::Exit), ..Fault::any(Kind::Miscompile, "p") },
        culprit: "p".into(),
        reduced: true,
        required_features: [].into(),
        written: [].into(),
        edited: [].into(),
        outline: [].into(),
        code: Some(Code { list: "l".into(), blocks: blocks.collect() }),
        answers: [].into(),
    }
}

fn needing(feature: Feature, blocks: Range<u32>) -> Evidence {
    Evidence { required_features: [feature].into(), ..ran(blocks) }
}

fn elsewhere(fails: bool, same_release: bool, evidence: Evidence) -> Evidence {
    Evidence { answers: [("c".into(), Answer { fails, same_release })].into(), ..evidence }
}

#[test]
fn a_plain_case_must_run_nearly_the_same_code() {
    assert_eq!(ran(20..205).likeness(&ran(0..200)), Same);
    assert_eq!(ran(0..215).likeness(&ran(0..200)), Similar);
    assert_eq!(ran(0..150).likeness(&ran(0..200)), Similar);
    assert_eq!(ran(0..3100).likeness(&ran(0..3000)), Similar);
    assert_eq!(ran(0..9300).likeness(&ran(0..9000)), Same);
    assert_eq!(ran(0..9400).likeness(&ran(0..9000)), Similar);
    let other_pass = Evidence { culprit: "q".into(), ..ran(0..200) };
    assert_eq!(other_pass.likeness(&ran(0..200)), Different);
}

#[test]
fn what_a_case_needs_parts_two_bugs_and_ties_the_cases_of_one() {
    let samesign = |blocks| needing(Feature::InstFlag("samesign".into()), blocks);
    assert_eq!(samesign(0..200).likeness(&ran(0..200)), Similar);
    assert_eq!(needing(Feature::PartialOverlap, 0..200).likeness(&ran(0..200)), Similar);
    assert_eq!(samesign(0..240).likeness(&samesign(0..200)), Same);
    assert_eq!(samesign(0..300).likeness(&samesign(0..200)), Similar);
    assert_eq!(samesign(60..200).likeness(&samesign(0..200)), Similar);
}

#[test]
fn an_operation_is_incidental_only_beside_a_feature_that_is_not() {
    let with = |more: &[Feature], feature: Feature| Evidence {
        required_features: more.iter().cloned().chain([feature]).collect(),
        ..ran(0..200)
    };
    let (division, invoke) =
        (Feature::Operation("division".into()), Feature::Barrier("invoke".into()));
    let is_same = |more: &Feature, shared: Feature| {
        let (one, two) = (with(std::slice::from_ref(more), shared.clone()), with(&[], shared));
        assert_eq!(one.likeness(&two), two.likeness(&one));
        one.likeness(&two) == Same
    };
    assert!(is_same(&division, Feature::UnusedPoison));
    assert!(!is_same(&invoke, Feature::UnusedPoison));
    assert!(!is_same(&division, Feature::LongRun) && !is_same(&division, Feature::Irreducible));
    assert_eq!(with(&[], division.clone()).likeness(&ran(0..200)), Similar);

    let invalid = |it| Evidence { fault: Fault::any(Kind::InvalidIr, "p"), ..it };
    assert_eq!(invalid(with(&[], division)).likeness(&invalid(ran(0..200))), Same);
    assert_eq!(invalid(with(&[], invoke)).likeness(&invalid(ran(0..200))), Similar);
}

#[test]
fn a_flag_parts_two_cases_unless_they_run_the_very_same_code() {
    let flagged = |blocks| needing(Feature::Flag("x".into()), blocks);
    assert_eq!(flagged(0..2010).likeness(&ran(0..2000)), Same);
    assert_eq!(flagged(0..2030).likeness(&ran(0..2000)), Similar);
    assert_eq!(flagged(100..2000).likeness(&ran(0..2000)), Similar);
}

#[test]
fn a_stale_analysis_is_one_bug_whichever_pass_dies_of_it() {
    let victim = |kind, pass: &str, analysis: &str, blocks| Evidence {
        fault: Fault::any(kind, pass),
        required_features: [Feature::Stale(analysis.into()), Feature::Pass(pass.into())].into(),
        ..ran(blocks)
    };
    let crash = victim(Kind::Crash, "q", "memoryssa", 0..200);
    assert_eq!(victim(Kind::Hang, "r", "memoryssa", 0..210).likeness(&crash), Same);
    assert_eq!(victim(Kind::Crash, "q", "loops", 0..200).likeness(&crash), Similar);
    assert_eq!(victim(Kind::Crash, "q", "memoryssa", 100..300).likeness(&crash), Similar);
    assert_eq!(victim(Kind::Miscompile, "q", "memoryssa", 0..200).likeness(&crash), Different);
}

#[test]
fn a_setting_about_cost_neither_parts_nor_ties() {
    let forced = |blocks| needing(Feature::Cost("-force".into()), blocks);
    assert_eq!(forced(0..200).likeness(&ran(0..200)), Same);
    let hinted = needing(Feature::Metadata("llvm.loop.unroll.count".into()), 0..200);
    assert_eq!(hinted.likeness(&forced(0..200)), Same);
    assert_eq!(forced(0..240).likeness(&forced(0..200)), Similar);
}

#[test]
fn several_cases_of_a_bug_vouch_for_what_lies_between_them() {
    let (one, two) = (ran(0..200), needing(Feature::LongRun, 100..300));
    let is_among = |case: Evidence| case.lies_among(&[&one, &two]);
    assert!(is_among(ran(50..250)) && is_among(needing(Feature::LongRun, 0..300)));
    assert!(!is_among(ran(50..320)), "it runs code that neither does");
    assert!(!is_among(ran(0..180)), "it lacks code that both run");
    assert!(!is_among(needing(Feature::UnusedPoison, 50..250)));
    assert!(!is_among(Evidence { reduced: false, ..ran(50..250) }));
    assert!(!ran(0..200).lies_among(&[&one]));
    assert!(
        !ran(50..250).lies_among(&[&one, &needing(Feature::UnusedPoison, 100..300)]),
        "it lacks what one needs"
    );

    let [one, two] = [0..200, 100..300].map(|blocks| elsewhere(true, true, ran(blocks)));
    assert!(elsewhere(true, true, ran(50..250)).lies_among(&[&one, &two]));
    assert!(!elsewhere(false, true, ran(50..250)).lies_among(&[&one, &two]));
}

#[test]
fn only_a_pass_from_outside_llvm_parts_two_missed_unrollings() {
    let after = |pass: &str, blocks| Evidence {
        fault: Fault::any(Kind::MissedUnroll, "p"),
        ..needing(Feature::Pass(pass.into()), blocks)
    };
    assert_eq!(after("licm", 0..200).likeness(&after("indvars", 150..400)), Same);
    assert_eq!(after("mine", 0..200).likeness(&after("indvars", 0..200)), Similar);
}

#[test]
fn a_lost_form_goes_with_one_edit_whatever_else_the_pass_does() {
    let lost = |blocks, edit: &str| {
        let fault = Fault::any(Kind::Lcssa, "p");
        Evidence { fault, edited: [edit.into()].into(), ..ran(blocks) }
    };
    assert_eq!(lost(10..400, "+br").likeness(&lost(0..200, "+br")), Same);
    assert_eq!(lost(30..400, "+br").likeness(&lost(0..200, "+br")), Similar);
    assert_eq!(lost(0..200, "+add").likeness(&lost(0..200, "+br")), Similar);
    let used = |place| Evidence { required_features: [place].into(), ..lost(0..200, "+br") };
    assert_eq!(used(Feature::BadUseInPhi).likeness(&used(Feature::BadUseOutsidePhi)), Similar);
}

#[test]
fn a_build_that_passes_one_of_two_parts_them() {
    let failing = elsewhere(true, false, ran(0..200));
    assert_eq!(failing.likeness(&failing), Same);
    assert_eq!(elsewhere(false, false, ran(0..200)).likeness(&failing), Similar);
}

#[test]
fn only_a_build_of_the_same_release_ties_regressions() {
    let pair = |same_release, blocks| {
        elsewhere(false, same_release, ran(blocks)).likeness(&elsewhere(
            false,
            same_release,
            ran(0..200),
        ))
    };
    assert_eq!(pair(true, 0..400), SameRegression);
    assert_eq!(pair(true, 150..400), Similar);
    assert_eq!(pair(false, 0..400), Similar);
}

#[test]
fn a_signature_alone_is_never_the_same_bug() {
    assert_eq!(Evidence { reduced: false, ..ran(0..200) }.likeness(&ran(0..200)), Indistinct);
}

#[test]
fn without_code_the_programs_must_be_alike() {
    let of = |opcode: &str| Evidence { code: None, outline: [opcode.into()].into(), ..ran(0..0) };
    assert_eq!(of("add").likeness(&of("add")), Same);
    assert_eq!(of("add").likeness(&of("mul")), Similar);
    let both = Evidence { outline: ["add".into(), "mul".into()].into(), ..of("") };
    assert!(both.lies_among(&[&of("add"), &of("mul")]));
    assert!(!both.lies_among(&[&of("add"), &of("xor")]));
}

#[test]
fn a_crash_is_its_place_whatever_ran_before() {
    let at = |assertion: &str, blocks| {
        let site = Some(Site { assertion: Some(assertion.into()), frames: Vec::new() });
        Evidence { fault: Fault { site, ..Fault::any(Kind::Crash, "p") }, ..ran(blocks) }
    };
    assert_eq!(at("x", 0..9).likeness(&at("x", 50..500)), Same);
    assert_eq!(at("x", 0..9).likeness(&at("y", 0..9)), Similar);
}
