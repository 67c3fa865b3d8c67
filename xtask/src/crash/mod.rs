//! Kills servers and databases under load, and checks that nothing acknowledged was lost.
//!
//! A round does not wait for recovery: what the rounds leave behind is checked once, at the end.

mod audit;
mod callers;
pub(crate) mod replica;
mod webhook;

use std::path::{Path, PathBuf};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use a2akit_test_postgres::Cluster;
use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;

use self::callers::Callers;
use self::replica::Replica;
use self::webhook::Receiver;
use crate::shell;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How often the server is killed on each store. A replica is killed a tenth as often, and the
    /// database a twentieth.
    #[arg(long, default_value_t = 20)]
    rounds: u32,

    /// Run only this scenario; repeatable.
    #[arg(long)]
    only: Vec<Scenario>,

    /// The command to test, instead of a debug build.
    #[arg(long, value_name = "PATH")]
    a2akit: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Scenario {
    /// The one server on SQLite is killed.
    Sqlite,
    /// The one server on PostgreSQL is killed.
    Postgres,
    /// PostgreSQL crashes under two replicas.
    Database,
    /// One of three replicas is killed, and at last stays away.
    Replicas,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    if options.a2akit.is_none() {
        shell::run(shell::cargo().args(["build", "-p", "a2akit-cli"]))?;
    }
    let program = &(options.a2akit.clone()).unwrap_or(shell::target().join("debug/a2akit"));
    let wanted = |one: &&Scenario| options.only.is_empty() || options.only.contains(one);
    let passed = scope(|threads| {
        let start = |scenario: &'static Scenario| {
            threads.spawn(move || {
                let outcome = scenario.run(program, options.rounds);
                let report = |error| format!("FAILED: {error:#}");
                let words = outcome.as_ref().map_or_else(report, String::clone);
                println!("{scenario:?}: {words}");
                outcome.is_ok()
            })
        };
        let all = Scenario::value_variants().iter();
        let runs: Vec<_> = all.filter(wanted).map(start).collect();
        runs.into_iter().all(|run| run.join().unwrap_or(false))
    });
    ensure!(passed, "a scenario failed");
    Ok(())
}

impl Scenario {
    fn run(self, program: &Path, rounds: u32) -> Result<String> {
        let directory = tempfile::TempDir::with_prefix_in("a2akit-crash-", "/var/tmp")?;
        let cluster = (self != Self::Sqlite).then(Cluster::start).transpose()?;
        let file = format!("sqlite:{}/tasks.db", directory.path().display());
        let store = cluster.as_ref().map_or(file, Cluster::url);
        let (replicas, rounds) = match self {
            Self::Sqlite | Self::Postgres => (1, rounds),
            Self::Database => (2, rounds.div_ceil(20)),
            Self::Replicas => (3, rounds.div_ceil(10)),
        };
        let start = |_| Replica::start(program, &store, &[], directory.path());
        let mut replicas = (0..replicas).map(start).collect::<Result<Vec<_>>>()?;
        let receiver = Receiver::start()?;
        let callers = Callers::start(&replicas, &receiver.url())?;

        let mut struck = Instant::now();
        for round in 1..=rounds {
            callers.wait_for_progress()?;
            // Some servers live long enough to be killed in the midst of recovering.
            let base = if round % 16 == 0 { 2000 } else { 0 };
            sleep(Duration::from_millis(base + fastrand::u64(..150)));
            if let Some(cluster) = cluster.as_ref().filter(|_| self == Self::Database) {
                cluster.halt()?;
                sleep(Duration::from_millis(fastrand::u64(..1000)));
                cluster.resume()?;
                struck = Instant::now();
                continue;
            }
            replicas[0].kill()?;
            struck = Instant::now();
            if self != Self::Replicas || round < rounds {
                replicas[0].revive()?;
            }
        }
        callers.wait_for_progress()?;
        let told = callers.stop()?;

        let victim = (self != Self::Database).then(|| replicas[0].address);
        let witness = replicas.last().context("there is no replica")?;
        let report = audit::check(witness.address, &told, &receiver, victim, struck);
        let report = report.map_err(|error| anyhow!("{error:#}\n{}", witness.last_words()))?;
        Ok(format!("{rounds} rounds; {report}"))
    }
}
