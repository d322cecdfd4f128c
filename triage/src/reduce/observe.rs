//! Runs a candidate's source in the interpreter, for the reducer.

use backedge_case::Case;
use backedge_interp::{Machine, Observer, Options, Outcome, Scalar, invent_inputs};
use backedge_ir::{BlockId, FloatKind, FuncId, Input, InstRef, Module, Name, Operand, Type, Value};
use backedge_reduce::Observed;
use std::collections::BTreeMap;

/// Enough to go round each loop of a small program many times.
const FUEL: u64 = 20_000;
const INVENTED_INPUTS: usize = 4;

/// For a run in which each instruction is watched.
pub(crate) fn options() -> Options {
    Options { fuel: FUEL, ..Options::default() }
}

/// Whether each function has an input, its own or an invented one, on which it shows no undefined
/// behaviour.
pub(super) fn is_defined(case: &Case) -> bool {
    let Ok(module) = case.program.module() else { return false };
    let machine = Machine::new(module);
    let is_clean =
        |input: &_| !matches!(machine.run(input, &options()).outcome, Outcome::Undefined(..));
    module.definitions().all(|(_, function)| {
        case.inputs.iter().filter(|input| input.function == function.name).any(is_clean) || {
            let invented = invent_inputs(module, function, INVENTED_INPUTS);
            invented.is_empty() || invented.iter().any(is_clean)
        }
    })
}

/// What the program does on its first input.
pub(crate) fn observe(case: &Case) -> Observed {
    let (Ok(module), Some(input)) = (case.program.module(), case.inputs.first()) else {
        return Observed::default();
    };
    let mut recorder = Recorder { module, seen: Observed::default() };
    Machine::new(module).observe(input, &options(), &mut recorder);
    recorder.seen
}

struct Recorder<'a> {
    module: &'a Module,
    seen: Observed,
}

impl Observer for Recorder<'_> {
    fn edge(&mut self, function: FuncId, from: BlockId, to: BlockId) {
        self.seen.edges.insert((function, from, to));
    }

    fn wants_instructions(&self) -> bool {
        true
    }

    fn instruction(&mut self, id: FuncId, at: InstRef, _: &[Scalar], result: Option<Scalar>) {
        let function = &self.module.functions[id];
        let (Some(local), Some(Scalar { bits, poison })) = (function.inst(at).result, result)
        else {
            return;
        };
        if poison {
            self.seen.poisoned.insert((id, local));
            return;
        }
        let ty = function.locals[local].ty.clone();
        let value = match ty {
            Type::Int(..=128) => Value::Int(bits),
            Type::Float(FloatKind::Double) => Value::Float(bits as u64),
            Type::Float(FloatKind::Single) => {
                Value::Float(f64::from(f32::from_bits(bits as u32)).to_bits())
            }
            _ => return,
        };
        let constant = Operand { ty, value };
        let values = self
            .seen
            .values
            .entry((id, local))
            .or_insert_with(|| [constant.clone(), constant.clone()]);
        values[1] = constant;
    }
}

/// The first integer that each external function returns on `input`.
pub(crate) fn answers(module: &Module, input: &Input) -> BTreeMap<Name, Operand> {
    struct Answers<'a>(&'a Module, BTreeMap<Name, Operand>);

    impl Observer for Answers<'_> {
        fn wants_instructions(&self) -> bool {
            true
        }

        fn instruction(&mut self, id: FuncId, at: InstRef, _: &[Scalar], result: Option<Scalar>) {
            if let Some((call, result)) = self.0.functions[id].inst(at).op.call().zip(result)
                && let Some((name, bits)) = call.callee_name().zip(call.ret.int_bits())
            {
                self.1.entry(name.clone()).or_insert(Operand::int(bits, result.bits as i128));
            }
        }
    }

    let mut answers = Answers(module, BTreeMap::new());
    Machine::new(module).observe(input, &options(), &mut answers);
    answers.1
}
