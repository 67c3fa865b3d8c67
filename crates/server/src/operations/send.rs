//! Sending a message: starting a turn, and following it as far as the caller wants.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll};

use a2akit_core::{
    AgentCard, BoxFuture, ContextId, Error, ErrorKind, Event, EventStream, Message, Payload,
    Response, Result, SendMessageRequest, TaskId, TaskPushNotificationConfig, TaskSnapshot,
    TaskState, media_type,
};
use a2akit_store::{Head, Hook, Key, Record, Scope};
use a2akit_trace::Lineage;
use futures_core::Stream;
use tokio::sync::oneshot;

use super::{Call, unsupported};
use crate::agent::turn::{Input, Origin};
use crate::ledger::{Permit, Resource};
use crate::notes::{Asked, Notes, Standing};
use crate::runtime::{Runtime, current, shutting_down};
use crate::subscription::Subscription;
use crate::turn::committer::{Awaited, Committer, Reply};
use crate::turn::draft::Keeping;
use crate::turn::journal::Journal;
use crate::{Turn, turn};

/// How the caller wants to hear of the turn.
struct Follow {
    /// There is one if the caller wants a stream.
    stream: Option<Permit>,
    awaited: Awaited,
    history_length: Option<i32>,
}

/// A message on its way to a turn. Its large parts are boxed, since every future would copy them.
struct Sending<'a> {
    runtime: &'a Arc<Runtime>,
    scope: Scope,
    input: Box<Input>,
    history_length: Option<i32>,
    return_immediately: bool,
    push_config: Option<Box<TaskPushNotificationConfig>>,
}

impl<'a> Call<'a> {
    #[inline]
    pub(super) fn send(
        self,
        mut request: SendMessageRequest,
        streaming: bool,
        extension_uris: Vec<String>,
    ) -> BoxFuture<'a, Result<Response>> {
        let timeout = self.context.timeout;
        let wishes = request.configuration.as_mut();
        let sending = Sending {
            runtime: self.runtime,
            scope: self.scope,
            history_length: wishes.as_ref().and_then(|wishes| wishes.history_length),
            return_immediately: wishes.as_ref().is_some_and(|it| it.return_immediately),
            push_config: wishes
                .and_then(|it| it.task_push_notification_config.take().map(Box::new)),
            input: Box::new(Input {
                asked: Asked::new(&mut request, extension_uris.clone()),
                message: request.message,
                context: self.context,
            }),
        };
        let sent = Box::pin(async move {
            Ok(Response {
                payload: sending.deliver(streaming).await?,
                extension_uris,
            })
        });
        let Some(timeout) = timeout else {
            return sent;
        };
        Box::pin(async move {
            let late = "the call's deadline has passed; its task, if there is one, goes on";
            (tokio::time::timeout(timeout, sent).await)
                .unwrap_or_else(|_| Err(Error::new(ErrorKind::DeadlineExceeded, late)))
        })
    }
}

