//! Fraud review: `cargo run -p a2akit-examples --bin fraud-review`.
//!
//! A long job on SQLite returns at once, waits for an analyst's approval, outlives its process, and
//! reports by webhook. The agent runs as a child process: `fraud-review serve DATABASE`.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use a2akit::http::server::Listener;
use a2akit::{
    AgentCard, AgentResult, BoxError, Client, EventStream, Message, MessageId,
    SendMessageConfiguration, SendMessageRequest, SendMessageResponse, Server, StreamResponse,
    TaskPushNotificationConfig, Turn,
};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, Command};

/// The account's payments in EUR, by week.
const PAYMENTS: [&[u32]; 3] = [&[42, 18, 65], &[23, 4900, 31], &[4950, 12]];

/// Private to the agent, and stored with the task.
#[derive(Default, Serialize, Deserialize)]
struct Findings {
    weeks_read: usize,
    suspicious: Vec<u32>,
    awaits_analyst: bool,
}

async fn review(turn: Turn) -> AgentResult {
    let mut findings: Findings = turn.checkpoint()?.unwrap_or_default();
    let decision = turn.text();
    let task = turn.start().await?;
    if findings.awaits_analyst {
        // In production, serve with `Mount::auth` and check `Turn::caller` for an analyst's scope.
        return Ok(match decision.as_str() {
            "approve" => {
                let report = format!("Card frozen. Disputed: {:?} EUR.", findings.suspicious);
                task.artifact(report).await?;
                task.complete()
            }
            "dismiss" => task.complete_with("The analyst dismissed the alert."),
            _ => task.ask("Answer approve or dismiss."),
        });
    }
    // If the process dies in this loop, the next one goes on from the last checkpoint.
    while let Some(week) = PAYMENTS.get(findings.weeks_read) {
        // A model call goes here: which of these payments look wrong?
        tokio::time::sleep(Duration::from_millis(100)).await;
        (findings.suspicious).extend(week.iter().filter(|eur| **eur > 1000));
        findings.weeks_read += 1;
        task.checkpoint(&findings).await?;
        let progress = format!("Read week {} of {}.", findings.weeks_read, PAYMENTS.len());
        task.progress(progress).await?;
    }
    findings.awaits_analyst = true;
    let question = format!(
        "{} payments look wrong. Freeze the card?",
        findings.suspicious.len()
    );
    task.ask(question).remember(&findings)
}

/// Serves until standard input is closed.
async fn serve(database: &str) -> Result<(), BoxError> {
    let agent = Server::builder(AgentCard::new("Fraud review", "Reviews accounts"), review)
        .store(a2akit::sqlite::open(database).await?)
        .rerun_after_crash(3)
        // Webhooks reach only public addresses unless others are listed.
        .webhooks(a2akit::webhooks::sender_allowing(["127.0.0.1"])?)
        .build()?;
    let closed = async { tokio::io::stdin().read_to_end(&mut Vec::new()).await };
    let server = a2akit::serve("127.0.0.1:0", agent)
        .shutdown_on(closed)
        .bind()
        .await?;
    println!("{}", server.url());
    server.run().await;
    Ok(())
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    if let [_, command, database] = &*std::env::args().collect::<Vec<_>>()
        && command == "serve"
    {
        return serve(database).await;
    }
    let directory = tempfile::tempdir()?;
    let database = directory.path().join("reviews.db");
    let (webhook, mut reports) = receive_webhooks()?;

    let (process, agent) = start_agent(&database).await?;
    println!("Bank: review account 4417, and report by webhook.");
    let request = SendMessageRequest {
        configuration: Some(SendMessageConfiguration {
            return_immediately: true,
            task_push_notification_config: Some(webhook),
            ..Default::default()
        }),
        .."Review account 4417.".into()
    };
    let SendMessageResponse::Task(task) = agent.send_message(request).await? else {
        return Err("expected a task".into());
    };
    println!("The call returned at once: {}", task.status.state);
    print_until_settled(&mut reports).await?;

    stop_agent(process).await?;
    println!("The agent's process has ended. A new one opens the same database.");
    let (process, agent) = start_agent(&database).await?;
    println!(
        "The task is still there: {}",
        agent.get_task(&task.id).await?.status.state
    );

    println!("Analyst: approve");
    agent
        .send_message(Message::user("approve").with_task(&task.id))
        .await?;
    print_until_settled(&mut reports).await?;
    stop_agent(process).await
}

fn receive_webhooks() -> Result<(TaskPushNotificationConfig, EventStream), BoxError> {
    let token = MessageId::random().to_string();
    let (receiver, reports) = a2akit::webhooks::receiver(token.as_str())?;
    let listener = Listener::bind(([127, 0, 0, 1], 0).into())?;
    let config = TaskPushNotificationConfig {
        url: format!("http://{}/", listener.local_addr()),
        token: token.into(),
        ..Default::default()
    };
    tokio::spawn(listener.serve(move |post, _| receiver.answer(post), std::future::pending()));
    Ok((config, reports))
}

async fn print_until_settled(reports: &mut EventStream) -> Result<(), BoxError> {
    while let Some(report) = reports.next().await {
        match &*report? {
            StreamResponse::ArtifactUpdate(update) => {
                println!("Webhook: {}", update.artifact.text());
            }
            StreamResponse::StatusUpdate(update) => {
                let status = &update.status;
                let words = status.message.as_ref().map(Message::text);
                println!("Webhook: {}", words.unwrap_or(status.state.to_string()));
                if status.state.is_settled() {
                    break;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

async fn start_agent(database: &Path) -> Result<(Child, Client), BoxError> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("serve").arg(database);
    let mut process = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut printed = BufReader::new(process.stdout.take().ok_or("no output")?).lines();
    let url = printed
        .next_line()
        .await?
        .ok_or("the agent did not start")?;
    Ok((process, a2akit::connect(url).await?))
}

async fn stop_agent(mut process: Child) -> Result<(), BoxError> {
    drop(process.stdin.take());
    process.wait().await?;
    Ok(())
}
