//! Sending a message, and what comes of it.

use a2akit::{
    AgentResult, ErrorKind, GetTaskRequest, Message, Role, SendMessageRequest, SendMessageResponse,
    Server, TaskState, Turn,
};

use super::rig::{Gate, Route, answer, assert_kind, card, configured, history, next_state};

on_every_route!(
    a_blocking_send_gives_the_finished_task,
    a_direct_reply_leaves_no_task,
    return_immediately_gives_a_task_that_goes_on,
    the_task_finishes_after_its_caller_disconnects,
    an_error_or_a_panic_fails_the_task_with_a_neutral_message,
    a_rejection_says_why,
    a_message_to_a_working_task_is_refused_and_runs_nothing,
    a_message_to_an_ended_task_is_refused,
    a_clients_context_is_kept_and_passes_nothing_on,
    history_has_the_users_messages_and_superseded_statuses,
    the_agent_reads_earlier_and_referenced_tasks,
    the_agent_chooses_an_output_mode_with_wildcards,
    tenants_do_not_share_tasks,
);

async fn a_blocking_send_gives_the_finished_task(route: Route) {
    let rig = route.demo().await;
    let task = rig.task("hello").await;
    assert_eq!(task.status.state, TaskState::Completed);
    assert_eq!(task.text(), "hello");
    assert!(task.status.timestamp.is_some() && !task.context_id.is_empty());
    assert_eq!(task.history[0].task_id.as_ref(), Some(&task.id));
    assert_eq!(rig.get_task(&task.id).await.unwrap(), task);
}

async fn a_direct_reply_leaves_no_task(route: Route) {
    let rig = route.demo().await;
    let SendMessageResponse::Message(reply) = rig.send_message("ping").await.unwrap() else {
        panic!("expected a message");
    };
    assert_eq!((reply.text().as_str(), reply.role), ("pong", Role::Agent));
    assert!(reply.task_id.is_none() && reply.context_id.is_some());
    let listed = rig.list_tasks(Default::default()).await.unwrap();
    assert_eq!(listed.total_size, 0);
}

async fn return_immediately_gives_a_task_that_goes_on(route: Route) {
    let gate = Gate::new();
    let rig = route.serve(gate.agent()).await;
    let task = rig.start("go").await;
    assert!(!task.status.state.is_settled());
    gate.open();
    assert_eq!(rig.wait(&task.id).await.unwrap().text(), "done");
}

async fn the_task_finishes_after_its_caller_disconnects(route: Route) {
    let gate = Gate::new();
    let rig = route.serve(gate.agent()).await;
    let id = next_state(&mut rig.stream("go").await, TaskState::Working).await;
    let task = rig.get_task(&id).await.unwrap();
    assert_eq!(task.status.state, TaskState::Working);
    gate.open();
    assert_eq!(rig.wait(&id).await.unwrap().text(), "done");
}

async fn an_error_or_a_panic_fails_the_task_with_a_neutral_message(route: Route) {
    let rig = route.demo().await;
    for command in ["fail", "panic"] {
        let status = rig.task(command).await.status;
        assert_eq!(status.state, TaskState::Failed);
        let said = status.message.unwrap().text();
        assert_eq!(said, "The agent ran into an error.");
    }
    assert_eq!(rig.task("still here").await.text(), "still here");
}

async fn a_rejection_says_why(route: Route) {
    let status = route.demo().await.task("reject").await.status;
    assert_eq!(status.state, TaskState::Rejected);
    assert_eq!(status.message.unwrap().role, Role::Agent);
}

async fn a_message_to_a_working_task_is_refused_and_runs_nothing(route: Route) {
    let gate = Gate::new();
    let rig = route.serve(gate.agent()).await;
    let id = rig.start("go").await.id;
    let second = rig.send_message(answer(&id, "again")).await;
    assert_kind(second, ErrorKind::UnsupportedOperation);
    gate.open();
    let task = rig.wait(&id).await.unwrap();
    assert_eq!(task.artifacts.len(), 1);
    assert_eq!(history(&task), ["go"]);
}

async fn a_message_to_an_ended_task_is_refused(route: Route) {
    let rig = route.demo().await;
    let task = rig.task("hello").await;
    let late = rig.send_message(answer(&task.id, "more")).await;
    assert_kind(late, ErrorKind::UnsupportedOperation);
    assert_eq!(rig.get_task(&task.id).await.unwrap(), task);
}

