use a2akit::{AgentInterface, Client, ListTasksRequest, TaskState, demo};
use futures_util::{StreamExt, stream};
use tokio::net::TcpListener;

use super::proxy::Proxy;
use super::{chunks, numbers};
use crate::http::support::{Running, task_of};

const TASKS: usize = 1000;
/// Each takes four descriptors, and many systems give a process 1,024.
const AT_ONCE: usize = 50;

async fn every_task_assembles_exactly(binding: &str, most_bytes: u64) {
    let front = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", front.local_addr().unwrap());
    let agent = demo::builder().deduplicate().build().unwrap();
    let server = Running::start(a2akit::serve("127.0.0.1:0", agent.clone()).public_url(&url)).await;
    let proxy = Proxy::start(front, server.address, most_bytes, 6);
    let connector = a2akit::connector().binding(binding);
    let client = connector.connect(server.address.to_string()).await.unwrap();

    let job = async |index: usize| {
        let (count, mut shown) = (1 + index % 20, String::new());
        let job = client.delegate(format!("stream {count} {}", index % 8));
        let task = task_of(job.on_event(|event| shown += &chunks(event)).await);
        assert_eq!(task.status.state, TaskState::Completed);
        assert_eq!(task.artifacts.len(), 1);
        assert_eq!(task.artifacts[0].parts.len(), count);
        assert_eq!((task.text(), shown), (numbers(count), numbers(count)));
    };
    stream::iter(0..TASKS)
        .for_each_concurrent(AT_ONCE, job)
        .await;

    let direct = Client::new(agent.card().clone(), agent);
    let made = direct
        .list_tasks(ListTasksRequest::default())
        .await
        .unwrap();
    assert_eq!(made.total_size as usize, TASKS, "no send ran twice");
    assert!(proxy.cuts() >= 15, "only {} cuts", proxy.cuts());
    println!("{binding}: {} cuts", proxy.cuts());
}

#[tokio::test]
async fn on_json_rpc() {
    every_task_assembles_exactly(AgentInterface::JSONRPC, 24 << 10).await;
}

#[tokio::test]
async fn on_rest() {
    every_task_assembles_exactly(AgentInterface::REST, 24 << 10).await;
}

/// All the calls share one connection, so each cut breaks many of them.
#[tokio::test]
async fn on_grpc() {
    every_task_assembles_exactly(AgentInterface::GRPC, 64 << 10).await;
}
