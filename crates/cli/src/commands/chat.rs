//! `a2akit chat`.

use std::io::{self, IsTerminal};
use std::time::Duration;

use a2akit::{
    Artifact, ArtifactId, Content, Message, Part, SendMessageResponse, StreamResponse, TaskId,
    TaskState, TaskStatus,
};
use rustyline::error::ReadlineError;

use super::send::Conversation;
use crate::connection::{Agent, Connection};
use crate::failure::{Code, Failure, Result};
use crate::follow::{self, Job, Report, Viewer};
use crate::output::progress::in_words;
use crate::output::{self, Console, escape, task as text};

const CANCEL_WAIT: Duration = Duration::from_secs(5);

const HELP: &str = "\
/new    start a new context
/wait   follow the task again, as after authorizing it elsewhere
/quit   leave; so does Ctrl-D
Ctrl-C cancels the task. Start a message with a space to send a leading slash.
";

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    conversation: Conversation,

    #[command(flatten)]
    connection: Connection,
}

pub(crate) async fn run(args: Args, console: &Console) -> Result<()> {
    let is_interactive = io::stdin().is_terminal();
    if is_interactive && !io::stdout().is_terminal() {
        let hint = "pipe the messages in, one a line, or use `a2akit send`";
        return Err(Failure::usage("chat cannot prompt when its output is redirected").hint(hint));
    }
    if !is_interactive && console.is_json && !console.streams {
        return Err(Failure::usage(
            "a chat is more than one JSON document; add --stream",
        ));
    }
    let mut chat = Chat {
        agent: args.connection.connect().await?,
        conversation: args.conversation,
        console,
    };
    match is_interactive {
        true => chat.converse().await,
        false => chat.replay().await,
    }
}

struct Chat<'a> {
    agent: Agent,
    /// The context, and the task for as long as it has not ended.
    conversation: Conversation,
    console: &'a Console,
}

impl Chat<'_> {
    /// Sends each line of stdin, and prints what `send` would.
    async fn replay(&mut self) -> Result<()> {
        let (sender, mut lines) = tokio::sync::mpsc::channel(1);
        // A read cannot be interrupted, so it has a thread that nothing waits for.
        std::thread::spawn(move || {
            io::stdin()
                .lines()
                .try_for_each(|it| sender.blocking_send(it))
        });
        loop {
            let line = tokio::select! {
                line = lines.recv() => line.transpose()?,
                Ok(()) = tokio::signal::ctrl_c() => return Err(Failure::interrupted()),
            };
            let Some(line) = line else {
                return Ok(());
            };
            let line = line.trim_start_matches('\u{feff}');
            if !line.trim().is_empty() {
                let mut report = Report::new(self.console, self.console.streams);
                let reply = report.follow(&self.agent, self.job_for(line)).await?;
                self.remember(&reply);
                report.reply(&reply)?;
            }
        }
    }

    async fn converse(&mut self) -> Result<()> {
        let mut editor = rustyline::DefaultEditor::new().map_err(Failure::internal)?;
        let name = escape::line(&self.agent.client.card().name);
        output::print(&format!(
            "{name}. Ctrl-C cancels a task, Ctrl-D leaves, /help has more.\n"
        ))?;
        loop {
            let waiting = self.conversation.task_id.as_deref().map(TaskId::from);
            let prompt = if waiting.is_some() { "answer> " } else { "> " };
            let line = match tokio::task::block_in_place(|| editor.readline(prompt)) {
                Ok(line) => line,
                Err(ReadlineError::Interrupted) => {
                    self.cancel(waiting).await?;
                    continue;
                }
                Err(ReadlineError::Eof) => return self.leave(),
                Err(error) => return Err(Failure::internal(error)),
            };
            editor.add_history_entry(&line).map_err(Failure::internal)?;
            match (line.trim_end(), waiting) {
                ("", _) => {}
                ("/quit" | "/exit", _) => return self.leave(),
                ("/new", _) => {
                    (self.conversation.task_id, self.conversation.context_id) = (None, None);
                }
                ("/wait", Some(id)) => self.turn(Job::Resume(id)).await?,
                ("/wait", None) => output::print("[no task is open]\n")?,
                (word, _) if word.starts_with('/') && !word.contains(' ') => output::print(HELP)?,
                (message, _) => self.turn(self.job_for(message.trim())).await?,
            }
        }
    }

    /// Only a failure to print ends the chat.
    async fn turn(&mut self, job: Job) -> Result<()> {
        let mut speech = Speech {
            is_answer: matches!(&job, Job::Send(send) if send.message.task_id.is_some()),
            ..Speech::default()
        };
        let outcome = follow::wait(&self.agent, job, &mut speech).await;
        // The terminal has shown ^C.
        speech.is_in_line |= (outcome.as_ref()).is_err_and(|it| it.code == Code::Interrupted);
        speech.end_line();
        speech.flush()?;
        match outcome {
            Ok(reply) => {
                self.remember(&reply);
                match reply {
                    SendMessageResponse::Task(task) => remark(&task.status),
                    SendMessageResponse::Message(_) => Ok(()),
                }
            }
            Err(failure) if failure.code == Code::Interrupted => {
                let waiting = self.conversation.task_id.as_deref().map(TaskId::from);
                self.cancel(speech.task.or(waiting)).await
            }
            Err(failure) => {
                let is_refusal = matches!(failure.code, Code::Protocol(_));
                output::explain(&failure);
                match speech.task {
                    _ if is_refusal => self.conversation.task_id = None,
                    Some(id) => {
                        self.conversation.task_id = Some(id.to_string());
                        output::note(
                            "hint",
                            "/wait follows the task again, and Ctrl-C cancels it",
                        );
                    }
                    None => {}
                }
                Ok(())
            }
        }
    }

    async fn cancel(&mut self, task: Option<TaskId>) -> Result<()> {
        let Some(id) = task else {
            return output::print("[no task to cancel; Ctrl-D leaves]\n");
        };
        self.conversation.task_id = None;
        match self
            .agent
            .client
            .with_timeout(CANCEL_WAIT)
            .cancel_task(id)
            .await
        {
            Ok(task) => {
                self.conversation.context_id = Some(task.context_id.to_string());
                output::print(&format!("[{}]\n", in_words(task.status.state)))
            }
            Err(error) => {
                output::explain(&error.into());
                Ok(())
            }
        }
    }

    fn job_for(&self, text: &str) -> Job {
        Job::Send(self.conversation.request(text.into()).into())
    }

    fn remember(&mut self, reply: &SendMessageResponse) {
        let (task, context) = match reply {
            SendMessageResponse::Task(task) => {
                let is_open = !task.status.state.is_terminal();
                (is_open.then(|| task.id.to_string()), Some(&task.context_id))
            }
            SendMessageResponse::Message(message) => (None, message.context_id.as_ref()),
        };
        self.conversation.task_id = task;
        if let Some(context) = context.filter(|id| !id.is_empty()) {
            self.conversation.context_id = Some(context.to_string());
        }
    }

    fn leave(&self) -> Result<()> {
        let (flag, id) = match (&self.conversation.task_id, &self.conversation.context_id) {
            (Some(task), _) => ("task-id", task),
            (None, Some(context)) => ("context-id", context),
            (None, None) => return Ok(()),
        };
        let (command, id) = (self.console.command("chat"), escape::word(id));
        output::print(&format!("Resume: {command} --{flag}={id}\n"))
    }
}

