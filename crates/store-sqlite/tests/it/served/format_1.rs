//! What the fixtures of format 1 hold, and every later version must find in them.
//!
//! A server wrote three of ann's tasks in the namespace `agent`, and was then killed. The times at
//! which they fall due were set to the distant past or future, so that no clock matters.
//!
//! | Context and message id | Task |
//! |---|---|
//! | `ended` | Completed |
//! | `waiting` | Has a question, a checkpoint, and an encrypted webhook that has posted nothing |
//! | `running` | Has a chunk after its snapshot |

use std::sync::Arc;

use a2akit_core::TaskState::{Completed, Failed, InputRequired, Submitted, Working};
use a2akit_core::{ListTasksRequest, Message};
use a2akit_server::{AgentResult, Server, Turn, demo};
use a2akit_store::sql::SqlStore;

use super::{Posts, client, send, until};

const TEXT: &str = "é\0\n😀";

pub(crate) async fn check(store: SqlStore) {
    let store = store.with_namespace("agent");
    let posts = Arc::<Posts>::default();
    let builder = Server::builder(demo::card(), say_checkpoint).webhooks(posts.clone());
    let builder = builder.store(store.with_webhook_keys([[7; 32].into()]));
    let ann = client(&builder.deduplicate().build().unwrap(), "ann");
    let find = async |context: &str| {
        let request = ListTasksRequest {
            context_id: Some(context.into()),
            include_artifacts: Some(true),
            ..Default::default()
        };
        ann.list_tasks(request).await.unwrap().tasks.remove(0)
    };
    let all = ann.list_tasks(Default::default()).await.unwrap();
    assert_eq!((all.tasks.len(), all.total_size), (3, 3));

    let ended = find("ended").await;
    assert_eq!((ended.status.state, &*ended.text()), (Completed, TEXT));
    let mut again = Message::user("ended");
    again.message_id = "ended".into();
    assert_eq!(send(&ann, again).await, ended);

    let waiting = find("waiting").await;
    let answered = send(&ann, Message::user("yes").with_task(&waiting.id)).await;
    assert_eq!(answered.text(), TEXT);
    let states = [Submitted, Working, InputRequired, Working, Completed];
    until("all was posted", async || posts.states(&waiting) == states).await;
    let token = posts.0.lock().unwrap()[0].headers()["x-a2a-notification-token"].clone();
    assert_eq!(token, "hush");

    let has_failed = async || find("running").await.status.state == Failed;
    until("the running task failed", has_failed).await;
    assert_eq!(find("running").await.text(), TEXT);
}

async fn say_checkpoint(turn: Turn) -> AgentResult {
    let checkpoint: Option<String> = turn.checkpoint()?;
    let task = turn.start().await?;
    task.artifact(checkpoint.unwrap_or_default()).await?;
    Ok(task.complete())
}
