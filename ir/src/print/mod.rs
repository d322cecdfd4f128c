//! Prints IR in the syntax that LLVM 15 and later read.

mod inst;
mod module;
mod value;

use crate::{BlockId, Function, IndexVec, Inst, LocalId, Name, index_vec};
use std::fmt::{self, Display, Formatter};

/// What each local and block of a function is called in print, without its `%`.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    /// The label of each local.
    pub locals: IndexVec<LocalId, Name>,
    /// The label of each block.
    pub blocks: IndexVec<BlockId, Name>,
}

/// `item` as it prints among these labels.
struct In<'a, T>(&'a Labels, &'a T);

/// The items of an iterator with commas between them.
struct Commas<I>(I);

impl<I: Iterator<Item: Display> + Clone> Display for Commas<I> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, item) in self.0.clone().enumerate() {
            if index > 0 {
                f.write_str(", ")?;
            }
            item.fmt(f)?;
        }
        Ok(())
    }
}

/// Prints as its closure does.
struct With<F: Fn(&mut Formatter<'_>) -> fmt::Result>(F);

impl<F: Fn(&mut Formatter<'_>) -> fmt::Result> Display for With<F> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        (self.0)(f)
    }
}

/// `text` if `wanted`, else nothing.
fn when(wanted: bool, text: &str) -> &str {
    if wanted { text } else { "" }
}

impl Function {
    /// The labels of all locals and blocks; those without a name are numbered as LLVM does.
    pub fn labels(&self) -> Labels {
        let mut numbers = 0u32..;
        let mut label = |name: &Option<Name>| match name {
            Some(name) => name.clone(),
            None => smol_str::format_smolstr!("{}", numbers.next().unwrap_or_default()),
        };
        let mut locals = index_vec![Name::new_static("<undefined>"); self.locals.len()];
        for param in &self.params {
            locals[param.local] = label(&self.locals[param.local].name);
        }
        let mut blocks = IndexVec::with_capacity(self.blocks.len());
        for block in &self.blocks {
            blocks.push(label(&block.name));
            for result in block.insts.iter().filter_map(|inst| inst.result) {
                locals[result] = label(&self.locals[result].name);
            }
        }
        Labels { locals, blocks }
    }

    /// The label of one block. For many, [`Function::labels`] is cheaper.
    pub fn block_label(&self, block: BlockId) -> Name {
        self.blocks[block].name.clone().unwrap_or_else(|| self.labels().blocks[block].clone())
    }

    /// The label of one local. For many, [`Function::labels`] is cheaper.
    pub fn local_label(&self, local: LocalId) -> Name {
        self.locals[local].name.clone().unwrap_or_else(|| self.labels().locals[local].clone())
    }

    /// The block with this label.
    pub fn block_by_label(&self, label: &str) -> Option<BlockId> {
        let named = self.blocks.position(|block| block.name.as_deref() == Some(label));
        named.or_else(|| self.labels().blocks.position(|number| number == label))
    }

    /// The text of one of its instructions. For many, [`Labels::inst_text`] is cheaper.
    pub fn inst_text(&self, inst: &Inst) -> String {
        self.labels().inst_text(inst)
    }
}

impl Labels {
    /// The text of an instruction of the function that these labels are for.
    pub fn inst_text(&self, inst: &Inst) -> String {
        In(self, inst).to_string()
    }
}
