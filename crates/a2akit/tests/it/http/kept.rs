//! A task is kept in the encoding of the binding that it came by, and reads the same on all.

use a2akit::{
    AgentCard, AgentInterface, AgentResult, GetTaskRequest, ListTasksRequest, Message, Metadata,
    Part, Server, Turn, demo,
};
use serde_json::json;

use super::support::{BINDINGS, Running, task_of};

/// A double cannot hold it.
const LARGE: u64 = (1 << 53) + 1;

async fn serve(agent: a2akit::ServerBuilder) -> Running {
    Running::start(a2akit::serve("127.0.0.1:0", agent.build().unwrap())).await
}

#[tokio::test]
async fn every_binding_shows_the_same_with_any_history_and_with_no_artifacts() {
    async fn talkative(turn: Turn) -> AgentResult {
        let parts = turn.message().parts.clone();
        let task = turn.start().await?;
        task.progress("one").await?;
        task.progress("two").await?;
        task.artifact(parts).await?;
        Ok(task.complete_with("done"))
    }

    let parts = vec![Part::text("é".repeat(200)), Part::raw(vec![7; 5000])];
    for maker in BINDINGS {
        let server =
            serve(Server::builder(demo::card(), talkative).allow_anonymous_listing()).await;
        let made = task_of(server.client(maker).await.send_message(parts.clone()).await);
        assert_eq!((made.history.len(), &made.artifacts[0].parts), (3, &parts));
        for reader in BINDINGS {
            let client = server.client(reader).await;
            for length in 0..=4 {
                let mut shown = made.clone();
                shown.history.drain(..3_usize.saturating_sub(length));
                let history_length = Some(length as i32);
                let get = GetTaskRequest {
                    history_length,
                    ..(&made.id).into()
                };
                assert_eq!(client.get_task(get).await.unwrap(), shown);
                shown.artifacts.clear();
                let list = ListTasksRequest {
                    history_length,
                    ..Default::default()
                };
                assert_eq!(client.list_tasks(list).await.unwrap().tasks, [shown]);
            }
        }
    }
}

#[tokio::test]
async fn a_task_that_came_by_grpc_keeps_its_large_numbers_for_json_callers() {
    async fn numerate(turn: Turn) -> AgentResult {
        let (place, metadata) = (turn.text(), Metadata::from_iter([("n", LARGE)]));
        let task = turn.start().await?;
        let (mut artifact, mut message) = (a2akit::Artifact::from("a"), Message::agent("m"));
        match &*place {
            "data" => artifact.parts.push(Part::data(json!(LARGE))),
            "part" => artifact.parts[0].metadata = Some(metadata),
            "artifact" => artifact.metadata = Some(metadata),
            "status" => message.metadata = Some(metadata),
            _ => task.metadata(metadata).await?,
        }
        task.artifact(artifact).await?;
        Ok(task.complete_with(message))
    }

    let server = serve(Server::builder(AgentCard::new("n", "n"), numerate)).await;
    let grpc = server.client(AgentInterface::GRPC).await;
    let json = server.client(AgentInterface::REST).await;
    for place in ["data", "part", "artifact", "status", "task"] {
        let id = task_of(grpc.send_message(place).await).id;
        let task = serde_json::to_string(&json.get_task(&id).await.unwrap()).unwrap();
        assert!(task.contains(&LARGE.to_string()), "{task}");
    }
}
