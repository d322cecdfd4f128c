//! `backedge merge`.

use super::Status;
use super::options::{LlvmOptions, TriageOptions, severity};
use crate::{Error, campaign};
use backedge_oracle::Severity;
use std::path::PathBuf;

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  backedge merge shard-1 shard-2 shard-3 --out nightly --known triaged --fail-on error"
)]
pub(crate) struct Args {
    /// The --out folders of the shards or campaigns
    #[arg(value_name = "DIR", required = true)]
    sources: Vec<PathBuf>,

    /// The folder that they are added to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// Exit with 1 if a finding of this severity or worse is new
    #[arg(long, value_name = "SEVERITY", value_parser = severity())]
    fail_on: Option<Severity>,

    /// Print one JSON object on stdout
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    triage: TriageOptions,
}

pub(crate) fn run(args: Args) -> Result<Status, Error> {
    let triage = args.triage.open(&LlvmOptions::default(), None)?;
    let summary = campaign::merge(&args.sources, &args.out, &triage)?;
    summary.print(args.json)?;
    Ok(summary.gate(args.fail_on))
}
