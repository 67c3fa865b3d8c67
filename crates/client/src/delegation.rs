//! One call that sees a job through.

use std::fmt;
use std::time::Duration;

use a2akit_core::{
    BoxFuture, CancelTaskRequest, Error, ErrorKind, Event, Message, Part, Result,
    SendMessageConfiguration, SendMessageRequest, SendMessageResponse, Task, TaskId, TaskState,
};
use tokio::time::timeout;

use crate::{Client, TaskStream};

/// How long a caller that has given up still waits to have the task canceled.
const CANCEL_WAIT: Duration = Duration::from_secs(5);

type Callback<'a> = Box<dyn FnMut(Task) -> BoxFuture<'a, Result<Answer>> + Send + 'a>;

/// A job for an agent. Awaiting it gives the agent's direct reply, or the task once it has ended,
/// in whichever state, or is waiting for something that no callback answers.
///
/// It streams or polls, whichever the agent supports, and outlasts cut connections and restarts as
/// a [`TaskStream`] does. An error names the task under `taskId` in its
/// [metadata](Error::metadata), for [`Client::resume`].
#[must_use = "a delegation does nothing until it is awaited"]
pub struct Delegation<'a> {
    client: Client,
    start: Start,
    options: Options<'a>,
}

/// What to do about a task that is waiting. Text, a part or a message converts into one to send.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// Send this message. It is addressed to the task and its context.
    Send(Message),
    /// Keep following the task: the matter is being settled out of band.
    Wait,
    /// Return the task as it is.
    Stop,
}

enum Start {
    Message(Box<SendMessageRequest>),
    Task(TaskId),
}

struct Options<'a> {
    on_event: Box<dyn FnMut(&Event) + Send + 'a>,
    on_question: Option<Callback<'a>>,
    on_authorization: Option<Callback<'a>>,
    max_rounds: u32,
    time_limit: Option<Duration>,
    cancel_on_give_up: bool,
}

/// A delegation under way. If it is dropped while it has a canceler, its task is canceled.
struct Job {
    stream: Option<TaskStream>,
    canceler: Option<Client>,
    /// What the answers take over from the first message.
    template: SendMessageRequest,
}

impl<'a> Delegation<'a> {
    /// Shows each event. The first one has the task's id, which is worth storing.
    pub fn on_event(mut self, show: impl FnMut(&Event) + Send + 'a) -> Self {
        self.options.on_event = Box::new(show);
        self
    }

    /// Answers the agent's questions. The question is the message of the task's status.
    pub fn on_question<F>(mut self, mut answer: impl FnMut(Task) -> F + Send + 'a) -> Self
    where
        F: Future<Output = Result<Answer>> + Send + 'a,
    {
        self.options.on_question = Some(Box::new(move |task| Box::pin(answer(task))));
        self
    }

    /// Answers the agent's requests for authorization.
    pub fn on_authorization<F>(mut self, mut answer: impl FnMut(Task) -> F + Send + 'a) -> Self
    where
        F: Future<Output = Result<Answer>> + Send + 'a,
    {
        self.options.on_authorization = Some(Box::new(move |task| Box::pin(answer(task))));
        self
    }

    /// Gives up, with [`ErrorKind::ResourceExhausted`], if the agent asks more often than this.
    /// The default is 16.
    pub fn max_rounds(mut self, rounds: u32) -> Self {
        self.options.max_rounds = rounds;
        self
    }

    /// Gives up, with [`ErrorKind::DeadlineExceeded`], after this long, callbacks included. There
    /// is no limit by default.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.options.time_limit = Some(limit);
        self
    }

    /// Asks the agent to cancel the task if the delegation fails or is dropped. By default the
    /// task goes on, and can be [resumed](Client::resume).
    pub fn cancel_on_give_up(mut self) -> Self {
        self.options.cancel_on_give_up = true;
        self
    }

    pub(crate) fn of_message(client: Client, send: SendMessageRequest) -> Self {
        Self::new(client, Start::Message(send.into()))
    }

    pub(crate) fn of_task(client: Client, id: TaskId) -> Self {
        Self::new(client, Start::Task(id))
    }

    fn new(client: Client, start: Start) -> Self {
        let options = Options {
            on_event: Box::new(|_| {}),
            on_question: None,
            on_authorization: None,
            max_rounds: 16,
            time_limit: None,
            cancel_on_give_up: false,
        };
        Self {
            client,
            start,
            options,
        }
    }

    async fn run(mut self) -> Result<SendMessageResponse> {
        let mut job = Job {
            stream: None,
            canceler: (self.options.cancel_on_give_up).then(|| self.client.clone()),
            template: SendMessageRequest::default(),
        };
        let stream = job.stream.insert(match self.start {
            Start::Task(id) => TaskStream::of_task(self.client, id),
            Start::Message(send) => {
                job.template = for_answers(&send);
                TaskStream::of_message(self.client, *send)
            }
        });
        let limit = self.options.time_limit.unwrap_or(Duration::MAX);
        let outcome = timeout(limit, self.options.converse(stream, &job.template)).await;
        let outcome = outcome.unwrap_or_else(|_| {
            let message = format!("the task did not settle within {limit:?}");
            Err(Error::new(ErrorKind::DeadlineExceeded, message).outbound())
        });
        job.conclude(outcome).await
    }
}

impl<'a> IntoFuture for Delegation<'a> {
    type Output = Result<SendMessageResponse>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.run())
    }
}

