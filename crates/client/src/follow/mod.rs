//! Following a task until it settles, whatever happens to the connection.

mod catch_up;
mod reopen;
mod tracker;

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use a2akit_core::{
    BoxFuture, Error, Event, EventStream, Request, Result, SendMessageRequest, SendMessageResponse,
    Task, TaskId, TaskState,
};
use futures_core::Stream;
use tokio::time::{Instant, Sleep, sleep, sleep_until};

use crate::Client;
use crate::backoff::{Backoff, is_transient, out_of_time};
use crate::check::{invalid, task_named_in};
use crate::dispatch::{Agent, Terms};
pub use catch_up::missed_events;
use reopen::{Follower, Opened, ended_early};
use tracker::{Stance, Tracker};

/// Keeps a peer that ends every stream after one event from being asked in a tight loop.
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);

/// How long a task may be without a known state. A reply that leaves its status out reads the same,
/// and would otherwise be polled for ever.
const UNKNOWN_WAIT: Duration = Duration::from_secs(5);

/// The events of one task, and the task that they add up to.
///
/// If the connection breaks, or the peer ends the stream early, it subscribes again, or polls if
/// the peer cannot subscribe. What was missed then arrives as ordinary updates, so only the first
/// event is ever a whole task, and no chunk is lost or shown twice.
///
/// It ends at a direct reply, a task that has ended, or a question, even if the peer leaves the
/// stream open. At a request for authorization it goes on for as long as the peer does. It never
/// ends without an error before that. An error is its last item, and names the task under `taskId`
/// in its [metadata](Error::metadata).
///
/// Dropping it closes the connection and leaves the task running.
#[must_use]
pub struct TaskStream {
    follower: Arc<Follower>,
    tracker: Tracker,
    source: Source,
    /// Whether the next event is the first of the reply to a message.
    opens_reply: bool,
    /// The send, for as long as it has had no answer and may be repeated.
    unanswered: Option<Box<Request>>,
    subscribes: bool,
    /// `None` if a stream has brought news since the last time that the task was asked for.
    backoff: Option<Backoff>,
    /// Since when each look at the task has shown no state.
    unknown_since: Option<Instant>,
    deadline: Option<Pin<Box<Sleep>>>,
    failure: Option<Error>,
}

enum Source {
    Live(EventStream),
    Opening(BoxFuture<'static, Result<Opened>>),
    /// The last reply has been used up.
    Spent,
    Closed,
}

impl TaskStream {
    /// The next event, or `None` at the end. Cancel-safe.
    pub async fn next(&mut self) -> Option<Result<Event>> {
        poll_fn(|cx| self.poll_event(cx)).await
    }

    /// The task so far, from the first event on. A direct reply has none.
    pub fn task(&self) -> Option<&Task> {
        self.tracker.task()
    }

    /// Reads on until the task has ended or needs its caller, and gives it, or the direct reply.
    pub async fn finish(mut self) -> Result<SendMessageResponse> {
        self.settle(&mut |_| {}).await?;
        self.into_reply()
    }

    /// Follows the reply to a streaming call.
    pub(crate) fn opened(
        agent: Arc<Agent>,
        terms: Terms,
        request: Request,
        events: EventStream,
    ) -> Self {
        let id = task_named_in(&request).cloned();
        let stance = id.as_ref().map_or(Stance::HandBack, |_| Stance::Watch);
        let mut stream = Self::new(Follower::new(agent, terms, request.tenant()), id, stance);
        stream.source = Source::Live(events);
        stream.subscribes = true;
        stream.opens_reply = matches!(request, Request::SendStreamingMessage(_));
        if stream.opens_reply && stream.follower.agent.may_repeat(request.operation()) {
            stream.unanswered = Some(request.into());
        }
        stream
    }

    /// Follows a task that exists.
    pub(crate) fn of_task(client: Client, id: TaskId) -> Self {
        Self::new(follower(client, ""), Some(id), Stance::HandBack)
    }

