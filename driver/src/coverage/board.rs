//! The shared memory in which all workers record the blocks that they reach.

use crate::process::memory::Mapping;
use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// A count, then three arrays with a word for each block: its address, who reached it first, and a journal of
/// the blocks in the order in which they were reached.
pub struct Board(Mapping);

/// A runner, as the one who reached a block. Zero means nobody.
pub type Finder = u32;

impl Board {
    /// Sizes the empty `file` for blocks at these addresses, and maps it.
    pub fn create(file: &File, addresses: impl ExactSizeIterator<Item = u32>) -> io::Result<Board> {
        file.set_len(((1 + 3 * addresses.len()) * size_of::<u32>()) as u64)?;
        let board = Board::open(file)?;
        board
            .addresses()
            .iter()
            .zip(addresses)
            .for_each(|(slot, address)| slot.store(address, Relaxed));
        Ok(board)
    }

    /// Maps a file that [`Board::create`] has filled.
    pub fn open(file: &File) -> io::Result<Board> {
        Mapping::shared(file).map(Board)
    }

    fn array(&self, index: usize) -> &[AtomicU32] {
        let arrays = &self.0.words()[1..];
        let len = arrays.len() / 3;
        &arrays[index * len..][..len]
    }

    /// The address of each block, in ascending order.
    pub fn addresses(&self) -> &[AtomicU32] {
        self.array(0)
    }

    /// Who reached the block first.
    pub fn finder(&self, block: usize) -> Finder {
        self.array(1)[block].load(Relaxed)
    }

    /// Notes that `finder` has reached the block, unless somebody has. A signal handler may call this.
    pub fn record(&self, block: usize, finder: Finder) {
        if self.array(1)[block].compare_exchange(0, finder, Relaxed, Relaxed).is_ok() {
            let place = self.0.words()[0].fetch_add(1, Relaxed);
            self.array(2)[place as usize].store(block as u32 + 1, Relaxed);
        }
    }

    /// How many blocks have been reached.
    pub fn reached(&self) -> usize {
        self.0.words()[0].load(Relaxed) as usize
    }

    /// The blocks at these places in the journal, except any that a running worker has yet to write.
    pub fn journal(&self, places: std::ops::Range<usize>) -> impl Iterator<Item = usize> {
        self.array(2)[places]
            .iter()
            .filter_map(|entry| (entry.load(Relaxed) as usize).checked_sub(1))
    }
}
