//! Makes up inputs for a function that comes without any.

mod draft;
mod usage;

use crate::{Machine, Observer, Options, Outcome};
use backedge_ir::{BlockId, FuncId, Function, Global, Input, Layout, Module, Operand, Type, Value};
use draft::Draft;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use usage::Usage;

/// How many inputs are tried for each one that is wanted.
const CANDIDATES: usize = 5;
/// The fuel for trying one, and for trying all.
const FUEL: u64 = 250_000;
const TOTAL_FUEL: u64 = 2_000_000;

/// Up to `count` inputs for `function`, and at least one.
///
/// More are tried than returned. Those on which the function is defined are kept, and first among
/// them those that take an edge that no other takes, or take it a very different number of times.
pub fn invent_inputs(module: &Module, function: &Function, count: usize) -> Vec<Input> {
    if let Some(input) = start_of_program(function) {
        return vec![input];
    }
    let machine = Machine::new(module);
    let mut usage = Usage::default();
    usage.add(function, &machine.layout);
    let draft = |seed| Draft::new(module, &machine.layout, &usage, false, seed).finish(function);
    let (mut novel, mut others, mut seen, mut spent) =
        (Vec::new(), Vec::new(), FxHashMap::default(), 0);
    for seed in 0..(count * CANDIDATES) as u64 {
        let (input, mut edges) = (draft(seed), EdgeCounts::default());
        let fuel = if spent < TOTAL_FUEL { FUEL } else { FUEL / 50 };
        let run = machine.observe(&input, &Options { fuel, ..Options::default() }, &mut edges);
        spent += run.steps;
        if !run.is_defined() && run.outcome != Outcome::Endless {
            continue;
        }
        let mut is_novel = novel.is_empty();
        for (edge, times) in edges.0 {
            let (magnitudes, magnitude) =
                (seen.entry(edge).or_insert(0u64), 1 << (times.ilog2() / 2));
            is_novel |= *magnitudes & magnitude == 0;
            *magnitudes |= magnitude;
        }
        if is_novel { &mut novel } else { &mut others }.push(input);
    }
    let is_repeat = |kept: &[Input], it: &Input| {
        kept.iter().filter(|other| (&other.args, &other.globals) == (&it.args, &it.globals)).count()
            >= 2
    };
    let mut kept = Vec::new();
    for input in novel.into_iter().chain(others) {
        if kept.len() < count && !is_repeat(&kept, &input) {
            kept.push(input);
        }
    }
    if kept.is_empty() { vec![draft(0)] } else { kept }
}

/// An endless supply of inputs for comparing `source` of `module` with `target`. They also hold
/// `undef`, poison in memory, small objects and misaligned pointers.
pub fn invent_inputs_for_pair<'a>(
    module: &'a Module,
    source: &'a Function,
    target: &Function,
) -> impl Iterator<Item = Input> + use<'a> {
    let (layout, mut usage) = (Layout::of(module), Usage::default());
    usage.add(source, &layout);
    usage.add(target, &layout);
    // The first are those of `invent_inputs`, whose buffers are large enough for long loops.
    let draft = move |seed| Draft::new(module, &layout, &usage, seed >= 16, seed).finish(source);
    let start = start_of_program(source);
    let seeds = 0..if start.is_some() { 0 } else { u64::MAX };
    start.into_iter().chain(seeds.map(draft))
}

/// The call that starts a program, if `function` is its `main`.
fn start_of_program(function: &Function) -> Option<Input> {
    let types: Vec<&Type> =
        function.params.iter().map(|it| &function.locals[it.local].ty).collect();
    let mut input = Input::call(function.name.clone(), Vec::new());
    match types[..] {
        _ if function.name != "main" => return None,
        [] => {}
        [&Type::Int(width), Type::Ptr(0)] => {
            let name = Value::Bytes(Arc::from(*b"main\0"));
            let list = Value::Aggregate(Arc::from([
                Operand::global("argv.name"),
                Operand::zero(Type::PTR),
            ]));
            input.args = vec![Operand::int(width, 1), Operand::global("argv.list")];
            input.globals = vec![
                Global::new("argv.name", Type::array(5, Type::Int(8)), name),
                Global::new("argv.list", Type::array(2, Type::PTR), list),
            ];
        }
        _ => return None,
    }
    Some(input)
}

#[derive(Default)]
struct EdgeCounts(FxHashMap<(FuncId, BlockId, BlockId), u64>);

impl Observer for EdgeCounts {
    fn edge(&mut self, function: FuncId, from: BlockId, to: BlockId) {
        *self.0.entry((function, from, to)).or_default() += 1;
    }
}
