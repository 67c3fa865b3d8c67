//! Building the benchmark's programs, and running them on chosen cores.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use bench_harness::{Job, Sample};

use super::contestant::{Contestant, Library};
use super::row::Cores;
use crate::shell;

/// The program that runs jobs on a2akit's client, and its package.
const OUR_CLIENT: &str = "bench-client";

/// A gateway with 5,000 streams has 10,000 sockets.
const OPEN_FILES: &str = "--nofile=16384";

/// Builds what the contestants need, if asked to, and checks that it is there.
pub(super) fn prepare<'a>(
    contestants: impl Iterator<Item = &'a Contestant>,
    build: bool,
) -> Result<()> {
    let mut needed = Vec::new();
    for contestant in contestants {
        needed.extend(contestant.server.map(|server| self::server(server.library)));
        needed.push(caller(contestant.client));
    }
    if build {
        let mut peers = shell::cargo();
        peers.args([
            "build",
            "--release",
            "--locked",
            "--manifest-path",
            "xtask/peers/Cargo.toml",
        ]);
        shell::run(peers.arg("--target-dir").arg(shell::target().join("peers")))?;
    }
    if build
        && needed
            .iter()
            .any(|program| program.starts_with(shell::target().join("release")))
    {
        // Always both, because building one alone would choose other features and build anew.
        shell::run(shell::cargo().args([
            "build",
            "--release",
            "-p",
            "a2akit-cli",
            "-p",
            OUR_CLIENT,
        ]))?;
    }
    for program in needed {
        ensure!(program.exists(), "{} is not built", program.display());
    }
    Ok(())
}

pub(super) fn server(library: Library) -> PathBuf {
    let directory = if library == Library::A2akit {
        "release"
    } else {
        "peers/release"
    };
    shell::target().join(directory).join(library.name())
}

/// Has a library's client, or else the load generator, run a job.
pub(super) fn run_job(client: Option<Library>, job: &Job) -> Result<Sample> {
    let cores = if client.is_some() {
        Cores::Measured
    } else {
        Cores::Load
    };
    let mut command = pinned(caller(client), cores);
    command
        .args(client.map(Library::name))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut child = command
        .spawn()
        .with_context(|| format!("cannot start {command:?}"))?;
    child
        .stdin
        .take()
        .context("no standard input")?
        .write_all(&serde_json::to_vec(job)?)?;
    let output = child.wait_with_output()?;
    ensure!(
        output.status.success(),
        "{command:?} ended with {}",
        output.status
    );
    let answer: Result<Sample, String> = serde_json::from_slice(&output.stdout)?;
    answer.map_err(|error| anyhow!(error))
}

/// A command that may use only these cores. Tokio starts one worker thread for each.
pub(super) fn pinned(program: PathBuf, cores: Cores) -> Command {
    let list = match cores {
        Cores::Load => "0",
        Cores::Measured => "1",
        Cores::Both => "0,1",
    };
    let mut command = Command::new("prlimit");
    command
        .args([OPEN_FILES, "taskset", "--cpu-list", list])
        .arg(program);
    // A backtrace on each error value would be measured too.
    command
        .env_remove("RUST_BACKTRACE")
        .env_remove("RUST_LOG")
        .env_remove("TOKIO_WORKER_THREADS");
    command
}

fn caller(client: Option<Library>) -> PathBuf {
    match client {
        None => shell::target().join("peers/release/load"),
        Some(Library::A2akit) => shell::target().join("release").join(OUR_CLIENT),
        Some(_) => shell::target().join("peers/release/peer-client"),
    }
}
