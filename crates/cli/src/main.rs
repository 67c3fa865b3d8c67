//! The `a2akit` command.

mod failure;
mod files;
mod names;
mod server;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use failure::Result;

/// Call, inspect, check and serve A2A agents
#[derive(Parser)]
#[command(name = "a2akit", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the demo agent, or any program as an agent
    Server(server::Args),
}

impl Command {
    async fn run(self) -> Result<()> {
        match self {
            Self::Server(args) => server::run(args).await,
        }
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_max_level(tracing::Level::WARN)
        .init();
    match Cli::parse().command.run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("error: {}", failure.message);
            failure.code.exit_status().into()
        }
    }
}