async fn a_clients_context_is_kept_and_passes_nothing_on(route: Route) {
    let rig = route.demo().await;
    let first = rig
        .task(Message::user("one").with_context("mine/é 1"))
        .await;
    let second = rig
        .task(Message::user("two").with_context("mine/é 1"))
        .await;
    assert_eq!(first.context_id.as_str(), "mine/é 1");
    assert_eq!(second.context_id, first.context_id);
    assert_ne!(second.id, first.id);
    assert_eq!(history(&second), ["two"]);
    assert_eq!(second.text(), "two");
}

async fn history_has_the_users_messages_and_superseded_statuses(route: Route) {
    async fn agent(turn: Turn) -> AgentResult {
        let task = turn.start().await?;
        task.progress("first").await?;
        task.progress("second").await?;
        Ok(task.complete_with("last"))
    }
    let rig = route.serve(Server::builder(card(), agent)).await;
    let task = rig.task("go").await;
    assert_eq!(history(&task), ["go", "first", "second"]);
    assert_eq!(task.status.message.unwrap().text(), "last");

    let cases: [(i32, &[&str]); 3] = [
        (0, &[]),
        (2, &["first", "second"]),
        (9, &["go", "first", "second"]),
    ];
    for (length, expected) in cases {
        let get = GetTaskRequest {
            history_length: Some(length),
            ..(&task.id).into()
        };
        assert_eq!(history(&rig.get_task(get).await.unwrap()), expected);
        let send = configured("go", |it| it.history_length = Some(length));
        assert_eq!(history(&rig.task(send).await), expected);
    }
}

async fn the_agent_reads_earlier_and_referenced_tasks(route: Route) {
    async fn agent(turn: Turn) -> AgentResult {
        let asked = |task: &a2akit::Task| task.history[0].text();
        let earlier: Vec<_> = turn.earlier_tasks(2).await?.iter().map(asked).collect();
        let named: Vec<_> = turn.referenced_tasks().await?.iter().map(asked).collect();
        let task = turn.start().await?;
        task.artifact(format!("{earlier:?} {named:?}")).await?;
        Ok(task.complete())
    }
    let rig = route.serve(Server::builder(card(), agent)).await;
    let elsewhere = rig.task("elsewhere").await;
    let talk = a2akit::ContextId::random();
    for text in ["a", "b", "c"] {
        rig.task(Message::user(text).with_context(&talk)).await;
    }
    let mut message = Message::user("d").with_context(&talk);
    message.reference_task_ids = vec![elsewhere.id, "unknown".into()];
    assert_eq!(
        rig.task(message).await.text(),
        r#"["b", "c"] ["elsewhere"]"#
    );
}

async fn the_agent_chooses_an_output_mode_with_wildcards(route: Route) {
    async fn agent(turn: Turn) -> AgentResult {
        let mode = turn.choose_output_mode(&["text/plain", "image/png"])?;
        Ok(turn.reply(mode))
    }
    let rig = route.serve(Server::builder(card(), agent)).await;
    let accepting = |modes: &[&str]| {
        let modes = modes.iter().map(|&mode| mode.to_owned()).collect();
        rig.send_message(configured("draw", |it| it.accepted_output_modes = modes))
    };
    assert_eq!(accepting(&[]).await.unwrap().text(), "text/plain");
    let best_first = accepting(&["audio/ogg", "IMAGE/*", "*/*"]).await;
    assert_eq!(best_first.unwrap().text(), "image/png");
    let none = accepting(&["audio/*"]).await;
    assert_kind(none, ErrorKind::ContentTypeNotSupported);
}

async fn tenants_do_not_share_tasks(route: Route) {
    let rig = route.demo().await;
    let send = SendMessageRequest {
        tenant: "north".into(),
        .."hello".into()
    };
    let id = rig.task(send).await.id;
    let get = |tenant: &str| {
        rig.get_task(GetTaskRequest {
            tenant: tenant.into(),
            ..(&id).into()
        })
    };
    assert_eq!(get("north").await.unwrap().text(), "hello");
    assert_kind(get("south").await, ErrorKind::TaskNotFound);
    assert_kind(get("").await, ErrorKind::TaskNotFound);
}
