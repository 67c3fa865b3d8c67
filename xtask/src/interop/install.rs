//! Puts the pinned SDKs and the compiled scripts under `target/interop`, and lints the scripts.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::shell;

/// Where the scripts of one language are kept in the repository.
pub(super) fn sources(name: &str) -> PathBuf {
    shell::root().join("xtask/interop").join(name)
}

/// A directory of the run's own under `target/`.
pub(super) fn directory(name: &str) -> PathBuf {
    shell::target().join("interop").join(name)
}

/// The interpreter of the environment made from `requirements-{name}.txt`.
pub(super) fn python(name: &str) -> PathBuf {
    directory(&format!("python-{name}")).join("bin/python")
}

pub(super) fn sdks() -> Result<()> {
    fs::create_dir_all(directory("logs"))?;
    python_packages("1.0")?;
    python_packages("0.3")?;
    python_packages("mcp")?;
    javascript()
}

pub(super) fn a2akit() -> Result<()> {
    let packages = ["-p", "a2akit-cli", "-p", "interop-client"];
    shell::run(shell::cargo().args(["build", "--quiet"]).args(packages))
}

/// Lints the Python scripts. `tsc` has checked the others by compiling them.
pub(super) fn lint() -> Result<()> {
    python_packages("lint")?;
    let tool = |args: &[&str]| {
        let mut command = Command::new(python("lint"));
        command.current_dir(sources("python")).arg("-m").args(args);
        command
    };
    shell::run(&mut tool(&["ruff", "check", "--no-cache"]))?;
    shell::run(&mut tool(&["ruff", "format", "--check", "--no-cache"]))?;
    let environments = [
        ("1.0", "^(v03_|mcp_)"),
        ("0.3", "^(v1_|cards|mcp_)"),
        ("mcp", "^(?!mcp_)"),
    ];
    for (version, other_version) in environments {
        // The SDKs' generated gRPC code has no annotations.
        let mut mypy = tool(&["mypy", "--strict", "--allow-untyped-calls", "."]);
        mypy.args(["--exclude", other_version]);
        mypy.arg("--python-executable").arg(python(version));
        let cache = directory(&format!("mypy-{version}"));
        shell::run(mypy.arg("--cache-dir").arg(cache))?;
    }
    Ok(())
}

fn python_packages(name: &str) -> Result<()> {
    let pins = sources("python").join(format!("requirements-{name}.txt"));
    let environment = directory(&format!("python-{name}"));
    unless_current(&pins, &environment, || {
        let mut venv = Command::new("python3");
        shell::run(venv.args(["-m", "venv", "--clear"]).arg(&environment))?;
        let mut pip = Command::new(python(name));
        pip.args(["-m", "pip", "install", "--quiet", "--no-compile", "-r"]);
        shell::run(pip.arg(&pins))
    })
}

/// Node finds packages beside the script, so the scripts are copied to the packages.
fn javascript() -> Result<()> {
    let project = directory("js");
    fs::create_dir_all(&project)?;
    for entry in fs::read_dir(sources("js"))? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            fs::copy(entry.path(), project.join(entry.file_name()))?;
        }
    }
    unless_current(&project.join("package-lock.json"), &project, || {
        let mut npm = Command::new("npm");
        npm.args(["ci", "--ignore-scripts", "--no-audit", "--no-fund"]);
        shell::run(npm.current_dir(&project))
    })?;
    shell::run(Command::new(project.join("node_modules/.bin/tsc")).current_dir(&project))
}

/// Installs into `directory`, unless that has succeeded before with the same `pins`.
fn unless_current(pins: &Path, directory: &Path, install: impl Fn() -> Result<()>) -> Result<()> {
    let wanted = fs::read(pins)?;
    let stamp = directory.join("installed");
    if !fs::read(&stamp).is_ok_and(|installed| installed == wanted) {
        eprintln!("installing into {}", directory.display());
        install()?;
        fs::write(stamp, wanted)?;
    }
    Ok(())
}
