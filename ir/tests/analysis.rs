//! Dominators and loops against their definitions, on random graphs.

use backedge_ir::{Analyses, BlockId, Cfg, Function, Inst, Op, Operand, Type};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::collections::BTreeSet;

/// As in valid IR, no edge leads to the entry.
fn graphs() -> impl Strategy<Value = Function> {
    let edges =
        (2..14usize).prop_flat_map(|n| prop::collection::vec(prop::collection::vec(1..n, 0..4), n));
    edges.prop_map(|edges| {
        let mut function = Function::new("f", Type::Void);
        for targets in edges {
            let block = function.add_block(None);
            let targets = targets.into_iter().map(BlockId::new).collect();
            let op = Op::IndirectBr { address: Operand::zero(Type::PTR), targets };
            function.blocks[block].insts.push(Inst::new(None, op));
        }
        function
    })
}

fn reached(cfg: &Cfg, from: BlockId, avoiding: Option<BlockId>) -> BTreeSet<BlockId> {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![from]);
    while let Some(block) = pending.pop() {
        if Some(block) != avoiding && seen.insert(block) {
            pending.extend(cfg.succs(block));
        }
    }
    seen
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(1000) })]

    #[test]
    fn a_dominator_lies_on_every_path(function in graphs()) {
        let Analyses { cfg, dom, .. } = Analyses::new(&function);
        for a in function.blocks.indices() {
            let around = reached(&cfg, BlockId::ENTRY, Some(a));
            for b in function.blocks.indices() {
                prop_assert_eq!(dom.dominates(a, b), !around.contains(&b));
                if a != b && cfg.is_reachable(b) && dom.dominates(a, b) {
                    prop_assert!(dom.dominates(a, dom.idom(b).unwrap()));
                }
            }
        }
    }

    #[test]
    fn a_loop_is_what_reaches_a_latch_without_passing_its_header(function in graphs()) {
        let Analyses { cfg, dom, loops } = Analyses::new(&function);
        for &header in cfg.rpo() {
            let is_latch = |block: &BlockId| cfg.is_reachable(*block) && dom.dominates(header, *block) && cfg.succs(*block).contains(&header);
            if !cfg.rpo().iter().any(is_latch) {
                prop_assert_eq!(loops.with_header(header), None);
                continue;
            }
            let belongs = |block: &&BlockId| **block == header || reached(&cfg, **block, Some(header)).iter().any(is_latch);
            let expected: Vec<BlockId> = cfg.rpo().iter().filter(belongs).copied().collect();
            let id = loops.with_header(header).unwrap();
            prop_assert_eq!(&loops[id].blocks, &expected);
            for block in function.blocks.indices() {
                prop_assert_eq!(loops.contains(id, block), expected.contains(&block));
            }
            let around = loops.iter().filter(|(_, it)| it.blocks.contains(&header)).count();
            prop_assert_eq!(loops[id].depth as usize, around);
        }
    }
}
