//! Edits that write a test in another way and keep its meaning, so that cases of one bug come to agree.

use super::{Context, Edit, edit_function};
use backedge_ir::{BinOp, Function, LocalId, Op, Operand};

/// Negates a comparison, and exchanges the arms of each branch and `select` on it.
pub(super) fn negate(context: &mut Context) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (site, inst) in context.insts() {
        let (Op::ICmp { .. }, Some(test)) = (&inst.op, inst.result) else { continue };
        edits.push(edit_function(site.function, move |function| {
            for inst in function.insts_mut() {
                let is_test = |cond: &Operand| cond.as_local() == Some(test);
                match &mut inst.op {
                    Op::ICmp { pred, .. } if inst.result == Some(test) => *pred = pred.negated(),
                    Op::CondBr { cond, if_true, if_false } if is_test(cond) => {
                        std::mem::swap(if_true, if_false)
                    }
                    Op::Select { cond, if_true, if_false } if is_test(cond) => {
                        std::mem::swap(if_true, if_false)
                    }
                    _ => {}
                }
            }
        }));
    }
    edits
}

/// Turns `i == 4` into `i + 1 == 5` where that sum is at hand, which is how a rotated loop ends.
pub(super) fn test_increments(context: &mut Context) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (site, inst) in context.insts() {
        let Op::ICmp { pred, lhs, rhs } = inst.op.clone() else { continue };
        let (Some(counter), Some(bound), Some(bits)) =
            (lhs.as_local(), rhs.as_signed(), rhs.ty.int_bits())
        else {
            continue;
        };
        let function = &context.subject.module.functions[site.function];
        let scope = context.scope(site.function);
        for (sum, step) in increments(function, counter) {
            let (lhs, rhs) = (function.operand(sum), Operand::int(bits, bound.wrapping_add(step)));
            if scope.is_visible(&lhs, site.at) {
                let test = Op::ICmp { pred, lhs, rhs };
                edits.push(site.edit(move |inst| inst.op = test.clone()));
            }
        }
    }
    edits
}

/// Each sum of `counter` and a constant, with that constant.
fn increments(function: &Function, counter: LocalId) -> impl Iterator<Item = (LocalId, i128)> {
    function.insts().filter_map(move |(_, inst)| match &inst.op {
        Op::Binary { op: BinOp::Add, lhs, rhs } if lhs.as_local() == Some(counter) => {
            inst.result.zip(rhs.as_signed())
        }
        _ => None,
    })
}
