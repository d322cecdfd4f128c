//! The changes in a trace, each with a machine that all inputs share.

use backedge_case::{StateId, StepId, Trace, Unit};
use backedge_interp::{Machine, Strictness};
use backedge_ir::{Attrs, Function, Input, Md, MdId, Module, Name};
use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

pub(super) struct History<'t> {
    pub source: Rc<Machine<'t>>,
    pub changes: Vec<Change<'t>>,
    /// The machines that have been needed, by change.
    machines: RefCell<Vec<Option<Rc<Machine<'t>>>>>,
}

/// A pass execution that changed the IR.
pub(super) struct Change<'t> {
    pub step: StepId,
    unit: &'t Unit,
    before: &'t Module,
    pub after: &'t Module,
    strictness: OnceCell<Strictness>,
}

impl<'t> History<'t> {
    /// `None` if a state cannot be parsed.
    pub(super) fn of(trace: &'t Trace) -> Option<History<'t>> {
        let source = Rc::new(Machine::new(trace.states.get(StateId::SOURCE)?.module().ok()?));
        let changes = trace.changes().map(|(step, before, after)| {
            let (before, after) = (before.module().ok()?, after.module().ok()?);
            Some(Change {
                step,
                unit: &trace.steps[step].unit,
                before,
                after,
                strictness: OnceCell::new(),
            })
        });
        let changes: Vec<Change> = changes.collect::<Option<_>>()?;
        Some(History { source, machines: RefCell::new(vec![None; changes.len()]), changes })
    }

    /// The machine for the state after the change at `index`.
    pub(super) fn machine(&self, index: usize) -> Rc<Machine<'t>> {
        let make = || Rc::new(Machine::after(self.changes[index].after, &self.source));
        self.machines.borrow_mut()[index].get_or_insert_with(make).clone()
    }
}

impl Change<'_> {
    /// Whether it can make a difference to a run that enters only `functions`.
    pub(super) fn touches(&self, functions: &[Name]) -> bool {
        let differs = |name: &Name| self.before.function(name) != self.after.function(name);
        match self.unit {
            Unit::Function(name) | Unit::Loop { function: Some(name), .. } => {
                functions.contains(name) || self.before.function(name).is_none()
            }
            Unit::Loop { function: None, .. } | Unit::Module => {
                functions.iter().any(differs)
                    || self.before.globals != self.after.globals
                    || self.before.metadata != self.after.metadata
                    || self.changes_a_declaration()
            }
        }
    }

    /// Whether it may rightly use what it knows of the whole module, and `input` does not respect: who
    /// calls an internal function, who writes an internal global, what runs before `main`, or what a
    /// library function does.
    pub(super) fn may_change_meaning_of(&self, input: &Input) -> bool {
        let is_internal = |attrs: &Attrs| {
            ["internal", "private", "linkonce", "linkonce_odr", "available_externally"]
                .iter()
                .any(|it| attrs.has(it))
        };
        let mut replaced = input.globals.iter().filter_map(|it| self.before.global(&it.name));
        *self.unit == Unit::Module
            && (self.before.function(&input.function).is_none_or(|it| is_internal(&it.ret_attrs))
                || replaced.any(|global| is_internal(&global.qualifiers))
                || self.before.global("llvm.global_ctors").is_some()
                || self.changes_a_declaration())
    }

    fn changes_a_declaration(&self) -> bool {
        let is_external = |it: &&Function| !it.is_defined() && !it.name.starts_with("llvm.");
        let differs = |old: &Function| self.after.function(&old.name).is_some_and(|new| new != old);
        self.before.functions.iter().filter(is_external).any(differs)
    }

    pub(super) fn strictness(&self) -> Strictness {
        *self.strictness.get_or_init(|| match scopes(self.after) {
            now if now > 0 && now > scopes(self.before) => Strictness::JustVersioned,
            _ => Strictness::Optimised,
        })
    }
}

/// The number of alias scopes that accesses of `module` are in.
fn scopes(module: &Module) -> usize {
    let insts = module.functions.iter().flat_map(|function| function.insts());
    let lists = insts.filter_map(|(_, inst)| module.metadata.get(&inst.attachment("alias.scope")?));
    let scopes = lists
        .flat_map(|list| &list.items)
        .filter_map(|it| if let Md::Ref(id) = it { Some(*id) } else { None });
    scopes.collect::<BTreeSet<MdId>>().len()
}
