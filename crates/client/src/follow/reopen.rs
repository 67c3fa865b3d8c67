//! The calls that get hold of a task, at first or again.

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{
    Error, ErrorKind, Event, EventStream, Payload, Request, Result, SendMessageRequest,
    StreamResponse, TaskId, TaskStatus,
};
use tokio::time::timeout;

use crate::backoff::{Attempts, Limit, is_transient};
use crate::check::wrong_payload;
use crate::dispatch::{Agent, Terms};

/// How long a subscription may take to say where its task stands. It should do so at once; some
/// peers never do, and send only what happens next.
const SNAPSHOT_WAIT: Duration = Duration::from_secs(5);

/// An agent, and the terms on which one task is followed.
pub(super) struct Follower {
    pub(super) agent: Arc<Agent>,
    pub(super) terms: Terms,
}

/// The first event of a reply, and the rest if it is a stream.
pub(super) struct Opened {
    pub(super) first: Event,
    pub(super) rest: Option<EventStream>,
    /// Whether subscribing is worth trying, should there be a next time.
    pub(super) subscribes: bool,
}

impl Follower {
    /// Its calls are made once each, and repeated here for as long as the client has patience.
    pub(super) fn new(agent: Arc<Agent>, mut terms: Terms, tenant: &str) -> Arc<Self> {
        terms.tenant = tenant.to_owned();
        terms.limit = Limit::Retries(0);
        Arc::new(Self { agent, terms })
    }

    /// Sends a message, as a stream if the agent has them.
    pub(super) async fn send(&self, mut send: SendMessageRequest) -> Result<Opened> {
        if self.agent.streams() {
            let request = Request::SendStreamingMessage(send.clone());
            match self.persist(&request).await {
                Err(refusal) if is_unsupported(&refusal) => {}
                outcome => return outcome,
            }
        }
        // An answer blocks, since at first its task may still show the question.
        let is_new = send.message.task_id.is_none();
        (send.configuration.get_or_insert_default()).return_immediately = is_new;
        self.persist(&Request::SendMessage(send)).await
    }

    /// Answers a task that is waiting with `status`. If the connection breaks, a task that has
    /// moved on shows that the answer arrived.
    pub(super) async fn answer(
        &self,
        send: SendMessageRequest,
        id: TaskId,
        status: TaskStatus,
    ) -> Result<Opened> {
        match self.send(send).await {
            Err(error) if is_transient(&error) && !error.is_unsent() => {
                let now = self.snapshot(id, self.agent.streams()).await;
                (now.ok().filter(|now| now.first.status() != Some(&status))).ok_or(error)
            }
            outcome => outcome,
        }
    }

    /// Gets the task as it stands, with its further events if the peer can give them.
    pub(super) async fn snapshot(&self, id: TaskId, subscribes: bool) -> Result<Opened> {
        let mut attempts = self.attempts();
        loop {
            match self.try_snapshot(&id, subscribes).await {
                Err(error) => attempts.after(error).await?,
                opened => return opened,
            }
        }
    }

    pub(super) async fn persist(&self, request: &Request) -> Result<Opened> {
        let mut attempts = self.attempts();
        let may_repeat = self.agent.may_repeat(request.operation());
        loop {
            match self.open(request).await {
                Err(error) if may_repeat => attempts.after(error.maybe_sent()).await?,
                Err(error) if error.is_unsent() => attempts.after(error).await?,
                outcome => return outcome,
            }
        }
    }

    /// Without a snapshot, a subscription cannot tell what was missed, so the task is polled.
    async fn try_snapshot(&self, id: &TaskId, subscribes: bool) -> Result<Opened> {
        if subscribes {
            let request = Request::SubscribeToTask(id.into());
            match timeout(SNAPSHOT_WAIT, self.open(&request)).await {
                Ok(Ok(opened)) if matches!(*opened.first, StreamResponse::Task(_)) => {
                    return Ok(opened);
                }
                // An ended stream may only mean that the peer has nothing more to say.
                Ok(Err(error)) if is_transient(&error) => {
                    let polled = self.open(&Request::GetTask(id.into())).await?;
                    return Ok(Opened {
                        subscribes: true,
                        ..polled
                    });
                }
                _ => {}
            }
        }
        self.open(&Request::GetTask(id.into())).await
    }

    async fn open(&self, request: &Request) -> Result<Opened> {
        let first = match self.agent.dispatch(request, &self.terms).await?.payload {
            Payload::Stream(mut events) => {
                let first = events.next().await.unwrap_or_else(|| Err(ended_early()));
                return Ok(Opened {
                    first: first.map_err(Error::outbound)?,
                    rest: Some(events),
                    subscribes: true,
                });
            }
            Payload::SentTask(task) | Payload::Task(task) => StreamResponse::from(task.into_task()),
            Payload::SentMessage(message) => message.into(),
            _ => return Err(wrong_payload()),
        };
        Ok(Opened {
            first: first.into(),
            rest: None,
            subscribes: false,
        })
    }

    fn attempts(&self) -> Attempts {
        Attempts::new(Limit::Time(self.terms.patience), self.terms.deadline)
    }
}

pub(super) fn ended_early() -> Error {
    let message = "the stream ended before it said anything";
    Error::new(ErrorKind::Unavailable, message).outbound()
}

fn is_unsupported(error: &Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::UnsupportedOperation | ErrorKind::MethodNotFound
    )
}
