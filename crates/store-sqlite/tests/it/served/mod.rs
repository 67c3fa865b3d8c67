//! Durable stores under real servers. The PostgreSQL store's tests run these too.

pub(crate) mod format_1;
pub(crate) mod replicas;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use a2akit_client::Client;
use a2akit_core::{
    BoxFuture, Caller, Context, Fetch, Handler, Message, Request, Response, Result,
    SendMessageConfiguration, SendMessageRequest, SendMessageResponse, StreamResponse, Task,
    TaskPushNotificationConfig, TaskState, from_json,
};
use a2akit_server::Server;
use a2akit_store::Scope;
use a2akit_store::sql::SqlStore;
use a2akit_store::suite::Draft;
use bytes::Bytes;

/// Stands for every webhook's receiver.
#[derive(Default)]
struct Posts(Mutex<Vec<http::Request<Bytes>>>);

impl Posts {
    /// The states that have been posted of a task, in order.
    fn states(&self, task: &Task) -> Vec<TaskState> {
        let read = |post: &http::Request<Bytes>| {
            from_json::<StreamResponse>(str::from_utf8(post.body()).unwrap()).unwrap()
        };
        let posts = self.0.lock().unwrap();
        let events = (posts.iter().map(read)).filter(|event| event.task_id() == Some(&task.id));
        (events.filter_map(|event| Some(event.status()?.state))).collect()
    }
}

impl Fetch for Posts {
    fn fetch(&self, post: http::Request<Bytes>) -> BoxFuture<'_, Result<http::Response<Bytes>>> {
        self.0.lock().unwrap().push(post);
        Box::pin(async { Ok(http::Response::default()) })
    }
}

struct SignedIn(Server, Arc<Caller>);

impl Handler for SignedIn {
    fn call(&self, request: Request, mut context: Context) -> BoxFuture<'_, Result<Response>> {
        context.caller = Some(self.1.clone());
        self.0.call(request, context)
    }
}

fn client(server: &Server, owner: &str) -> Client {
    let handler = SignedIn(server.clone(), Arc::new(Caller::new(owner)));
    Client::new(server.card().clone(), handler)
}

fn webhook() -> TaskPushNotificationConfig {
    TaskPushNotificationConfig {
        id: "hook".into(),
        url: "https://receiver.example/hook".into(),
        token: "hush".into(),
        ..Default::default()
    }
}

fn at_once(message: impl Into<Message>) -> SendMessageRequest {
    SendMessageRequest {
        configuration: Some(SendMessageConfiguration {
            return_immediately: true,
            ..Default::default()
        }),
        ..message.into().into()
    }
}

async fn send(client: &Client, request: impl Into<SendMessageRequest>) -> Task {
    match client.send_message(request).await.unwrap() {
        SendMessageResponse::Task(task) => task,
        other => panic!("the reply is {other:?}"),
    }
}

pub(crate) async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let began = Instant::now();
    while !holds().await {
        assert!(began.elapsed().as_secs() < 30, "it never came that {what}");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

/// For a store that has tasks in the default namespace alone.
pub(crate) async fn check_namespaces(store: &SqlStore) {
    assert_eq!(store.namespaces().await.unwrap(), [""]);
    for (name, owner) in [("b", "ann"), ("a\0", "ann"), ("b", "bob")] {
        let other = store.clone().with_namespace(name);
        Draft::stored(&other, &Scope::new("", owner), "task").await;
    }
    assert_eq!(store.namespaces().await.unwrap(), ["", "a\0", "b"]);
}
