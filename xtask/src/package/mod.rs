//! Packages the crates, and uses them as a newcomer would: outside the checkout, by the docs alone.

mod archives;
mod projects;
mod recipe;

use std::path::Path;
use std::process::Command;
use std::thread::scope;

use anyhow::{Context, Result, bail, ensure};

use self::projects::{PROJECTS, Project, REST};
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
        return check(&packages, &REST, build(&packages, &REST));
    }
    let git = Source::Git(scratch.path().join("git"));
    clone_head(&git.home().join(recipe::CLONE))?;
    let all = [&packages, &git].map(|source| PROJECTS.iter().map(move |project| (source, project)));
    // Cargo compiles one at a time, but they can resolve and download meanwhile.
    let passed = scope(|threads| {
        let start = |(source, project)| {
            (
                source,
                project,
                threads.spawn(move || build(source, project)),
            )
        };
        let builds: Vec<_> = all.into_iter().flatten().map(start).collect();
        builds
            .into_iter()
            .fold(true, |passed, (source, project, build)| {
                let built = build.join().unwrap_or_else(|_| bail!("its build panicked"));
                let outcome = check(source, project, built);
                outcome
                    .inspect_err(|error| println!("FAILED: {error:#}"))
                    .is_ok()
                    && passed
            })
    });
    ensure!(passed, "a project failed");
    Ok(())
}

fn build(source: &Source, project: &Project) -> Result<Command> {
    match project.section {
        Some(heading) => source.build(project.name, heading),
        None => source.install(),
    }
}

fn check(source: &Source, project: &Project, built: Result<Command>) -> Result<()> {
    let outcome = built.and_then(|program| (project.check)(source, program));
    outcome.with_context(|| format!("{} from {source}", project.name))?;
    println!("{} from {source} works", project.name);
    Ok(())
}

/// Changes that are not committed are in the packages, and not in this clone.
fn clone_head(to: &Path) -> Result<()> {
    let mut git = Command::new("git");
    shell::run(git.args(["clone", "--quiet"]).arg(shell::root()).arg(to))
}