/// The prompt shows that a task has asked a question, and the lack of a remark that it went well.
fn remark(status: &TaskStatus) -> Result<()> {
    match status.state {
        TaskState::Completed => Ok(()),
        TaskState::InputRequired if status.message.is_some() => Ok(()),
        TaskState::AuthRequired => {
            output::print("[authorization needed: answer here, or grant it elsewhere and /wait]\n")
        }
        state => output::print(&format!("[{}]\n", in_words(state))),
    }
}

/// What the agent says in one turn, as plain text.
#[derive(Default)]
struct Speech {
    /// Whether the task was there before, so that what it already holds has been seen.
    is_answer: bool,
    task: Option<TaskId>,
    /// The artifact that the last event was a chunk of.
    growing: Option<ArtifactId>,
    unprinted: String,
    is_in_line: bool,
}

impl Speech {
    fn status(&mut self, status: &TaskStatus) {
        // What a task says while it works is shown as progress.
        if let Some(message) = status
            .message
            .as_ref()
            .filter(|_| status.state.is_settled())
        {
            self.message(message);
        }
    }

    fn message(&mut self, message: &Message) {
        for part in &message.parts {
            self.end_line();
            self.part(part);
        }
        self.end_line();
    }

    fn artifact(&mut self, artifact: &Artifact, appends: bool) {
        let earlier = self.growing.replace(artifact.artifact_id.clone());
        if !appends || earlier != self.growing {
            self.end_line();
        }
        artifact.parts.iter().for_each(|part| self.part(part));
    }

    fn part(&mut self, part: &Part) {
        let whole_lines = match &part.content {
            Content::Text(text) => return self.say(text),
            Content::Data(data) => output::pretty(data),
            Content::Raw(_) | Content::Url(_) => format!("[file: {}]", text::describe_file(part)),
        };
        self.end_line();
        self.say(&whole_lines);
        self.end_line();
    }

    fn say(&mut self, text: &str) {
        let text = escape::lines(text);
        if !text.is_empty() {
            self.is_in_line = !text.ends_with('\n');
            self.unprinted += &text;
        }
    }

    fn end_line(&mut self) {
        if self.is_in_line {
            self.say("\n");
        }
    }

    fn flush(&mut self) -> Result<()> {
        output::print(&std::mem::take(&mut self.unprinted))
    }
}

impl Viewer for Speech {
    fn event(&mut self, event: &StreamResponse, make_room: &mut dyn FnMut()) -> Result<()> {
        self.task = event.task_id().cloned().or(self.task.take());
        match event {
            StreamResponse::Task(task) => {
                if !self.is_answer || task.status.state.is_terminal() {
                    task.artifacts
                        .iter()
                        .for_each(|made| self.artifact(made, false));
                }
                self.status(&task.status);
            }
            StreamResponse::Message(message) => self.message(message),
            StreamResponse::StatusUpdate(update) => self.status(&update.status),
            StreamResponse::ArtifactUpdate(update) => {
                self.artifact(&update.artifact, update.append);
            }
        }
        if !self.unprinted.is_empty() {
            make_room();
        }
        self.flush()
    }

    fn is_in_line(&self) -> bool {
        self.is_in_line
    }
}
