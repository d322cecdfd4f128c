//! Variables, and the phis that they become.
//!
//! A read in a block that has not set the variable is a phi. Once the CFG is complete, each such phi
//! asks its predecessors, which may make more. Then every phi that merges a single value is dropped.

use super::val::Repr;
use super::{Builder, Span, Ty, Val};
use backedge_ir::{BlockId, IndexVec, Inst, Local, LocalId, Name, Op, index_vec};
use rustc_hash::FxHashMap;

/// A variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Var(usize);

#[derive(Default)]
pub(super) struct Variables {
    /// The name of each variable, and what it holds until it is set.
    declared: Vec<(&'static str, Val)>,
    /// What a variable holds at the end of what has been written of a block.
    current: FxHashMap<(BlockId, Var), Val>,
    phis: Vec<Phi>,
}

struct Phi {
    block: BlockId,
    var: Var,
    local: LocalId,
    /// Whether it stays even if it merges a single value.
    pinned: bool,
    incoming: Vec<(Val, BlockId)>,
}

impl Builder {
    /// A variable that starts as `first`, which is a constant, a global or a parameter.
    pub fn var(&mut self, name: &'static str, first: Val) -> Var {
        self.variables.declared.push((name, first));
        Var(self.variables.declared.len() - 1)
    }

    /// A variable that is set to `value` at the end of `block`.
    pub fn var_from(&mut self, name: &'static str, block: BlockId, value: Val) -> Var {
        let var = self.var(name, value.like(0));
        self.variables.current.insert((block, var), value);
        var
    }

    pub fn type_of(&self, var: Var) -> Ty {
        self.variables.declared[var.0].1.ty
    }

    pub fn set(&mut self, var: Var, value: Val) {
        debug_assert_eq!(value.ty, self.type_of(var));
        self.variables.current.insert((self.block, var), value);
    }

    pub fn get(&mut self, var: Var) -> Val {
        self.at_end(self.block, var)
    }

    /// What `var` held at the end of `block`, which is complete and dominates this one.
    pub fn get_at_end(&mut self, block: BlockId, var: Var) -> Val {
        self.at_end(block, var)
    }

    /// Passes `var` through a phi in this block, which has not set it, whether or not one is needed.
    pub fn pin(&mut self, var: Var) {
        self.get(var);
        let here = |phi: &&mut Phi| (phi.block, phi.var) == (self.block, var);
        if let Some(phi) = self.variables.phis.iter_mut().rfind(here) {
            phi.pinned = true;
        }
    }

    fn at_end(&mut self, block: BlockId, var: Var) -> Val {
        if let Some(&value) = self.variables.current.get(&(block, var)) {
            return value;
        }
        let (name, first) = self.variables.declared[var.0];
        if block == BlockId::ENTRY {
            return first;
        }
        let ty = first.ty;
        let local =
            self.function.locals.push(Local { name: Some(Name::new_static(name)), ty: ty.ir() });
        self.variables.phis.push(Phi { block, var, local, pinned: false, incoming: Vec::new() });
        let value =
            Val { repr: Repr::Local(local), ty, span: Span::full(ty.bits()), depth: self.depth };
        self.variables.current.insert((block, var), value);
        value
    }

    pub(super) fn place_phis(&mut self) {
        self.ask_predecessors();
        let mut phis = std::mem::take(&mut self.variables.phis);
        let mut replaced = Replacements(index_vec![None; self.function.locals.len()]);
        loop {
            let before = phis.len();
            phis.retain(|phi| {
                let values = phi.incoming.iter().map(|&(value, _)| replaced.resolve(value));
                let mut others = values.filter(|value| value.repr != Repr::Local(phi.local));
                // Only in unreachable code does a phi merge nothing at all.
                let only = others.next().unwrap_or(self.variables.declared[phi.var.0].1);
                let is_pinned = phi.pinned && !phi.incoming.is_empty();
                let needed = is_pinned || others.any(|value| value.repr != only.repr);
                if !needed {
                    replaced.0[phi.local] = Some(only);
                }
                needed
            });
            if phis.len() == before {
                break;
            }
        }
        for phi in phis.iter().rev() {
            let incoming =
                phi.incoming.iter().map(|&(it, from)| (self.operand(it), from)).collect();
            let op = Op::Phi { ty: self.type_of(phi.var).ir(), incoming };
            self.function.blocks[phi.block].insts.insert(0, Inst::new(Some(phi.local), op));
        }
        let mut blocks = std::mem::take(&mut self.function.blocks);
        for inst in blocks.iter_mut().flat_map(|block| &mut block.insts) {
            for operand in inst.op.operands_mut() {
                if let Some(value) = operand.as_local().and_then(|local| replaced.0[local]) {
                    *operand = self.operand(replaced.resolve(value));
                }
            }
        }
        self.function.blocks = blocks;
    }

    fn ask_predecessors(&mut self) {
        let mut preds: IndexVec<BlockId, _> = index_vec![Vec::new(); self.function.blocks.len()];
        for &block in &self.order {
            for to in self.function.blocks[block].terminator().op.successors() {
                preds[to].push(block);
            }
        }
        let mut next = 0;
        while let Some(&Phi { block, var, .. }) = self.variables.phis.get(next) {
            let incoming =
                preds[block].iter().map(|&from| (self.at_end(from, var), from)).collect();
            self.variables.phis[next].incoming = incoming;
            next += 1;
        }
    }
}

/// The value that stands for each phi that was dropped.
struct Replacements(IndexVec<LocalId, Option<Val>>);

impl Replacements {
    fn resolve(&self, mut value: Val) -> Val {
        while let Repr::Local(local) = value.repr
            && let Some(next) = self.0[local]
        {
            value = next;
        }
        value
    }
}

#[cfg(test)]
mod tests {
    use crate::build::{Builder, Span, Ty, Val};

    #[test]
    fn only_what_changes_in_a_loop_gets_a_phi() {
        let mut b = Builder::new("f");
        let again = b.param("again", Ty::Int(1), Span::full(1));
        let (sum, step) = (b.var("sum", Val::int(8, 0)), b.var("step", Val::int(8, 3)));
        let [head, latch, exit] = ["head", "latch", "exit"].map(|name| b.block(name));
        b.fall_into(head);
        b.fall_into(latch);
        let (old, by) = (b.get(sum), b.get(step));
        let new = b.add(old, by);
        b.set(sum, new);
        b.branch(again, head, exit);
        b.enter(exit);
        let result = b.get(sum);
        b.ret(Some(result));
        let text = b.finish().to_string();
        assert_eq!(text.matches("phi").count(), 1, "{text}");
        assert!(text.contains("%sum = phi i8 [ 0, %entry ], [ %add, %latch ]"), "{text}");
        assert!(text.contains("%add = add i8 %sum, 3") && text.contains("ret i8 %add"), "{text}");
    }
}
