//! Names and the index types that stand for blocks, values, functions and loops.

/// A name as LLVM spells it after `%` or `@`, with its quotes and escapes if it needs them.
pub type Name = smol_str::SmolStr;

macro_rules! index_types {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        index_vec::define_index_type! {
            $(#[$doc])*
            pub struct $name = u32;
        }
    )*};
}

index_types! {
    /// A function of a module, defined or declared.
    FuncId;
    /// A basic block of a function.
    BlockId;
    /// A parameter of a function, or the result of one of its instructions.
    LocalId;
    /// A natural loop of a function.
    LoopId;
}

impl BlockId {
    /// The block in which a function starts.
    pub const ENTRY: BlockId = BlockId::from_raw_unchecked(0);
}

/// The `N` of a metadata node `!N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MdId(pub u32);
