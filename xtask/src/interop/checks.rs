//! What every client must be able to do with every demo agent.

use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::client::Client;
use super::expect::{
    artifact_text, completed_with, expect, expect_count, expect_ending, expect_error, in_state,
    items,
};
use super::http::{self, Webhook};
use super::peer::Version;
use super::{gaps, v03};

type Check = fn(&mut Client) -> Result<()>;

const CHECKS: [(&str, Check); 18] = [
    ("direct reply", direct_reply),
    ("echo", echo),
    ("binary file", binary_file),
    ("file by URL", file_by_url),
    ("streaming", streaming),
    ("chunk flags", chunk_flags),
    ("question", question),
    ("streamed question", streamed_question),
    ("unhappy endings", unhappy_endings),
    ("get", get),
    ("list", list),
    ("cancel", cancel),
    ("subscribe", subscribe),
    ("task not found", task_not_found),
    ("not cancelable", not_cancelable),
    ("webhook delivery", webhook_delivery),
    ("set webhook", set_webhook),
    ("list and delete webhooks", list_and_delete_webhooks),
];

/// Runs every check. One that is a known gap must fail, so that the list of gaps stays true.
pub(super) fn run(client: &mut Client) -> Result<String> {
    let (mut passed, mut notes, mut failures) = (0, String::new(), String::new());
    for (name, check) in CHECKS {
        if name == "list" && client.version == Version::V03 {
            continue; // The operation is new in 1.0.
        }
        match (check(client), gaps::find(client, name)) {
            (Ok(()), None) => passed += 1,
            (Err(_), Some(reason)) => notes += &format!("\nknown gap, {name}: {reason}"),
            (Ok(()), Some(_)) => failures += &format!("\n{name}: passes, but is a known gap"),
            (Err(error), None) => failures += &format!("\n{name}: {error:#}"),
        }
    }
    ensure!(failures.is_empty(), "{passed} checks passed{failures}");
    Ok(format!("{passed} checks{notes}"))
}

fn direct_reply(client: &mut Client) -> Result<()> {
    let pong = json!({"message": {"role": "ROLE_AGENT", "parts": [{"text": "pong"}]}});
    expect(&client.call("SendMessage", say("ping"))?, &pong)?;
    expect(&client.call("SendStreamingMessage", say("ping"))?, &pong)
}

fn echo(client: &mut Client) -> Result<()> {
    let parts = json!([
        {"text": "Grüße,\n\"世界\" 😀\u{2028}"},
        {"data": {"count": 3, "ratio": 0.25, "yes": true, "nested": {"list": ["a", 1]}}},
    ]);
    let mut request = request(&parts);
    let context = unique("context");
    request["message"]["contextId"] = json!(context);
    let task = send(client, request)?;
    expect(&task, &json!({"contextId": context}))?;
    expect(&task, &completed_with(&parts))
}

fn binary_file(client: &mut Client) -> Result<()> {
    // Every byte value; a length that needs padding; within the JavaScript servers' 100 kB.
    let bytes: Vec<u8> = (0..=u8::MAX).cycle().take(40_000).collect();
    let raw = BASE64_STANDARD.encode(bytes);
    let mut part = json!({"raw": raw, "mediaType": "image/png", "filename": "all.png"});
    let task = send(client, request(&json!([part])))?;
    forget_filename(client, &mut part);
    let expected = completed_with(&json!([part]));
    expect(&task, &expected)?;

    // An echo would hide an error that the way back undoes, so look at what the server holds.
    let method = match client.version {
        Version::V1 => "GetTask",
        Version::V03 => "tasks/get",
    };
    let get = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": {"id": task["id"]}});
    let mut held = http::post(client.server.address, client.version, &get)?["result"].take();
    if client.version == Version::V03 {
        held = v03::result("GetTask", held);
    }
    expect(&held, &expected).context("as the server holds it")
}

fn file_by_url(client: &mut Client) -> Result<()> {
    let url = format!("http://{}/a%20b.pdf?c=d", client.server.address);
    let mut part = json!({"url": url, "mediaType": "application/pdf", "filename": "a b.pdf"});
    let task = send(client, request(&json!([part])))?;
    forget_filename(client, &mut part);
    expect(&task, &completed_with(&json!([part])))
}

