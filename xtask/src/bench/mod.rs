//! Measures a2akit beside the other Rust A2A libraries.

use anyhow::{Result, bail};

#[derive(clap::Args)]
pub(crate) struct Options {}

pub(crate) fn run(_: &Options) -> Result<()> {
    bail!("the benchmark has no rows yet")
}
