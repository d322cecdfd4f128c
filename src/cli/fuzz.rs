//! `backedge fuzz`.

use super::Status;
use crate::Error;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_: Args) -> Result<Status, Error> {
    Err(Error::Usage("this command is not built yet".to_owned()))
}