impl Sending<'_> {
    async fn deliver(mut self, streaming: bool) -> Result<Payload> {
        let (runtime, settings) = (self.runtime, &self.runtime.settings);
        let Input {
            message,
            asked,
            context,
        } = &*self.input;
        if runtime.is_draining() {
            return Err(shutting_down());
        }
        check_media_types(&runtime.card, message)?;
        let at_once = self.return_immediately && !streaming;
        let stream = streaming.then(|| runtime.ledger.acquire(Resource::Stream, context));
        let mut follow = Follow {
            stream: stream.transpose()?,
            awaited: if streaming || at_once {
                Awaited::Start
            } else {
                Awaited::Settled
            },
            history_length: self.history_length,
        };
        let original = settings.deduplicate.then(|| Box::new(message.clone()));
        if let Some(original) = &original
            && let Some(task_id) = runtime
                .store
                .sent(&self.scope, &original.message_id)
                .await?
        {
            return Box::pin(follow.repeat(runtime, self.scope.key(task_id), original)).await;
        }

        let task_id = message.task_id.clone().filter(|id| !id.is_empty());
        let is_answer = task_id.is_some();
        let key = self.scope.key(task_id.unwrap_or_else(TaskId::random));
        let mut config = self.push_config.take();
        if let Some(config) = config.as_mut().filter(|_| is_answer) {
            Box::pin(runtime.webhooks()?.identify(config, &key)).await?;
        }
        let hook = config
            .map(|config| runtime.webhooks()?.inline_hook(*config, &key, context))
            .transpose()?;
        let notes = Notes {
            asked: (settings.reruns > 0).then(|| asked.clone()),
            lineage: Lineage::incoming(&context.headers)?,
            ..Notes::default()
        };
        let (journal, mut committer, origin, first_seq) = if is_answer {
            let answering = Box::pin(self.answer(key.clone(), notes, hook.as_ref()));
            let (journal, head) = match (answering.await, &original) {
                (Ok(turn), _) => turn,
                (Err(error), Some(original)) => {
                    return Box::pin(follow.refuse(runtime, &key, original, error)).await;
                }
                (Err(error), None) => return Err(error),
            };
            // The stream's opening task already shows the working status and the answer.
            (
                journal,
                Committer::new(Some(head)),
                Origin::Answer,
                head.seq + 2,
            )
        } else {
            runtime.store.check_room()?;
            let mut committer = Committer::new(None);
            committer.permit = Some(runtime.ledger.acquire(Resource::Task, context)?);
            let context_id = message.context_id.clone().filter(|id| !id.is_empty());
            let context_id = context_id.unwrap_or_else(ContextId::random);
            let keeping = Keeping {
                logged: streaming || hook.is_some(),
                encoding: context.task_encoding,
                most_weight: settings.limits.task_bytes,
            };
            let journal = Journal::for_new_task(key.clone(), context_id, notes, keeping);
            let durable = at_once || settings.deduplicate;
            (journal, committer, Origin::New { durable }, 0)
        };

        // A drain that began while the store was being asked does not know of this turn.
        if runtime.is_draining() {
            return Err(shutting_down());
        }
        let events = follow.stream.take().map(|permit| {
            let events = Subscription::new(runtime, key.clone(), Some(permit));
            events.start_after(first_seq);
            events
        });
        let (reply, replied) = oneshot::channel();
        committer.hook = hook;
        committer.message_id = original.as_ref().map(|sent| sent.message_id.clone());
        committer.caller = Some((follow.awaited, reply));
        let turn = Turn {
            runtime: runtime.clone(),
            journal,
            input: self.input,
            origin,
        };
        turn::launch(turn, committer);

        match (replied.await.map_err(|_| shutting_down())??, events) {
            (Reply::Message(reply), None) => Ok(Payload::SentMessage(reply)),
            (Reply::Message(reply), Some(_)) => {
                let only = Only(Some(Event::new(reply.into(), true)));
                Ok(Payload::Stream(EventStream::new(only)))
            }
            (Reply::Task(task), None) => Ok(Payload::SentTask(follow.trim(task))),
            (Reply::Task(task), Some(mut events)) => {
                if is_answer {
                    events.lead_with(follow.trim(task), false);
                } else if follow.history_length == Some(0) {
                    events.hide_history();
                }
                Ok(Payload::Stream(EventStream::new(events)))
            }
            (other, events) => {
                follow.stream = events.and_then(Subscription::into_permit);
                Box::pin(follow.elsewhere(runtime, key, original, other)).await
            }
        }
    }

    /// Prepares the turn that takes an answer to a waiting task.
    async fn answer(
        &self,
        key: Key,
        mut notes: Notes,
        hook: Option<&Hook>,
    ) -> Result<(Arc<Journal>, Head)> {
        let message = &self.input.message;
        let record = self.runtime.load(&key).await?;
        let (head, state) = (record.head, record.state);
        let earlier = Notes::read(&record.notes)?;
        (notes.checkpoint, notes.delegates) = (earlier.checkpoint, earlier.delegates);
        notes.lineage = notes.lineage.or(&earlier.lineage);
        let context_id = record.snapshot.with_task(|task| task.context_id.clone());
        if (message.context_id.as_ref()).is_some_and(|id| !id.is_empty() && *id != context_id) {
            let problem = "is not the context of the task that the message names";
            return Err(Error::invalid_field("message.contextId", problem));
        }
        if !state.is_interrupted() {
            return Err(not_waiting(state));
        }
        if let Some(hook) = hook {
            self.runtime.webhooks()?.check_room(&key, hook).await?;
        }
        let (answer, limits) = (Some(message.clone()), &self.runtime.settings.limits);
        let journal = Journal::for_stored_task(key, record.assemble()?, notes, answer, limits)?;
        Ok((journal, head))
    }
}

impl Follow {
    fn trim(&self, task: TaskSnapshot) -> TaskSnapshot {
        task.with_history_length(self.history_length)
    }

