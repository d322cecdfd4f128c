//! Reads from a function's body what its inputs should look like.

use backedge_ir::{Def, Function, IndexVec, Layout, LocalId, Name, Op, Operand, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// How many definitions are followed back from one access.
const MAX_TRAIL: usize = 64;

/// Where a pointer comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Root {
    /// A parameter, or the result of a load.
    Local(LocalId),
    Global(Name),
}

/// A value that is read from memory. If it is a pointer, `target` stands for what it points to.
#[derive(Clone)]
pub(super) struct Cell {
    pub ty: Type,
    pub target: Option<Root>,
}

/// What is accessed through the pointers from one root.
#[derive(Default)]
pub(super) struct Contents {
    /// What is read at constant offsets.
    pub fields: BTreeMap<u64, Cell>,
    /// What is accessed at offsets that vary.
    pub element: Option<Cell>,
}

#[derive(Default)]
pub(super) struct Usage {
    pub contents: FxHashMap<Root, Contents>,
    /// The integers in the code, sign-extended.
    pub integers: Vec<i128>,
    /// The globals that the code names.
    pub globals: Vec<Name>,
}

impl Usage {
    /// Adds what `function` does. Roots in several functions are matched by number, as parameters are.
    pub(super) fn add(&mut self, function: &Function, layout: &Layout) {
        let defs = function.defs();
        for (_, inst) in function.insts() {
            for operand in inst.op.operands() {
                self.note(operand);
            }
            if let Op::Switch { cases, .. } = &inst.op {
                cases.iter().for_each(|(value, _)| self.note(value));
            }
            let (ty, pointer, is_load) = match &inst.op {
                Op::Load { ty, ptr, .. } => (ty.scalar(), ptr, true),
                Op::Store { value, ptr, .. } => (value.ty.scalar(), ptr, false),
                _ => continue,
            };
            if !matches!(ty, Type::Int(1..=128) | Type::Float(_) | Type::Ptr(_)) {
                continue;
            }
            let cell = Cell { ty: ty.clone(), target: inst.result.map(Root::Local) };
            for (root, offset) in roots(function, &defs, layout, pointer) {
                let contents = self.contents.entry(root).or_default();
                match offset.and_then(|it| u64::try_from(it).ok()) {
                    Some(offset) if is_load => {
                        contents.fields.entry(offset).or_insert_with(|| cell.clone());
                    }
                    None if is_load || contents.element.is_none() => {
                        contents.element = Some(cell.clone())
                    }
                    _ => {}
                }
            }
        }
        self.integers.sort_unstable();
        self.integers.dedup();
        self.globals.sort_unstable();
        self.globals.dedup();
    }

    fn note(&mut self, operand: &Operand) {
        match &operand.value {
            Value::Int(_) => self.integers.extend(operand.as_signed()),
            Value::Global(name) => self.globals.push(name.clone()),
            Value::Splat(element) => self.note(element),
            Value::Aggregate(members) => {
                members.iter().take(16).for_each(|member| self.note(member))
            }
            Value::Expr(_, op) => op.operands().into_iter().for_each(|operand| self.note(operand)),
            _ => {}
        }
    }
}

/// The roots that `pointer` may come from, each with its offset from there if that is constant.
fn roots(
    function: &Function,
    defs: &IndexVec<LocalId, Def>,
    layout: &Layout,
    pointer: &Operand,
) -> Vec<(Root, Option<i64>)> {
    let (mut found, mut seen, mut pending) =
        (Vec::new(), FxHashSet::default(), vec![(pointer, Some(0i64))]);
    let mut advances = false;
    while let Some((pointer, offset)) = pending.pop().filter(|_| seen.len() < MAX_TRAIL) {
        let op = match &pointer.value {
            Value::Global(name) => {
                found.push((Root::Global(name.clone()), offset));
                continue;
            }
            Value::Expr(_, op) => &**op,
            &Value::Local(local) if !seen.insert(local) => {
                advances = true;
                continue;
            }
            &Value::Local(local) => match defs[local] {
                Def::Inst(at) if !matches!(function.inst(at).op, Op::Load { .. }) => {
                    &function.inst(at).op
                }
                _ => {
                    found.push((Root::Local(local), offset));
                    continue;
                }
            },
            _ => continue,
        };
        match op {
            Op::Gep { element, base, indices } => {
                pending.push((
                    base,
                    offset.and_then(|it| it.checked_add(displacement(layout, element, indices)?)),
                ));
            }
            Op::Cast { value, .. } | Op::Freeze(value) => pending.push((value, offset)),
            Op::Select { if_true, if_false, .. } => {
                pending.extend([(if_true, offset), (if_false, offset)])
            }
            Op::Phi { incoming, .. } => {
                pending.extend(incoming.iter().map(|(value, _)| (value, offset)))
            }
            _ => {}
        }
    }
    // A pointer that is computed from itself walks through an array.
    found.into_iter().map(|(root, offset)| (root, offset.filter(|_| !advances))).collect()
}

fn displacement(layout: &Layout, element: &Type, indices: &[Operand]) -> Option<i64> {
    let (mut ty, mut total) = (element, 0i64);
    for (position, index) in indices.iter().enumerate() {
        let (outer, index) = (ty, i64::try_from(index.as_signed()?).ok()?);
        if position > 0 {
            ty = ty.member(index as u64)?;
        }
        total = total.checked_add(match outer {
            Type::Struct(body) if position > 0 => layout.field_offset(body, index as usize)? as i64,
            _ => index.checked_mul(layout.alloc_size(ty)?.try_into().ok()?)?,
        })?;
    }
    Some(total)
}
