//! Following a task at its agent until it ends.
//!
//! The notes that are stored with a task are a JSON object of `agent`, `extensions` and perhaps
//! `url`. They hold no credential, and every later release must read them.

use std::sync::Arc;
use std::time::Duration;

use a2akit::gateway_support::{Permit, Resource};
use a2akit::store::{Hook, Key, Scope};
use a2akit::{
    Caller, Context, EXTENSIONS_HEADER, Error, ErrorKind, Event, EventStream, Payload, Request,
    Response, Result, StreamResponse, TaskId, TaskPushNotificationConfig, TaskState,
};
use futures_util::{StreamExt, stream};
use http::header::AUTHORIZATION;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use super::Push;
use super::mirror::Mirror;
use crate::admission::Slot;

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
/// For a task at work whose agent does not stream.
const LONGEST_POLL: Duration = Duration::from_secs(2);
/// For a waiting task. An answer that comes through the gateway is followed at once.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const RECORDED_AT_ONCE: usize = 64;

pub(super) struct Follower {
    push: Arc<Push>,
    slot: Arc<Slot>,
    scope: Scope,
    /// That of the call that started the following. Its credentials are never stored.
    context: Context,
    /// `None` before the task is known, and once another follower has it.
    mirror: Option<Mirror>,
    _permit: Option<Permit>,
}

#[derive(Serialize, Deserialize)]
struct Notes {
    agent: String,
    extensions: String,
    /// Where the agent was.
    url: Option<String>,
}

impl Follower {
    pub(super) fn new(
        push: &Arc<Push>,
        slot: &Arc<Slot>,
        scope: &Scope,
        call: &Context,
    ) -> Result<Self> {
        let mut context = call.clone();
        context.timeout = None;
        Ok(Self {
            _permit: Some(push.ledger.acquire(Resource::Task, call)?),
            push: push.clone(),
            slot: slot.clone(),
            scope: scope.clone(),
            context,
            mirror: None,
        })
    }

    /// Follows a task whose lease has run out, if its agent is one of this gateway's.
    pub(super) async fn recover(push: Arc<Push>, key: Key) {
        let record = push.store.load(&key).await.ok().flatten();
        let notes = record.and_then(|record| serde_json::from_slice::<Notes>(&record.notes).ok());
        let Some((slot, notes)) = notes.and_then(|it| Some((push.slots.get(&it.agent)?, it)))
        else {
            return;
        };
        let mut context = Context::default();
        let owner = Some(key.scope.owner()).filter(|owner| !owner.is_empty());
        context.caller = owner.map(|owner| Arc::new(Caller::new(owner)));
        if let Ok(extensions) = notes.extensions.try_into() {
            context.headers.insert(EXTENSIONS_HEADER, extensions);
        }
        let mut follower = Self {
            slot: slot.clone(),
            push,
            scope: key.scope,
            context,
            mirror: None,
            _permit: None,
        };
        // The agent has moved, or another gateway on this store gives the same name to another.
        let is_in_doubt = notes.url.is_some() && notes.url != follower.agent_url();
        if is_in_doubt && (follower.open(Request::GetTask((&key.id).into())).await).is_err() {
            return;
        }
        if follower.take(&key.id).await.is_ok() {
            follower.follow().await;
        }
    }

    /// Takes a task from whoever was following it.
    pub(super) async fn take(&mut self, id: &TaskId) -> Result<()> {
        let notes = Notes {
            agent: self.slot.name.clone(),
            extensions: Vec::from_iter(self.context.extension_uris()).join(","),
            url: self.agent_url(),
        };
        let notes = serde_json::to_vec(&notes).map_err(Error::internal)?;
        self.mirror =
            Some(Mirror::take(self.push.clone(), self.scope.key(id), notes.into()).await?);
        Ok(())
    }

    /// Brings the mirror up to the task as it stands, and says whether there was news.
    pub(super) async fn catch_up(&mut self) -> Result<bool> {
        let Some(id) = self.mirror.as_ref().map(|mirror| &mirror.key.id) else {
            return Ok(false);
        };
        let (_, mut events) = self.open(Request::GetTask(id.into())).await?;
        let task = events.next().await.transpose()?;
        self.record(task.as_slice(), None).await
    }

    /// Makes a call, and gives its active extensions and its reply as a stream.
    pub(super) async fn open(&self, mut request: Request) -> Result<(Vec<String>, EventStream)> {
        let withdrawn = || Error::new(ErrorKind::Unavailable, "the agent is unavailable");
        let agent = self.slot.admitted().ok_or_else(withdrawn)?;
        if self.slot.name.is_empty() {
            self.scope.tenant().clone_into(request.tenant_mut());
        }
        let Response {
            payload,
            extension_uris,
        } = agent.handler.call(request, self.context.clone()).await?;
        let only: StreamResponse = match payload {
            Payload::Stream(events) => return Ok((extension_uris, events)),
            Payload::SentTask(task) | Payload::Task(task) => task.into_task().into(),
            Payload::SentMessage(message) => message.into(),
            _ => return Err(Error::internal("the client passed a wrong reply")),
        };
        Ok((
            extension_uris,
            EventStream::new(stream::iter([Ok(only.into())])),
        ))
    }

