//! A page token, bare and in base64. It gives a page, or an error that names the field.
#![no_main]

use std::sync::LazyLock;

use a2akit::{
    BoxFuture, Client, Fetch, ListTaskPushNotificationConfigsRequest, ListTasksRequest, Result,
    SendMessageResponse, TaskId, TaskPushNotificationConfig, demo,
};
use a2akit_fuzz::block_on;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use bytes::Bytes;

static AGENT: LazyLock<(Client, TaskId)> = LazyLock::new(|| block_on(fill()).unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (agent, task_id) = &*AGENT;
    for token in [
        String::from_utf8_lossy(input).into(),
        URL_SAFE_NO_PAD.encode(input),
    ] {
        let tasks = block_on(agent.list_tasks(ListTasksRequest {
            page_size: Some(2),
            page_token: token.clone(),
            ..Default::default()
        }));
        let configs = block_on(
            agent.list_push_configs(ListTaskPushNotificationConfigsRequest {
                task_id: task_id.clone(),
                page_size: 2,
                page_token: token,
                ..Default::default()
            }),
        );
        for page in [
            tasks.map(|page| page.tasks.len()),
            configs.map(|page| page.configs.len()),
        ] {
            match page {
                Ok(length) => assert!(length <= 2),
                Err(error) => assert_eq!(error.violations()[0].field, "pageToken"),
            }
        }
    }
});

/// Five tasks, the last with five push configs.
async fn fill() -> Result<(Client, TaskId)> {
    let agent = Client::new(demo::card(), demo::builder().webhooks(Unsent).build()?);
    let mut task_id = TaskId::default();
    for _ in 0..5 {
        if let SendMessageResponse::Task(task) = agent.send_message("hello").await? {
            task_id = task.id;
        }
    }
    for id in ["a", "b", "c", "d", "e"] {
        let config = TaskPushNotificationConfig {
            id: id.into(),
            task_id: task_id.clone(),
            url: "http://127.0.0.1/hook".into(),
            ..Default::default()
        };
        agent.create_push_config(config).await?;
    }
    Ok((agent, task_id))
}

/// Posts nothing.
struct Unsent;

impl Fetch for Unsent {
    fn fetch(&self, _: http::Request<Bytes>) -> BoxFuture<'_, Result<http::Response<Bytes>>> {
        Box::pin(async { Ok(http::Response::default()) })
    }
}
