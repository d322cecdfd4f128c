//! The way into LLVM through an `opt` binary, with one process for each job.

pub mod markers;

use crate::job::{Job, Output, Watch};
use crate::process::fork_server::Budget;
use crate::process::memory::anonymous_file;
use crate::process::{self, Answer, Server};
use crate::{Error, flags, transcript};
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

/// `preload/`, as the build script compiled it.
const PRELOAD: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/preload.so"));

/// Runs jobs in an `opt`.
pub struct Opt {
    path: PathBuf,
    major: u32,
    plugins: Vec<PathBuf>,
    /// False for a script or a fully static binary, which is started anew for each job.
    can_serve: bool,
    server: Option<Server>,
}

impl Opt {
    /// Starts nothing yet.
    pub fn new(path: &Path, major: u32, plugins: &[PathBuf]) -> Opt {
        Opt {
            path: path.to_owned(),
            major,
            plugins: plugins.to_vec(),
            can_serve: is_elf(path),
            server: None,
        }
    }

    /// Ends every process. The next job starts new ones.
    pub fn restart(&mut self) {
        self.server = None;
    }

    /// Runs `job`, whose passes must be a module pipeline.
    pub fn run(&mut self, job: &Job, budget: Budget) -> Result<Output, Error> {
        if self.can_serve && self.server.is_none() {
            self.server = self.start_server()?;
            self.can_serve = self.server.is_some();
        }
        let arguments = self.arguments(job);
        let (status, transcript) = match &mut self.server {
            Some(server) => {
                server.set_input(job.program)?;
                match server.ask(budget, (arguments.join("\0") + "\0").as_bytes())? {
                    Answer::Exit(status) => (status, server.take_output(true)?),
                    Answer::Reply(_) => {
                        return Err(Error::Worker { message: "opt sent a reply".to_owned() });
                    }
                }
            }
            None => {
                let mut command = Command::new(&self.path);
                command.args(arguments);
                process::run_once(command, job.program, budget)?
            }
        };
        if status.code() == Some(1) && !transcript.contains(transcript::MODULE_START) {
            return Err(refusal(job, &transcript));
        }
        Ok(Output { transcript, death: (!status.success()).then_some(status) })
    }

    fn start_server(&self) -> Result<Option<Server>, Error> {
        let mut preload = anonymous_file()?;
        preload.write_all(PRELOAD)?;
        let mut command = Command::new(&self.path);
        // An `opt` that ignores the preload prints its version and exits.
        command
            .arg0("opt")
            .arg("--version")
            .env("LD_PRELOAD", format!("/proc/self/fd/{}", preload.as_raw_fd()));
        // Bound once in the server, a symbol need not be looked up in every worker.
        command.env("LD_BIND_NOW", "1");
        let mut server = Server::start(command, &[preload.as_raw_fd()])?;
        match server.answer(Duration::ZERO) {
            Ok(_) => Ok(Some(server)),
            Err(Error::Worker { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn arguments(&self, job: &Job) -> Vec<String> {
        let mut arguments: Vec<String> = self
            .plugins
            .iter()
            .map(|plugin| format!("-load-pass-plugin={}", plugin.display()))
            .collect();
        let watch: &[&str] = match job.watch {
            Watch::Nothing => &[],
            // Logging an analysis of one of Polly's regions crashes.
            _ if markers::has_regions(job.passes) => {
                &["-debug-pass-manager=quiet", "-print-after-all", "-verify-each"]
            }
            _ => &["-debug-pass-manager", "-print-after-all", "-verify-each"],
        };
        arguments.extend(
            ["-disable-output", "-print-module-scope"]
                .iter()
                .chain(watch)
                .map(|&word| word.to_owned()),
        );
        arguments.extend((self.major < 17).then(|| "-opaque-pointers".to_owned()));
        arguments.extend(job.triple.map(|triple| format!("-mtriple={triple}")));
        // `print` shows the program as LLVM read it. It is a required pass, so a bisection does not count it.
        arguments.push(format!(
            "-passes=print{}{}",
            if job.passes.is_empty() { "" } else { "," },
            job.passes
        ));
        arguments.extend(job.flags.iter().cloned());
        arguments.iter().map(|argument| argument.replace('\0', "\\00")).collect()
    }
}

/// Why `opt` gave up before the first pass.
fn refusal(job: &Job, complaint: &str) -> Error {
    let last_line = complaint.lines().last().unwrap_or_default();
    let last_line = last_line.split_once(": ").map_or(last_line, |(_, rest)| rest);
    if let Some((objection, _)) = complaint.split_once(": error: input module is broken") {
        let objection = objection.rsplit_once('\n').map_or(objection, |(lines, _)| lines);
        Error::InvalidProgram { message: objection.trim().to_owned() }
    } else if complaint.lines().any(|line| line.contains("<stdin>:") && line.contains("error: ")) {
        Error::from_parser(complaint)
    } else if complaint.contains("Unknown command line argument") || complaint.contains(" option: ")
    {
        flags::refusal(&job.flags, complaint)
    } else if let Some(architecture) = last_line.strip_prefix("unrecognized architecture '") {
        let architecture = architecture.split('\'').next().unwrap_or_default();
        Error::UnknownTarget { triple: job.triple.unwrap_or(architecture).to_owned() }
    } else if last_line.starts_with("-: error: ") {
        Error::from_parser(last_line)
    } else {
        Error::BadPipeline { message: last_line.to_owned() }
    }
}

fn is_elf(path: &Path) -> bool {
    let mut magic = [0; 4];
    std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == *b"\x7fELF"
}
