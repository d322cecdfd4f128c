//! Runs cases on an LLVM.

use crate::engine::Engine;
use crate::job::{Job, Watch};
use crate::opt::markers;
use crate::transcript::{self, Reading};
use crate::{Coverage, Error, Llvm, flags};
use backedge_case::passes::{self, MemorySsa};
use backedge_case::{Case, End, Pipeline, Program, StateId, StepId, Trace};
use std::time::Duration;

/// One case in this many is also printed after every pass, to check the fingerprint that saves the printing.
const AUDIT_ONE_IN: u64 = 256;
/// If LLVM runs out of time with a transcript this long, the watching may have used it up.
const COSTLY_TRANSCRIPT_BYTES: usize = 256 << 10;
/// Reading a program may take this long for each megabyte, beyond the limit on a case.
const READING_TIME_PER_MEGABYTE: Duration = Duration::from_secs(2);

/// The vectorizer is left out: asked for remarks, it goes on analysing loops that it would have given up on.
const REMARK_FLAGS: [&str; 2] =
    ["-pass-remarks=^(licm|loop-([^v]|vers))", "-pass-remarks-missed=^loop-([^v]|vers)"];

/// What LLVM may spend on one case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// CPU time.
    pub cpu: Duration,
    /// Bytes of address space, beyond LLVM's own code.
    pub memory: u64,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { cpu: Duration::from_secs(2), memory: 4 << 30 }
    }
}

/// Runs cases one at a time, in worker processes that it starts when it needs them and ends when dropped.
pub struct Runner {
    llvm: Llvm,
    limits: Limits,
    engine: Engine,
    wants_remarks: bool,
}

impl Runner {
    /// A runner with no worker yet.
    pub fn new(llvm: &Llvm, limits: Limits) -> Runner {
        Runner { llvm: llvm.clone(), limits, engine: llvm.engine(), wants_remarks: false }
    }

    /// The LLVM that it runs.
    pub fn llvm(&self) -> &Llvm {
        &self.llvm
    }

    /// The limits on each case.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Sets the limits on the cases to come.
    pub fn set_limits(&mut self, limits: Limits) {
        self.limits = limits;
    }

    /// Records in `coverage`, which must be of the same LLVM, the blocks that the cases to come reach.
    pub fn cover(&mut self, coverage: &Coverage) {
        if let Engine::Library(library) = &mut self.engine {
            library.cover(coverage);
        }
    }

    /// The blocks that this runner has reached before any other, since the last call.
    pub fn take_new_blocks(&mut self) -> Vec<usize> {
        match &mut self.engine {
            Engine::Library(library) => library.take_new_blocks(),
            Engine::Opt(_) => Vec::new(),
        }
    }

    /// Has the loop passes give their optimisation remarks in the traces to come, except in fresh processes.
    pub fn request_remarks(&mut self) {
        self.wants_remarks = true;
    }

    /// What LLVM does with `case`. A program, pipeline or flag that it refuses is an error.
    pub fn run(&mut self, case: &Case) -> Result<Trace, Error> {
        let audited =
            xxhash_rust::xxh3::xxh3_64(case.program.text().as_bytes()).is_multiple_of(AUDIT_ONE_IN);
        self.trace(case, if audited { Watch::Audit } else { Watch::Changes }, false, 0)
    }

    /// As [`Runner::run`], in a process that has run nothing else, and with the IR printed after every pass.
    pub fn run_fresh(&mut self, case: &Case) -> Result<Trace, Error> {
        self.trace(case, Watch::Everything, true, 0)
    }

    /// As [`Runner::run`], on a heap that hands out addresses in another order for each `variant`.
    pub fn run_on_heap(&mut self, case: &Case, variant: u64) -> Result<Trace, Error> {
        self.trace(case, Watch::Changes, false, variant << 1 | 1)
    }

    /// As [`Runner::run`], with the IR printed after every pass. It is an error if `run` would miss a change.
    pub fn run_audited(&mut self, case: &Case) -> Result<Trace, Error> {
        self.trace(case, Watch::Audit, false, 0)
    }

    /// How `case` ends in a fresh process when nothing watches the passes, as under a plain `opt`.
    pub fn run_unobserved(&mut self, case: &Case) -> Result<End, Error> {
        Ok(self.trace(case, Watch::Nothing, true, 0)?.end)
    }

    /// As [`Runner::run_unobserved`], in the lasting worker: the cheapest way to learn what a case covers.
    pub fn run_for_coverage(&mut self, case: &Case) -> Result<End, Error> {
        Ok(self.trace(case, Watch::Nothing, false, 0)?.end)
    }

    /// Has LLVM read, verify and print a module, given as text or bitcode. `target` replaces its triple.
    pub fn read(&mut self, bytes: &[u8], target: Option<&str>) -> Result<Program, Error> {
        if let Some(triple) = target.filter(|triple| !self.llvm.supports_target(triple)) {
            return Err(Error::UnknownTarget { triple: triple.to_owned() });
        }
        let program = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let cpu = Limits::default().cpu + READING_TIME_PER_MEGABYTE * (program.len() >> 20) as u32;
        let limits = Limits { cpu: cpu.max(self.limits.cpu), ..self.limits };
        let output =
            self.engine.run(&Job { program, triple: target, ..Job::default() }, limits, 0)?;
        Ok(transcript::read(&output, &Pipeline::default(), &[])?.trace.states[StateId::SOURCE]
            .clone())
    }