    /// Sends a message, and follows what comes of it.
    pub(crate) fn of_message(client: Client, send: SendMessageRequest) -> Self {
        let id = send.message.task_id.clone();
        let mut stream = Self::new(follower(client, &send.tenant), id, Stance::HandBack);
        stream.send(send);
        stream
    }

    /// Goes on with a message, which answers the task if there is one.
    pub(crate) fn send(&mut self, send: SendMessageRequest) {
        if self.tracker.id.is_some() {
            self.tracker.stance = Stance::Watch;
        }
        let follower = self.follower.clone();
        let waiting = (self.task()).map(|task| (task.id.clone(), task.status.clone()));
        self.opens_reply = true;
        self.backoff = None;
        self.source = Source::Opening(Box::pin(async move {
            match waiting {
                Some((id, status)) => follower.answer(send, id, status).await,
                None => follower.send(send).await,
            }
        }));
    }

    /// Goes on without a message, until the task stops waiting by itself.
    pub(crate) fn outwait(&mut self) {
        self.tracker.stance = Stance::Outwait;
        if matches!(self.source, Source::Closed) {
            self.source = Source::Spent;
        }
    }

    /// Shows each event until the task has ended or needs its caller.
    pub(crate) async fn settle(&mut self, show: &mut (dyn FnMut(&Event) + Send)) -> Result<()> {
        while (self.opens_reply || self.tracker.has_ready() || !self.tracker.is_settled())
            && let Some(event) = self.next().await
        {
            show(&event?);
        }
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        if let Some(id) = self
            .task()
            .filter(|_| self.tracker.lacks_start)
            .map(|task| &task.id)
        {
            let whole = self.follower.snapshot(id.clone(), false).await?;
            self.tracker.take(whole.first, false)?;
            std::iter::from_fn(|| self.tracker.next_ready()).for_each(|event| show(&event));
        }
        Ok(())
    }

    pub(crate) fn task_id(&self) -> Option<&TaskId> {
        self.tracker.id.as_ref()
    }

    /// The task, if it has settled by waiting for its caller.
    pub(crate) fn waiting_task(&self) -> Option<&Task> {
        (self.task()).filter(|task| task.status.state.is_interrupted() && !self.tracker.is_direct())
    }

    pub(crate) fn into_reply(self) -> Result<SendMessageResponse> {
        self.tracker.into_reply().ok_or_else(ended_early)
    }

    fn new(follower: Arc<Follower>, id: Option<TaskId>, stance: Stance) -> Self {
        Self {
            tracker: Tracker::new(id, stance, follower.agent.policy.max_task_bytes),
            source: Source::Spent,
            opens_reply: false,
            unanswered: None,
            subscribes: follower.agent.streams(),
            backoff: None,
            unknown_since: None,
            deadline: (follower.terms.deadline).map(|deadline| Box::pin(sleep_until(deadline))),
            failure: None,
            follower,
        }
    }