impl Options<'_> {
    async fn converse(
        &mut self,
        stream: &mut TaskStream,
        template: &SendMessageRequest,
    ) -> Result<()> {
        let mut rounds = 0;
        loop {
            stream.settle(&mut *self.on_event).await?;
            let Some(task) = stream.waiting_task() else {
                return Ok(());
            };
            let callback = match task.status.state {
                TaskState::AuthRequired => &mut self.on_authorization,
                _ => &mut self.on_question,
            };
            let Some(callback) = callback else {
                return Ok(());
            };
            if rounds == self.max_rounds {
                let message = format!("the agent is still asking after {rounds} rounds");
                return Err(Error::new(ErrorKind::ResourceExhausted, message).outbound());
            }
            rounds += 1;
            let (id, context_id) = (task.id.clone(), task.context_id.clone());
            match callback(task.clone()).await? {
                Answer::Stop => return Ok(()),
                Answer::Wait => stream.outwait(),
                Answer::Send(message) => stream.send(SendMessageRequest {
                    message: Message {
                        task_id: Some(id),
                        context_id: Some(context_id).filter(|id| !id.is_empty()),
                        ..message
                    },
                    ..template.clone()
                }),
            }
        }
    }
}

impl Job {
    async fn conclude(mut self, outcome: Result<()>) -> Result<SendMessageResponse> {
        if outcome.is_err()
            && let Some(cancel) = self.cancellation()
        {
            cancel.await;
        }
        let stream = self.stream.take().expect("a job has its stream until now");
        match (outcome, stream.task_id()) {
            (Ok(()), _) => stream.into_reply(),
            (Err(error), Some(id)) => Err(error.with_metadata("taskId", id.as_str())),
            (Err(error), None) => Err(error),
        }
    }

    fn cancellation(&mut self) -> Option<impl Future<Output = ()> + use<>> {
        let request = CancelTaskRequest {
            tenant: self.template.tenant.clone(),
            ..self.stream.as_ref()?.task_id()?.into()
        };
        let client = self.canceler.take()?.with_timeout(CANCEL_WAIT);
        Some(async move {
            if let Err(error) = client.cancel_task(request).await {
                tracing::warn!(%error, "could not cancel a task that was given up");
            }
        })
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if let Ok(runtime) = tokio::runtime::Handle::try_current()
            && let Some(cancel) = self.cancellation()
        {
            runtime.spawn(cancel);
        }
    }
}

/// The first message's webhook stays registered, so answers leave it out.
fn for_answers(first: &SendMessageRequest) -> SendMessageRequest {
    let kept = |configuration: &SendMessageConfiguration| SendMessageConfiguration {
        task_push_notification_config: None,
        ..configuration.clone()
    };
    SendMessageRequest {
        tenant: first.tenant.clone(),
        message: Message::default(),
        configuration: first.configuration.as_ref().map(kept),
        metadata: first.metadata.clone(),
    }
}

macro_rules! answer_from {
    ($($content:ty),*) => {$(
        impl From<$content> for Answer {
            fn from(content: $content) -> Self {
                Self::Send(Message::user(content))
            }
        }
    )*};
}

answer_from!(Message, Part, String, &str);

impl fmt::Debug for Delegation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Delegation").field("client", &self.client)).finish_non_exhaustive()
    }
}
