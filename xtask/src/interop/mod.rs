//! Checks a2akit against the official Python and JavaScript SDKs.
//!
//! Every implementation supplies a demo agent and a client that relays calls, so the checks
//! are written once, here, on plain JSON and with none of a2akit's own code.

mod cards;
mod checks;
mod client;
mod expect;
mod gaps;
pub(crate) mod http;
mod install;
mod mcp;
mod peer;
mod v03;

use std::thread;

use anyhow::{Result, ensure};

use self::client::Client;
use self::peer::{Binding, Peer, Sdk, Server, Version};

/// Options of `cargo xtask interop`.
#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only the lines whose label holds all of these words, such as "python-1.0 grpc".
    #[arg(long, value_name = "FILTER", default_value = "")]
    only: String,
    /// Run each SDK's client on its own server instead, to tell whose fault a failure is.
    #[arg(long)]
    baseline: bool,
    /// Check the scripts with ruff, mypy and tsc instead.
    #[arg(long, conflicts_with_all = ["only", "baseline"])]
    lint: bool,
    /// Use the programs that are already built.
    #[arg(long)]
    no_build: bool,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    install::sdks()?;
    if options.lint {
        return install::lint();
    }

    let mut report = Report::new(&options.only);
    if options.baseline {
        for sdk in Sdk::ALL {
            converse(&mut report, Peer::Sdk(sdk), Peer::Sdk(sdk), sdk.version)?;
        }
    } else {
        if !options.no_build {
            install::a2akit()?;
        }
        for sdk in Sdk::ALL {
            converse(&mut report, Peer::Sdk(sdk), Peer::A2akit, sdk.version)?;
            converse(&mut report, Peer::A2akit, Peer::Sdk(sdk), sdk.version)?;
            converse(&mut report, Peer::Sdk(sdk), Peer::Gateway, sdk.version)?;
        }
        cards::run(&mut report)?;
        mcp::run(&mut report)?;
        descriptors(&mut report);
    }
    report.finish()
}

/// Runs the checks with one client on one server, on all bindings at once.
fn converse(report: &mut Report, client: Peer, server: Peer, version: Version) -> Result<()> {
    let label = |binding| format!("{client} client, {server} server, {binding}");
    let mut bindings = Binding::ALL.to_vec();
    bindings.retain(|&binding| report.wants(&label(binding)));
    if bindings.is_empty() {
        return Ok(());
    }

    let server = &Server::start(server)?;
    thread::scope(|scope| {
        let check = |binding| checks::run(&mut Client::start(client, server, binding, version)?);
        let runs: Vec<_> = (bindings.iter())
            .map(|&binding| (binding, scope.spawn(move || check(binding))))
            .collect();
        for (binding, run) in runs {
            report.record(&label(binding), run.join().expect("checks do not panic"));
        }
    });
    Ok(())
}

/// The 1.x package has the descriptors of both versions.
fn descriptors(report: &mut Report) {
    for (module, proto) in [
        ("a2a.types.a2a_pb2", "a2a/v1/a2a.proto"),
        ("a2a.compat.v0_3.a2a_v0_3_pb2", "a2a/v0_3/a2a.proto"),
    ] {
        let mut compare = Sdk::PYTHON.script("descriptor");
        report.check(&format!("python's descriptor equals {proto}"), || {
            peer::finish(compare.args([module, "proto", proto]))
        });
    }
}

/// Prints one line for each combination, and counts them.
struct Report<'a> {
    filter: &'a str,
    passed: usize,
    failed: usize,
}

impl<'a> Report<'a> {
    fn new(filter: &'a str) -> Self {
        Self {
            filter,
            passed: 0,
            failed: 0,
        }
    }

    fn wants(&self, label: &str) -> bool {
        let mut words = self.filter.split_whitespace();
        words.all(|word| label.contains(word))
    }

    fn check(&mut self, label: &str, check: impl FnOnce() -> Result<String>) {
        if self.wants(label) {
            self.record(label, check());
        }
    }

    fn record(&mut self, label: &str, outcome: Result<String>) {
        let (verdict, count, detail) = match outcome {
            Ok(detail) => ("ok", &mut self.passed, detail),
            Err(error) => ("FAIL", &mut self.failed, format!("{error:#}")),
        };
        *count += 1;
        let detail = detail.trim().replace('\n', "\n       ");
        println!("{verdict:4} {label:48} {detail}");
    }

    fn finish(self) -> Result<()> {
        let Self { passed, failed, .. } = self;
        ensure!(passed + failed > 0, "no line matches {:?}", self.filter);
        println!("{passed} passed, {failed} failed");
        let logs = install::directory("logs");
        ensure!(failed == 0, "the peers' logs are in {}", logs.display());
        Ok(())
    }
}