    /// Answers for a turn that did not get, or did not keep, its task.
    async fn elsewhere(
        self,
        runtime: &Runtime,
        key: Key,
        original: Option<Box<Message>>,
        reply: Reply,
    ) -> Result<Payload> {
        let lost = || unsupported("the task is no longer waiting for a message");
        match (reply, &original) {
            (Reply::Duplicate(id), Some(sent)) => {
                self.repeat(runtime, key.scope.key(id), sent).await
            }
            (Reply::Lost, Some(sent)) => self.refuse(runtime, &key, sent, lost()).await,
            (Reply::Lost, None) => Err(lost()),
            _ => self.attach(runtime, key).await,
        }
    }

    /// Refuses an answer, unless what it lost to is its own earlier copy.
    async fn refuse(
        self,
        runtime: &Runtime,
        key: &Key,
        sent: &Message,
        why: Error,
    ) -> Result<Payload> {
        match runtime.store.sent(&key.scope, &sent.message_id).await? {
            Some(task_id) => self.repeat(runtime, key.scope.key(task_id), sent).await,
            None => Err(why),
        }
    }

    /// Answers a repeated message with the task that it first went to.
    async fn repeat(self, runtime: &Runtime, key: Key, sent: &Message) -> Result<Payload> {
        // Anonymous callers share a scope, so guessing an id must not be enough to see a task.
        let same = |said: &Message| said.message_id == sent.message_id && said.parts == sent.parts;
        let task = current(runtime.load(&key).await?)?;
        if !task.with_task(|task| task.history.iter().any(same)) {
            let problem = "has already been used for a different message";
            return Err(Error::invalid_field("message.messageId", problem));
        }
        self.attach(runtime, key).await
    }

    /// Follows a task that another turn is running, or has run.
    async fn attach(mut self, runtime: &Runtime, key: Key) -> Result<Payload> {
        let streaming = self.stream.is_some();
        let mut events = Subscription::new(runtime, key.clone(), self.stream.take());
        let mut record = runtime.load(&key).await?;
        events.start_after(record.head.seq);
        if streaming {
            let last = turn_is_over(&record)?;
            events.lead_with(self.trim(current(record)?), last);
            return Ok(Payload::Stream(EventStream::new(events)));
        }
        if self.awaited == Awaited::Settled && !record.state.is_settled() {
            if runtime.is_draining() {
                return Err(shutting_down().with_metadata("taskId", key.id.as_str()));
            }
            let mut events = EventStream::new(events);
            while let Some(event) = events.next().await {
                if event?
                    .status()
                    .is_some_and(|status| status.state.is_settled())
                {
                    break;
                }
            }
            record = runtime.load(&key).await?;
        }
        Ok(Payload::SentTask(self.trim(current(record)?)))
    }
}

fn turn_is_over(record: &Record) -> Result<bool> {
    Ok(record.state.is_terminal() || Notes::read(&record.notes)?.standing == Standing::Waiting)
}

fn not_waiting(state: TaskState) -> Error {
    unsupported(if state.is_terminal() {
        format!("the task has ended ({state}): start a new one in the same context")
    } else {
        format!("the task is not waiting for a message: it is {state}")
    })
}

fn check_media_types(card: &AgentCard, message: &Message) -> Result<()> {
    let of_skills = card.skills.iter().flat_map(|skill| &skill.input_modes);
    let modes = card.default_input_modes.iter().chain(of_skills);
    for (place, part) in message.parts.iter().enumerate() {
        let named = &part.media_type;
        let fits = |mode: &String| media_type::overlaps(mode, named);
        if named.is_empty() || card.default_input_modes.is_empty() || modes.clone().any(fits) {
            continue;
        }
        let modes: Vec<_> = modes.map(String::as_str).collect();
        let problem = format!("this agent takes only {}", modes.join(", "));
        let error = Error::invalid_field(format!("message.parts[{place}].mediaType"), problem);
        return Err(error.with_kind(ErrorKind::ContentTypeNotSupported));
    }
    Ok(())
}

/// The stream of a direct reply.
struct Only(Option<Event>);

impl Stream for Only {
    type Item = Result<Event>;

    fn poll_next(mut self: Pin<&mut Self>, _: &mut task::Context<'_>) -> Poll<Option<Self::Item>> {
        Poll::Ready(self.0.take().map(Ok))
    }
}
