//! A view into a run, for trip counts, block coverage and the values that instructions see.

use backedge_ir::{BlockId, FuncId, InstRef};

/// An integer, a float or a pointer, or the first lane of a larger value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    /// Its bits, zero-extended; for a pointer, its address.
    pub bits: u128,
    /// Whether it is poison, in which case the bits mean nothing.
    pub poison: bool,
}

/// Is told what a run does.
#[expect(unused_variables, reason = "the names document the callbacks")]
pub trait Observer {
    /// A defined function starts.
    fn enter(&mut self, function: FuncId) {}

    /// A defined function returns.
    fn leave(&mut self, function: FuncId) {}

    /// Control passes along an edge.
    fn edge(&mut self, function: FuncId, from: BlockId, to: BlockId) {}

    /// Whether to call [`Observer::instruction`], which slows the run down.
    fn wants_instructions(&self) -> bool {
        false
    }

    /// An instruction other than a terminator has run. The operands are in the order of
    /// `Op::operands`; a phi has none. A call of a defined function is reported when it returns.
    fn instruction(
        &mut self,
        function: FuncId,
        at: InstRef,
        operands: &[Scalar],
        result: Option<Scalar>,
    ) {
    }
}
