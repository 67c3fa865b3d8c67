//! Any program as an agent.

use std::num::NonZeroU16;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use a2akit::{
    Agent, AgentCard, AgentError, AgentResult, AgentSkill, ArtifactWriter, Content, Message, Part,
    RunningTask, Server, ServerBuilder, Turn,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdout, Command};
use tokio::sync::Semaphore;
use tokio::time::timeout;

/// How long a canceled program has between SIGTERM and SIGKILL.
const CLEAN_UP: Duration = Duration::from_secs(2);
/// What a pipe holds on Linux.
const CHUNK_BYTES: usize = 64 << 10;
const OTHER_AGENTS: [&str; 2] = ["demo", "proxy"];

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// Serve a program: the message is its stdin, its stdout the artifact, its exit status the
    /// outcome
    ///
    /// The shell runs COMMAND once for each message, with A2A_TASK_ID and A2A_CONTEXT_ID set. The
    /// message itself is never part of a command line. Stderr goes to this server's. Canceling the
    /// task ends the program and those that it started.
    #[arg(long, value_name = "COMMAND", group = "agent")]
    exec: Option<String>,

    /// The name in the card of --exec
    #[arg(long, default_value = "Program", conflicts_with_all = OTHER_AGENTS)]
    name: String,

    /// The description in the card of --exec
    #[arg(long, value_name = "TEXT", conflicts_with_all = OTHER_AGENTS)]
    #[arg(default_value = "Gives a message to a program, and streams its output")]
    description: String,

    /// How many copies of --exec run at once; other tasks wait
    #[arg(long, value_name = "N", default_value = "32", conflicts_with_all = OTHER_AGENTS)]
    max_processes: NonZeroU16,
}

impl Args {
    pub(super) fn builder(&self) -> Option<ServerBuilder> {
        let program = Program {
            command: self.exec.clone()?,
            places: Semaphore::new(self.max_processes.get().into()),
        };
        let card = AgentCard::new(&self.name, &self.description)
            .with_input_modes(["*/*"])
            .with_output_modes(["text/plain", "application/octet-stream"])
            .with_skill(AgentSkill::new("run", &self.description));
        Some(Server::builder(card, program))
    }
}

struct Program {
    command: String,
    places: Semaphore,
}

impl Agent for Program {
    async fn run(&self, turn: Turn) -> AgentResult {
        let input = input_of(turn.message());
        let task = turn.start().await?;
        let _place = tokio::select! {
            biased;
            () = task.canceled() => return Ok(task.fail("Canceled before it began.")),
            place = self.places.acquire() => place?,
        };
        let mut process = Process::spawn(&self.command, &task)?;
        let status = tokio::select! {
            biased;
            () = task.canceled() => process.stop().await?,
            outcome = process.converse(&input, &task) => match outcome {
                Ok(status) => status,
                // A write may be the first to learn of a cancel.
                Err(error) => {
                    process.stop().await?;
                    return Err(error);
                }
            },
        };
        Ok(match status.success() {
            true => task.complete(),
            false => task.fail(format!("The program ended with {status}.")),
        })
    }
}

/// The parts in order, with a line break between them.
fn input_of(message: &Message) -> Vec<u8> {
    let parts = message.parts.iter().map(|part| match &part.content {
        Content::Text(text) | Content::Url(text) => text.as_bytes(),
        Content::Raw(bytes) => bytes,
        Content::Data(data) => data.as_str().as_bytes(),
    });
    parts.collect::<Vec<_>>().join(&b'\n')
}

/// A program in a process group of its own, all of which ends when this is dropped.
struct Process {
    child: Child,
    #[cfg(unix)]
    group: Option<rustix::process::Pid>,
}

