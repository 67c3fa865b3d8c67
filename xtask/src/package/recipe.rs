//! Following a section of the manual.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fmt, fs};

use anyhow::{Context, Result};

use crate::shell;

/// The name of the clone in [`Source::Git`]'s directory.
pub(super) const CLONE: &str = "a2akit";

/// Where a2akit comes from. Each has a directory, which also holds what is made from it.
pub(super) enum Source {
    Packages(PathBuf),
    Git(PathBuf),
}

impl Source {
    pub(super) fn home(&self) -> &Path {
        let (Self::Packages(home) | Self::Git(home)) = self;
        home
    }

    /// Runs the tutorial's `cargo install`.
    pub(super) fn install(&self) -> Result<()> {
        let section = section("tutorial.md", "Set up")?;
        let line = section.lines().find(|it| it.starts_with("cargo install"));
        let mut install = self.command(line.context("nothing is installed")?, self.home());
        shell::run(install.args(["--debug", "--root"]).arg(self.home()))
    }

    /// The installed command.
    pub(super) fn a2akit(&self) -> Command {
        let mut command = Command::new(self.home().join("bin/a2akit"));
        command.current_dir(self.home());
        command
    }

    /// Makes a new project from a section's commands, and from its Rust block or else the example
    /// that it links to. Gives its program, set to run in this source's directory.
    pub(super) fn build(&self, name: &str, heading: &str) -> Result<Command> {
        let (section, project) = (section("embedding.md", heading)?, self.home().join(name));
        shell::run(&mut self.command(&format!("cargo new --vcs none {name}"), self.home()))?;
        for line in block(&section, "sh").context("no commands")?.lines() {
            shell::run(&mut self.command(line, &project))?;
        }
        let code = match block(&section, "rust") {
            Some(code) => code.to_owned(),
            None => {
                let example = between(&section, "](../", ")").context("no code")?;
                fs::read_to_string(shell::root().join(example))?
            }
        };
        fs::write(project.join("src/main.rs"), code)?;
        shell::run(&mut self.command("cargo build", &project))?;
        let mut program = Command::new(target().join("debug").join(name));
        program.current_dir(self.home());
        Ok(program)
    }

    /// A `cargo` line of the manual, with this source in place of `--git A2AKIT`.
    pub(super) fn command(&self, line: &str, directory: &Path) -> Command {
        let mut command = shell::cargo();
        command.current_dir(directory).arg("--quiet");
        command.env("CARGO_TARGET_DIR", target());
        command.env("CARGO_PROFILE_DEV_DEBUG", "false");
        let Some((before, after)) = line.split_once("--git A2AKIT") else {
            command.args(line.split_whitespace().skip(1));
            return command;
        };
        let name = before.split_whitespace().last().unwrap_or_default();
        command.args(before.split_whitespace().skip(1));
        match self {
            Self::Packages(home) => command.arg("--path").arg(home.join(name)),
            Self::Git(home) => command.arg(format!("--git=file://{}/{CLONE}", home.display())),
        };
        command.args(after.split_whitespace());
        command
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Packages(_) => "the packages",
            Self::Git(_) => "a git URL",
        })
    }
}

/// All the builds share it.
fn target() -> PathBuf {
    shell::target().join("fresh")
}

fn section(page: &str, heading: &str) -> Result<String> {
    let text = fs::read_to_string(shell::root().join("docs").join(page))?;
    let mut sections = text.split("\n## ");
    let found = sections.find(|section| section.starts_with(heading));
    Ok((found.with_context(|| format!("{page} has no section {heading:?}"))?).to_owned())
}

fn block<'a>(section: &'a str, language: &str) -> Option<&'a str> {
    let (_attributes, code) =
        between(section, &format!("```{language}"), "```")?.split_once('\n')?;
    Some(code)
}

fn between<'a>(text: &'a str, opening: &str, closing: &str) -> Option<&'a str> {
    Some(text.split_once(opening)?.1.split_once(closing)?.0)
}
