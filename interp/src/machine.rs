//! A module with its addresses fixed and its functions compiled on first use.

use crate::compile::contract::Interface;
use crate::compile::{Code, compile};
use crate::memory::region;
use crate::run::{Rules, Run};
use crate::value::{Origin, Shapes};
use crate::{Execution, Observer};
use backedge_ir::{AttrArg, FuncId, Global, IndexVec, Input, Layout, Module};
use rustc_hash::FxHashMap;
use std::cell::OnceCell;
use std::ops::RangeInclusive;

/// How to run.
#[derive(Clone, Debug)]
pub struct Options {
    /// How many instructions may run, phis included.
    pub fuel: u64,
    /// The GPU lane to run on.
    pub lane: u32,
    /// Whether floating-point operations may be reordered without a flag or a hint that says so.
    pub reorder_floats: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options { fuel: 1_000_000, lane: 0, reorder_floats: false }
    }
}

impl Options {
    /// Whether LLVM's `flags` call for [`Options::reorder_floats`]. A forced width is a hint on every
    /// loop, and a hint lets the vectorizer reorder arithmetic.
    pub fn flags_reorder_floats(flags: &[String]) -> bool {
        flags.iter().any(|flag| flag.contains("force-vector-width"))
    }
}

/// A global variable or a function, in memory.
#[derive(Clone, Copy)]
pub(crate) struct Symbol {
    pub origin: Origin,
    pub address: u64,
    pub size: u64,
}

#[derive(Default)]
struct Compiled<'m> {
    interface: OnceCell<Interface>,
    code: OnceCell<Box<Code<'m>>>,
}

/// A module, ready to run.
pub struct Machine<'m> {
    pub(crate) module: &'m Module,
    pub(crate) layout: Layout,
    pub(crate) symbols: FxHashMap<&'m str, Symbol>,
    functions: IndexVec<FuncId, Compiled<'m>>,
    addresses: Addresses,
    vscales: RangeInclusive<u32>,
    has_vector_hints: OnceCell<bool>,
}

/// The next free addresses.
#[derive(Clone, Copy)]
pub(crate) struct Addresses {
    next: u64,
    end: u64,
    huge: u64,
    function: u64,
}

impl Addresses {
    pub(crate) fn between(next: u64, end: u64, huge: u64) -> Addresses {
        Addresses { next, end, huge, function: region::FUNCTIONS }
    }

    pub(crate) fn take(&mut self, size: u64, align: Option<u64>) -> u64 {
        let align = align.unwrap_or(1).clamp(region::PAGE, 1 << 32);
        let size = size.min(1 << 48);
        let fits = self.next + align + size < self.end;
        let next = if fits { &mut self.next } else { &mut self.huge };
        let address = (*next).min(1 << 62).next_multiple_of(align);
        *next = address + size + region::PAGE;
        address
    }
}

