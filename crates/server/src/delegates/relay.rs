//! Giving work to another agent, and standing between it and our own caller.

use std::future::poll_fn;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::time::Duration;

use a2akit_client::{Client, Connector, Delegation};
use a2akit_core::{
    BoxFuture, Error, ErrorKind, Event, GetTaskRequest, Message, MessageId, Result,
    SendMessageResponse, Task, TaskState, TaskStatus, ToJson,
};
use tokio::time::{Instant, sleep};

use super::roster::Delegate;
use crate::runtime::Runtime;
use crate::{AgentResult, Outcome, RunningTask, ServerBuilder, Turn};

/// How long an answer waits for a delegate that is away, as a client does for a task that it follows.
const PATIENCE: Duration = Duration::from_mins(1);
const PAUSE: Duration = Duration::from_secs(2);

pub(crate) type Find = dyn Fn(String) -> BoxFuture<'static, Result<Client>> + Send + Sync;

impl ServerBuilder {
    /// Lets the agent [delegate](RunningTask::delegate) to any agent that `connector` can reach, by
    /// the reference of its card. The server uses it too, to cancel a delegate after a restart.
    pub fn delegates(self, connector: Connector) -> Self {
        self.delegates_with(move |card| {
            let connector = connector.clone();
            async move { connector.connect(card).await }
        })
    }

    /// Like [`delegates`](Self::delegates), with names of your own, such as `"billing"`. A name is
    /// stored with the task, and must mean the same agent on every replica and after a restart.
    pub fn delegates_with<F>(mut self, find: impl Fn(String) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Client>> + Send + 'static,
    {
        self.settings.find_delegate = Some(Arc::new(move |name| Box::pin(find(name))));
        self
    }
}

impl Turn {
    /// Whether the message answers a delegate's question or authorization request that was
    /// [relayed](RunningTask::relay).
    pub fn answers_delegate(&self) -> bool {
        (self.journal).with_notes(|notes| notes.delegates.relayed().is_some())
    }

    /// Goes on with the task, passes the answer to the delegate that asked, and waits as
    /// [`RunningTask::delegate`] does.
    ///
    /// If the delegate has moved on meanwhile, as after an authorization out of band, the answer
    /// is not sent: it could be taken for the answer to a later question.
    pub async fn answer_delegate(self) -> Result<(RunningTask, SendMessageResponse)> {
        let delegate = (self.journal).with_notes(|notes| notes.delegates.relayed());
        let delegate = delegate.ok_or_else(|| Error::internal("no question was relayed"))?;
        let answer = passed_on(self.message().clone());
        let task = self.start().await?;
        let (client, now) = task.look_up(&delegate).await?;
        let is_asking =
            now.status.state.is_interrupted() && Some(question_id(&now.status)) == delegate.relayed;
        let job = if is_asking {
            client.delegate(Message {
                task_id: Some(now.id),
                context_id: Some(now.context_id).filter(|id| !id.is_empty()),
                ..answer
            })
        } else {
            client.resume(now.id)
        };
        let reply = task.follow(&delegate.agent, 0, job).await?;
        Ok((task, reply))
    }
}

impl RunningTask {
    /// Gives a job to one of the server's [delegates](ServerBuilder::delegates), and waits for its
    /// direct reply, or until its task has ended or needs an answer. Several may run at once.
    ///
    /// The delegate's task is recorded with this one. It is canceled if this one ends first, in
    /// whichever way. A [rerun](Turn::is_rerun) that sends the same parts to the same agent picks
    /// that task up instead of starting another.
    ///
    /// A message that names one of the delegate's tasks answers it. Your caller's own message may be
    /// given as it is, and goes without its ids and references.
    pub async fn delegate(
        &self,
        agent: &str,
        message: impl Into<Message>,
    ) -> Result<SendMessageResponse> {
        let mut message = message.into();
        // To the delegate all our callers are one, so ids that a caller chose could reach another's
        // tasks there.
        if self.journal.has_in_history(&message.message_id) {
            message.message_id = MessageId::random();
            message.reference_task_ids.clear();
        }
        (message.task_id).take_if(|id| id == self.id());
        (message.context_id).take_if(|id| id == self.context_id());
        let client = find(&self.runtime, agent).await?;
        // It would be too late to cancel a delegate that began after this task had ended.
        self.journal.check_open()?;
        let request = digest(&message);
        let begun = (self.journal).with_notes(|notes| notes.delegates.adopt(agent, request));
        let job = match begun {
            Some(task) => client.resume(task),
            None => client.delegate(message),
        };
        self.follow(agent, request, job).await
    }

