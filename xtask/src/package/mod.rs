//! Packages the crates, and uses them as a newcomer would: outside the checkout, by the docs alone.

mod archives;
mod mistakes;
mod projects;
mod recipe;

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use self::recipe::Source;
use crate::shell;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Only package, and build the REST-only service from the packages.
    #[arg(long)]
    quick: bool,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    // A new path each time: a package's files have a fixed date, so Cargo would not see a change.
    let scratch = tempfile::TempDir::with_prefix("a2akit-package-")?;
    let packages = Source::Packages(scratch.path().join("packages"));
    let count = archives::make(packages.home())?;
    println!("{count} packages are complete");
    if options.quick {
        step(&packages, "a REST-only service", projects::rest)?;
        return step(&packages, "explaining mistakes", mistakes::check);
    }
    let git = Source::Git(scratch.path().join("git"));
    clone_head(&git.home().join(recipe::CLONE))?;
    for source in [packages, git] {
        step(&source, "the command and its demo", projects::command)?;
        step(&source, "a REST-only service", projects::rest)?;
        step(&source, "explaining mistakes", mistakes::check)?;
        step(&source, "gRPC beside tonic and sqlx", projects::grpc)?;
        step(&source, "a verifier of cards", projects::verifier)?;
    }
    Ok(())
}

fn step(source: &Source, name: &str, check: fn(&Source) -> Result<()>) -> Result<()> {
    check(source).with_context(|| format!("{name}, from {source}"))?;
    println!("from {source}: {name} works");
    Ok(())
}

/// Changes that are not committed are in the packages, and not in this clone.
fn clone_head(to: &Path) -> Result<()> {
    let mut git = Command::new("git");
    shell::run(git.args(["clone", "--quiet"]).arg(shell::root()).arg(to))
}
