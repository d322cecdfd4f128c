//! From a written program to one that is ready for LLVM, with its inputs.

use crate::config::CANDIDATE_INPUTS;
use crate::dice::Dice;
use crate::draw::Written;
use crate::plan::Plan;
use crate::{Profile, inputs, mutate, trial};
use backedge_ir::{FuncId, Input, Module};

const KERNEL: FuncId = FuncId::from_raw_unchecked(0);

/// Roughens the CFG, sometimes makes a near miss of the whole, and fits inputs and flags to it.
pub(crate) fn finish(
    mut written: Written,
    plan: &Plan,
    profile: Profile,
    dice: &mut Dice,
) -> (Module, Vec<Input>) {
    let seed = dice.word();
    let bypassed = dice.mostly(0, if plan.family.is_pattern() { 10 } else { 55 }, &[50, 100]);
    mutate::bypass_empty_blocks(&mut written.module.functions[KERNEL], bypassed, dice);
    if profile == Profile::Structure {
        return (written.module, Vec::new());
    }
    let mut flag_dice = dice.fork(32);
    let has_lanes = plan.family.has_lanes();
    let try_out = |module: &Module| {
        let candidates =
            (0..CANDIDATE_INPUTS).map(|number| inputs::candidate(&written, number, seed));
        trial::run(module, candidates, has_lanes)
    };
    // A change could make the lanes of a kernel race.
    let mutant = dice.chance(if has_lanes { 0 } else { 20 }).then(|| {
        let mut module = written.module.clone();
        for _ in 0..dice.pick(&[1, 1, 2]) {
            mutate::mutate(&mut module, KERNEL, plan.release, dice);
        }
        module.functions[KERNEL].name_everything();
        (try_out(&module), module)
    });
    let (trial, mut module) = match mutant {
        Some(mutant) if mutant.0.is_decisive => mutant,
        _ => (try_out(&written.module), written.module),
    };
    if trial.is_decisive {
        trial.truths.apply(&mut module, plan.release, &mut flag_dice);
    }
    (module, trial.inputs)
}