    fn poll_event(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<Event>>> {
        let polled = self.poll_source(cx);
        let outcome = match &mut self.deadline {
            Some(deadline) if polled.is_pending() => {
                ready!(deadline.as_mut().poll(cx));
                Err(out_of_time())
            }
            _ => ready!(polled),
        };
        Poll::Ready(outcome.map_err(|error| self.fail(error)).transpose())
    }

    fn poll_source(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Event>>> {
        loop {
            if let Some(event) = self.tracker.next_ready() {
                return Poll::Ready(Ok(Some(event)));
            }
            let event = match &mut self.source {
                Source::Live(events) => match ready!(Pin::new(events).poll_next(cx)) {
                    Some(Ok(event)) => event,
                    end => {
                        self.recover(end.and_then(Result::err))?;
                        continue;
                    }
                },
                Source::Opening(opening) => {
                    let opened = ready!(opening.as_mut().poll(cx))?;
                    self.subscribes = opened.subscribes;
                    self.source = opened.rest.map_or(Source::Spent, Source::Live);
                    opened.first
                }
                Source::Spent => {
                    self.ask_again()?;
                    continue;
                }
                Source::Closed => return Poll::Ready(Ok(None)),
            };
            if let Some(event) = self.take(event)? {
                return Poll::Ready(Ok(Some(event)));
            }
        }
    }

    fn take(&mut self, event: Event) -> Result<Option<Event>> {
        self.unanswered = None;
        let opens_reply = std::mem::take(&mut self.opens_reply);
        let shown = self.tracker.take(event, opens_reply)?;
        let is_live = matches!(self.source, Source::Live(_));
        if is_live && shown.is_some() {
            self.backoff = None;
        }
        if opens_reply && !is_live {
            self.tracker.stance = Stance::HandBack;
        }
        let awaits_authorization = is_live
            && self.tracker.state() == Some(TaskState::AuthRequired)
            && !self.tracker.is_direct();
        if self.tracker.is_settled() && !awaits_authorization {
            self.source = Source::Closed;
        }
        Ok(shown)
    }

    /// Decides what follows a stream that has ended, cleanly or with an error.
    fn recover(&mut self, error: Option<Error>) -> Result<()> {
        self.source = Source::Spent;
        let is_waiting = self.tracker.state().is_some_and(TaskState::is_interrupted);
        match error {
            Some(error) if !is_transient(&error) => return Err(error),
            _ if self.opens_reply => {
                let Some(request) = self.unanswered.take() else {
                    return Err(error.unwrap_or_else(ended_early));
                };
                let follower = self.follower.clone();
                let again = async move { follower.persist(&request).await };
                self.source = Source::Opening(Box::pin(again));
            }
            None if is_waiting && self.tracker.stance != Stance::Outwait => {
                self.source = Source::Closed;
            }
            error => tracing::debug!(?error, "the stream ended before its task settled"),
        }
        Ok(())
    }

    /// Asks soon if a stream has brought news, and otherwise ever less often.
    fn ask_again(&mut self) -> Result<()> {
        let id = self.tracker.id.clone().ok_or_else(ended_early)?;
        self.check_state_is_known()?;
        let interval = (self.follower.agent.policy.poll_interval).filter(|_| !self.subscribes);
        let pause = match (interval, &mut self.backoff) {
            _ if self.tracker.task().is_none() => Duration::ZERO,
            (Some(interval), _) => interval,
            (None, Some(backoff)) => backoff.next(),
            (None, None) => SHORTEST_PAUSE,
        };
        self.backoff.get_or_insert_default();
        let (follower, subscribes) = (self.follower.clone(), self.subscribes);
        self.source = Source::Opening(Box::pin(async move {
            if !pause.is_zero() {
                sleep(pause).await;
            }
            follower.snapshot(id, subscribes).await
        }));
        Ok(())
    }

    fn check_state_is_known(&mut self) -> Result<()> {
        if self.tracker.state() != Some(TaskState::Unspecified) {
            self.unknown_since = None;
            return Ok(());
        }
        let waited = (self.unknown_since.get_or_insert_with(Instant::now)).elapsed();
        match waited < UNKNOWN_WAIT.min(self.follower.terms.patience) {
            true => Ok(()),
            false => Err(invalid("the task has no state, or its state stays unknown")),
        }
    }

    #[cold]
    fn fail(&mut self, error: Error) -> Error {
        let error = match self.task_id() {
            Some(id) => error.with_metadata("taskId", id.as_str()),
            None => error,
        };
        self.source = Source::Closed;
        while self.tracker.next_ready().is_some() {}
        self.failure.insert(error.outbound()).clone()
    }
}

impl Stream for TaskStream {
    type Item = Result<Event>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.get_mut().poll_event(cx)
    }
}

impl fmt::Debug for TaskStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskStream")
            .field("task", &self.tracker.id)
            .field("state", &self.tracker.state())
            .finish_non_exhaustive()
    }
}

fn follower(client: Client, tenant: &str) -> Arc<Follower> {
    let terms = client.terms(a2akit_core::Context::default());
    Follower::new(client.agent, terms, tenant)
}
