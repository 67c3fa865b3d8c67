//! Every operation on every binding, with no, wrong, a stranger's and the owner's credentials.

use a2akit::{
    Client, Error, ErrorKind, ListTaskPushNotificationConfigsRequest, ListTasksRequest, Message,
    Operation, Result, TaskId, TaskState, Version,
};

use super::support::{Running, WAYS, by_key, config, mount, waiting_task};

/// Does the operation to a task, and says what it learned.
async fn attempt(client: &Client, operation: Operation, task: &TaskId) -> Result<String> {
    let answer = Message::user("answer").with_task(task);
    Ok(match operation {
        Operation::SendMessage => client.send_message(answer).await?.text(),
        Operation::SendStreamingMessage => client
            .send_streaming_message(answer)
            .await?
            .finish()
            .await?
            .text(),
        Operation::GetTask => client.get_task(task).await?.status.state.to_string(),
        Operation::CancelTask => client.cancel_task(task).await?.status.state.to_string(),
        Operation::SubscribeToTask => {
            let first = client
                .subscribe_to_task(task)
                .await?
                .next()
                .await
                .unwrap()?;
            first.status().unwrap().state.to_string()
        }
        Operation::ListTasks => {
            let page = client.list_tasks(ListTasksRequest::default()).await?;
            let is_listed = page.tasks.iter().any(|listed| listed.id == *task);
            format!("{is_listed}, {}", page.total_size.min(1))
        }
        Operation::CreatePushConfig => client
            .create_push_config(config(task, "new"))
            .await?
            .id
            .to_string(),
        Operation::GetPushConfig => client.get_push_config(task, "hook").await?.id.to_string(),
        Operation::ListPushConfigs => {
            let list = ListTaskPushNotificationConfigsRequest {
                task_id: task.clone(),
                ..Default::default()
            };
            client
                .list_push_configs(list)
                .await?
                .configs
                .len()
                .to_string()
        }
        Operation::DeletePushConfig => {
            client.delete_push_config(task, "hook").await?;
            "deleted".to_owned()
        }
        Operation::GetExtendedAgentCard => {
            client.get_extended_agent_card().await?.skills[1].id.clone()
        }
    })
}

fn owners_result(operation: Operation) -> String {
    match operation {
        Operation::SendMessage | Operation::SendStreamingMessage => "answer".into(),
        Operation::GetTask | Operation::SubscribeToTask => TaskState::InputRequired.to_string(),
        Operation::CancelTask => TaskState::Canceled.to_string(),
        Operation::ListTasks => "true, 1".into(),
        Operation::CreatePushConfig => "new".into(),
        Operation::GetPushConfig => "hook".into(),
        Operation::ListPushConfigs => "1".into(),
        Operation::DeletePushConfig => "deleted".into(),
        Operation::GetExtendedAgentCard => "alice".into(),
    }
}

/// All that a caller can see of an error, apart from the id that it sent.
fn appearance(error: &Error, task: &TaskId) -> String {
    let (status, details) = (error.http_status(), error.details());
    format!("{status:?} {:?} {error} {details}", error.kind()).replace(task.as_str(), "ID")
}