impl Process {
    fn spawn(line: &str, task: &RunningTask) -> std::io::Result<Self> {
        let [shell, flag] = match cfg!(windows) {
            true => ["cmd", "/C"],
            false => ["sh", "-c"],
        };
        let mut command = Command::new(shell);
        // This command's own settings hold credentials, and callers read what the program prints.
        for (name, _) in std::env::vars_os() {
            if matches!(
                name.as_encoded_bytes().get(..7),
                Some(b"A2ACLI_" | b"A2AKIT_")
            ) {
                command.env_remove(name);
            }
        }
        (command.args([flag, line]))
            .env("A2A_TASK_ID", task.id().as_str())
            .env("A2A_CONTEXT_ID", task.context_id().as_str())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true);
        #[cfg(unix)]
        command.process_group(0);
        let child = command.spawn()?;
        Ok(Self {
            #[cfg(unix)]
            group: (child.id()).and_then(|id| rustix::process::Pid::from_raw(id.cast_signed())),
            child,
        })
    }

    async fn converse(
        &mut self,
        input: &[u8],
        task: &RunningTask,
    ) -> Result<ExitStatus, AgentError> {
        let pipes = self.child.stdin.take().zip(self.child.stdout.as_mut());
        let (mut stdin, stdout) = pipes.ok_or("the program has no pipes")?;
        let feed = async move {
            // A program may end, or close its stdin, without reading it.
            let _ = stdin.write_all(input).await;
            Ok(())
        };
        tokio::try_join!(feed, relay(stdout, task.stream_artifact("output")))?;
        Ok(self.child.wait().await?)
    }

    async fn stop(&mut self) -> std::io::Result<ExitStatus> {
        #[cfg(unix)]
        self.signal(rustix::process::Signal::TERM);
        let stdout = self.child.stdout.take();
        // A closed or full pipe would stop a program that prints while it cleans up.
        let discard = async {
            if let Some(mut stdout) = stdout {
                let _ = tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await;
            }
        };
        let _ = timeout(CLEAN_UP, async { tokio::join!(discard, self.ended()) }).await;
        // It fails if the shell has ended already.
        let _ = self.child.start_kill();
        self.child.wait().await
    }

    /// The shell ends on SIGTERM at once, while the programs that it started still clean up.
    async fn ended(&mut self) {
        let _ = self.child.wait().await;
        #[cfg(unix)]
        while (self.group).is_some_and(|it| rustix::process::test_kill_process_group(it).is_ok()) {
            tokio::time::sleep(CLEAN_UP / 100).await;
        }
    }

    #[cfg(unix)]
    fn signal(&self, signal: rustix::process::Signal) {
        if let Some(group) = self.group {
            // It fails if the whole group has ended already.
            let _ = rustix::process::kill_process_group(group, signal);
        }
    }
}

#[cfg(unix)]
impl Drop for Process {
    fn drop(&mut self) {
        self.signal(rustix::process::Signal::KILL);
    }
}

/// Sends output as text, and as bytes from the first that is not UTF-8.
async fn relay(stdout: &mut ChildStdout, mut artifact: ArtifactWriter) -> Result<(), AgentError> {
    let raw = |bytes: &[u8]| Part::raw(bytes.to_vec()).with_media_type("application/octet-stream");
    let mut unsent = Vec::with_capacity(CHUNK_BYTES);
    let mut is_text = true;
    while stdout.read_buf(&mut unsent).await? > 0 {
        let complete = match str::from_utf8(&unsent) {
            // The rest of the last character is in the next read.
            Err(cut) if is_text && cut.error_len().is_none() => cut.valid_up_to(),
            _ => unsent.len(),
        };
        match str::from_utf8(&unsent[..complete]) {
            Ok("") => {}
            Ok(text) if is_text => artifact.write(text).await?,
            _ => {
                is_text = false;
                artifact.write(raw(&unsent)).await?;
            }
        }
        unsent.drain(..complete);
    }
    let last = match is_text && unsent.is_empty() {
        true => Part::text(""),
        false => raw(&unsent),
    };
    Ok(artifact.finish(last).await?)
}
