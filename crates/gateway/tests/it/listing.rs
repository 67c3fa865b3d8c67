//! One caller's pages, out of everyone's.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use a2akit::{
    BoxFuture, Client, Context, ErrorKind, Handler, ListTasksRequest, Message, Mount, Payload,
    Request, Response, Result, Server, Task, TaskId, TaskState,
};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::support::*;

fn page(size: i32, token: &str) -> ListTasksRequest {
    ListTasksRequest {
        page_size: Some(size),
        page_token: token.to_owned(),
        ..Default::default()
    }
}

fn ids(tasks: Vec<Task>) -> Vec<TaskId> {
    tasks.into_iter().map(|task| task.id).collect()
}

#[tokio::test]
async fn pages_hold_the_callers_tasks_once_each_on_one_replica_or_several() {
    let server = demo_server();
    let others = Client::new(server.card().clone(), server.clone());
    let agent = agent(server).await;
    let (gateway, replica) = (run(guarding(&agent)).await, run(guarding(&agent)).await);
    let alice = gateway.client_as("alice", "").await;
    let elsewhere = replica.client_as("alice", "").await;
    let mut expected = Vec::new();
    // Runs of her own tasks, and gaps that are longer than a page of the agent's.
    for gap in [3, 0, 0, 0, 130, 0, 1, 99, 0, 0, 100, 2] {
        for _ in 0..gap {
            task(&others, "other").await;
        }
        expected.insert(0, task(&alice, "hers").await.id);
    }
    for size in [1, 4, 5, 12, 100] {
        for clients in [[&alice, &alice], [&alice, &elsewhere]] {
            let (mut token, mut listed) = (String::new(), Vec::new());
            for client in clients.iter().cycle() {
                let got = client.list_tasks(page(size, &token)).await.unwrap();
                assert_eq!((got.total_size, got.page_size), (12, size));
                assert_eq!(got.tasks.len(), (12 - listed.len()).min(size as usize));
                let is_plain = |task: &Task| task.artifacts.is_empty() && task.history.len() == 1;
                assert!(got.tasks.iter().all(is_plain));
                listed.extend(ids(got.tasks));
                token = got.next_page_token;
                assert_eq!(token.is_empty(), listed.len() == 12);
                if token.is_empty() {
                    break;
                }
            }
            assert_eq!(listed, expected, "in pages of {size}");
        }
    }

    let asked = task(&alice, "ask").await;
    let waiting = ListTasksRequest {
        status: Some(TaskState::InputRequired),
        ..Default::default()
    };
    assert_eq!(alice.list_tasks(waiting).await.unwrap().tasks, [asked]);
    for token in ["nonsense", "3.nonsense", "e30"] {
        refused(
            alice.list_tasks(page(1, token)).await,
            ErrorKind::InvalidParams,
        );
    }
}

#[tokio::test]
async fn a_replica_goes_on_after_a_task_that_has_changed_since() {
    let agent = agent(demo_server()).await;
    let (gateway, replica) = (run(guarding(&agent)).await, run(guarding(&agent)).await);
    let alice = gateway.client_as("alice", "").await;
    let older = task(&alice, "hi").await.id;
    // These end in later milliseconds than the one before.
    task(&gateway.client_as("bob", "").await, "sleep 2").await;
    let asked = task(&alice, "ask").await.id;
    let newer = task(&alice, "sleep 2").await.id;
    let first = alice.list_tasks(page(2, "")).await.unwrap();
    assert_eq!(ids(first.tasks), [newer, asked.clone()]);
    task(&alice, Message::user("blue").with_task(asked)).await;
    let alice = replica.client_as("alice", "").await;
    let second = alice.list_tasks(page(2, &first.next_page_token)).await;
    assert_eq!(ids(second.unwrap().tasks), [older]);
}

const TELLING: &str = "a task of somebody else ";

/// Its page tokens are revealing, its listings slow, and it counts the most that ran at once.
struct Lister {
    server: Server,
    running: AtomicUsize,
    most: Arc<AtomicUsize>,
}

impl Lister {
    async fn serve() -> (Running, Seen, Arc<AtomicUsize>) {
        let (server, seen, most) = (demo_server(), Seen::default(), Arc::default());
        let (card, running) = (server.card().clone(), AtomicUsize::new(0));
        let lister = Self {
            server,
            running,
            most: Arc::clone(&most),
        };
        (agent(Mount::new(seen.spy(lister), card)).await, seen, most)
    }
}

impl Handler for Lister {
    fn call(&self, mut request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        let Request::ListTasks(list) = &mut request else {
            return self.server.call(request, context);
        };
        list.page_token = list.page_token.replace(TELLING, "");
        Box::pin(async {
            let running = self.running.fetch_add(1, Ordering::SeqCst) + 1;
            self.most.fetch_max(running, Ordering::SeqCst);
            tokio::time::sleep(Duration::from_millis(10)).await;
            let mut response = self.server.call(request, context).await?;
            self.running.fetch_sub(1, Ordering::SeqCst);
            if let Payload::Tasks(page) = &mut response.payload
                && !page.next_page_token.is_empty()
            {
                page.next_page_token.insert_str(0, TELLING);
            }
            Ok(response)
        })
    }
}

#[tokio::test]
async fn a_token_hides_the_agents_and_gives_no_other_caller_its_place() {
    let (agent, seen, _) = Lister::serve().await;
    let gateway = run(guarding(&agent)).await;
    let alice = gateway.client_as("alice", "").await;
    let older = task(&alice, "hi").await.id;
    task(&alice, "hi").await;
    let token = alice.list_tasks(page(1, "")).await.unwrap().next_page_token;
    let decode = |text: &str| URL_SAFE_NO_PAD.decode(text).unwrap();
    let fields: serde_json::Value = serde_json::from_slice(&decode(&token)).unwrap();
    for layer in [decode(&token), decode(fields["sealed"].as_str().unwrap())] {
        assert!(!String::from_utf8_lossy(&layer).contains(TELLING));
    }
    let first_call = || std::mem::take(&mut *seen.0.lock().unwrap()).remove(0).1;
    first_call();

    let second = alice.list_tasks(page(1, &token)).await.unwrap();
    assert_eq!(ids(second.tasks), [older]);
    assert!(first_call().contains(TELLING));
    let bob = gateway.client_as("bob", "").await;
    refused(
        bob.list_tasks(page(1, &token)).await,
        ErrorKind::InvalidParams,
    );
    assert!(!first_call().contains(TELLING));
}

#[tokio::test]
async fn one_callers_listings_take_turns_at_the_agent() {
    let (agent, _, most) = Lister::serve().await;
    let gateway = run(guarding(&agent)).await;
    let alice = gateway.client_as("alice", "").await;
    let listings = (0..8).map(|_| alice.list_tasks(Default::default()));
    futures_util::future::try_join_all(listings).await.unwrap();
    assert_eq!(most.load(Ordering::SeqCst), 1);
}