fn streaming(client: &mut Client) -> Result<()> {
    let events = client.stream("SendStreamingMessage", say("stream 50 0"))?;
    ensure!(events.iter().take(1).any(|event| event["task"].is_object()));
    expect_count(&events, 50)
}

fn chunk_flags(client: &mut Client) -> Result<()> {
    let events = client.stream("SendStreamingMessage", say("stream 3 0"))?;
    let chunks = events
        .iter()
        .filter_map(|event| event.get("artifactUpdate"));
    let flags = chunks.map(|chunk| json!([chunk["append"] == true, chunk["lastChunk"] == true]));
    let expected = json!([[false, false], [true, false], [true, true]]);
    expect(&flags.collect(), &expected)
}

fn question(client: &mut Client) -> Result<()> {
    let task = send(client, say("ask"))?;
    expect(&task, &in_state("INPUT_REQUIRED"))?;
    let done = send(client, answer(&task, "blue"))?;
    expect(&done, &json!({"id": task["id"]}))?;
    expect(&done, &completed_with(&json!([{"text": "blue"}])))
}

fn streamed_question(client: &mut Client) -> Result<()> {
    let events = client.stream("SendStreamingMessage", say("ask"))?;
    expect_ending(&events, "INPUT_REQUIRED")?;
    let events = client.stream("SendStreamingMessage", answer(&events[0]["task"], "blue"))?;
    expect(&json!(artifact_text(&events)), &json!("blue"))?;
    expect_ending(&events, "COMPLETED")
}

fn unhappy_endings(client: &mut Client) -> Result<()> {
    expect(&send(client, say("fail"))?, &in_state("FAILED"))?;
    expect(&send(client, say("reject"))?, &in_state("REJECTED"))
}

fn get(client: &mut Client) -> Result<()> {
    let question = send(client, say("ask"))?;
    let id = &send(client, answer(&question, "blue"))?["id"];
    let task = client.call("GetTask", json!({"id": id, "historyLength": 10}))?;
    expect(&task, &completed_with(&json!([{"text": "blue"}])))?;
    let first = json!({"role": "ROLE_USER", "parts": [{"text": "ask"}]});
    expect(&task["history"][0], &first)?;
    let task = client.call("GetTask", json!({"id": id, "historyLength": 1}))?;
    expect(&task, &json!({"history": [{}]}))
}

fn list(client: &mut Client) -> Result<()> {
    let context = unique("context");
    let mut sent = Vec::new();
    for _ in 0..3 {
        let mut request = say("hello");
        request["message"]["contextId"] = json!(context);
        sent.push(send(client, request)?["id"].to_string());
    }
    let mut query = json!({"contextId": context, "pageSize": 2, "status": "TASK_STATE_COMPLETED"});
    let first = client.call("ListTasks", query.clone())?;
    expect(&first, &json!({"tasks": [{}, {}], "totalSize": 3}))?;
    query["pageToken"] = first["nextPageToken"].clone();
    let second = client.call("ListTasks", query)?;
    expect(&second, &json!({"tasks": [{}]}))?;

    let tasks = items(&first["tasks"]).chain(items(&second["tasks"]));
    let mut listed: Vec<_> = tasks.map(|task| task["id"].to_string()).collect();
    listed.sort();
    sent.sort();
    expect(&json!(listed), &json!(sent))
}

fn cancel(client: &mut Client) -> Result<()> {
    let id = json!({"id": start(client, "sleep 20000")?});
    expect(
        &client.call("CancelTask", id.clone())?,
        &in_state("CANCELED"),
    )?;
    expect(&client.call("GetTask", id)?, &in_state("CANCELED"))
}

fn subscribe(client: &mut Client) -> Result<()> {
    // Long enough for the subscription to arrive in time on a busy machine.
    let id = start(client, "stream 3 800")?;
    expect_count(&client.stream("SubscribeToTask", json!({"id": id}))?, 3)
}

fn task_not_found(client: &mut Client) -> Result<()> {
    for method in ["GetTask", "CancelTask"] {
        let outcome = client.stream(method, json!({"id": "missing"}));
        expect_error(outcome, &["TaskNotFound", "-32001", "404", "NOT_FOUND"])?;
    }
    if client.version == Version::V1 {
        let outcome = client.stream("SubscribeToTask", json!({"id": "missing"}));
        expect_error(outcome, &["TaskNotFound"])?;
    }
    Ok(())
}

