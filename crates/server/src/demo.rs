//! An agent that shows every part of the protocol, written on the public API alone.
//!
//! The text of the first part chooses what it does.
//!
//! | Text | Behaviour |
//! |---|---|
//! | `ping` | Replies `pong`, with no task |
//! | `stream N [MS]` | N chunks of one artifact, `"0 "` onwards: in a burst, or MS milliseconds apart |
//! | `artifacts N` | N artifacts |
//! | `sleep MS` | Waits, and gives the artifact `done` |
//! | `ask`, `auth` | Asks for input or authorization, and gives the answer as an artifact |
//! | `reject`, `fail`, `panic` | Rejects the task, returns an error, or panics |
//! | anything else | Gives the message's parts as an artifact |

use std::time::Duration;

use a2akit_core::{AgentCard, AgentSkill, Part};

use crate::{AgentResult, RunningTask, Server, ServerBuilder, Turn};

/// A server for the demo agent, which also lets anonymous callers list tasks.
pub fn builder() -> ServerBuilder {
    Server::builder(card(), agent).allow_anonymous_listing()
}

/// The demo agent's card.
pub fn card() -> AgentCard {
    let examples = ["ping", "stream 20 100", "sleep 2000", "ask", "Hello"];
    let skill = AgentSkill {
        examples: examples.map(str::to_owned).into(),
        ..AgentSkill::new(
            "demo",
            "Echoes a message, or streams, sleeps, asks or fails on request",
        )
    };
    AgentCard::new("a2akit demo", "Shows every part of the A2A protocol")
        .with_input_modes(["*/*"])
        .with_output_modes(["*/*"])
        .with_skill(skill)
}

/// The demo agent.
pub async fn agent(turn: Turn) -> AgentResult {
    let text = turn.message().parts.first().and_then(Part::as_text);
    let command = match Command::parse(text.unwrap_or_default()) {
        Some(Command::Ask) => Command::Ask,
        Some(command) if !turn.is_answer() => command,
        _ => Command::Echo(turn.message().parts.clone()),
    };
    if let Command::Ping = command {
        return Ok(turn.reply("pong"));
    }
    let task = turn.start().await?;
    match command {
        Command::Ping => {}
        Command::Echo(parts) => task.artifact(parts).await?,
        Command::Stream(count, pause) => stream(&task, count, pause).await?,
        Command::Artifacts(count) => {
            for number in 0..count {
                task.artifact(format!("{number} ")).await?;
            }
        }
        Command::Sleep(time) => {
            tokio::time::sleep(time).await;
            task.artifact("done").await?;
        }
        Command::Ask => return Ok(task.ask("What should I say back?")),
        Command::Auth => return Ok(task.need_auth("Send any message to authorize this.")),
        Command::Reject => return Ok(task.reject("You asked me to reject this.")),
        Command::Fail => return Err("asked to fail".into()),
        Command::Panic => panic!("asked to panic"),
    }
    Ok(task.complete())
}

async fn stream(
    task: &RunningTask,
    count: u64,
    pause: Option<Duration>,
) -> a2akit_core::Result<()> {
    let Some(last) = count.checked_sub(1) else {
        return Ok(());
    };
    let mut writer = task.stream_artifact("");
    for number in 0..last {
        writer.write(format!("{number} ")).await?;
        match pause {
            Some(Duration::ZERO) => tokio::task::yield_now().await,
            Some(pause) => tokio::time::sleep(pause).await,
            None => {}
        }
    }
    writer.finish(format!("{last} ")).await
}

enum Command {
    Ping,
    Echo(Vec<Part>),
    Stream(u64, Option<Duration>),
    Artifacts(u64),
    Sleep(Duration),
    Ask,
    Auth,
    Reject,
    Fail,
    Panic,
}

impl Command {
    fn parse(text: &str) -> Option<Self> {
        let millis = |word: &str| word.parse().ok().map(Duration::from_millis);
        let mut words = text.split_ascii_whitespace();
        let command = match (words.next()?, words.next()) {
            ("ping", None) => Self::Ping,
            ("ask", None) => Self::Ask,
            ("auth", None) => Self::Auth,
            ("reject", None) => Self::Reject,
            ("fail", None) => Self::Fail,
            ("panic", None) => Self::Panic,
            ("sleep", Some(time)) => Self::Sleep(millis(time)?),
            ("artifacts", Some(count)) => Self::Artifacts(count.parse().ok()?),
            ("stream", Some(count)) => match words.next() {
                Some(pause) => Self::Stream(count.parse().ok()?, Some(millis(pause)?)),
                None => Self::Stream(count.parse().ok()?, None),
            },
            _ => return None,
        };
        words.next().is_none().then_some(command)
    }
}
