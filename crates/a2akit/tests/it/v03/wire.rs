//! 0.3 as bytes on the wire, with none of our own translation on the calling side.

use serde_json::{Value, json};

use super::support::{CARD_PATH, Running, demo_agent, json_of, post, rpc, tagged};

#[tokio::test]
async fn a_tutorial_client_posts_to_the_cards_url_with_no_version() {
    let server = Running::start(demo_agent()).await;
    let card = server.get(CARD_PATH).await;
    let target = http::Request::post(card["url"].as_str().unwrap());
    let reply = json_of(&post(target, &rpc("message/send", tagged("Hello"))).await);
    let task = &reply["result"];
    assert_eq!(
        (&task["kind"], &task["status"]["state"]),
        (&json!("task"), &json!("completed"))
    );
    assert_eq!(
        task["artifacts"][0]["parts"],
        json!([{"kind": "text", "text": "Hello"}])
    );
    assert_eq!(task["history"][0]["role"], "user");
}

#[tokio::test]
async fn only_the_last_event_of_a_stream_is_final() {
    let server = Running::start(demo_agent()).await;
    for (text, state) in [("stream 2", "completed"), ("ask", "input-required")] {
        let reply = server.post("/", &rpc("message/stream", tagged(text))).await;
        let lines = str::from_utf8(reply.body()).unwrap().lines();
        let mut events: Vec<_> = (lines.filter_map(|line| line.strip_prefix("data:")))
            .map(|data| serde_json::from_str::<Value>(data).unwrap()["result"].take())
            .collect();
        let last = events.pop().unwrap();
        assert_eq!(events[0]["kind"], "task");
        assert!(events.iter().all(|event| event["final"] != true));
        assert_eq!(last["kind"], "status-update");
        assert_eq!(
            (&last["final"], &last["status"]["state"]),
            (&json!(true), &json!(state))
        );
    }
}

#[tokio::test]
async fn a_json_rpc_send_waits_unless_it_says_otherwise() {
    let server = Running::start(demo_agent()).await;
    let mut params = tagged("sleep 20");
    params["configuration"] = json!({"acceptedOutputModes": []});
    assert_eq!(
        server.call("message/send", params).await["status"]["state"],
        "completed"
    );
    let mut params = tagged("sleep 600000");
    params["configuration"] = json!({"blocking": false});
    let id = &server.call("message/send", params).await["id"];
    let canceled = server.call("tasks/cancel", json!({"id": id})).await;
    assert_eq!(canceled["status"]["state"], "canceled");
}

#[tokio::test]
async fn rest_has_the_protos_spelling_under_v1() {
    let server = Running::start(demo_agent()).await;
    let message = json!({"messageId": "m1", "role": "ROLE_USER", "content": [{"text": "ask"}]});
    let sent = json_of(
        &server
            .post("/v1/message:send", &json!({"message": message}))
            .await,
    );
    assert_eq!(sent["task"]["history"][0]["content"], message["content"]);
    let path = format!("/v1/tasks/{}:cancel", sent["task"]["id"].as_str().unwrap());
    let canceled = json_of(&server.post(&path, &json!({})).await);
    assert_eq!(canceled["status"]["state"], "TASK_STATE_CANCELLED");

    let error = server.get("/v1/tasks/missing").await;
    assert_eq!(
        (&error["code"], &error["type"]),
        (&json!(-32001), &json!("TaskNotFoundError"))
    );
}

#[tokio::test]
async fn a_method_is_not_served_under_the_other_versions_header() {
    let server = Running::start(demo_agent()).await;
    for (method, version) in [("tasks/get", "1.0"), ("GetTask", "0.3")] {
        let target = http::Request::post(&server.url).header("a2a-version", version);
        let reply = json_of(&post(target, &rpc(method, json!({"id": "missing"}))).await);
        assert_eq!(reply["error"]["code"], -32601, "{reply}");
    }
}

#[tokio::test]
async fn a_bad_part_is_invalid_params() {
    let server = Running::start(demo_agent()).await;
    for part in [
        json!({"kind": "text"}),
        json!({"kind": "text", "text": "a", "data": {}}),
        json!({"kind": "file", "file": {"bytes": "!"}}),
        json!({"kind": "file", "file": {"bytes": "AA==", "uri": "https://files.example"}}),
    ] {
        let mut params = tagged("");
        params["message"]["parts"] = json!([part]);
        let reply = json_of(&server.post("/", &rpc("message/send", params)).await);
        assert_eq!(reply["error"]["code"], -32602, "{reply}");
    }
}
