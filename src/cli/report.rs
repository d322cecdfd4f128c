//! `backedge report`: a folder of findings as a page, as test results and as a job summary.

use super::{Status, print};
use crate::Error;
use crate::report::{FILES, Report};
use crate::triage::Known;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Writes index.html, junit.xml and summary.md into the folder.

Examples:
  backedge report findings/new
  backedge report merged --known triaged && cat merged/summary.md >> \"$GITHUB_STEP_SUMMARY\"";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The folder that `fuzz`, `merge`, `check` or `reduce` wrote
    dir: PathBuf,
    /// A folder of findings that are triaged already; may repeat
    #[arg(long, value_name = "DIR")]
    known: Vec<PathBuf>,
}

pub(crate) fn run(args: Args) -> Result<Status, Error> {
    let report = Report::load(&args.dir, &Known::load(&args.known)?)?;
    let mut said = format!("{}\n", report.headline);
    for file in FILES {
        let path = args.dir.join(file);
        std::fs::write(&path, report.render(file)?).map_err(Error::writing(&path))?;
        said += &format!("wrote {}\n", path.display());
    }
    print(&said)?;
    Ok(Status::Clean)
}