fn not_cancelable(client: &mut Client) -> Result<()> {
    let task = send(client, say("hello"))?;
    let outcome = client.stream("CancelTask", json!({"id": task["id"]}));
    // 0.3 fixes a code for JSON-RPC alone. The others are those of its SDKs, and of 1.0.
    let statuses = ["400", "409", "FAILED_PRECONDITION", "UNIMPLEMENTED"];
    expect_error(
        outcome,
        &[&["TaskNotCancelable", "-32002"], &statuses[..]].concat(),
    )
}

fn webhook_delivery(client: &mut Client) -> Result<()> {
    let (webhook, token, version) = (Webhook::bind()?, unique("token"), client.version);
    let mut request = say("sleep 100");
    let config = json!({"id": "hook", "url": webhook.url()?, "token": token});
    request["configuration"] = json!({"taskPushNotificationConfig": config});

    // Some servers deliver before they reply.
    let receiver = thread::spawn(move || {
        loop {
            let delivery = webhook.receive()?;
            let sent = delivery.header("X-A2A-Notification-Token");
            ensure!(sent == Some(&token), "the token is {sent:?}");
            let event = match version {
                Version::V1 => delivery.body,
                Version::V03 => v03::event(delivery.body),
            };
            if expect_ending(std::slice::from_ref(&event), "COMPLETED").is_ok() {
                let id = event.pointer("/task/id");
                return Ok(id.unwrap_or(&event["statusUpdate"]["taskId"]).clone());
            }
        }
    });
    let task = send(client, request)?;
    let id = receiver.join().expect("the receiver does not panic")?;
    expect(&id, &task["id"])
}

fn set_webhook(client: &mut Client) -> Result<()> {
    let (_webhook, config) = create_webhook(client)?;
    let key = json!({"taskId": config["taskId"], "id": config["id"]});
    expect(&client.call("GetTaskPushNotificationConfig", key)?, &config)
}

fn list_and_delete_webhooks(client: &mut Client) -> Result<()> {
    let (_webhook, config) = create_webhook(client)?;
    let task = json!({"taskId": config["taskId"]});
    let listed = client.call("ListTaskPushNotificationConfigs", task.clone())?;
    expect(&listed, &json!({"configs": [config]}))?;
    let key = json!({"taskId": config["taskId"], "id": config["id"]});
    client.call("DeleteTaskPushNotificationConfig", key)?;
    let listed = client.call("ListTaskPushNotificationConfigs", task)?;
    ensure!(items(&listed["configs"]).count() == 0, "left: {listed}");
    Ok(())
}

/// Registers a webhook on a waiting task, and gives what reading it back must show.
fn create_webhook(client: &mut Client) -> Result<(Webhook, Value)> {
    let (webhook, task) = (Webhook::bind()?, send(client, say("ask"))?);
    let config = json!({"taskId": task["id"], "id": "hook", "url": webhook.url()?});
    let mut request = config.clone();
    request["token"] = json!("secret");
    let created = client.call("CreateTaskPushNotificationConfig", request)?;
    expect(&created, &config)?;
    Ok((webhook, config))
}

fn forget_filename(client: &Client, part: &mut Value) {
    if let Some(part) = part
        .as_object_mut()
        .filter(|_| gaps::loses_filename(client))
    {
        part.remove("filename");
    }
}

fn send(client: &mut Client, request: Value) -> Result<Value> {
    Ok(client.call("SendMessage", request)?["task"].take())
}

/// Starts a task without waiting for it, and gives its id.
fn start(client: &mut Client, text: &str) -> Result<Value> {
    let mut request = say(text);
    request["configuration"] = json!({"returnImmediately": true});
    Ok(send(client, request)?["id"].take())
}

fn say(text: &str) -> Value {
    request(&json!([{"text": text}]))
}

fn answer(task: &Value, text: &str) -> Value {
    let mut request = say(text);
    request["message"]["taskId"] = task["id"].clone();
    request["message"]["contextId"] = task["contextId"].clone();
    request
}

fn request(parts: &Value) -> Value {
    json!({"message": {"messageId": unique("message"), "role": "ROLE_USER", "parts": parts}})
}

fn unique(prefix: &str) -> String {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    format!("{prefix}-{}", NEXT.fetch_add(1, Ordering::Relaxed))
}
