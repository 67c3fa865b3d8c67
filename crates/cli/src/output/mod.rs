//! What the command prints: results on stdout, and everything else on stderr.

pub(crate) mod card;
pub(crate) mod escape;
pub(crate) mod log;
mod page;
pub(crate) mod progress;
pub(crate) mod spool;
pub(crate) mod task;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::json;

use crate::failure::{Failure, Result};
use crate::settings::{self, Kind, Settings, Source};
pub(crate) use page::{Page, pretty};

/// What a shell reports for a process that SIGPIPE ended.
const READER_GONE: i32 = 141;

#[derive(Clone, Copy, Default, clap::Args)]
#[group(skip)]
#[command(next_help_heading = "General")]
pub(crate) struct Args {
    /// Labelled lines, or the protocol's own JSON
    #[arg(
        short,
        long,
        global = true,
        value_name = "FORMAT",
        default_value = "text"
    )]
    #[arg(overrides_with = "output")]
    output: Format,

    /// Print events as they come, by polling if the agent cannot stream; in JSON, one a line
    #[arg(long, global = true)]
    stream: bool,

    /// Show each part by itself, with ids, metadata and history
    #[arg(short, long, global = true)]
    verbose: bool,

    /// Log the messages on the wire and their times to stderr, without credentials
    #[arg(long, global = true)]
    pub(crate) debug: bool,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

pub(crate) struct Console {
    pub(crate) is_json: bool,
    pub(crate) streams: bool,
    pub(crate) is_verbose: bool,
    /// The flags by which another command reaches the same agent, each after a space.
    agent_flags: String,
}

impl Console {
    pub(crate) fn open(args: Args, settings: &Settings) -> Self {
        settings.warnings.iter().for_each(warn);
        let mut agent_flags = String::new();
        let mut repeat = |flag: &str, value: &str| {
            agent_flags += &match flag {
                "agent-card" => format!(" -a {}", escape::word(value)),
                _ => format!(" --{flag}={}", escape::word(value)),
            };
        };
        for setting in &settings.effective {
            if setting.source == Source::Flag && matches!(setting.kind, Kind::Route | Kind::Trust) {
                (setting.values.iter()).for_each(|value| repeat(setting.flag, value));
            }
        }
        if let Some(path) = &settings.env_file {
            repeat("env-file", &path.to_string_lossy());
        }
        Self {
            is_json: args.output == Format::Json,
            streams: args.stream,
            is_verbose: args.verbose,
            agent_flags,
        }
    }

    /// Prints a result in the format that was asked for.
    pub(crate) fn show(
        &self,
        json: impl FnOnce() -> String,
        text: impl FnOnce(&mut Page),
    ) -> Result<()> {
        if self.is_json {
            return print_json(&json());
        }
        let mut page = Page::new(self.is_verbose);
        text(&mut page);
        page.close_block();
        page.flush()
    }

    /// A command line, such as that of `task get`, for the same agent.
    pub(crate) fn command(&self, name: &str) -> String {
        format!("a2akit {name}{}", self.agent_flags)
    }

    pub(crate) fn report(&self, failure: Failure) -> ExitCode {
        report(failure, self.is_json)
    }
}

/// Ends a run whose command line asks for help or is wrong.
pub(crate) fn refuse(mistake: &clap::Error, arguments: &[OsString]) -> ExitCode {
    if mistake.use_stderr() && asks_for_json(arguments) {
        let failure = Failure::usage(settings::summary(mistake));
        return report(failure.hint("add --help to see the usage"), true);
    }
    let _ = mistake.print();
    ExitCode::from(if mistake.use_stderr() { 2 } else { 0 })
}

/// For a command line that clap could not read.
fn asks_for_json(arguments: &[OsString]) -> bool {
    let mut format = std::env::var(settings::variable_for("output")).ok();
    let mut words = arguments.iter().filter_map(|word| word.to_str());
    while let Some(word) = words.next() {
        format = match word.strip_prefix("--output").or(word.strip_prefix("-o")) {
            Some("") => words.next().map(str::to_owned),
            Some(value) => Some(value.trim_start_matches('=').to_owned()),
            None => format,
        };
    }
    format.is_some_and(|format| format == "json")
}

fn report(failure: Failure, is_json: bool) -> ExitCode {
    if is_json && !failure.is_shown {
        let error = json!({
            "code": failure.code.name(),
            "message": log::redact(&failure.message),
            "hint": failure.hint,
            "a2aCode": failure.code.a2a_code(),
        });
        let _ = print_json(&json!({ "error": error }).to_string());
    }
    explain(&failure);
    failure.code.exit_status().into()
}

/// Tells a person about a failure.
pub(crate) fn explain(failure: &Failure) {
    let (message, code) = (log::redact(&failure.message), failure.code.name());
    note("error", format_args!("{message} [{code}]"));
    if let Some(hint) = &failure.hint {
        note("hint", hint);
    }
}

pub(crate) fn warn(message: impl Display) {
    note("warning", message);
}

/// Writes one line to stderr.
pub(crate) fn note(label: &str, message: impl Display) {
    let _ = writeln!(
        io::stderr(),
        "{label}: {}",
        escape::line(&message.to_string())
    );
}

pub(crate) fn print_json(json: &str) -> Result<()> {
    print(&(escape::json(json) + "\n"))
}

/// Writes text that is already safe. If the reader has gone, as `head` does, the process ends.
pub(crate) fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match (stdout.write_all(text.as_bytes())).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(READER_GONE),
        outcome => outcome.map_err(|cause| Failure::internal(format!("cannot print: {cause}"))),
    }
}
