//! Calling a server with no binding in between, and a receiver for its webhooks.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use a2akit_core::{
    BoxFuture, Caller, Context, EventStream, Fetch, Handler, Message, Payload, Request, Result,
    SendMessageConfiguration, SendMessageRequest, StreamResponse, Task, TaskId,
    TaskPushNotificationConfig, TaskState, from_json,
};
use a2akit_server::Server;
use bytes::Bytes;
use tokio::time::Instant;

#[derive(Clone)]
pub(crate) struct User {
    pub(crate) server: Server,
    pub(crate) context: Context,
}

impl User {
    pub(crate) fn of(server: Result<Server>) -> Self {
        Self {
            server: server.unwrap(),
            context: Context::default(),
        }
    }

    pub(crate) fn named(&self, name: &str) -> Self {
        let mut user = self.clone();
        user.context.caller = Some(Arc::new(Caller::new(name)));
        user
    }

    pub(crate) async fn call(&self, request: Request) -> Result<Payload> {
        Ok(self
            .server
            .call(request, self.context.clone())
            .await?
            .payload)
    }

    pub(crate) async fn send(&self, request: impl Into<SendMessageRequest>) -> Result<Task> {
        self.task(Request::SendMessage(request.into())).await
    }

    /// Sends without waiting for the task to settle.
    pub(crate) async fn start(&self, request: impl Into<SendMessageRequest>) -> TaskId {
        let mut request = request.into();
        let configuration = request.configuration.get_or_insert_default();
        configuration.return_immediately = true;
        self.send(request).await.unwrap().id
    }

    pub(crate) async fn get(&self, id: &TaskId) -> Task {
        self.task(Request::GetTask(id.into())).await.unwrap()
    }

    pub(crate) async fn state(&self, id: &TaskId) -> TaskState {
        self.get(id).await.status.state
    }

    pub(crate) async fn cancel(&self, id: &TaskId) -> Result<Task> {
        self.task(Request::CancelTask(id.into())).await
    }

    pub(crate) async fn subscribe(&self, id: &TaskId) -> Result<EventStream> {
        self.stream(Request::SubscribeToTask(id.into())).await
    }

    pub(crate) async fn stream(&self, request: Request) -> Result<EventStream> {
        match self.call(request).await? {
            Payload::Stream(events) => Ok(events),
            payload => panic!("expected a stream: {payload:?}"),
        }
    }

    async fn task(&self, request: Request) -> Result<Task> {
        match self.call(request).await? {
            Payload::SentTask(task) | Payload::Task(task) => Ok(task.into_task()),
            payload => panic!("expected a task: {payload:?}"),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Post {
    pub(crate) at: Instant,
    pub(crate) head: http::request::Parts,
    pub(crate) event: StreamResponse,
    pub(crate) accepted: bool,
}

/// Takes the posts to `/hook`, answering as its script says. Any other path never answers.
#[derive(Clone)]
pub(crate) struct Receiver {
    posts: Arc<Mutex<Vec<Post>>>,
    script: fn(usize) -> u16,
}

impl Receiver {
    /// `script` gets the number of earlier posts, and gives the status. A 429 asks for 90 seconds.
    pub(crate) fn answering(script: fn(usize) -> u16) -> Self {
        Self {
            posts: Arc::default(),
            script,
        }
    }

    pub(crate) fn posts(&self) -> Vec<Post> {
        self.posts.lock().unwrap().clone()
    }

    /// The accepted posts, a word for each.
    pub(crate) fn outline(&self) -> String {
        let word = |post: Post| match post.event {
            StreamResponse::ArtifactUpdate(update) => update.artifact.text().trim().to_owned(),
            other => format!("{:?}", other.status().unwrap().state),
        };
        let accepted = self.posts().into_iter().filter(|post| post.accepted);
        accepted.map(word).collect::<Vec<_>>().join(" ")
    }
}

impl Fetch for Receiver {
    fn fetch(&self, request: http::Request<Bytes>) -> BoxFuture<'_, Result<http::Response<Bytes>>> {
        let (head, body) = request.into_parts();
        if head.uri.path() != "/hook" {
            return Box::pin(std::future::pending());
        }
        let mut posts = self.posts.lock().unwrap();
        let status = (self.script)(posts.len());
        posts.push(Post {
            at: Instant::now(),
            head,
            event: from_json(str::from_utf8(&body).unwrap()).unwrap(),
            accepted: status == 200,
        });
        let mut reply = http::Response::builder().status(status);
        if status == 429 {
            reply = reply.header("retry-after", "90");
        }
        Box::pin(std::future::ready(Ok(reply.body(Bytes::new()).unwrap())))
    }
}

pub(crate) fn config(path: &str) -> TaskPushNotificationConfig {
    TaskPushNotificationConfig {
        id: path.into(),
        url: format!("http://127.0.0.1/{path}"),
        ..Default::default()
    }
}

pub(crate) fn hooked(message: impl Into<Message>) -> SendMessageRequest {
    SendMessageRequest {
        configuration: Some(SendMessageConfiguration {
            task_push_notification_config: Some(config("hook")),
            ..Default::default()
        }),
        ..SendMessageRequest::from(message)
    }
}

pub(crate) fn reason(task: &Task) -> String {
    task.status.message.as_ref().unwrap().text()
}

pub(crate) fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}
