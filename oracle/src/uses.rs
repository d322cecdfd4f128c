//! The uses of instructions' results, placed as SSA form places them.

use crate::view::View;
use backedge_ir::{BlockId, Def, InstRef, LocalId, Op, Value};

/// One use of the result of an instruction.
pub(crate) struct Use {
    pub value: LocalId,
    pub def: InstRef,
    pub user: InstRef,
    /// Where the use counts: for a phi, the incoming block.
    pub block: BlockId,
}

/// The uses that count in reachable blocks.
pub(crate) fn uses(view: View) -> impl Iterator<Item = Use> {
    let defs = view.function.defs();
    let operands = view.function.insts().flat_map(|(user, inst)| {
        inst.op.operands().into_iter().enumerate().map(move |(position, operand)| match &inst.op {
            Op::Phi { incoming, .. } => (user, operand, incoming[position].1),
            _ => (user, operand, user.block),
        })
    });
    operands.filter_map(move |(user, operand, block)| {
        let Value::Local(value) = operand.value else { return None };
        let Def::Inst(def) = defs[value] else { return None };
        view.analyses.cfg.is_reachable(block).then_some(Use { value, def, user, block })
    })
}
