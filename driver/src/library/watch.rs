//! Looks at the module between passes, from inside LLVM's error stream.
//!
//! With debug logging on, LLVM writes "Running pass: …" before every pass, required ones too, in every
//! release. The stream is given our own `write_impl`, so that line is a callback. There the module is
//! verified and printed if it changed, which gives the transcript that `opt` would, without the repeats.

use super::api::{Api, CApi, Ref};
use super::fingerprint::fingerprint;
use crate::job::Watch;
use crate::process::fork_server::{LOG_FULL, Log};
use crate::transcript::{self, Place};
use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::sync::OnceLock;

static LOG: OnceLock<&'static Log> = OnceLock::new();

thread_local! {
    static WATCHER: RefCell<Option<Watcher>> = const { RefCell::new(None) };
}

/// Sends all that LLVM writes to its error stream to `log`.
pub fn capture_error_stream(api: &Api, log: &'static Log) -> Result<(), String> {
    /// The offset to the top of the object and the type information precede the functions.
    const HEADER: usize = 2;
    /// More than `raw_fd_ostream` has virtual functions.
    const SLOTS: usize = 24;
    LOG.get_or_init(|| log);
    // SAFETY: the stream starts with a pointer into its vtable, which other read-only data follows.
    unsafe {
        let vtable = (api.error_stream)().cast::<*const usize>();
        let copy =
            std::slice::from_raw_parts((*vtable).sub(HEADER), HEADER + SLOTS).to_vec().leak();
        let slot = copy
            .iter_mut()
            .find(|slot| **slot == api.stream_write)
            .ok_or("its error stream is of an unknown kind")?;
        *slot = write as *const () as usize;
        *vtable = copy.as_ptr().add(HEADER);
    }
    Ok(())
}

unsafe extern "C" fn write(_stream: Ref, bytes: *const u8, len: usize) {
    let Some(log) = LOG.get().filter(|_| len > 0) else { return };
    // SAFETY: LLVM passes a buffer of `len` bytes.
    let bytes = unsafe { std::slice::from_raw_parts(bytes, len) };
    WATCHER.with(|watcher| match watcher.try_borrow_mut().as_deref_mut() {
        Ok(Some(watcher)) => watcher.write(bytes),
        _ => log.append(bytes),
    });
}

/// Dumps `module`, then watches it while `run` runs passes on it. Also returns the first pass whose change
/// the fingerprint overlooked, if the watch is an audit.
///
/// # Safety
/// `module` must stay alive until this returns.
pub unsafe fn watching<T>(
    c: &'static CApi,
    module: Ref,
    watch: Watch,
    run: impl FnOnce() -> T,
) -> (T, Option<String>) {
    let log = LOG.wait();
    let mut watcher = Watcher {
        c,
        log,
        module,
        watch,
        text: &[],
        line: 0,
        in_line: false,
        function: None,
        missed: None,
    };
    watcher.dump(watcher.print().bytes());
    if [&b"#dbg_"[..], b"@llvm.dbg."]
        .iter()
        .any(|mark| memchr::memmem::find(watcher.text, mark).is_some())
    {
        watcher.watch = Watch::Everything;
    }
    WATCHER.set(Some(watcher));
    let result = run();
    let mut watcher = WATCHER.take().expect("it was set above");
    if watcher.line != 0 || watch == Watch::Nothing {
        watcher.look();
    }
    (result, watcher.missed)
}

struct Watcher {
    c: &'static CApi,
    log: &'static Log,
    module: Ref,
    watch: Watch,
    /// The last dump, in the log.
    text: &'static [u8],
    /// Where in the log the line about the running pass starts; 0 before the first.
    line: usize,
    /// Whether LLVM is still writing that line.
    in_line: bool,
    /// The function that the running pass works on, with its fingerprint before the pass.
    function: Option<(Ref, u64)>,
    missed: Option<String>,
}

