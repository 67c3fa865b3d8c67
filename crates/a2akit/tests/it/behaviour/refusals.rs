//! Calls that cannot be answered.

use a2akit::Limits;
use a2akit::{
    AgentResult, ErrorKind, GetTaskRequest, ListTasksRequest, Message, Request, Role, Server,
    TaskPushNotificationConfig, Turn, demo,
};

use super::rig::{Route, answer, assert_field, assert_kind, card, configured};

on_every_route!(
    invalid_params_name_their_field,
    an_unknown_task_is_not_found_by_any_operation,
    what_the_card_does_not_claim_is_refused,
    an_extended_card_that_is_promised_and_missing_is_not_configured,
    an_internal_cause_is_not_sent,
    a_full_account_is_refused_until_a_task_ends,
);

async fn invalid_params_name_their_field(route: Route) {
    let rig = route.demo().await;
    let list = |change: fn(&mut ListTasksRequest)| {
        let mut request = ListTasksRequest::default();
        change(&mut request);
        rig.list_tasks(request)
    };
    assert_field(list(|it| it.page_size = Some(0)).await, "pageSize");
    assert_field(list(|it| it.page_size = Some(101)).await, "pageSize");
    assert_field(list(|it| it.page_token = "x!".into()).await, "pageToken");
    let negative = list(|it| it.history_length = Some(-1)).await;
    assert_field(negative, "historyLength");

    let send = |change: fn(&mut Message)| {
        let mut message = Message::user("hi");
        change(&mut message);
        rig.send_message(message)
    };
    assert_field(send(|it| it.parts.clear()).await, "message.parts");
    assert_field(send(|it| it.role = Role::Unspecified).await, "message.role");
    let unnamed = send(|it| it.message_id = "".into()).await;
    assert_field(unnamed, "message.messageId");
    let negative = configured("hi", |it| it.history_length = Some(-1));
    let negative = rig.send_message(negative).await;
    assert_field(negative, "configuration.historyLength");

    let get = GetTaskRequest {
        history_length: Some(-1),
        ..rig.task("hi").await.id.into()
    };
    assert_field(rig.get_task(get).await, "historyLength");
}

async fn an_unknown_task_is_not_found_by_any_operation(route: Route) {
    let rig = route.demo().await;
    for id in ["nothing", "a/b:c?d#e%2F é"] {
        let (id, not_found) = (&id.into(), ErrorKind::TaskNotFound);
        assert_kind(rig.subscribe(id).await, not_found);
        assert_kind(rig.get_task(id).await, not_found);
        assert_kind(rig.cancel_task(id).await, not_found);
        assert_kind(rig.send_message(answer(id, "hi")).await, not_found);
    }
}

async fn what_the_card_does_not_claim_is_refused(route: Route) {
    let mut card = card();
    card.capabilities.streaming = Some(false);
    let rig = route.serve(Server::builder(card, demo::agent)).await;
    let id = rig.task("ask").await.id;
    let unsupported = ErrorKind::UnsupportedOperation;
    let stream = rig.open(Request::SendStreamingMessage("hi".into())).await;
    assert_kind(stream, unsupported);
    assert_kind(rig.subscribe(&id).await, unsupported);
    assert_kind(rig.get_extended_agent_card().await, unsupported);

    let no_push = ErrorKind::PushNotificationNotSupported;
    let config = TaskPushNotificationConfig {
        task_id: id.clone(),
        url: "http://127.0.0.1:9/".into(),
        ..Default::default()
    };
    assert_kind(rig.create_push_config(config.clone()).await, no_push);
    assert_kind(rig.get_push_config(&id, "one").await, no_push);
    assert_kind(rig.delete_push_config(&id, "one").await, no_push);
    let list = a2akit::ListTaskPushNotificationConfigsRequest {
        task_id: id.clone(),
        ..Default::default()
    };
    assert_kind(rig.list_push_configs(list).await, no_push);
    let inline = configured("hi", |it| it.task_push_notification_config = Some(config));
    assert_kind(rig.send_message(inline).await, no_push);
}

async fn an_extended_card_that_is_promised_and_missing_is_not_configured(route: Route) {
    let mut card = card();
    card.capabilities.extended_agent_card = Some(true);
    let rig = route.serve(Server::builder(card, demo::agent)).await;
    let extended = rig.get_extended_agent_card().await;
    assert_kind(extended, ErrorKind::ExtendedAgentCardNotConfigured);
}

async fn an_internal_cause_is_not_sent(route: Route) {
    async fn agent(_: Turn) -> AgentResult {
        Err("the password is swordfish".into())
    }
    let rig = route.serve(Server::builder(card(), agent)).await;
    let error = assert_kind(rig.send_message("hi").await, ErrorKind::Internal);
    assert!(!format!("{error:?}").contains("swordfish"));
}

async fn a_full_account_is_refused_until_a_task_ends(route: Route) {
    let mut limits = Limits::default();
    limits.unfinished_tasks = 1;
    let rig = route.serve(demo::builder().limits(limits)).await;
    let id = rig.task("ask").await.id;
    let error = assert_kind(rig.send_message("hi").await, ErrorKind::ResourceExhausted);
    assert!(error.retry_after().is_some());
    rig.task(answer(&id, "blue")).await;
    assert_eq!(rig.task("hi").await.text(), "hi");
}
