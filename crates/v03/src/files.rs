//! Keeping files off a route on which their bytes could be misread.

use a2akit_core::{
    BoxFuture, Content, Context, Error, ErrorKind, Event, EventStream, Handler, Message, Part,
    Payload, Request, Response, Result, StreamResponse, Task, TaskStatus, Version,
};
use futures_util::{StreamExt, stream};

use crate::Flavor;

/// Refuses a call or a reply that holds a file's bytes, unless the peer's flavor is known.
pub(crate) struct KnownFlavor<H> {
    inner: H,
    flavor: Flavor,
    is_server: bool,
}

impl<H: Handler> KnownFlavor<H> {
    /// In front of a handler that may also get 1.0's calls.
    pub(crate) fn serving(inner: H, flavor: Flavor) -> Self {
        Self {
            inner,
            flavor,
            is_server: true,
        }
    }

    /// In front of a client's REST or gRPC half.
    pub(crate) fn calling(inner: H, flavor: Flavor) -> Self {
        Self {
            is_server: false,
            ..Self::serving(inner, flavor)
        }
    }

    fn is_in_doubt(&self, context: &Context) -> bool {
        if !self.is_server {
            return self.flavor == Flavor::Auto;
        }
        context.version == Version::V0_3 && self.flavor.for_caller(&context.headers) == Flavor::Auto
    }

    async fn call_without_files(&self, request: Request, context: Context) -> Result<Response> {
        let is_server = self.is_server;
        if let Request::SendMessage(send) | Request::SendStreamingMessage(send) = &request
            && has_file(&send.message.parts)
        {
            let error = refusal("the message");
            return Err(if is_server { error } else { error.unsent() });
        }
        let mut response = self.inner.call(request, context).await?;
        let own = move |error: Error| if is_server { error } else { error.outbound() };
        match &response.payload {
            Payload::SentTask(task) | Payload::Task(task) => task.with_task(check_task),
            Payload::SentMessage(message) => check_reply(message),
            _ => Ok(()),
        }
        .map_err(own)?;
        if let Payload::Stream(events) = response.payload {
            // Nothing follows a refusal, or the reader would take the task to be whole.
            let checked = stream::unfold(Some(events), move |events| async move {
                let mut events = events?;
                let item = events.next().await?;
                let item = item.and_then(|event| check_event(&event).map_err(own).map(|()| event));
                let rest = item.is_ok().then_some(events);
                Some((item, rest))
            });
            response.payload = Payload::Stream(EventStream::new(checked.fuse()));
        }
        Ok(response)
    }
}

impl<H: Handler> Handler for KnownFlavor<H> {
    fn call(&self, request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        match self.is_in_doubt(&context) {
            true => Box::pin(self.call_without_files(request, context)),
            false => self.inner.call(request, context),
        }
    }

    fn admit<'a>(&'a self, context: &'a mut Context) -> BoxFuture<'a, Result<()>> {
        self.inner.admit(context)
    }
}

fn check_event(event: &Event) -> Result<()> {
    match &**event {
        StreamResponse::Task(task) => check_task(task),
        StreamResponse::Message(message) => check_reply(message),
        StreamResponse::StatusUpdate(update) => {
            refuse_task_if(status_has_file(&update.status), &update.task_id)
        }
        StreamResponse::ArtifactUpdate(update) => {
            refuse_task_if(has_file(&update.artifact.parts), &update.task_id)
        }
    }
}

fn check_reply(message: &Message) -> Result<()> {
    match has_file(&message.parts) {
        true => Err(refusal("the agent's reply")),
        false => Ok(()),
    }
}

fn check_task(task: &Task) -> Result<()> {
    let found = status_has_file(&task.status)
        || task.artifacts.iter().any(|made| has_file(&made.parts))
        || task.history.iter().any(|said| has_file(&said.parts));
    refuse_task_if(found, &task.id)
}

/// The id lets the caller fetch the result by another route.
fn refuse_task_if(found: bool, id: &str) -> Result<()> {
    match found {
        true => Err(refusal(&format!("the task {id:?}")).with_metadata("taskId", id)),
        false => Ok(()),
    }
}

fn status_has_file(status: &TaskStatus) -> bool {
    status.message.iter().any(|said| has_file(&said.parts))
}

/// An empty file is the same in both flavors.
fn has_file(parts: &[Part]) -> bool {
    (parts.iter()).any(|part| matches!(&part.content, Content::Raw(bytes) if !bytes.is_empty()))
}

fn refusal(holder: &str) -> Error {
    let message = format!(
        "{holder} has a file, which the SDKs encode differently on protocol 0.3's REST and gRPC; \
         use JSON-RPC or protocol 1.0, or set a2akit's 0.3 flavor to \"Python\" or \"JavaScript\""
    );
    Error::new(ErrorKind::ContentTypeNotSupported, message)
}
