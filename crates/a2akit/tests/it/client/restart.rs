use std::net::ToSocketAddrs;
use std::sync::Arc;
use std::time::Duration;

use a2akit::store::MemoryStore;
use a2akit::{AgentResult, ErrorKind, Server, TaskState, Turn, demo};

use super::{chunks, numbers};
use crate::http::support::{BINDINGS, Running, task_of};

async fn start(address: impl ToSocketAddrs, agent: Server) -> Running {
    Running::start(a2akit::serve(address, agent).grace(Duration::ZERO)).await
}

#[tokio::test]
async fn a_question_from_before_a_restart_is_answered_after_it() {
    for binding in BINDINGS {
        let store = Arc::new(MemoryStore::default());
        let agent = || demo::builder().shared_store(store.clone()).build().unwrap();
        let first = start("127.0.0.1:0", agent()).await;
        let (client, address) = (first.client(binding).await, first.address);
        let asked = task_of(client.send_message("ask").await);
        first.stop().await;

        let _second = start(address, agent()).await;
        let job = client
            .resume(asked.id)
            .on_question(|_| async { Ok("blue".into()) });
        assert_eq!(task_of(job.await).text(), "blue", "{binding}");
    }
}

#[tokio::test]
async fn a_send_right_after_a_restart_takes_a_new_connection() {
    for binding in BINDINGS {
        let first = start("127.0.0.1:0", demo::builder().build().unwrap()).await;
        let (client, address) = (first.client(binding).await, first.address);
        client.send_message("ping").await.unwrap();
        first.stop().await;
        let _second = start(address, demo::builder().build().unwrap()).await;
        let reply = client.send_message("ping").await;
        assert_eq!(reply.unwrap().text(), "pong", "{binding}");
    }
}

#[tokio::test]
async fn a_stream_misses_nothing_while_the_port_is_closed() {
    for binding in BINDINGS {
        let agent = demo::builder().build().unwrap();
        let first = start("127.0.0.1:0", agent.clone()).await;
        let (client, address) = (first.client(binding).await, first.address);
        let mut stream = client.send_streaming_message("stream 40 10").await.unwrap();
        let mut shown = String::new();
        while shown.is_empty() {
            shown += &chunks(&stream.next().await.unwrap().unwrap());
        }
        first.cut().await;
        let back_later = async {
            tokio::time::sleep(Duration::from_millis(100)).await;
            start(address, agent).await
        };
        let (_second, ()) = tokio::join!(back_later, async {
            while let Some(event) = stream.next().await {
                shown += &chunks(&event.unwrap());
            }
        });
        assert_eq!(shown, numbers(40), "{binding}");
    }
}

async fn finishes_when_run_again(turn: Turn) -> AgentResult {
    let is_rerun = turn.is_rerun();
    let task = turn.start().await?;
    if !is_rerun {
        task.artifact("0 ").await?;
        std::future::pending::<()>().await;
    }
    task.artifact("1 ").await?;
    Ok(task.complete())
}

#[tokio::test]
async fn a_stream_follows_its_task_to_the_next_server_or_says_that_it_is_lost() {
    let agent = |store: &Arc<MemoryStore>| {
        let builder = Server::builder(demo::card(), finishes_when_run_again);
        let builder = builder.shared_store(store.clone()).rerun_after_crash(1);
        builder.build().unwrap()
    };
    for binding in BINDINGS {
        for keeps_tasks in [true, false] {
            let store = Arc::default();
            let first = start("127.0.0.1:0", agent(&store)).await;
            let (client, address) = (first.client(binding).await, first.address);
            let mut stream = client.send_streaming_message("go").await.unwrap();
            while chunks(&stream.next().await.unwrap().unwrap()).is_empty() {}
            let id = stream.task().unwrap().id.clone();
            first.stop().await;

            let store = if keeps_tasks { store } else { Arc::default() };
            let _second = start(address, agent(&store)).await;
            let reply = stream.finish().await;
            if keeps_tasks {
                let task = task_of(reply);
                assert_eq!(task.status.state, TaskState::Completed, "{binding}");
                assert_eq!(task.artifacts.len(), 2);
            } else {
                let error = reply.unwrap_err();
                assert_eq!(error.kind(), ErrorKind::TaskNotFound, "{binding}");
                assert_eq!(error.metadata()["taskId"], id.as_str());
            }
        }
    }
}
