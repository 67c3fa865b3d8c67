//! Servers that share a database and nothing else.

use std::sync::Arc;
use std::time::{Duration, Instant};

use a2akit_client::Client;
use a2akit_core::TaskState::{Canceled, Completed, Failed, InputRequired, Working};
use a2akit_core::{
    ErrorKind, ListTasksRequest, Message, StreamResponse, TaskPushNotificationConfig,
};
use a2akit_server::{Server, Turn, demo};
use a2akit_store::sql::SqlStore;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use super::{Posts, at_once, client, send, until, webhook};

struct Replicas {
    servers: Vec<Server>,
    posts: Arc<Posts>,
    /// A silent turn has heard that it was canceled.
    stopped: Arc<Notify>,
}

/// `open` gives a new handle on one empty database.
pub(crate) async fn run(mut open: impl AsyncFnMut() -> SqlStore) {
    let (posts, stopped) = (Arc::<Posts>::default(), Arc::<Notify>::default());
    let mut servers = Vec::new();
    for _ in 0..3 {
        let stopped = stopped.clone();
        let agent = move |turn: Turn| {
            let stopped = stopped.clone();
            async move {
                if turn.text() != "silent" {
                    return demo::agent(turn).await;
                }
                let task = turn.start().await?;
                task.canceled().await;
                stopped.notify_one();
                Ok(task.complete())
            }
        };
        let builder = Server::builder(demo::card(), agent).store(open().await);
        servers.push(
            builder
                .webhooks(posts.clone())
                .deduplicate()
                .build()
                .unwrap(),
        );
    }
    let replicas = Replicas {
        servers,
        posts,
        stopped,
    };
    replicas.get_and_list().await;
    replicas.subscribe_in_the_middle_of_a_stream().await;
    replicas.cancel_a_silent_agent().await;
    replicas.cancel_an_endless_stream().await;
    replicas.take_one_of_two_answers().await;
    replicas.manage_and_post_webhooks().await;
    replicas.take_a_repeated_message_once().await;
    replicas.tell_of_a_shutdown().await;
}

impl Replicas {
    fn clients(&self, owner: &str) -> [Client; 3] {
        [0, 1, 2].map(|replica| client(&self.servers[replica], owner))
    }

    async fn get_and_list(&self) {
        let [one, two, three] = self.clients("lister");
        let (first, second) = (send(&one, "a\0b").await, send(&two, "stream 3").await);
        assert_eq!(three.get_task(&first.id).await.unwrap().text(), "a\0b");
        let mut request = ListTasksRequest {
            page_size: Some(1),
            include_artifacts: Some(true),
            ..Default::default()
        };
        for (replica, task) in [(&three, &second), (&two, &first)] {
            let page = replica.list_tasks(request.clone()).await.unwrap();
            assert_eq!((page.tasks, page.total_size), (vec![task.clone()], 2));
            request.page_token = page.next_page_token;
        }
        let [stranger, ..] = self.clients("stranger");
        let refusal = stranger.get_task(&first.id).await.unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::TaskNotFound);
    }

    async fn subscribe_in_the_middle_of_a_stream(&self) {
        let [one, two, _] = self.clients("subscriber");
        let task = send(&one, at_once("stream 300 5")).await;
        let mut events = two.subscribe_to_task(&task.id).await.unwrap();
        let mut text = String::new();
        while let Some(event) = events.next().await {
            match &*event.unwrap() {
                StreamResponse::Task(task) => text += &task.text(),
                StreamResponse::ArtifactUpdate(new) => text += &new.artifact.text(),
                _ => {}
            }
        }
        assert_eq!(text, (0..300).map(|n| format!("{n} ")).collect::<String>());
        assert_eq!(events.task().unwrap().status.state, Completed);
    }

    async fn cancel_a_silent_agent(&self) {
        let [one, two, three] = self.clients("canceler");
        let mut quickest = Duration::MAX;
        // The best of three, since the machine may be busy.
        for _ in 0..3 {
            let task = send(&one, at_once("silent")).await;
            let watcher = three.subscribe_to_task(&task.id).await.unwrap();
            let canceled = two.cancel_task(&task.id).await.unwrap();
            let began = Instant::now();
            let heard = tokio::time::timeout(Duration::from_secs(10), self.stopped.notified());
            heard.await.unwrap();
            quickest = quickest.min(began.elapsed());
            assert_eq!(canceled.status.state, Canceled);
            assert_eq!(watcher.finish().await.unwrap(), canceled.into());
        }
        assert!(quickest < Duration::from_secs(1), "{quickest:?}");
    }

    async fn cancel_an_endless_stream(&self) {
        let [one, two, _] = self.clients("canceler");
        let mut events = (one.send_streaming_message("stream 1000000000 0").await).unwrap();
        events.next().await.unwrap().unwrap();
        let canceled = two.cancel_task(&events.task().unwrap().id).await.unwrap();
        assert_eq!(canceled.status.state, Canceled);
        assert_eq!(events.finish().await.unwrap(), canceled.into());
    }

    async fn take_one_of_two_answers(&self) {
        let [one, two, three] = self.clients("answerer");
        for _ in 0..10 {
            let task = send(&one, "ask").await;
            let answer = |text| Message::user(text).with_task(&task.id);
            let (yes, no) = tokio::join!(
                two.send_message(answer("yes")),
                three.send_message(answer("no"))
            );
            let (taken, refused) = if yes.is_ok() { (yes, no) } else { (no, yes) };
            assert_eq!(refused.unwrap_err().kind(), ErrorKind::UnsupportedOperation);
            assert_eq!(taken.unwrap(), one.get_task(&task.id).await.unwrap().into());
        }
    }

    async fn manage_and_post_webhooks(&self) {
        let [one, two, three] = self.clients("integrator");
        let task = send(&one, "ask").await;
        for id in ["kept", "removed"] {
            let config = TaskPushNotificationConfig {
                id: id.into(),
                task_id: task.id.clone(),
                ..webhook()
            };
            let created = two.create_push_config(config).await.unwrap();
            assert_eq!(three.get_push_config(&task.id, id).await.unwrap(), created);
        }
        (one.delete_push_config(&task.id, "removed").await).unwrap();
        assert_eq!(task.status.state, InputRequired);
        send(&three, Message::user("yes").with_task(&task.id)).await;
        let ended = async || self.posts.states(&task).contains(&Completed);
        until("the end was posted", ended).await;
        assert_eq!(self.posts.states(&task), [Working, Completed]);
    }

    async fn take_a_repeated_message_once(&self) {
        let clients = self.clients("repeater");
        for _ in 0..10 {
            let message = Message::user("sleep 20");
            let repeat = |client: Client| {
                let message = message.clone();
                async move { send(&client, message).await }
            };
            let tasks = JoinSet::from_iter(clients.clone().map(repeat))
                .join_all()
                .await;
            assert_eq!(tasks[0].text(), "done");
            assert!(tasks.iter().all(|task| *task == tasks[0]), "{tasks:?}");
        }
        let page = clients[0].list_tasks(Default::default()).await.unwrap();
        assert_eq!(page.total_size, 10);
    }

    async fn tell_of_a_shutdown(&self) {
        let [one, two, _] = self.clients("stayer");
        let task = send(&one, at_once("sleep 600000")).await;
        let mut events = two.subscribe_to_task(&task.id).await.unwrap();
        self.servers[0].shutdown(Duration::ZERO).await;
        while let Some(event) = events.next().await {
            event.unwrap();
        }
        assert_eq!(events.task().unwrap().status.state, Failed);
    }
}