    /// Ends the turn as the delegate ended its own: with its question or authorization request, or
    /// with its artifacts, its closing message and its state. A delegate that was canceled fails
    /// this task.
    ///
    /// The answer to a relayed question calls the agent again, with [`Turn::answers_delegate`].
    pub async fn relay(self, reply: SendMessageResponse) -> AgentResult {
        let task = match reply {
            SendMessageResponse::Message(reply) => return Ok(self.complete_with(passed_on(reply))),
            SendMessageResponse::Task(task) => task,
        };
        let (state, question) = (task.status.state, question_id(&task.status));
        if state.is_interrupted()
            && !(self.journal).with_notes(|notes| notes.delegates.mark_relaying(&task.id, question))
        {
            return Err("only a task that `delegate` gave can have its question relayed".into());
        }
        for artifact in task.artifacts {
            self.artifact(artifact).await?;
        }
        Ok(match state {
            TaskState::Canceled => {
                self.fail("The work was canceled at the agent that was doing it.")
            }
            _ if state.is_settled() => Outcome::new(state, task.status.message.map(passed_on)),
            _ => return Err("a task that is still working cannot be relayed".into()),
        })
    }

    /// A question may have waited for days, so a delegate's restart must not cost the answer.
    async fn look_up(&self, delegate: &Delegate) -> Result<(Client, Task)> {
        let give_up = Instant::now() + PATIENCE;
        loop {
            let attempt = async {
                let client = find(&self.runtime, &delegate.agent).await?;
                let lookup = GetTaskRequest {
                    history_length: Some(0),
                    ..(&delegate.task).into()
                };
                let task = client.get_task(lookup).await?;
                Ok::<_, Error>((client, task))
            };
            match attempt.await {
                Err(error)
                    if error.kind() == ErrorKind::Unavailable && Instant::now() < give_up => {}
                outcome => return outcome,
            }
            sleep(PAUSE).await;
            self.journal.check_open()?;
        }
    }

    async fn follow<'a>(
        &'a self,
        agent: &'a str,
        request: u64,
        job: Delegation<'a>,
    ) -> Result<SendMessageResponse> {
        let recorded = Arc::new(AtomicBool::new(false));
        let flag = recorded.clone();
        let record = move |event: &Event| {
            if let Some(task) = event.task_id().filter(|_| event.status().is_some())
                && !flag.swap(true, Ordering::Relaxed)
            {
                (self.journal).change_notes(|notes| notes.delegates.add(agent, task, request));
            }
        };
        let (mut job, mut canceled) = (job.on_event(record).into_future(), pin!(self.canceled()));
        let reply = poll_fn(|cx| match job.as_mut().poll(cx) {
            // Until the delegate has named its task, there is nothing to cancel it by.
            Poll::Pending if recorded.load(Ordering::Relaxed) => {
                canceled.as_mut().poll(cx).map(|()| None)
            }
            polled => polled.map(Some),
        });
        let reply = reply.await.ok_or_else(crate::turn::journal::closed)??;
        if let SendMessageResponse::Task(task) = &reply
            && task.status.state.is_terminal()
        {
            (self.journal).change_notes(|notes| notes.delegates.mark_ended(agent, &task.id));
        }
        Ok(reply)
    }
}

async fn find(runtime: &Runtime, agent: &str) -> Result<Client> {
    let missing = || Error::internal("to delegate, call `delegates` on the server's builder");
    let find = runtime
        .settings
        .find_delegate
        .as_ref()
        .ok_or_else(missing)?;
    find(agent.to_owned()).await
}

/// The same content, without the ids that belong to the other conversation.
fn passed_on(message: Message) -> Message {
    Message {
        metadata: message.metadata,
        extensions: message.extensions,
        ..message.parts.into()
    }
}

/// What tells one question from the next.
fn question_id(status: &TaskStatus) -> String {
    match (&status.message, status.timestamp) {
        (Some(question), _) => question.message_id.as_str().to_owned(),
        (None, asked_at) => asked_at.map(|time| time.to_string()).unwrap_or_default(),
    }
}

/// The hash may differ in another build, whose rerun then delegates afresh.
fn digest(message: &Message) -> u64 {
    let content = Message {
        message_id: Default::default(),
        ..message.clone()
    };
    let mut hasher = DefaultHasher::new();
    content.to_json().hash(&mut hasher);
    hasher.finish()
}
