//! Finds the basic blocks of LLVM's loop code in a library's machine code.

use super::{Unavailable, components};
use crate::process::memory::Mapping;
use iced_x86::{Decoder, DecoderOptions, FlowControl, Mnemonic};
use object::{Architecture, Object, ObjectSection, ObjectSymbol, SymbolKind};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use std::io::Write;
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// The code that decides what a list holds. A change to it makes cached lists obsolete.
const RULES: &str = concat!(include_str!("blocks.rs"), include_str!("components.rs"));

/// The blocks of one build of LLVM.
#[derive(Debug, Serialize, Deserialize)]
pub struct BlockList {
    /// Tells this list from that of another build, or of another version of backedge.
    pub id: String,
    /// The functions that hold the blocks.
    pub functions: Vec<Function>,
    /// The blocks, by address.
    pub blocks: Vec<Block>,
}

/// A function of LLVM's.
#[derive(Debug, Serialize, Deserialize)]
pub struct Function {
    /// Its demangled name, without parameters.
    pub name: String,
    /// The pass or analysis that it belongs to.
    pub component: String,
}

/// A basic block of machine code.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Block {
    /// Its distance from the address that the library is loaded at.
    pub address: u32,
    /// Its index in [`BlockList::functions`].
    pub function: u32,
}

impl BlockList {
    /// The list for `library`, from the user's cache folder if it has been made before.
    pub(super) fn of(library: &Path) -> Result<BlockList, Unavailable> {
        let file = Mapping::read_only(library)?;
        let elf = object::File::parse(file.bytes()).map_err(std::io::Error::other)?;
        if elf.architecture() != Architecture::X86_64 {
            return Err(Unavailable::Architecture);
        }
        let symbols = elf
            .section_by_name(".symtab")
            .and_then(|table| table.data().ok())
            .ok_or(Unavailable::Stripped)?;
        // The Rust toolchain's library has no build id.
        let build = elf.build_id().ok().flatten().unwrap_or(symbols);
        let id = format!("{:016x}", xxh3_64_with_seed(build, xxh3_64(RULES.as_bytes())));
        let cache = cache_folder().map(|folder| folder.join(format!("blocks-{id}")));
        let cached =
            cache.as_ref().and_then(|path| postcard::from_bytes(&std::fs::read(path).ok()?).ok());
        let list = cached.unwrap_or_else(|| {
            let list = scan(&elf, id);
            // Without a cache, the next run only starts a second later.
            _ = cache.map(|path| list.store(&path));
            list
        });
        if list.blocks.is_empty() { Err(Unavailable::Stripped) } else { Ok(list) }
    }

    fn store(&self, path: &Path) -> std::io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&postcard::to_stdvec(self).map_err(std::io::Error::other)?)?;
        file.persist(path)?;
        Ok(())
    }
}

fn cache_folder() -> Option<PathBuf> {
    let chosen =
        std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(chosen.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("backedge"))
}

fn scan(elf: &object::File, id: String) -> BlockList {
    let is_candidate = components::prefilter();
    let mut functions = Vec::new();
    let mut by_name = FxHashMap::default();
    let mut code = Disassembly::default();
    for symbol in
        elf.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0)
    {
        // An optimised build splits a function into `name`, `name.cold` and so on.
        let Some(mangled) = symbol
            .name()
            .ok()
            .and_then(|name| name.split('.').next())
            .filter(|name| is_candidate(name))
        else {
            continue;
        };
        let function = *by_name.entry(mangled).or_insert_with(|| {
            functions.push(describe(mangled)?);
            Some(functions.len() as u32 - 1)
        });
        let section = symbol.section_index().and_then(|index| elf.section_by_index(index).ok());
        let bytes = section
            .and_then(|section| section.data_range(symbol.address(), symbol.size()).ok().flatten());
        if let (Some(function), Some(bytes)) = (function, bytes) {
            code.add(bytes, symbol.address(), function);
        }
    }
    BlockList { id, functions, blocks: code.blocks() }
}

fn describe(mangled: &str) -> Option<Function> {
    let options = cpp_demangle::DemangleOptions::new().no_return_type();
    let symbol = cpp_demangle::Symbol::new(mangled).ok();
    let demangle = |options| {
        symbol
            .as_ref()
            .and_then(|symbol| symbol.demangle(&options).ok())
            .unwrap_or(mangled.to_owned())
    };
    let (name, signature) = (demangle(options.no_params()), demangle(options));
    let component = components::classify(&name, &signature)?.to_owned();
    Some(Function {
        name: name.replace("(anonymous namespace)::", "").replace("llvm::", ""),
        component,
    })
}

/// Compilers for x86-64 keep data out of functions, so decoding one from its start finds every instruction.
#[derive(Default)]
struct Disassembly {
    instructions: Vec<Block>,
    /// The addresses at which blocks begin, in any function.
    leaders: FxHashSet<u64>,
    /// Aliases, and functions that the linker folded, share their code.
    starts: FxHashSet<u64>,
}

impl Disassembly {
    fn add(&mut self, bytes: &[u8], start: u64, function: u32) {
        if !self.starts.insert(start) {
            return;
        }
        let mut leads = true;
        for instruction in Decoder::with_ip(64, bytes, start, DecoderOptions::NONE) {
            let Some(address) =
                u32::try_from(instruction.ip()).ok().filter(|_| !instruction.is_invalid())
            else {
                break;
            };
            if matches!(instruction.mnemonic(), Mnemonic::Nop | Mnemonic::Int3 | Mnemonic::Ud2) {
                continue;
            }
            self.instructions.push(Block { address, function });
            self.leaders.extend(leads.then_some(instruction.ip()));
            let flow = instruction.flow_control();
            let jumps =
                matches!(flow, FlowControl::ConditionalBranch | FlowControl::UnconditionalBranch);
            self.leaders.extend(jumps.then(|| instruction.near_branch_target()));
            leads = jumps || matches!(flow, FlowControl::IndirectBranch | FlowControl::Return);
        }
    }

    fn blocks(self) -> Vec<Block> {
        let mut blocks = self.instructions;
        blocks.retain(|instruction| self.leaders.contains(&instruction.address.into()));
        blocks.sort_by_key(|block| block.address);
        blocks.dedup_by_key(|block| block.address);
        blocks
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_begin_at_the_entry_at_targets_and_after_branches() {
        // test edi, edi; je +3; inc eax; nop; dec eax; ret; int3
        let bytes = [0x85, 0xff, 0x74, 0x03, 0xff, 0xc0, 0x90, 0xff, 0xc8, 0xc3, 0xcc];
        let mut code = Disassembly::default();
        code.add(&bytes, 100, 0);
        assert_eq!(
            code.blocks().iter().map(|block| block.address).collect::<Vec<_>>(),
            [100, 104, 107]
        );
    }
}
