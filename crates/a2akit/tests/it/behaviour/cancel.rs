//! Canceling a task.

use a2akit::{ErrorKind, Server, TaskState, Turn};

use super::rig::{Gate, Route, answer, assert_kind, card, next_state, outline};

on_every_route!(
    a_cancel_reaches_the_agent_and_every_stream,
    canceling_twice_gives_the_task,
    a_finished_task_is_not_cancelable,
    the_first_terminal_state_wins_and_everyone_sees_it,
);

async fn a_cancel_reaches_the_agent_and_every_stream(route: Route) {
    let told = Gate::new();
    let tell = told.clone();
    let agent = move |turn: Turn| {
        let tell = tell.clone();
        async move {
            let task = turn.start().await?;
            task.canceled().await;
            if task.artifact("too late").await.is_err() {
                tell.open();
            }
            Ok(task.complete())
        }
    };
    let rig = route.serve(Server::builder(card(), agent)).await;
    let mut sent = rig.stream("go").await;
    let id = next_state(&mut sent, TaskState::Working).await;
    let subscribed = rig.subscribe(&id).await.unwrap();

    let task = rig.cancel_task(&id).await.unwrap();
    assert_eq!(task.status.state, TaskState::Canceled);
    assert_eq!(outline(sent).await, ["Canceled"]);
    assert_eq!(outline(subscribed).await, ["task Working", "Canceled"]);
    told.pass().await;
    assert_eq!(rig.get_task(&id).await.unwrap(), task);
}

async fn canceling_twice_gives_the_task(route: Route) {
    let rig = route.demo().await;
    let id = rig.task("ask").await.id;
    let canceled = rig.cancel_task(&id).await.unwrap();
    assert_eq!(rig.cancel_task(&id).await.unwrap(), canceled);
    let late = rig.send_message(answer(&id, "blue")).await;
    assert_kind(late, ErrorKind::UnsupportedOperation);
}

async fn a_finished_task_is_not_cancelable(route: Route) {
    let rig = route.demo().await;
    let id = rig.task("hello").await.id;
    assert_kind(rig.cancel_task(&id).await, ErrorKind::TaskNotCancelable);
}

async fn the_first_terminal_state_wins_and_everyone_sees_it(route: Route) {
    let rig = route.demo().await;
    for chunks in (0..30).map(|round| 1 + round * round) {
        let mut events = rig.stream(format!("stream {chunks} 0")).await;
        let id = next_state(&mut events, TaskState::Working).await;
        let winner = match rig.cancel_task(&id).await {
            Ok(task) => task.status.state,
            refused => {
                assert_kind(refused, ErrorKind::TaskNotCancelable);
                TaskState::Completed
            }
        };
        let mut seen = outline(events).await;
        assert_eq!(seen.pop().unwrap(), format!("{winner:?}"));
        let task = rig.get_task(&id).await.unwrap();
        assert_eq!(task.status.state, winner);
        assert_eq!(task.text(), seen.concat().replace("artifact ", ""));
    }
}
