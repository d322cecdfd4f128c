//! Files in memory, and mappings of files.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::path::Path;
use std::sync::atomic::AtomicU32;

/// An empty file that has no name and lives in memory.
pub fn anonymous_file() -> io::Result<File> {
    // SAFETY: the name is a C string, and the new descriptor has no other owner.
    match unsafe { libc::memfd_create(c"backedge".as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        fd => Ok(unsafe { File::from_raw_fd(fd) }),
    }
}

/// A whole file, mapped.
pub struct Mapping {
    start: *mut libc::c_void,
    len: usize,
}

// SAFETY: the mapping belongs to no thread, and is written only through atomics.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// Maps a file that nothing changes, such as a library.
    pub fn read_only(path: &Path) -> io::Result<Mapping> {
        Mapping::new(&File::open(path)?, libc::PROT_READ, libc::MAP_PRIVATE)
    }

    /// Maps a file that several processes change.
    pub fn shared(file: &File) -> io::Result<Mapping> {
        Mapping::new(file, libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED)
    }

    fn new(file: &File, protection: i32, flags: i32) -> io::Result<Mapping> {
        let len = file.metadata()?.len() as usize;
        // SAFETY: a new mapping aliases nothing.
        match unsafe {
            libc::mmap(std::ptr::null_mut(), len, protection, flags, file.as_raw_fd(), 0)
        } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(Mapping { start, len }),
        }
    }

    /// The contents of a shared mapping.
    pub fn words(&self) -> &[AtomicU32] {
        // SAFETY: the range is the mapping, which starts on a page.
        unsafe { std::slice::from_raw_parts(self.start.cast(), self.len / size_of::<u32>()) }
    }

    /// The contents of a read-only mapping.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the range is the mapping.
        unsafe { std::slice::from_raw_parts(self.start.cast(), self.len) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: no borrow of the contents outlives `self`.
        unsafe { libc::munmap(self.start, self.len) };
    }
}

/// Has `malloc` keep what this process frees. A campaign frees each trace and at once needs as much again.
pub fn keep_freed_memory() {
    const KEPT: libc::c_int = 16 << 20;
    for parameter in [libc::M_TRIM_THRESHOLD, libc::M_MMAP_THRESHOLD] {
        // SAFETY: it only sets a parameter of the allocator.
        unsafe { libc::mallopt(parameter, KEPT) };
    }
}

/// Gives freed memory back to the system, also where it lies between blocks in use.
pub fn release_freed_memory() {
    // SAFETY: it touches only memory that is free.
    unsafe { libc::malloc_trim(0) };
}