    /// Mirrors the reply to a message. The caller gets each event once it is stored, for as long as
    /// it listens. `config` is added with the first.
    pub(super) async fn relay(
        &mut self,
        events: EventStream,
        mut config: Option<TaskPushNotificationConfig>,
        caller: mpsc::Sender<Result<Event>>,
    ) {
        let (mut batches, mut is_first) = (events.ready_chunks(RECORDED_AT_ONCE), true);
        while let Some(batch) = batches.next().await {
            let events: Vec<_> = batch.iter().flatten().cloned().collect();
            let first = events.first().filter(|_| std::mem::take(&mut is_first));
            let is_direct =
                first.is_some_and(|first| matches!(**first, StreamResponse::Message(_)));
            match (first.and_then(|first| first.task_id()), config.take()) {
                _ if is_direct => {}
                (Some(id), Some(config)) => {
                    if let Err(error) = self.record_first(id, &events, config).await {
                        let _ = caller
                            .send(Err(error.with_metadata("taskId", id.as_str())))
                            .await;
                        return;
                    }
                }
                // If this fails another follower goes on, and the caller still gets its stream.
                _ => drop(self.record(&events, None).await),
            }
            for item in batch {
                let failed = item.is_err();
                let is_unheard = caller.send(item).await.is_err();
                if failed || (is_unheard && self.mirror.is_none()) {
                    return;
                }
            }
        }
    }

    /// Goes on until the task has ended, another follower has it, or the gateway drains.
    pub(super) async fn follow(mut self) {
        let (mut pause, mut heard) = (SHORTEST_PAUSE, Instant::now());
        while self.state().is_some() {
            let outcome = self.round().await;
            let Some(state) = self.state() else {
                return;
            };
            let mut longest = LONGEST_PAUSE;
            match outcome {
                Ok(has_news) => {
                    heard = Instant::now();
                    pause = if has_news { SHORTEST_PAUSE } else { pause };
                    longest = if state.is_interrupted() {
                        longest
                    } else {
                        LONGEST_POLL
                    };
                }
                Err(error) if self.is_gone(&error) || heard.elapsed() > self.push.patience => {
                    return self.give_up(&error).await;
                }
                Err(error) => tracing::debug!(?error, "could not follow a task"),
            }
            sleep(pause).await;
            pause = (pause * 2).min(longest);
        }
    }

    /// Without the query, which may hold a key.
    fn agent_url(&self) -> Option<String> {
        let agent = self.slot.admitted()?;
        let url = &agent.card.supported_interfaces.first()?.url;
        url.split('?').next().map(str::to_owned)
    }

    /// An agent that judges callers' own tokens shows no task to a follower that has none.
    fn is_gone(&self, error: &Error) -> bool {
        let has_token = self.context.headers.contains_key(AUTHORIZATION);
        error.kind() == ErrorKind::TaskNotFound && (has_token || !self.slot.upstream.sees_callers())
    }

    /// The state of the task, if it is still this follower's to follow.
    fn state(&self) -> Option<TaskState> {
        let mirror = self.mirror.as_ref().filter(|mirror| mirror.is_held())?;
        Some(mirror.state()).filter(|state| !state.is_terminal() && !self.push.is_draining())
    }

    /// A waiting task gets no subscription, which could hold a connection for days.
    async fn round(&mut self) -> Result<bool> {
        let mut has_news = self.catch_up().await?;
        let streams = (self.slot.admitted()).and_then(|agent| agent.card.capabilities.streaming);
        let at_work = self.state().is_some_and(|state| !state.is_interrupted());
        if let Some(mirror) = &self.mirror
            && (at_work && streams == Some(true))
            && let Ok((_, events)) =
                (self.open(Request::SubscribeToTask((&mirror.key.id).into()))).await
        {
            let mut batches = events.ready_chunks(RECORDED_AT_ONCE);
            while let Some(batch) = batches.next().await {
                let events: Vec<_> = batch.into_iter().flatten().collect();
                has_news |= self.record(&events, None).await?;
            }
        }
        Ok(has_news)
    }

    async fn record_first(
        &mut self,
        id: &TaskId,
        events: &[Event],
        config: TaskPushNotificationConfig,
    ) -> Result<bool> {
        let hook = (self.push.webhooks).inline_hook(config, &self.scope.key(id), &self.context)?;
        if self.mirror.is_none() {
            self.take(id).await?;
        }
        self.record(events, Some(hook)).await
    }

    async fn record(&mut self, events: &[Event], hook: Option<Hook>) -> Result<bool> {
        let Some(mirror) = &mut self.mirror else {
            return Ok(false);
        };
        (mirror.record(events, hook).await).inspect_err(|_| self.mirror = None)
    }

    async fn give_up(self, error: &Error) {
        if let Some(mut mirror) = self.mirror {
            let (agent, task_id) = (&self.slot.name, mirror.key.id.as_str());
            tracing::warn!(agent, task_id, %error, "giving up on a task that has webhooks");
            // If this fails, the lease runs out and it is tried again.
            let _ = mirror.abandon().await;
        }
    }
}
