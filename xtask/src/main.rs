//! Development tasks, run as `cargo xtask <task>`.

mod bench;
mod cards;
mod codegen;
mod crash;
mod deps;
mod fuzz;
mod interop;
mod package;
mod shell;
mod soak;

use clap::Parser;

/// Development tasks for the a2akit workspace.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Measure a2akit beside the other Rust A2A libraries.
    Bench(bench::Options),
    /// Read a folder of Agent Cards, and compare them with its `expected.json`.
    Cards(cards::Options),
    /// Generate the gRPC services from proto/.
    Codegen(codegen::Options),
    /// Kill servers and databases under load, and check that nothing acknowledged is lost.
    Crash(crash::Options),
    /// Check that each feature brings only the dependencies that it needs.
    Deps(deps::Options),
    /// Fuzz every parser.
    Fuzz(fuzz::Options),
    /// Check a2akit against the official Python and JavaScript SDKs.
    Interop(interop::Options),
    /// Package every crate, and build fresh projects from the packages and from git, by the docs.
    Package(package::Options),
    /// Run a million mixed operations and try each limit, and check that nothing is lost or leaks.
    Soak(soak::Options),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(options) => bench::run(&options),
        Task::Cards(options) => cards::run(&options),
        Task::Codegen(options) => codegen::run(&options),
        Task::Crash(options) => crash::run(&options),
        Task::Deps(options) => deps::run(&options),
        Task::Fuzz(options) => fuzz::run(&options),
        Task::Interop(options) => interop::run(&options),
        Task::Package(options) => package::run(&options),
        Task::Soak(options) => soak::run(&options),
    }
}
