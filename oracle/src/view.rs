//! One function in one state of a trace.

use backedge_case::{Program, Step, Unit};
use backedge_ir::{Analyses, BlockId, Function, Name};

/// A defined function with our own analyses of it.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub function: &'a Function,
    pub analyses: &'a Analyses,
}

impl<'a> View<'a> {
    /// The function `name`, if `program` parses and defines it.
    pub fn of(program: &'a Program, name: &str) -> Option<View<'a>> {
        let module = program.module().ok()?;
        let id = module.function_id(name).filter(|&id| module.functions[id].is_defined())?;
        Some(View { function: &module.functions[id], analyses: program.analyses(id) })
    }

    /// The functions of `program` that `step` may have touched.
    pub fn touched(program: &'a Program, step: &Step) -> Vec<View<'a>> {
        if let Some(name) = function_of(step) {
            return View::of(program, name).into_iter().collect();
        }
        let definitions = program.module().into_iter().flat_map(|module| module.definitions());
        definitions
            .map(|(id, function)| View { function, analyses: program.analyses(id) })
            .collect()
    }

    pub fn label(&self, block: BlockId) -> String {
        self.function.block_label(block).to_string()
    }
}

/// The function that `step` ran on; `None` if it may have been any.
pub fn function_of(step: &Step) -> Option<&Name> {
    match &step.unit {
        Unit::Module => None,
        Unit::Function(name) => Some(name),
        Unit::Loop { function, .. } => function.as_ref(),
    }
}
