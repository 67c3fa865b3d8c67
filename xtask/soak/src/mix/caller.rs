//! What one caller does, and what it must get.

use a2akit::TaskState::{self, Canceled, Completed, Failed, Rejected};
use a2akit::{
    Assembly, Client, ErrorKind, EventStream, ListTasksRequest, Message, Request,
    SendMessageRequest, Task, Version,
};
use anyhow::{Context, Result, bail, ensure};
use futures_util::future::try_join;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::Soak;
use crate::calls::{LONG_JOB, PATIENCE, at_once, begin, ended, open, task};

/// More than the sockets and the subscriber's inbox hold, so that the reader must use the log.
const STALLED_CHUNKS: usize = 40_000;

pub(super) struct Caller<'a> {
    soak: &'a Soak,
    client: &'a Client,
    version: Version,
    random: fastrand::Rng,
}

impl<'a> Caller<'a> {
    pub(super) fn new(soak: &'a Soak, client: &'a Client, version: Version, seed: u64) -> Self {
        Self {
            soak,
            client,
            version,
            random: fastrand::Rng::with_seed(seed),
        }
    }

    pub(super) async fn run(mut self, goal: u64) -> Result<()> {
        while self.soak.operations.get() < goal {
            let choice = self.random.u16(..1000);
            let done = timeout(PATIENCE, self.act(choice)).await;
            let calls = (done.context("no answer").flatten())
                .with_context(|| format!("choice {choice} on {:?}", self.client.interface()))?;
            self.soak.operations.update(|count| count + calls);
        }
        Ok(())
    }

    /// Gives the number of calls that it made.
    async fn act(&self, choice: u16) -> Result<u64> {
        let is_current = self.version == Version::V1_0;
        match choice {
            0..100 => self.ping().await,
            100..180 => self.stream().await,
            180..240 => self.answer(["ask", "auth"][usize::from(choice % 2)]).await,
            240..255 => self.end_badly("panic", Failed).await,
            255..270 => self.end_badly("fail", Failed).await,
            270..285 => self.end_badly("reject", Rejected).await,
            285..315 => self.cancel().await,
            315..335 => self.race_a_cancel().await,
            335..365 => self.disconnect().await,
            365..370 => self.abandon_a_request().await,
            370..380 => self.dead_webhook().await,
            380 => self.silent_webhook().await,
            381..420 if is_current => self.webhook().await,
            420..450 if is_current => self.list().await,
            450..550 => self.echo_and_get().await,
            _ => self.echo().await.map(|_| 1),
        }
    }

    /// Reads nothing until the task has ended, and must then get every chunk.
    pub(super) async fn stall(&self) -> Result<()> {
        let read_late = async {
            let (task, events) = begin(self.client, &format!("stream {STALLED_CHUNKS}")).await?;
            ended(self.client, &task.id).await?;
            check(&self.follow(task, events).await?, Completed, STALLED_CHUNKS)
        };
        timeout(2 * PATIENCE, read_late).await?
    }

    async fn ping(&self) -> Result<u64> {
        let reply = self.client.send_message("ping").await?;
        ensure!(reply.text() == "pong", "{reply:?}");
        Ok(1)
    }

    async fn echo(&self) -> Result<Task> {
        let text = format!("{:x}", fastrand::u128(..));
        let task = task(self.client, &*text).await?;
        ensure!(
            task.status.state == Completed && task.text() == text,
            "{task:?}"
        );
        Ok(task)
    }

    async fn echo_and_get(&self) -> Result<u64> {
        let sent = self.echo().await?;
        let got = self.client.get_task(&sent.id).await?;
        ensure!(got.artifacts == sent.artifacts, "{sent:?} became {got:?}");
        Ok(2)
    }

    async fn list(&self) -> Result<u64> {
        let sent = self.echo().await?;
        let list = ListTasksRequest {
            context_id: Some(sent.context_id),
            ..Default::default()
        };
        let page = self.client.list_tasks(list).await?;
        ensure!(
            page.total_size == 1 && page.tasks[0].id == sent.id,
            "{page:?}"
        );
        Ok(2)
    }

    async fn stream(&self) -> Result<u64> {
        let (task, events) = begin(self.client, "stream 6 0").await?;
        check(&self.follow(task, events).await?, Completed, 6).map(|()| 1)
    }

    async fn answer(&self, question: &str) -> Result<u64> {
        let asked = task(self.client, question).await?;
        ensure!(asked.status.state.is_interrupted(), "{asked:?}");
        let answer = Message::user("0 ").with_task(asked.id);
        check(&task(self.client, answer).await?, Completed, 1).map(|()| 2)
    }

