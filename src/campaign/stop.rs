//! When a campaign ends early: at its deadline, on Ctrl-C or SIGTERM, or on an error.

use crate::Error;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// The exit status of a shell's command that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

pub(crate) struct Stop {
    asked: Arc<AtomicBool>,
    deadline: Option<Instant>,
}

impl Stop {
    /// Catches the signals from now on. A second Ctrl-C ends the process at once.
    pub fn new(time: Option<Duration>) -> Result<Stop, Error> {
        let (asked, interrupted): (Arc<AtomicBool>, Arc<AtomicBool>) = Default::default();
        flag::register_conditional_shutdown(SIGINT, INTERRUPTED, interrupted.clone())
            .map_err(Error::other)?;
        for (signal, flag) in
            [(SIGINT, interrupted), (SIGINT, asked.clone()), (SIGTERM, asked.clone())]
        {
            flag::register(signal, flag).map_err(Error::other)?;
        }
        Ok(Stop { asked, deadline: time.and_then(|time| Instant::now().checked_add(time)) })
    }

    pub fn ask(&self) {
        self.asked.store(true, Ordering::Relaxed);
    }

    pub fn is_due(&self) -> bool {
        self.asked.load(Ordering::Relaxed)
            || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}
