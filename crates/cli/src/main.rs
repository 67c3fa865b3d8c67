//! The `a2akit` command.

mod commands;
mod connection;
mod failure;
mod files;
mod follow;
mod mcp;
mod names;
mod output;
mod server;
mod settings;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use commands::{auth, card, chat, config, conformance, send, task};
use failure::Result;
use output::spool::Spool;
use output::{Console, log};
use settings::Settings;

const AFTER_HELP: &str = "\
Try it:
  a2akit server --demo
  a2akit send -a localhost:8080 Hello

Most options can also be set as A2ACLI_NAME, in the environment or in a .env file: see
`a2akit config show`.

The exit status says whether the command did its job, whatever became of the task: 0 it did,
1 it failed, 2 wrong usage, 3 no agent there, 4 credentials, 5 out of time.";

/// Call, inspect, check and serve A2A agents
#[derive(Parser)]
#[command(name = "a2akit", version, max_term_width = 100, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    output: output::Args,

    /// Read settings from this file, in place of the nearest .env
    #[arg(long, global = true, value_name = "FILE", alias = "config")]
    env_file: Option<std::path::PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Send a message, and wait for the outcome
    Send(send::Args),
    /// Talk with an agent
    ///
    /// Replies show as they arrive, questions are answered in place, and Ctrl-C cancels the task.
    /// If stdin is not a terminal, each of its lines is a message, and the output is that of send.
    Chat(chat::Args),
    /// Get, follow, list or cancel tasks, and manage their files and webhooks
    #[command(subcommand)]
    Task(task::Command),
    /// Get, validate, sign or verify an Agent Card
    #[command(subcommand)]
    Card(card::Command),
    /// Sign in to an agent, or out
    #[command(subcommand)]
    Auth(auth::Command),
    /// Check an agent against the specification, on each interface in its card
    ///
    /// It sends a few messages on each interface, touches only the tasks that those start, and
    /// fails if any check does. --transport and --a2a-version choose among the interfaces.
    Conformance(conformance::Args),
    /// Serve the demo agent, any program as an agent, or a gateway to one agent
    #[command(alias = "demo-server")]
    Server(server::Args),
    /// Put many agents behind one front door, and verify their cards
    Gateway(server::gateway::Args),
    /// Delete tasks from a server's database
    Purge(server::store::PurgeArgs),
    /// Offer agents as tools to an MCP host, on stdio or over HTTP
    Mcp(mcp::Args),
    /// Inspect the settings
    #[command(subcommand)]
    Config(config::Command),
    /// Print a completion script for a shell
    Completion {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn start_log(&self, debug: bool) -> Option<Spool> {
        if let Self::Server(_) | Self::Gateway(_) | Self::Mcp(_) = self {
            return Some(log::start_spooled(debug));
        }
        log::start(debug);
        None
    }

    async fn run(self, console: &Console, settings: &Settings) -> Result<()> {
        match self {
            Self::Send(args) => send::run(args, console).await,
            Self::Chat(args) => chat::run(args, console).await,
            Self::Auth(command) => auth::run(command, console).await,
            Self::Conformance(args) => conformance::run(args, console).await,
            Self::Task(command) => task::run(command, console).await,
            Self::Card(command) => card::run(command, console).await,
            Self::Purge(args) => server::store::purge(args, console).await,
            Self::Gateway(args) => server::gateway::run(args).await,
            Self::Server(args) => server::run(args).await,
            Self::Mcp(args) => mcp::run(args).await,
            Self::Config(_) => config::show(settings, console),
            Self::Completion { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "a2akit", &mut script);
                output::print(&String::from_utf8_lossy(&script))
            }
        }
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    let (matches, settings) = match settings::parse(Cli::command(), &arguments) {
        Ok(parsed) => parsed,
        Err(mistake) => return output::refuse(&mistake, &arguments),
    };
    let cli = match Cli::from_arg_matches(&matches) {
        Ok(cli) => cli,
        Err(mistake) => return output::refuse(&mistake, &arguments),
    };
    let spool = cli.command.start_log(cli.output.debug);
    let console = Console::open(cli.output, &settings);
    let outcome = cli.command.run(&console, &settings).await;
    drop(spool);
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => console.report(failure),
    }
}