impl Watcher {
    fn write(&mut self, bytes: &[u8]) {
        if bytes == transcript::RUNNING_PASS.as_bytes() {
            if self.line != 0 {
                self.look();
            }
            self.in_line = true;
            self.line = self.log.text().len() + bytes.len();
        }
        self.log.append(bytes);
        if self.in_line && bytes.ends_with(b"\n") {
            self.in_line = false;
            self.follow();
        }
    }

    fn pass_line(&self) -> std::borrow::Cow<'static, str> {
        String::from_utf8_lossy(
            self.log.text()[self.line..].split(|&byte| byte == b'\n').next().unwrap_or_default(),
        )
    }

    /// Turns to the function of the pass that is about to run.
    fn follow(&mut self) {
        let function = match transcript::split_pass_line(&self.pass_line()).1 {
            // The adaptor has just run function passes on the loop's function.
            Place::Loop { .. } => return,
            Place::Function(name) if self.watch != Watch::Everything => CString::new(name)
                // SAFETY: the module is alive.
                .map(|name| unsafe { (self.c.LLVMGetNamedFunction)(self.module, name.as_ptr()) })
                .ok()
                .filter(|function| !function.is_null()),
            _ => None,
        };
        if function != self.function.map(|(function, _)| function) {
            // SAFETY: both are alive.
            self.function = function
                .map(|function| (function, unsafe { fingerprint(self.c, self.module, function) }));
        }
    }

    /// Dumps the module if the last pass changed it, and ends the process if that pass broke it.
    fn look(&mut self) {
        let seems_same = self.function.as_mut().is_some_and(|(function, before)| {
            // SAFETY: only a module or call graph pass may delete a function, and `follow` forgets it first.
            let now = unsafe { fingerprint(self.c, self.module, *function) };
            std::mem::replace(before, now) == now
        });
        if seems_same && self.watch == Watch::Changes {
            return;
        }
        // The verifier goes first, since printing broken IR may crash.
        // SAFETY: the module is alive.
        if let Some(objection) = unsafe { self.c.objection(self.module) } {
            let parts = [
                "\n",
                transcript::VERIFYING,
                "module\n",
                &objection,
                transcript::BROKEN,
                "module found\n",
            ];
            self.log.append(parts.concat().as_bytes());
            self.dump(self.print().bytes());
            // SAFETY: LLVM cannot be told to stop, and the server replaces the worker.
            unsafe { libc::_exit(1) }
        }
        let printed = self.print();
        if printed.bytes() != self.text {
            if seems_same && self.missed.is_none() {
                self.missed = Some(self.pass_line().into_owned());
            }
            self.dump(printed.bytes());
        }
    }

    fn print(&self) -> Printed {
        // SAFETY: the module is alive.
        Printed(self.c, unsafe { (self.c.LLVMPrintModuleToString)(self.module) })
    }

    fn dump(&mut self, text: &[u8]) {
        if self.log.text().len() > transcript::MAX_TRACE_BYTES {
            // SAFETY: as in `look`.
            unsafe { libc::_exit(LOG_FULL) }
        }
        if !self.log.text().ends_with(b"\n") {
            self.log.append(b"\n");
        }
        self.log.append(transcript::DUMP_BANNER.as_bytes());
        self.log.append(b"\n");
        let start = self.log.text().len();
        self.log.append(text);
        self.text = &self.log.text()[start..];
        self.log.append(transcript::VERIFYING.as_bytes());
        self.log.append(b"module\n");
    }
}

/// A module's text, as LLVM allocated it.
struct Printed(&'static CApi, *mut c_char);

impl Printed {
    fn bytes(&self) -> &[u8] {
        // SAFETY: the string is ours until the drop.
        unsafe { CStr::from_ptr(self.1) }.to_bytes()
    }
}

impl Drop for Printed {
    fn drop(&mut self) {
        // SAFETY: the string is ours.
        unsafe { (self.0.LLVMDisposeMessage)(self.1) }
    }
}
