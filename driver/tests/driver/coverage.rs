use crate::{NEST, PIPELINES, TOOLCHAIN, assert_same, case, runner};
use backedge_driver::coverage::{BlockList, Tracer};
use backedge_driver::{Coverage, Limits, Llvm, Runner};
use std::collections::BTreeSet;

fn covering(coverage: &Coverage) -> Runner {
    let mut runner = runner();
    runner.cover(coverage);
    runner
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs x86-64")]
fn a_block_shows_once_and_in_the_pass_that_ran() {
    let coverage = Coverage::new(&TOOLCHAIN).unwrap();
    let list = coverage.list();
    let deletion = case(NEST, "loop(loop-deletion)", &[]);
    let mut first = covering(&coverage);
    first.run(&deletion).unwrap();
    let new = first.take_new_blocks();
    let reached = |component| {
        new.iter()
            .filter(|&&block| {
                list.functions[list.blocks[block].function as usize].component == component
            })
            .count()
    };
    assert!(reached("loop-deletion") > 50 && reached("scalar evolution") > 500);
    // Functions with equal code are folded into one, under any of their names.
    assert!(reached("loop-vectorize") < 50);
    assert_eq!(new.len(), coverage.reached());

    // Hash tables keyed by address take slightly other paths in another process.
    let mut second = covering(&coverage);
    second.run(&deletion).unwrap();
    assert!(second.take_new_blocks().len() < new.len() / 10);
    second.run(&case(NEST, "loop-vectorize", &[])).unwrap();
    assert!(second.take_new_blocks().len() > 1000 && first.take_new_blocks().is_empty());
}

#[test]
#[ignore = "needs LLVM 22, whose library is stripped"]
fn the_blocks_of_a_case_do_not_depend_on_the_flags_of_the_one_before() {
    let llvm = Llvm::find(Some("22"), &[]).unwrap().through_library().unwrap();
    let mut tracer = Tracer::new(&llvm, BlockList::of(&llvm).unwrap().into()).unwrap();
    let plain = case(NEST, "loop(loop-deletion)", &[]);
    let mut components_after = |before: &[&str]| {
        tracer.run(&case(NEST, "loop(loop-deletion)", before), Limits::default()).unwrap();
        let blocks = tracer.blocks_for_program(&plain, Limits::default()).unwrap();
        let BlockList { functions, blocks: listed, .. } = tracer.list();
        let component =
            |it: &u32| functions[listed[*it as usize].function as usize].component.clone();
        BTreeSet::from_iter(blocks.iter().map(component))
    };
    let alone = components_after(&[]);
    assert!(alone.contains("loop-deletion"));
    assert_eq!(components_after(&["-unroll-count=2"]), alone);
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs x86-64")]
fn breakpoints_and_remarks_change_no_trace() {
    let (mut plain, mut covered) = (runner(), covering(&Coverage::new(&TOOLCHAIN).unwrap()));
    for pipeline in ["trigger-verifier-error"].iter().chain(&PIPELINES) {
        let case = case(NEST, pipeline, &[]);
        assert_same(&covered.run(&case).unwrap(), &plain.run(&case).unwrap());
    }
    // With remarks, the vectorizer of 23 marks its loops for them, so only the steps are the same.
    covered.request_remarks();
    for case in PIPELINES.map(|pipeline| case(NEST, pipeline, &[])) {
        assert_eq!(covered.run(&case).unwrap().steps, plain.run(&case).unwrap().steps);
    }
    let remarks = covered.run(&case(NEST, "licm", &[])).unwrap().remarks;
    assert!(remarks.iter().any(|remark| remark.text == "hoisting mul"), "{remarks:?}");
}
