//! A module as text and as data.

use backedge_ir::{Analyses, FuncId, IndexVec, Module, ParseError};
use std::sync::{Arc, OnceLock};

/// A module's text, with its parse and its analyses made on first use and shared by all clones.
#[derive(Clone, Debug)]
pub struct Program(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    text: String,
    module: OnceLock<Result<Module, ParseError>>,
    analyses: OnceLock<IndexVec<FuncId, OnceLock<Analyses>>>,
}

impl Program {
    /// The program with this text.
    pub fn from_text(text: String) -> Program {
        Program(Arc::new(Shared { text, module: OnceLock::new(), analyses: OnceLock::new() }))
    }

    /// The program that `module` prints as.
    pub fn from_module(module: Module) -> Program {
        let text = module.to_string();
        Program(Arc::new(Shared { text, module: Ok(module).into(), analyses: OnceLock::new() }))
    }

    /// The text.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// The module, or why the text is none.
    pub fn module(&self) -> Result<&Module, &ParseError> {
        self.0.module.get_or_init(|| backedge_ir::parse(&self.0.text)).as_ref()
    }

    /// The CFG, dominators and loops of `function`, which must be a definition of [`Program::module`].
    pub fn analyses(&self, function: FuncId) -> &Analyses {
        let functions = &self.module().expect("a FuncId comes from a parsed module").functions;
        let slots =
            self.0.analyses.get_or_init(|| functions.iter().map(|_| OnceLock::new()).collect());
        slots[function].get_or_init(|| Analyses::new(&functions[function]))
    }
}

impl PartialEq for Program {
    fn eq(&self, other: &Program) -> bool {
        self.text() == other.text()
    }
}

impl Eq for Program {}
