//! `a2akit task`.

use std::collections::HashSet;

use a2akit::{
    CancelTaskRequest, GetTaskRequest, ListTasksRequest, Metadata, SendMessageResponse, TaskState,
    Timestamp, ToJson,
};

use super::{download, push};
use crate::connection::{Agent, Connection};
use crate::failure::{Code, Failure, Result};
use crate::follow::{Job, Report};
use crate::output::{self, Console, Page, task as text};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show a task, with its artifacts
    Get(Get),
    /// Follow a task's events until it has ended or needs you
    Subscribe(Subscribe),
    /// List your tasks, latest first
    List(List),
    /// Cancel a task
    Cancel(Cancel),
    /// Save a task's artifacts as files
    ///
    /// Whatever the agent calls a file, it lands in the folder, and never over another: a name that
    /// is taken gets a number. A part that is a URL is fetched, without credentials, if it is public
    /// or the agent's own.
    Download(download::Args),
    /// Manage a task's webhooks, or be one
    #[command(subcommand)]
    PushConfig(push::Command),
}

#[derive(clap::Args)]
pub(crate) struct Get {
    /// The task
    id: String,

    /// First wait until the task has ended or needs you
    #[arg(long, alias = "watch")]
    wait: bool,

    /// Show up to N messages of its history
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i32).range(0..))]
    history: Option<i32>,

    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
pub(crate) struct Subscribe {
    /// The task
    id: String,

    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
pub(crate) struct List {
    /// Only tasks of this context
    #[arg(long, value_name = "ID")]
    context_id: Option<String>,

    /// Only tasks in this state, such as working or input-required
    #[arg(long, value_name = "STATE", alias = "state", value_parser = state)]
    status: Option<TaskState>,

    /// Only tasks whose state was set at or after this time, such as 2026-01-31T12:00:00Z
    #[arg(long, value_name = "TIME")]
    since: Option<Timestamp>,

    /// Tasks on a page, up to 100 [default: the agent's, usually 50]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i32).range(1..=100))]
    page_size: Option<i32>,

    /// Start at the page that an earlier listing pointed to
    #[arg(long, value_name = "TOKEN", allow_hyphen_values = true)]
    page_token: Option<String>,

    /// Get every page
    #[arg(long)]
    all: bool,

    /// Show each task's artifacts
    #[arg(long)]
    include_artifacts: bool,

    /// Show up to N messages of each task's history
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i32).range(0..))]
    history: Option<i32>,

    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
pub(crate) struct Cancel {
    /// The task
    id: String,

    /// A JSON object to send as the metadata of the request
    #[arg(long, value_name = "JSON", value_parser = super::send::metadata)]
    metadata: Option<Metadata>,

    #[command(flatten)]
    connection: Connection,
}

pub(crate) async fn run(command: Command, console: &Console) -> Result<()> {
    match command {
        Command::Get(args) => get(args, console).await,
        Command::Subscribe(args) => {
            let agent = args.connection.connect().await?;
            let report = Report::new(console, console.streams || !console.is_json);
            follow(&agent, &args.id, report).await
        }
        Command::Download(args) => download::run(args, console).await,
        Command::PushConfig(command) => push::run(command, console).await,
        Command::List(args) => list(args, console).await,
        Command::Cancel(args) => {
            let request = CancelTaskRequest {
                metadata: args.metadata,
                ..args.id.into()
            };
            let agent = args.connection.connect().await?;
            Report::new(console, false).task(&agent.client.cancel_task(request).await?)
        }
    }
}

async fn get(args: Get, console: &Console) -> Result<()> {
    let agent = args.connection.connect().await?;
    let mut report = Report::new(console, false);
    report.history = args.history;
    if args.wait {
        return follow(&agent, &args.id, report).await;
    }
    let request = GetTaskRequest {
        history_length: args.history,
        ..args.id.into()
    };
    report.task(&agent.client.get_task(request).await?)
}

async fn follow(agent: &Agent, id: &str, mut report: Report<'_>) -> Result<()> {
    match report.follow(agent, Job::Resume(id.into())).await? {
        SendMessageResponse::Task(task) => report.task(&task),
        message => report.reply(&message),
    }
}

async fn list(args: List, console: &Console) -> Result<()> {
    let agent = args.connection.connect().await?;
    let mut request = ListTasksRequest {
        context_id: args.context_id.map(Into::into),
        status: args.status,
        status_timestamp_after: args.since,
        page_size: args.page_size,
        page_token: args.page_token.unwrap_or_default(),
        history_length: args.history,
        include_artifacts: args.include_artifacts.then_some(true),
        ..Default::default()
    };
    let mut page = Page::new(console.is_verbose);
    let (mut kept, mut pages) = (Vec::new(), Pages::default());
    let mut last = loop {
        let mut listed = agent.client.list_tasks(request.clone()).await?;
        for task in listed.tasks.drain(..) {
            match (console.is_json, console.streams) {
                (true, true) => output::print_json(&task.to_json())?,
                (true, false) => kept.push(task),
                (false, _) => {
                    text::task(&mut page, &task, args.history.is_some());
                    page.gap();
                }
            }
        }
        page.flush()?;
        if !args.all || !pages.has_next(&listed.next_page_token)? {
            break listed;
        }
        request.page_token = listed.next_page_token;
    };
    last.tasks = kept;
    if console.is_json && console.streams {
        if !last.next_page_token.is_empty() {
            output::warn("there are more tasks; add --all to get every page");
        }
        return Ok(());
    }
    let footer = |page: &mut Page| {
        page.field("Total", last.total_size);
        page.field("Next page token", &last.next_page_token);
    };
    console.show(|| last.to_json(), footer)
}

/// The page tokens that an agent has given.
#[derive(Default)]
pub(super) struct Pages(HashSet<String>);

impl Pages {
    pub(super) fn has_next(&mut self, token: &str) -> Result<bool> {
        if !self.0.insert(token.to_owned()) {
            let code = Code::Protocol(a2akit::ErrorKind::InvalidAgentResponse);
            return Err(Failure::new(code, "the agent's pages go round in a circle"));
        }
        Ok(!token.is_empty())
    }
}

fn state(text: &str) -> Result<TaskState, String> {
    let name = text.to_uppercase().replace(['-', ' '], "_");
    let short = |state: &TaskState| state.name().trim_start_matches("TASK_STATE_");
    let states = (TaskState::ALL.iter()).filter(|state| **state != TaskState::Unspecified);
    let found = (states.clone()).find(|state| name == state.name() || name == short(state));
    found.copied().ok_or_else(|| {
        let names: Vec<_> = states.map(short).collect();
        format!(
            "expected one of {}",
            names.join(", ").to_lowercase().replace('_', "-")
        )
    })
}
