//! Streams and their subscribers.

use a2akit::{
    AgentResult, Artifact, Assembly, ErrorKind, EventStream, Server, StreamResponse, Task,
    TaskState, Turn,
};
use futures_util::future::join_all;

use super::rig::{Gate, Route, assert_kind, card, describe, next, next_state, outline};

on_every_route!(
    a_stream_is_the_task_then_its_events,
    a_direct_reply_is_a_stream_of_one,
    chunks_are_marked_and_an_unknown_artifact_is_created,
    a_lone_chunk_leaves_at_once,
    subscribers_who_join_at_any_time_assemble_the_same_task,
    a_finished_task_cannot_be_subscribed_to,
    a_hundred_thousand_chunks_reach_a_reader_that_stalls,
);

async fn a_stream_is_the_task_then_its_events(route: Route) {
    let events = outline(route.demo().await.stream("stream 2").await).await;
    let expected = "task Submitted|Working|artifact 0 |artifact 1 |Completed";
    assert_eq!(events.join("|"), expected);
}

async fn a_direct_reply_is_a_stream_of_one(route: Route) {
    let events = route.demo().await.stream("ping").await;
    assert_eq!(outline(events).await, ["message pong"]);
}

async fn chunks_are_marked_and_an_unknown_artifact_is_created(route: Route) {
    async fn agent(turn: Turn) -> AgentResult {
        let task = turn.start().await?;
        let chunk = |text: &str| Artifact {
            artifact_id: "story".into(),
            ..text.into()
        };
        task.append(chunk("a"), false).await?;
        task.append(chunk("b"), false).await?;
        task.append(chunk("c"), true).await?;
        Ok(task.complete())
    }
    let rig = route.serve(Server::builder(card(), agent)).await;
    let (mut events, mut marks) = (rig.stream("go").await, Vec::new());
    while let Some(event) = events.next().await {
        if let StreamResponse::ArtifactUpdate(update) = &*event.unwrap() {
            marks.push((update.append, update.last_chunk));
        }
    }
    assert_eq!(marks, [(false, false), (true, false), (true, true)]);
    assert_eq!(rig.task("go").await.text(), "abc");
}

async fn a_lone_chunk_leaves_at_once(route: Route) {
    async fn agent(turn: Turn) -> AgentResult {
        let task = turn.start().await?;
        task.stream_artifact("story").write("Once").await?;
        std::future::pending().await
    }
    let rig = route.serve(Server::builder(card(), agent)).await;
    let mut events = rig.stream("go").await;
    next_state(&mut events, TaskState::Working).await;
    assert_eq!(describe(&*next(&mut events).await), "artifact Once");
}

async fn subscribers_who_join_at_any_time_assemble_the_same_task(route: Route) {
    let enough = Gate::new();
    let until = enough.clone();
    let agent = move |turn: Turn| {
        let until = until.clone();
        async move {
            let task = turn.start().await?;
            let mut writer = task.stream_artifact("numbers");
            for number in 0..500 {
                writer.write(format!("{number} ")).await?;
                tokio::task::yield_now().await;
            }
            until.pass().await;
            Ok(task.complete())
        }
    };
    let rig = route.serve(Server::builder(card(), agent)).await;
    let id = rig.start("go").await.id;
    let mut subscribers = Vec::new();
    for _ in 0..25 {
        subscribers.push(assemble(rig.subscribe(&id).await.unwrap()));
    }
    drop(subscribers.swap_remove(3));
    enough.open();
    let assembled = join_all(subscribers).await;
    let task = rig.get_task(&id).await.unwrap();
    assert_eq!(task.text(), numbers(500));
    assert!(assembled.iter().all(|seen| *seen == task));
}

async fn a_finished_task_cannot_be_subscribed_to(route: Route) {
    let rig = route.demo().await;
    let id = rig.task("hello").await.id;
    assert_kind(rig.subscribe(&id).await, ErrorKind::UnsupportedOperation);
}

async fn a_hundred_thousand_chunks_reach_a_reader_that_stalls(route: Route) {
    let rig = route.demo().await;
    let mut events = rig.stream("stream 100000").await;
    let id = next_state(&mut events, TaskState::Working).await;
    let mut text = String::new();
    let mut read = |event: &StreamResponse| match event {
        StreamResponse::ArtifactUpdate(update) => text.push_str(&update.artifact.text()),
        other => assert_eq!(describe(other), "Completed"),
    };
    for _ in 0..10_000 {
        read(&*next(&mut events).await);
    }
    // The agent finishes while this reader reads nothing.
    let finished = a2akit::ListTasksRequest {
        status: Some(TaskState::Completed),
        ..Default::default()
    };
    while rig.list_tasks(finished.clone()).await.unwrap().total_size == 0 {}
    while let Some(event) = events.next().await {
        read(&event.unwrap());
    }
    assert!(text == numbers(100_000), "the stream of {id} is not whole");
}

async fn assemble(mut events: EventStream) -> Task {
    let StreamResponse::Task(task) = next(&mut events).await.into_inner() else {
        panic!("a task's stream starts with the task");
    };
    let mut assembly = Assembly::new(task);
    while let Some(event) = events.next().await {
        assembly.apply(&event.unwrap()).unwrap();
    }
    assembly.into_task()
}

fn numbers(count: usize) -> String {
    (0..count).map(|number| format!("{number} ")).collect()
}