    /// Whether LLVM knows every pass and flag. If not, the error names the one that it does not know.
    pub fn validate(&mut self, pipeline: &Pipeline, flags: &[String]) -> Result<(), Error> {
        const LOOP: &str = "define void @f(i1 %c) {\n  br label %h\nh:\n  br i1 %c, label %h, label %x\nx:\n  ret void\n}";
        /// A target may have passes of its own, which only a module for it can be given.
        const TRIPLES: &[&str] = &[
            "amdgcn-amd-amdhsa",
            "nvptx64-nvidia-cuda",
            "x86_64",
            "aarch64",
            "riscv64",
            "arm",
            "hexagon",
            "bpf",
            "powerpc64le",
            "spirv64",
            "wasm32",
        ];
        let mut run_on = |triple: &str| {
            let program = Program::from_text(format!("target triple = \"{triple}\"\n{LOOP}"));
            self.run(&Case {
                program,
                inputs: Vec::new(),
                pipeline: pipeline.clone(),
                flags: flags.to_vec(),
            })
            .map(drop)
        };
        match run_on("") {
            Err(Error::BadPipeline { .. })
                if TRIPLES.iter().any(|triple| run_on(triple).is_ok()) =>
            {
                Ok(())
            }
            result => result,
        }
    }

    fn trace(
        &mut self,
        case: &Case,
        watch: Watch,
        fresh: bool,
        heap_variant: u64,
    ) -> Result<Trace, Error> {
        let (passes, regions) = if self.llvm.is_library() {
            (case.pipeline.to_string(), Vec::new())
        } else {
            let mut pipeline = case.pipeline.spelled_out(|pass| self.llvm.level_of(pass));
            let regions = markers::mark_regions(&mut pipeline);
            (pipeline.to_string(), regions)
        };
        let remarks = REMARK_FLAGS
            .iter()
            .filter(|_| self.wants_remarks && !fresh)
            .map(|&flag| flag.to_owned());
        let flags = remarks.chain(flags::screen(&case.flags)?).collect();
        let program = case.program.text().as_bytes();
        let job = Job { program, triple: None, passes: &passes, flags, watch, fresh };
        let output = self.engine.run(&job, self.limits, heap_variant)?;
        let Reading { mut trace, unverified } =
            transcript::read(&output, &case.pipeline, &regions)?;
        match &trace.end {
            End::Finished | End::Truncated => return Ok(trace),
            End::Crashed { message, .. } => check_adaptors(message, &trace)?,
            End::Exhausted { memory: false, .. } if watch != Watch::Nothing => {
                let costly = output.transcript.len() > COSTLY_TRANSCRIPT_BYTES;
                if costly && !matches!(self.run_unobserved(case)?, End::Exhausted { .. }) {
                    trace.steps.raw.pop_if(|step| step.after.is_none());
                    trace.end = End::Truncated;
                }
            }
            End::Exhausted { .. } | End::Invalid { .. } => {}
        }
        self.verify_late(trace, &unverified)
    }

    /// Ends the trace at the first of `steps` that left invalid IR, which a later step was about to be blamed for.
    fn verify_late(&mut self, mut trace: Trace, steps: &[StepId]) -> Result<Trace, Error> {
        for &step in steps {
            let Some(state) = trace.steps[step].after else { continue };
            let message = match self.read(trace.states[state].text().as_bytes(), None) {
                Err(Error::InvalidProgram { message } | Error::BadProgram { message, .. }) => {
                    message
                }
                other => {
                    other?;
                    continue;
                }
            };
            trace.steps.truncate(step.index() + 1);
            trace.states.truncate(state.index() + 1);
            trace.printouts.retain(|printout| printout.state < state);
            trace.remarks.retain(|remark| remark.step <= Some(step));
            trace.end = End::Invalid { message };
            break;
        }
        Ok(trace)
    }
}

/// LLVM answers a pass in the wrong loop adaptor with a fatal error, which is the pipeline's fault.
fn check_adaptors(last_words: &str, trace: &Trace) -> Result<(), Error> {
    let Some(pass) = trace.steps.last().and_then(|step| passes::by_name(&step.pass)) else {
        return Ok(());
    };
    let (right, wrong) = match pass.memory_ssa {
        MemorySsa::Required if last_words.contains("requires MemorySSA") => ("loop-mssa", "loop"),
        MemorySsa::Fatal if last_words.contains("does not preserve MemorySSA") => {
            ("loop", "loop-mssa")
        }
        _ => return Ok(()),
    };
    Err(Error::BadPipeline {
        message: format!("{} must stand in {right}(…), not in {wrong}(…)", pass.name),
    })
}
