//! Cuts a large file into a module for each function.
//!
//! LLVM prints the whole module after each change, so the cost of a file would grow with the square of
//! its size. A function pass sees no other function's body, so it does the same to a slice.

use backedge_case::{Case, Level, Program};
use backedge_driver::Llvm;
use backedge_ir::{Function, Global, Module, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// Smaller files stay whole. One with a `@main` stays whole for longer, since slices lose that input.
const WHOLE_BYTES: usize = 32 << 10;
const WHOLE_BYTES_WITH_MAIN: usize = 192 << 10;

const LINKAGES: [&str; 7] =
    ["private", "internal", "available_externally", "linkonce", "linkonce_odr", "weak", "weak_odr"];

enum Symbol<'a> {
    Function(&'a Function),
    Variable(&'a Global),
    Alias,
}

/// `case` in parts that together stand for it; often just itself.
pub(crate) fn slices(case: Case, llvm: &Llvm) -> Vec<Case> {
    let Some(mut module) =
        case.program.module().ok().filter(|module| is_worth_slicing(&case, module, llvm)).cloned()
    else {
        return vec![case];
    };
    module.strip_debug_info();
    let mut symbols: FxHashMap<&str, Symbol> = FxHashMap::default();
    symbols.extend(
        module
            .verbatim
            .iter()
            .filter(|it| it.starts_with('@'))
            .filter_map(|it| mentions(it).next())
            .map(|name| (name, Symbol::Alias)),
    );
    symbols.extend(module.globals.iter().map(|it| (it.name.as_str(), Symbol::Variable(it))));
    symbols.extend(module.functions.iter().map(|it| (it.name.as_str(), Symbol::Function(it))));
    let slice = |(_, function)| {
        let slice = slice_of(function, &module, &symbols);
        let (pipeline, flags) = (case.pipeline.clone(), case.flags.clone());
        Case {
            inputs: super::inputs(&slice),
            program: Program::from_module(slice),
            pipeline,
            flags,
        }
    };
    module.definitions().map(slice).collect()
}

fn is_worth_slicing(case: &Case, module: &Module, llvm: &Llvm) -> bool {
    let text = case.program.text();
    let has_main = module.function("main").is_some_and(Function::is_defined);
    let is_per_function = || {
        let pipeline = case.pipeline.spelled_out(|name| llvm.level_of(name));
        pipeline.elements.iter().all(|element| element.inner_level() == Some(Level::Function))
    };
    text.len() > if has_main { WHOLE_BYTES_WITH_MAIN } else { WHOLE_BYTES }
        && module.definitions().count() > 1
        && !text.contains("blockaddress(")
        && is_per_function()
}

/// What follows each `@` in `text`. Most are names, and the rest match no symbol.
fn mentions(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices('@').map(|(at, _)| {
        let rest = &text[at + 1..];
        let len = match rest.strip_prefix('"') {
            Some(quoted) => quoted.find('"').map(|len| len + 2),
            None => rest.find(|c: char| !c.is_ascii_alphanumeric() && !"-$._".contains(c)),
        };
        &rest[..len.unwrap_or(rest.len())]
    })
}

/// `function` with the variables that it reaches, and with declarations for the functions.
fn slice_of(function: &Function, module: &Module, symbols: &FxHashMap<&str, Symbol>) -> Module {
    let flags = module.named_metadata.iter().filter(|(name, _)| name == "llvm.module.flags");
    let mut slice = Module {
        datalayout: module.datalayout.clone(),
        triple: module.triple.clone(),
        types: module.types.clone(),
        verbatim: module.verbatim.iter().filter(|line| line.starts_with('%')).cloned().collect(),
        globals: Vec::new(),
        functions: [function.clone()].into_iter().collect(),
        named_metadata: flags.cloned().collect(),
        metadata: module.metadata.clone(),
    };
    slice.compact_metadata();
    let mut seen: FxHashSet<&str> = [function.name.as_str()].into_iter().collect();
    let mut unread = vec![slice.to_string()];
    while let Some(text) = unread.pop() {
        for (&name, symbol) in mentions(&text).filter_map(|name| symbols.get_key_value(name)) {
            match symbol {
                _ if !seen.insert(name) => {}
                Symbol::Function(callee) => _ = slice.functions.push(declaration(callee)),
                Symbol::Variable(variable) => {
                    slice.globals.push(Global {
                        options: Default::default(),
                        metadata: Vec::new(),
                        ..(*variable).clone()
                    });
                    unread.push(variable.to_string());
                }
                Symbol::Alias => {
                    let qualifiers = backedge_ir::Attrs::of(&["external"]);
                    slice.globals.push(Global {
                        qualifiers,
                        init: None,
                        ..Global::new(name, Type::Int(8), Value::Zero)
                    });
                }
            }
        }
    }
    // Numbered variables must stand in order.
    slice.globals.sort_by_key(|it| it.name.parse::<u64>().ok());
    slice.functions.iter_mut().for_each(|it| it.attrs.remove("comdat"));
    slice
}

fn declaration(function: &Function) -> Function {
    let mut declaration = Function {
        variadic: function.variadic,
        ..Function::new(function.name.clone(), function.ret.clone())
    };
    (declaration.attrs, declaration.ret_attrs) =
        (function.attrs.clone(), function.ret_attrs.clone());
    declaration.ret_attrs.0.retain(|attr| !LINKAGES.contains(&attr.name.as_str()));
    for param in &function.params {
        declaration.add_param(None, function.locals[param.local].ty.clone(), param.attrs.clone());
    }
    declaration
}
