//! The kinds of edit, and the order in which they are tried.

mod blocks;
mod comparisons;
mod details;
pub(crate) mod effects;
mod inputs;
mod loops;
mod module;
pub(crate) mod pipeline;
mod types;
mod values;

use crate::subject::Subject;
use crate::tidy::{Scope, Sweep};
use crate::{Judge, Observed};
use backedge_case::Case;
use backedge_ir::{FuncId, Function, Inst, InstRef};

/// A change to a copy of the subject from which it was made.
pub(crate) type Edit = Box<dyn Fn(&mut Subject)>;

/// Lists edits of one kind.
pub(crate) struct Step {
    pub edits: fn(&mut Context) -> Vec<Edit>,
    /// Into how many groups the edits are first cut. Those of one group are applied in order, so a step
    /// that removes by position lists the last position first.
    pub first_groups: usize,
    pub sweep: Sweep,
}

/// What a step may look at.
pub(crate) struct Context<'a> {
    pub subject: &'a Subject,
    pub case: &'a Case,
    pub judge: &'a mut dyn Judge,
}

const fn together(edits: fn(&mut Context) -> Vec<Edit>, sweep: Sweep) -> Step {
    Step { edits, first_groups: 1, sweep }
}

const fn singly(edits: fn(&mut Context) -> Vec<Edit>, sweep: Sweep) -> Step {
    Step { edits, first_groups: usize::MAX, sweep }
}

/// From the coarsest stage to the finest.
pub(crate) const STAGES: [&[Step]; 4] = {
    use Sweep::{Deep, Nothing, Shallow};
    [
        &[
            together(inputs::drop_inputs, Nothing),
            singly(inputs::call_directly, Nothing),
            together(pipeline::drop_passes, Nothing),
            singly(pipeline::take_shortcuts, Nothing),
            together(pipeline::drop_flags, Nothing),
            together(details::drop_flags_by_kind, Nothing),
            together(module::drop_bodies, Deep),
            singly(module::drop_surroundings, Nothing),
            together(blocks::drop_unreachable, Deep),
            together(blocks::fold_untaken_edges, Deep),
            singly(loops::isolate, Deep),
            singly(loops::skip, Deep),
            together(values::drop_effects, Deep),
            singly(module::drop_results, Deep),
            together(values::drop_dead, Deep),
            singly(loops::run_once, Deep),
            together(blocks::drop_cases, Deep),
            singly(blocks::fold_branches, Deep),
            together(blocks::merge, Deep),
            together(blocks::forward_empty, Deep),
            together(details::drop_attachments, Nothing),
            singly(values::replace_results, Deep),
            together(effects::drop_personalities, Shallow),
            together(module::drop_params, Shallow),
            together(module::drop_globals, Shallow),
        ],
        &[
            singly(pipeline::simplify, Nothing),
            together(details::drop_attributes, Nothing),
            together(details::drop_loop_properties, Nothing),
            together(details::drop_flags, Nothing),
            singly(blocks::switch_to_branch, Deep),
            singly(blocks::lower_indirect_branches, Deep),
            singly(effects::lower_invokes, Deep),
            singly(effects::plain_accesses, Deep),
            singly(effects::mark_unvisited_blocks, Deep),
            singly(blocks::return_early, Deep),
            singly(values::return_other, Deep),
            singly(blocks::bypass, Deep),
            singly(types::unify_widths, Deep),
            singly(types::drop_floats, Deep),
            singly(inputs::shrink, Nothing),
            singly(values::replace_uses, Deep),
        ],
        &[
            singly(comparisons::negate, Nothing),
            singly(comparisons::test_increments, Nothing),
            singly(details::plain_operations, Deep),
            singly(details::plain_constants, Deep),
            together(values::drop_effects, Shallow),
            singly(module::drop_results, Shallow),
            singly(blocks::fold_branches, Shallow),
            singly(values::replace_results, Shallow),
            singly(values::reuse_neighbours, Deep),
            singly(blocks::redirect_edges, Deep),
        ],
        &[together(inputs::zero_cells, Nothing)],
    ]
};

impl<'a> Context<'a> {
    fn functions(&self) -> impl Iterator<Item = (FuncId, &'a Function)> + use<'a> {
        self.subject.module.definitions()
    }

    /// Every instruction, the last first: a user comes before what it uses.
    fn insts(&self) -> impl Iterator<Item = (Site, &'a Inst)> + use<'a> {
        let all = self.functions().flat_map(|(function, body)| {
            body.insts().map(move |(at, inst)| (Site { function, at }, inst))
        });
        all.collect::<Vec<_>>().into_iter().rev()
    }

    fn scope(&self, id: FuncId) -> Scope<'a> {
        let function = &self.subject.module.functions[id];
        Scope { function, analyses: self.case.program.analyses(id), defs: function.defs() }
    }

    fn observe(&mut self) -> Observed {
        self.judge.observe(self.case)
    }
}

/// The place of an instruction in the module.
#[derive(Clone, Copy)]
struct Site {
    function: FuncId,
    at: InstRef,
}

impl Site {
    fn inst(self, subject: &mut Subject) -> &mut Inst {
        &mut subject.module.functions[self.function].blocks[self.at.block].insts[self.at.index]
    }

    fn remove(self, subject: &mut Subject) {
        subject.module.functions[self.function].blocks[self.at.block].insts.remove(self.at.index);
    }

    /// Whether there was a run, and it never got to this block.
    fn is_unvisited(self, observed: &Observed) -> bool {
        let visits = |&(function, from, to): &_| {
            function == self.function && [from, to].contains(&self.at.block)
        };
        !observed.edges.is_empty() && !observed.edges.iter().any(visits)
    }

    fn edit(self, change: impl Fn(&mut Inst) + 'static) -> Edit {
        Box::new(move |subject| change(self.inst(subject)))
    }
}

fn edit(change: impl Fn(&mut Subject) + 'static) -> Edit {
    Box::new(change)
}

fn edit_function(id: FuncId, change: impl Fn(&mut Function) + 'static) -> Edit {
    Box::new(move |subject| change(&mut subject.module.functions[id]))
}