#[tokio::test]
async fn only_the_owner_reaches_a_task() {
    let server = Running::agents(mount().auth(by_key())).await;
    for way in WAYS {
        let (owner, stranger) = (
            server.client(way, "alice").await,
            server.client(way, "bob").await,
        );
        let refused = [
            server.anonymous(way).await,
            server.client(way, "wrong").await,
        ];
        let exists = |it: &&Operation| way.1 == Version::V1_0 || **it != Operation::ListTasks;
        for &operation in Operation::ALL.iter().filter(exists) {
            let case = format!("{operation:?} over {way:?}");
            let task = waiting_task(&owner).await.id;
            owner
                .create_push_config(config(&task, "hook"))
                .await
                .unwrap();

            for client in &refused {
                let error = attempt(client, operation, &task).await.expect_err(&case);
                assert_eq!(error.kind(), ErrorKind::Unauthenticated, "{case}");
                assert_eq!(
                    error.challenges(),
                    [r#"ApiKey in="header", name="X-API-Key""#],
                    "{case}"
                );
            }

            let seen = attempt(&stranger, operation, &task).await;
            match operation {
                Operation::ListTasks => assert_eq!(seen.unwrap(), "false, 0", "{case}"),
                Operation::GetExtendedAgentCard => assert_eq!(seen.unwrap(), "bob", "{case}"),
                _ => {
                    let (seen, absent) = (seen.expect_err(&case), TaskId::random());
                    let missing = attempt(&stranger, operation, &absent).await.unwrap_err();
                    assert_eq!(seen.kind(), ErrorKind::TaskNotFound, "{case}");
                    assert_eq!(
                        appearance(&seen, &task),
                        appearance(&missing, &absent),
                        "{case}"
                    );
                }
            }

            let configs = attempt(&owner, Operation::ListPushConfigs, &task).await;
            assert_eq!(configs.unwrap(), "1", "{case}");
            let result = attempt(&owner, operation, &task).await.expect(&case);
            assert_eq!(result, owners_result(operation), "{case}");
        }
    }
}

#[tokio::test]
async fn another_owners_context_and_referenced_task_look_absent() {
    let server = Running::agents(mount().auth(by_key())).await;
    let task = waiting_task(&server.client(WAYS[0], "alice").await).await;
    let recall = || Message {
        reference_task_ids: vec![task.id.clone()],
        ..Message::user("recall").with_context(&task.context_id)
    };
    // The protobuf of 0.3 has no references.
    for way in &WAYS[..4] {
        for (name, count) in [("alice", 1), ("bob", 0)] {
            let reply = server.client(*way, name).await.send_message(recall()).await;
            let expected = format!("{count} earlier, {count} referenced");
            assert_eq!(reply.unwrap().text(), expected, "{way:?}");
        }
    }
    let list = ListTasksRequest {
        context_id: Some(task.context_id),
        ..Default::default()
    };
    let page = server
        .client(WAYS[0], "bob")
        .await
        .list_tasks(list)
        .await
        .unwrap();
    assert_eq!((page.tasks.len(), page.total_size), (0, 0));
}

#[tokio::test]
async fn anonymous_callers_see_neither_an_owners_task_nor_the_extended_card() {
    let server = Running::agents(mount().auth(by_key().allow_anonymous())).await;
    for way in WAYS {
        let task = waiting_task(&server.client(way, "alice").await).await;
        let anonymous = server.anonymous(way).await;
        let error = anonymous.get_task(&task.id).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TaskNotFound, "{way:?}");
        let error = anonymous.get_extended_agent_card().await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unauthenticated, "{way:?}");
    }
}

#[tokio::test]
async fn anonymous_callers_who_choose_one_short_context_do_not_meet_in_it() {
    let server = Running::agents(mount().auth(by_key().allow_anonymous())).await;
    let said = |text| Message::user(text).with_context("default");
    let (anonymous, alice) = (
        server.anonymous(WAYS[0]).await,
        server.client(WAYS[0], "alice").await,
    );
    for client in [&anonymous, &alice] {
        client.send_message(said("private")).await.unwrap();
    }
    let error = anonymous.send_message(said("recall")).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidParams, "{error}");
    let recalled = alice.send_message(said("recall")).await.unwrap();
    assert_eq!(recalled.text(), "1 earlier, 0 referenced");
}

#[tokio::test]
async fn no_cache_may_keep_what_one_caller_was_told() {
    let server = Running::agents(mount().auth(by_key())).await;
    for line in [
        "GET /tasks",
        "GET /tasks/absent",
        "GET /extendedAgentCard",
        "GET /v1/card",
    ] {
        let head = server
            .reply_head(line, "x-api-key: alice-key\r\n\r\n")
            .await;
        assert!(head.contains("cache-control: no-store"), "{line}: {head}");
    }
}
