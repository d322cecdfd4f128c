//! A case in the form that edits work on.

use backedge_case::{Case, Pipeline, Program};
use backedge_ir::{Arg, Attrs, Call, FuncId, Input, Module, Name, Op, Operand, ParseError, Type};

/// A case whose module can be changed.
#[derive(Clone, Debug, Hash)]
pub(crate) struct Subject {
    pub module: Module,
    pub inputs: Vec<Input>,
    pub pipeline: Pipeline,
    pub flags: Vec<String>,
}

impl Subject {
    pub fn of(case: &Case) -> Result<Subject, ParseError> {
        Ok(Subject {
            module: case.program.module().map_err(Clone::clone)?.clone(),
            inputs: case.inputs.clone(),
            pipeline: case.pipeline.clone(),
            flags: case.flags.clone(),
        })
    }

    pub fn to_case(&self) -> Case {
        Case {
            program: Program::from_module(self.module.clone()),
            inputs: self.inputs.clone(),
            pipeline: self.pipeline.clone(),
            flags: self.flags.clone(),
        }
    }

    /// Gives `function` one more parameter, for which every caller and input passes `value`.
    pub fn add_param(&mut self, function: FuncId, value: &Operand) -> Operand {
        let body = &mut self.module.functions[function];
        let param = body.add_param(None, value.ty.clone(), Attrs::default());
        let name = body.name.clone();
        self.inputs_of(&name).for_each(|input| input.args.push(value.clone()));
        // The value may point into an input's memory, which the module cannot name.
        let zero = Operand::zero(value.ty.clone());
        for call in self.calls_of(&name) {
            call.args.push(Arg { value: zero.clone(), attrs: Attrs::default() });
        }
        param
    }

    /// A value for a new parameter of type `ty`, when nothing says which.
    pub fn default_argument(&self, function: FuncId, ty: &Type) -> Operand {
        let name = &self.module.functions[function].name;
        let mut passed = self
            .inputs
            .iter()
            .filter(|input| input.function == *name)
            .flat_map(|input| &input.args);
        let pointer = passed.find(|arg| matches!(ty, Type::Ptr(_)) && arg.ty == *ty);
        pointer.cloned().unwrap_or_else(|| Operand::zero(ty.clone()))
    }

    pub fn inputs_of(&mut self, function: &Name) -> impl Iterator<Item = &mut Input> {
        self.inputs.iter_mut().filter(move |input| input.function == *function)
    }

    pub fn calls_of(&mut self, function: &Name) -> impl Iterator<Item = &mut Call> {
        let insts = self.module.functions.iter_mut().flat_map(|caller| caller.insts_mut());
        insts
            .filter_map(|inst| call_mut(&mut inst.op))
            .filter(move |call| call.callee_name() == Some(function))
    }
}

pub(crate) fn call_mut(op: &mut Op) -> Option<&mut Call> {
    match op {
        Op::Call(call) | Op::Invoke { call, .. } | Op::CallBr { call, .. } => Some(call),
        _ => None,
    }
}
