//! Runs the command long and hard, and tries its limits. The callers are in `xtask/soak`.

use std::path::{Path, PathBuf};
use std::process::Command;

use a2akit_test_postgres::Cluster;
use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::crash::replica::Replica;
use crate::shell;

/// A server or driver that needs more memory or CPU time than this is killed, and its part fails.
/// The open files are above the default limit on connections.
const CAPS: [&str; 3] = ["--data=2147483648", "--cpu=3600", "--nofile=20000"];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Operations on the memory store. The other mixes get a twentieth as many.
    #[arg(long, default_value_t = 1_000_000)]
    operations: u64,

    /// Run only this part; repeatable.
    #[arg(long)]
    only: Vec<Part>,

    /// Try only the limits whose names contain this.
    #[arg(long, value_name = "TEXT", default_value = "")]
    trial: String,

    /// The command to test, instead of a release build. The callers are then a debug build.
    #[arg(long, value_name = "PATH")]
    a2akit: Option<PathBuf>,

    /// A built `soak-driver`.
    #[arg(long, value_name = "PATH", requires = "a2akit")]
    driver: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Part {
    /// Mixed operations on the memory store. Its memory grows until the store is full, so a much
    /// shorter run can fail for that alone.
    Memory,
    /// The same on SQLite.
    Sqlite,
    /// The same on PostgreSQL.
    Postgres,
    /// The same on a server inside the callers' process, to count its spawned tasks.
    Embedded,
    /// Each default limit, just under and far over.
    Limits,
}

struct Programs {
    a2akit: PathBuf,
    driver: PathBuf,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let programs = Programs::build(options)?;
    let wanted = |part: &&Part| options.only.is_empty() || options.only.contains(part);
    let mut failed = Vec::new();
    for part in Part::value_variants().iter().filter(wanted) {
        println!("{part:?}");
        if let Err(error) = part.run(&programs, options) {
            println!("  FAILED: {error:#}");
            failed.push(part);
        }
    }
    ensure!(failed.is_empty(), "failed: {failed:?}");
    Ok(())
}

impl Part {
    fn run(self, programs: &Programs, options: &Options) -> Result<()> {
        let directory = tempfile::TempDir::with_prefix_in("a2akit-soak-", "/var/tmp")?;
        let directory = directory.path();
        let sqlite = |name: &str| format!("sqlite:{}/{name}.db", directory.display());
        let (all, fewer) = (options.operations, options.operations / 20);
        let mix = |store: &str, operations: u64| {
            programs.drive(store, &[], directory, ["mix", &operations.to_string()])
        };
        match self {
            Self::Memory => mix("memory", all),
            Self::Sqlite => mix(&sqlite("mix"), fewer),
            Self::Postgres => mix(&Cluster::start()?.url(), fewer),
            Self::Embedded => shell::run(programs.driver().args(["embedded", &fewer.to_string()])),
            Self::Limits => {
                let names = shell::output(programs.driver().arg("trials"))?;
                let names = names.lines().filter(|name| name.contains(&options.trial));
                let mut trials: Vec<_> = names.map(|name| (name, "memory".to_owned())).collect();
                // Only a task's own limit stops it where the store has none.
                if trials.iter().any(|(name, _)| *name == "Count/Endless") {
                    trials.push(("Count/Endless", sqlite("endless")));
                }
                ensure!(!trials.is_empty(), "no trial has that name");
                trials.retain(|(line, store)| {
                    let mut words = line.split(' ');
                    let (name, flags) = (words.next().unwrap_or_default(), Vec::from_iter(words));
                    let outcome = programs.drive(store, &flags, directory, ["trial", name]);
                    (outcome.inspect_err(|error| println!("  {name} FAILED: {error:#}"))).is_err()
                });
                ensure!(trials.is_empty(), "{} trials", trials.len());
                Ok(())
            }
        }
    }
}

impl Programs {
    fn build(options: &Options) -> Result<Self> {
        let built = |profile: &str, name: &str| shell::target().join(profile).join(name);
        let mut build = shell::cargo();
        build.args(["build", "-p", "soak-driver"]);
        let (a2akit, driver) = match (options.a2akit.clone(), options.driver.clone()) {
            (Some(a2akit), Some(driver)) => (a2akit, driver),
            (Some(a2akit), None) => {
                shell::run(&mut build)?;
                (a2akit, built("debug", "soak-driver"))
            }
            (None, _) => {
                shell::run(build.args(["-p", "a2akit-cli", "--release"]))?;
                (built("release", "a2akit"), built("release", "soak-driver"))
            }
        };
        Ok(Self { a2akit, driver })
    }

    fn driver(&self) -> Command {
        let mut command = Command::new("prlimit");
        command.args(CAPS).arg(&self.driver);
        command.env_remove("RUST_BACKTRACE");
        command
    }

    /// Runs a job of the driver's against a fresh server.
    fn drive(&self, store: &str, flags: &[&str], directory: &Path, job: [&str; 2]) -> Result<()> {
        let mut server = Replica::start(&self.a2akit, store, flags, directory)?;
        let (port, pid) = (server.address.port().to_string(), server.pid()?.to_string());
        shell::run(Command::new("prlimit").args(["--pid", &pid]).args(CAPS))?;
        let outcome = shell::run(self.driver().args(job).args([port, pid]));
        // That the server has died says more than how its callers noticed.
        server.kill().and(outcome)
    }
}