impl<'m> Machine<'m> {
    /// A machine for `module`.
    pub fn new(module: &'m Module) -> Machine<'m> {
        Machine::build(module, None)
    }

    /// A machine for a later version of the module of `earlier`, with its globals at the same addresses.
    pub fn after(module: &'m Module, earlier: &Machine) -> Machine<'m> {
        Machine::build(module, Some(earlier))
    }

    fn build(module: &'m Module, earlier: Option<&Machine>) -> Machine<'m> {
        let layout = Layout::of(module);
        let fresh = Addresses::between(region::GLOBALS, region::STACK, 2 * region::HUGE);
        let mut addresses = earlier.map_or(fresh, |it| it.addresses);
        let inherited = |name: &str, size| {
            Some(earlier?.symbols.get(name).filter(|symbol| symbol.size >= size)?.address)
        };
        let mut symbols = FxHashMap::default();
        for (slot, global) in (1..).zip(&module.globals) {
            let size = size_of(global, &layout);
            let address =
                inherited(&global.name, size).unwrap_or_else(|| addresses.take(size, global.align));
            // LLVM may merge such constants, so their addresses mean no more than those on the stack.
            let mergeable =
                global.constant && (is_internal(global) || global.qualifiers.has("unnamed_addr"));
            let origin = Origin::new(slot % Origin::SLOTS, 0, mergeable);
            symbols.insert(global.name.as_str(), Symbol { origin, address, size });
        }
        let (mut least, mut most) = (1, 16);
        for (slot, function) in (1 + module.globals.len()..).zip(&module.functions) {
            let address = inherited(&function.name, 0).unwrap_or_else(|| {
                addresses.function += 256;
                addresses.function
            });
            let origin = Origin::new(slot % Origin::SLOTS, 0, false);
            symbols.insert(function.name.as_str(), Symbol { origin, address, size: 0 });
            if let Some((low, high)) = function.attrs.get("vscale_range").and_then(vscale_range) {
                (least, most) = (least.max(low), most.min(high));
            }
        }
        Machine {
            module,
            layout,
            symbols,
            functions: module.functions.iter().map(|_| Compiled::default()).collect(),
            addresses,
            vscales: earlier.map_or(least..=most.max(least), |it| it.vscales.clone()),
            has_vector_hints: OnceCell::new(),
        }
    }

    /// The module that it runs.
    pub fn module(&self) -> &'m Module {
        self.module
    }

    /// Makes the call that `input` describes.
    pub fn run(&self, input: &Input, options: &Options) -> Execution {
        Run::execute(self, input, options, &Rules::default(), None)
    }

    /// As [`Machine::run`], telling `observer` what happens.
    pub fn observe(
        &self,
        input: &Input,
        options: &Options,
        observer: &mut dyn Observer,
    ) -> Execution {
        Run::execute(self, input, options, &Rules::default(), Some(observer))
    }

    /// The sizes of types at the allowed vscale that is nearest to `wanted`.
    pub(crate) fn shapes(&self, wanted: u32) -> Shapes<'_> {
        let vscale = wanted.clamp(*self.vscales.start(), *self.vscales.end());
        Shapes { layout: &self.layout, vscale: 1 << vscale.ilog2() }
    }

    /// The function in this slot of memory.
    pub(crate) fn function_in(&self, slot: usize) -> Option<FuncId> {
        let index = slot.checked_sub(1 + self.module.globals.len())?;
        (index < self.functions.len()).then(|| FuncId::new(index))
    }

    pub(crate) fn interface(&self, function: FuncId) -> &Interface {
        let make = || Interface::of_function(&self.module.functions[function], &self.layout);
        self.functions[function].interface.get_or_init(make)
    }

    pub(crate) fn code(&self, function: FuncId, vscale: u32) -> &Code<'m> {
        let mut cell = &self.functions[function].code;
        loop {
            let code = cell.get_or_init(|| Box::new(compile(self, function, vscale)));
            if code.vscale.is_none_or(|it| it == vscale) {
                return code;
            }
            cell = &code.at_other_vscale;
        }
    }

    /// Whether a loop asks to be vectorised, which by itself lets LLVM reorder its arithmetic.
    pub(crate) fn has_vector_hints(&self) -> bool {
        let is_hint =
            |name| matches!(name, "llvm.loop.vectorize.enable" | "llvm.loop.vectorize.width");
        let search = || self.module.metadata.values().any(|node| node.name().is_some_and(is_hint));
        *self.has_vector_hints.get_or_init(search)
    }
}

pub(crate) fn is_internal(global: &Global) -> bool {
    global.qualifiers.has("internal") || global.qualifiers.has("private")
}

/// The size of a global. One that is declared without a size gets a page.
pub(crate) fn size_of(global: &Global, layout: &Layout) -> u64 {
    match layout.alloc_size(&global.ty) {
        None | Some(0) if global.init.is_none() => region::PAGE,
        size => size.unwrap_or(u64::MAX),
    }
}

fn vscale_range(arg: &AttrArg) -> Option<(u32, u32)> {
    let (low, high): (u32, u32) = match arg {
        AttrArg::Int(only) => ((*only).try_into().ok()?, (*only).try_into().ok()?),
        AttrArg::Text(text) => {
            let (low, high) = text.split_once(',').unwrap_or((text, text));
            (low.trim().parse().ok()?, high.trim().parse().ok()?)
        }
        _ => return None,
    };
    Some((low, if high == 0 { u32::MAX } else { high }))
}
