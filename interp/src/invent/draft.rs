//! Makes one input from a seed.

use super::usage::{Cell, Contents, Root, Usage};
use crate::machine::is_internal;
use crate::value::mix;
use backedge_ir::{
    Attrs, FloatKind, Function, Global, Input, Layout, Module, Name, Operand, Struct, Type, Value,
};
use std::sync::Arc;

/// How many elements of a buffer are filled in. The rest is zero.
const FILLED: u64 = 72;
/// The bytes in a roomy buffer before the pointer into it.
const LEAD: u64 = 256;
const MAX_BUFFERS: usize = 32;
/// How far chains of pointers go before they end in null.
const MAX_DEPTH: u32 = 3;

/// What the values of one input are like.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    /// All integers are the same trip count, and each buffer holds exactly that many elements.
    Tight,
    /// Small positive integers, and separate buffers.
    Plain,
    /// Small integers of either sign, and buffers that may overlap.
    Mixed,
    /// Boundary values, the constants of the code, null and poison.
    Harsh,
}

pub(super) struct Draft<'a> {
    module: &'a Module,
    layout: &'a Layout,
    usage: &'a Usage,
    /// Whether to use `undef`, poison in memory and misaligned pointers as well.
    is_thorough: bool,
    style: Style,
    seed: u64,
    draws: u64,
    trip_count: u64,
    globals: Vec<Global>,
    /// The pointer arguments so far, each with the size of its elements.
    pointers: Vec<(Operand, u64)>,
    /// The integers so far, so that two are sometimes equal.
    integers: Vec<i128>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(
        module: &'a Module,
        layout: &'a Layout,
        usage: &'a Usage,
        is_thorough: bool,
        seed: u64,
    ) -> Self {
        use Style::*;
        let style = match (is_thorough, seed) {
            (true, 32..) if !seed.is_multiple_of(8) => Harsh,
            _ => [Plain, Harsh, Mixed, Tight, Harsh, Plain, Mixed][seed as usize % 7],
        };
        let trip_count = [19, 5, 33, 8, 1, 67, 3, 16, 2, 41, 7][seed as usize % 11];
        let (globals, pointers, integers) = Default::default();
        Draft {
            module,
            layout,
            usage,
            is_thorough,
            style,
            seed,
            draws: 0,
            trip_count,
            globals,
            pointers,
            integers,
        }
    }

    pub(super) fn finish(mut self, function: &Function) -> Input {
        let mut args = Vec::new();
        for param in &function.params {
            let ty = &function.locals[param.local].ty;
            let value = match ty {
                _ if !param.attrs.has("noundef") && self.is_harsh_one_in(8) => self.undefined(),
                Type::Ptr(_) => self.pointer_argument(ty, Root::Local(param.local), &param.attrs),
                _ => self.value(ty, &mut 256),
            };
            args.push(Operand { ty: ty.clone(), value });
        }
        // A global that others can write may hold anything by the time of the call.
        let (module, is_fresh) = (self.module, self.seed % 5 == 4);
        let named = self.usage.globals.iter().filter_map(|name| module.global(name));
        for global in named.filter(|it| !it.constant && !is_internal(it) && !is_fresh) {
            let root = Root::Global(global.name.clone());
            let size =
                self.layout.alloc_size(&global.ty).filter(|size| (1..1 << 24).contains(size));
            if let Some(size) = size.filter(|_| {
                self.usage.contents.contains_key(&root) && self.globals.len() < MAX_BUFFERS
            }) {
                let Operand { ty, value } = self.contents(Some(&root), 0, size, 0);
                self.globals.push(Global { ty, init: Some(value), ..global.clone() });
            }
        }
        let vscale = [2, 1, 4][self.seed as usize % 3];
        Input {
            function: function.name.clone(),
            args,
            globals: self.globals,
            environment: self.seed,
            vscale,
        }
    }

    fn below(&mut self, end: u64) -> u64 {
        self.draws += 1;
        mix(self.seed, self.draws) % end.max(1)
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> Option<T> {
        options.get(self.below(options.len() as u64) as usize).cloned()
    }

    fn is_harsh_one_in(&mut self, odds: u64) -> bool {
        self.style == Style::Harsh && self.below(odds) == 0
    }

    fn undefined(&mut self) -> Value {
        if self.is_thorough && self.below(2) == 0 { Value::Undef } else { Value::Poison }
    }

    /// A value of `ty`, which is all zeros past the first `room` scalars.
    fn value(&mut self, ty: &Type, room: &mut u64) -> Value {
        let len = match ty {
            Type::Array(items) | Type::Vector(items) => items.len,
            Type::Struct(body) => body.fields.len() as u64,
            _ => 1,
        };
        let Some(left) = room.checked_sub(len) else { return Operand::zero(ty.clone()).value };
        *room = left;
        let mut member = |this: &mut Self, ty: &Type| {
            let value = if this.is_thorough && this.is_harsh_one_in(16) {
                Value::Poison
            } else {
                this.value(ty, room)
            };
            Operand { ty: ty.clone(), value }
        };
        match ty {
            &Type::Int(width @ ..=128) => Operand::int(width, self.integer(width)).value,
            Type::Float(kind @ (FloatKind::Single | FloatKind::Double)) => self.float(*kind),
            Type::Ptr(_) => self.buffer(ty, None, 0, MAX_DEPTH).value,
            Type::Vector(items) if items.scalable => {
                Value::Splat(Arc::new(member(self, &items.element)))
            }
            Type::Array(_) | Type::Vector(_) | Type::Struct(_) if len > 0 => Value::Aggregate(
                (0..len).filter_map(|index| ty.member(index)).map(|ty| member(self, ty)).collect(),
            ),
            _ => Operand::zero(ty.clone()).value,
        }
    }

    fn integer(&mut self, width: u32) -> i128 {
        let nudge = self.below(3) as i128 - 1;
        let value = match (self.style, self.below(8)) {
            _ if width == 1 => self.below(2).into(),
            (Style::Tight, _) | (Style::Plain, 0..=3) => self.trip_count.into(),
            (Style::Plain, _) => (1 + self.below(12)).into(),
            (Style::Mixed, 0..=1) | (Style::Harsh, 0) => nudge,
            (Style::Mixed, _) | (Style::Harsh, 1) => self.below(40) as i128 - 6,
            (_, 2) => (1i128 << (width - 1)).wrapping_sub(self.below(2).into()),
            (_, 3) => (1i128 << self.below(width.into())).wrapping_add(nudge),
            (_, 4) => i128::from(self.below(u64::MAX)) << 64 | i128::from(self.below(u64::MAX)),
            (_, 5) => self.pick(&self.integers.clone()).unwrap_or(0),
            _ => self.pick(&self.usage.integers).unwrap_or(1).wrapping_add(nudge),
        };
        if self.integers.len() < 8 {
            self.integers.push(value);
        }
        value
    }

    fn float(&mut self, kind: FloatKind) -> Value {
        const SPECIAL: [f64; 10] =
            [0.0, -0.0, 1.0, -1.0, 0.1, 1e30, -1e-40, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
        // Small halves add and multiply exactly, in any order.
        let value = match self.is_harsh_one_in(2) {
            true => self.pick(&SPECIAL).unwrap_or_default(),
            false => self.below(17) as f64 / 2.0 - 3.0,
        };
        Value::Float(
            if kind == FloatKind::Single { f64::from(value as f32) } else { value }.to_bits(),
        )
    }

    fn pointer_argument(&mut self, ty: &Type, root: Root, attrs: &Attrs) -> Value {
        let least =
            attrs.int("dereferenceable").or(attrs.int("dereferenceable_or_null")).unwrap_or(0);
        if self.is_harsh_one_in(8) {
            return Value::Null;
        }
        let may_alias = matches!(self.style, Style::Mixed | Style::Harsh) && self.below(3) == 0;
        let earlier = self.pointers.iter().filter(|(pointer, _)| pointer.ty == *ty).cloned();
        let globals = self.usage.globals.iter().filter_map(|name| self.module.global(name));
        let globals = globals.filter(|it| !is_internal(it) && Type::Ptr(it.space()) == *ty);
        let others: Vec<_> =
            earlier.chain(globals.map(|it| (address_of(ty, &it.name), 0))).collect();
        if let Some((other, size)) = self.pick(&others).filter(|_| may_alias) {
            let distance = self.pick(&[0, 0, 1, -1, 2, 3, -2, 4, 8]).unwrap_or(0);
            return other.offset_by(distance * size as i64).value;
        }
        let size = self.element(Some(&root)).1;
        let pointer = self.buffer(ty, Some(&root), least, 0);
        self.pointers.push((pointer.clone(), size));
        let skew = if self.is_thorough && self.is_harsh_one_in(4) { 1 << self.below(4) } else { 0 };
        pointer.offset_by(skew).value
    }

    /// What fills the memory of `root` where no field is known, and its size.
    fn element(&self, root: Option<&Root>) -> (Cell, u64) {
        let known = root.and_then(|root| self.usage.contents.get(root)?.element.clone());
        let cell = known
            .unwrap_or(Cell { ty: Type::Int(if self.is_thorough { 8 } else { 32 }), target: None });
        let size = self.layout.alloc_size(&cell.ty).unwrap_or(1).max(1);
        (cell, size)
    }

    /// A pointer of type `ty` into a new buffer with at least `least` bytes after it.
    fn buffer(&mut self, ty: &Type, root: Option<&Root>, least: u64, depth: u32) -> Operand {
        if self.globals.len() >= MAX_BUFFERS {
            return Operand::zero(ty.clone());
        }
        let is_tiny = self.is_thorough && self.is_harsh_one_in(2);
        let (lead, size) = match self.style {
            Style::Tight => (0, self.trip_count * self.element(root).1),
            _ if is_tiny => (0, 1 << self.below(6)),
            _ if self.is_thorough => (LEAD, 1 << 10),
            _ if self.seed % 3 == 2 && self.globals.len() < 4 => (LEAD, 1 << 22),
            _ => (LEAD, 1 << 14),
        };
        let is_free = |name: &Name| {
            self.module.global(name).is_none() && self.module.function(name).is_none()
        };
        let names = (0..).map(|attempt| {
            Name::from(format!("memory{}{}", self.globals.len(), "_".repeat(attempt)))
        });
        let name = names.into_iter().find(is_free).unwrap_or_default();
        let (index, mut global) =
            (self.globals.len(), Global::new(name.clone(), Type::Int(8), Value::Int(0)));
        global.align = Some(256);
        if let &Type::Ptr(space @ 1..) = ty {
            global.qualifiers.set("addrspace", backedge_ir::AttrArg::Int(space.into()));
        }
        self.globals.push(global);
        let Operand { ty: contents, value } =
            self.contents(root, lead, lead + size.max(least.min(1 << 22)), depth);
        (self.globals[index].ty, self.globals[index].init) = (contents, Some(value));
        address_of(ty, &name).offset_by(lead as i64)
    }

    /// `size` bytes for a pointer from `root` that points `lead` bytes into them.
    fn contents(&mut self, root: Option<&Root>, lead: u64, size: u64, depth: u32) -> Operand {
        let none = Contents::default();
        let fields = &root.and_then(|root| self.usage.contents.get(root)).unwrap_or(&none).fields;
        let (element, stride) = self.element(root);
        let shared = self.target(&element, depth);
        let (mut parts, mut end) = (Vec::new(), lead - lead.min(8 * stride));
        let zeros = |len| Operand::zero(Type::array(len, Type::Int(8)));
        parts.extend((end > 0).then(|| zeros(end)));
        for field in fields.iter().take(64).map(Some).chain([None]) {
            let start = field.map_or(size, |(offset, _)| lead.saturating_add(*offset));
            let width = field.and_then(|(_, cell)| self.layout.alloc_size(&cell.ty)).unwrap_or(0);
            if start < end || start.saturating_add(width) > size {
                continue;
            }
            let count = if end % stride == 0 { ((start - end) / stride).min(FILLED) } else { 0 };
            if count > 0 {
                let cells = (0..count).map(|_| self.cell(&element, shared.as_ref())).collect();
                parts.push(Operand {
                    ty: Type::array(count, element.ty.clone()),
                    value: Value::Aggregate(cells),
                });
            }
            parts.extend(Some(start - end - count * stride).filter(|&rest| rest > 0).map(zeros));
            if let Some((_, cell)) = field {
                let target = self.target(cell, depth);
                let is_poison = self.is_thorough && self.is_harsh_one_in(16);
                parts.push(match target {
                    Some(pointer) => pointer,
                    None if is_poison => Operand { ty: cell.ty.clone(), value: Value::Poison },
                    None => Operand { ty: cell.ty.clone(), value: self.value(&cell.ty, &mut 1) },
                });
            }
            end = start + width;
        }
        let fields = parts.iter().map(|part| part.ty.clone()).collect();
        Operand {
            ty: Type::Struct(Arc::new(Struct { name: None, packed: true, fields })),
            value: Value::Aggregate(parts.into()),
        }
    }

    /// If `cell` holds a pointer, one to what it should point to.
    fn target(&mut self, cell: &Cell, depth: u32) -> Option<Operand> {
        matches!(cell.ty, Type::Ptr(_)).then(|| match depth < MAX_DEPTH {
            true => self.buffer(&cell.ty, cell.target.as_ref(), 0, depth + 1),
            false => Operand::zero(cell.ty.clone()),
        })
    }

    /// One element of an array. Its integers are mostly small, since they may be used as indices.
    fn cell(&mut self, cell: &Cell, target: Option<&Operand>) -> Operand {
        let (is_wild, is_null) = (self.is_harsh_one_in(2), self.below(16) == 0);
        match (target, &cell.ty) {
            (Some(pointer), _) if pointer.value != Value::Null && !is_null => {
                pointer.clone().offset_by(16 * self.below(4) as i64)
            }
            (Some(_), ty) => Operand::zero(ty.clone()),
            (_, &Type::Int(width)) if !is_wild => {
                let least = if self.style == Style::Mixed { -8 } else { 0 };
                Operand::int(width, least + self.below(24) as i128)
            }
            (_, ty) => Operand { ty: ty.clone(), value: self.value(ty, &mut 1) },
        }
    }
}

fn address_of(ty: &Type, name: &Name) -> Operand {
    Operand { ty: ty.clone(), value: Value::Global(name.clone()) }
}
