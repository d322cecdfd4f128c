//! Edits of whole loops.

use super::blocks::{retarget, return_from};
use super::{Context, Edit, edit_function};
use backedge_ir::{Analyses, BlockId, Function, Loop, LoopId, Op};

/// How many of a loop's exits are tried as the place to go on from.
const EXITS: usize = 2;

fn for_each_loop(
    context: &Context,
    mut edits: impl FnMut(backedge_ir::FuncId, &Analyses, LoopId, &Loop),
) {
    for (function, _) in context.functions() {
        let analyses = context.case.program.analyses(function);
        analyses.loops.iter().for_each(|(id, found)| edits(function, analyses, id, found));
    }
}

fn exits(analyses: &Analyses, id: LoopId) -> Vec<BlockId> {
    let mut exits = Vec::new();
    for (_, to) in analyses.loops.exit_edges(id, &analyses.cfg) {
        if !exits.contains(&to) {
            exits.push(to);
        }
    }
    exits
}

/// Keeps one loop and nothing else: the entry jumps to it, and its exits return.
pub(super) fn isolate(context: &mut Context) -> Vec<Edit> {
    let mut edits = Vec::new();
    for_each_loop(context, |function, analyses, id, found| {
        let (header, exits) = (found.header, exits(analyses, id));
        edits.push(edit_function(function, move |function| {
            exits.iter().for_each(|&exit| return_from(function, exit));
            let entry = function.blocks[BlockId::ENTRY].terminator_mut();
            entry.op = Op::Br(header);
            entry.metadata.clear();
        }));
    });
    edits
}

/// Leads the edges that enter a loop to one of its exits.
pub(super) fn skip(context: &mut Context) -> Vec<Edit> {
    let mut edits = Vec::new();
    for_each_loop(context, |function, analyses, id, found| {
        let preds = analyses.cfg.preds(found.header).iter().copied();
        let entering: Vec<_> = preds.filter(|&pred| !analyses.loops.contains(id, pred)).collect();
        let moves = exits(analyses, id).into_iter().take(EXITS);
        edits.extend(
            moves.map(|exit| edit_function(function, divert(entering.clone(), found.header, exit))),
        );
    });
    edits
}

/// Leads the backedges of a loop to one of its exits, which leaves its body as straight code.
pub(super) fn run_once(context: &mut Context) -> Vec<Edit> {
    let mut edits = Vec::new();
    for_each_loop(context, |function, analyses, id, found| {
        let moves = exits(analyses, id).into_iter().rev().take(EXITS);
        edits.extend(moves.map(|exit| {
            edit_function(function, divert(found.latches.to_vec(), found.header, exit))
        }));
    });
    edits
}

fn divert(sources: Vec<BlockId>, header: BlockId, exit: BlockId) -> impl Fn(&mut Function) {
    move |function| sources.iter().for_each(|&source| retarget(function, source, header, exit))
}