    async fn end_badly(&self, text: &str, state: TaskState) -> Result<u64> {
        check(&task(self.client, text).await?, state, 0).map(|()| 1)
    }

    async fn cancel(&self) -> Result<u64> {
        let (task, events) = begin(self.client, LONG_JOB).await?;
        check(&self.client.cancel_task(&task.id).await?, Canceled, 0)?;
        check(&self.follow(task, events).await?, Canceled, 0).map(|()| 2)
    }

    /// Whoever wins, the stream and the store must agree.
    async fn race_a_cancel(&self) -> Result<u64> {
        let (task, events) = begin(self.client, "stream 10 1").await?;
        let id = task.id.clone();
        let cancel = async {
            match self.client.cancel_task(&id).await {
                Err(error) if error.kind() == ErrorKind::TaskNotCancelable => Ok(Completed),
                canceled => Ok(canceled?.status.state),
            }
        };
        let (shown, state) = try_join(self.follow(task, events), cancel).await?;
        let stored = self.client.get_task(id).await?;
        check(&stored, state, chunks(&shown).count())?;
        check(&shown, state, chunks(&stored).count()).map(|()| 3)
    }

    async fn disconnect(&self) -> Result<u64> {
        let (task, events) = begin(self.client, "stream 8 5").await?;
        drop(events);
        let again = Request::SubscribeToTask((&task.id).into());
        let (task, calls) = match open(self.client, again).await {
            Ok(events) => (self.follow(task, events).await?, 2),
            Err(ended) if ended.kind() == ErrorKind::UnsupportedOperation => {
                (self.client.get_task(task.id).await?, 3)
            }
            Err(error) => bail!(error),
        };
        check(&task, Completed, 8).map(|()| calls)
    }

    async fn abandon_a_request(&self) -> Result<u64> {
        let address = self.soak.address;
        let request = format!(
            "POST / HTTP/1.1\r\nHost: {address}\r\nContent-Type: application/json\r\n\
             Content-Length: 1000\r\n\r\n{{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"SendMessage\""
        );
        let sent = &request.as_bytes()[..fastrand::usize(..=request.len())];
        TcpStream::connect(address).await?.write_all(sent).await?;
        Ok(1)
    }

    async fn webhook(&self) -> Result<u64> {
        let request = at_once("stream 2 0", Some(self.soak.receivers.working()));
        let mut events = open(self.client, Request::SendStreamingMessage(request)).await?;
        let mut shown = Vec::new();
        while let Some(event) = events.next().await {
            shown.push(event?);
        }
        ensure!(shown.len() == 5, "{shown:?}");
        let id = shown[0].task_id().context("no task")?.clone();
        self.soak.receivers.expected.borrow_mut().insert(id, shown);
        Ok(1)
    }

    async fn dead_webhook(&self) -> Result<u64> {
        let request = at_once("0 ", Some(self.soak.receivers.refusing()?));
        self.see_through(request).await.map(|_| 2)
    }

    async fn silent_webhook(&self) -> Result<u64> {
        let request = at_once("0 ", Some(self.soak.receivers.silent()));
        let id = self.see_through(request).await?.id;
        self.soak.receivers.unanswered.borrow_mut().push(id);
        Ok(2)
    }

    async fn see_through(&self, request: SendMessageRequest) -> Result<Task> {
        let task = ended(self.client, &task(self.client, request).await?.id).await?;
        check(&task, Completed, 1).map(|()| task)
    }

    async fn follow(&self, task: Task, mut events: EventStream) -> Result<Task> {
        let mut assembly = Assembly::new(task);
        while let Some(event) = events.next().await {
            assembly.apply(&*event?)?;
            self.soak.events.update(|count| count + 1);
        }
        Ok(assembly.into_task())
    }
}

fn chunks(task: &Task) -> impl Iterator<Item = Option<&str>> {
    let parts = task.artifacts.iter().flat_map(|artifact| &artifact.parts);
    parts.map(|part| part.as_text())
}

/// The task is in this state, and has exactly the chunks `"0 "`, `"1 "` and so on.
fn check(task: &Task, state: TaskState, count: usize) -> Result<()> {
    let numbers = chunks(task).map(|chunk| chunk?.trim_end().parse().ok());
    let whole = task.status.state == state && numbers.eq((0..count).map(Some));
    let (found, chunks) = (task.status.state, chunks(task).count());
    ensure!(
        whole,
        "{} is {found} with {chunks} chunks, not {state} with {count} in order",
        task.id
    );
    Ok(())
}
