//! The live line on stderr. In a log it is a plain line now and then.

use super::ledger::Ledger;
use indicatif::{ProgressBar, ProgressStyle};
use std::time::Duration;

/// A log gets a line at each this many updates.
const UPDATES_PER_LOG_LINE: u64 = 60;

pub(super) struct Progress {
    bar: ProgressBar,
    resumed: u64,
}

impl Progress {
    pub fn new(resumed: u64) -> Progress {
        let style = ProgressStyle::with_template("{spinner} {wide_msg}")
            .expect("the template is well formed");
        Progress { bar: ProgressBar::new_spinner().with_style(style), resumed }
    }

    /// Prints a line above the live one.
    pub fn say(&self, line: &str) {
        self.bar.suspend(|| eprintln!("{line}"));
    }

    pub fn update(&self, ledger: &Ledger) {
        let elapsed = self.bar.elapsed();
        let cases = ledger.tally.cases;
        let mut line = format!(
            "{}: {cases} cases, {:.0} a second, {} decided, {} findings",
            humantime::format_duration(Duration::from_secs(elapsed.as_secs())),
            (cases - self.resumed) as f64 / elapsed.as_secs_f64(),
            ledger.tally.decided,
            ledger.found_at.len(),
        );
        line.extend(
            ledger
                .timeline
                .last()
                .and_then(|it| it.blocks)
                .map(|blocks| format!(", {blocks} blocks")),
        );
        line.extend(
            Some(ledger.chosen.len())
                .filter(|&count| count > 0)
                .map(|count| format!(", {count} to reduce")),
        );
        self.bar.inc(1);
        if self.bar.is_hidden() && self.bar.position().is_multiple_of(UPDATES_PER_LOG_LINE) {
            eprintln!("{line}");
        }
        self.bar.set_message(line);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
