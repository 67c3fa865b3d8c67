//! Text, files and data, in both directions.

use a2akit_core::{Part, TaskState};
use a2akit_server::Turn;
use a2akit_trace::Lineage;
use serde_json::json;

use crate::host::*;

#[tokio::test]
async fn text_data_and_files_reach_the_agent_and_come_back() {
    let arguments = json!({
        "text": "Héllo\n",
        "data": {"seats": 2, "window": true},
        "files": [
            {"name": "dot.png", "media_type": "image/png", "base64": "AAEC\n/w=="},
            {"media_type": "audio/wav", "base64": "AQID"},
            {"name": "my scan.pdf", "media_type": "application/pdf", "base64": "JVBERg=="},
            {"name": "a.csv", "media_type": "text/csv", "text": "a,b\r\n"},
            {"name": "plan", "url": "https://files.example/plan"},
        ],
    });
    for revision in REVISIONS {
        let agent = demo();
        let host = Host::on(revision).join(bridge(&agent)).await;
        let result = call(&host, "demo", arguments.clone()).await;

        let received = &agent.get_task(task_id(&result)).await.unwrap().history[0].parts;
        let image = Part::raw(vec![0, 1, 2, 255]).with_filename("dot.png");
        assert_eq!(received[0], Part::text("Héllo\n"));
        assert_eq!(received[1], Part::data(arguments["data"].clone()));
        assert_eq!(received[2], image.with_media_type("image/png"));
        assert_eq!(
            received[6],
            Part::url("https://files.example/plan").with_filename("plan")
        );

        let content = &result["content"];
        assert_eq!(content[0], json!({"type": "text", "text": "Héllo\n"}));
        assert_eq!(content[1]["text"], r#"{"seats":2,"window":true}"#);
        assert_eq!(
            content[2],
            json!({"type": "image", "mimeType": "image/png", "data": "AAEC/w=="})
        );
        assert_eq!(
            content[3],
            json!({"type": "audio", "mimeType": "audio/wav", "data": "AQID"})
        );
        assert_eq!(content[4]["resource"]["blob"], "JVBERg==");
        assert_eq!(content[4]["resource"]["mimeType"], "application/pdf");
        assert!(
            content[4]["resource"]["uri"]
                .as_str()
                .unwrap()
                .ends_with("/my%20scan.pdf")
        );
        assert_eq!(content[5]["resource"]["text"], "a,b\r\n");
        let link =
            json!({"type": "resource_link", "uri": "https://files.example/plan", "name": "plan"});
        assert_eq!(content[6], link);
        assert_eq!(
            result["structuredContent"]["data"],
            json!([arguments["data"]])
        );
        assert_eq!(result["structuredContent"]["text"], "Héllo\n");
        assert_eq!(state(&result), "TASK_STATE_COMPLETED");
    }
}

#[tokio::test]
async fn chunks_are_one_block_and_artifacts_one_each() {
    let host = Host::on(CURRENT).join(bridge(&demo())).await;
    assert_eq!(first_text(&say(&host, "stream 3").await), "0 1 2 ");
    let content = &say(&host, "artifacts 2").await["content"];
    assert_eq!([&content[0]["text"], &content[1]["text"]], ["0 ", "1 "]);
}

#[tokio::test]
async fn a_direct_reply_has_no_task() {
    let host = Host::on(CURRENT).with_tasks().join(bridge(&demo())).await;
    let result = say(&host, "ping").await;
    assert_eq!(
        (first_text(&result), state(&result)),
        ("pong", "TASK_STATE_COMPLETED")
    );
    assert!(result["structuredContent"].get("taskId").is_none());
}

#[tokio::test]
async fn a_conversation_goes_on_in_its_context() {
    let count = |turn: Turn| async {
        let earlier = turn.earlier_tasks(10).await?.len();
        Ok(turn.start().await?.complete_with(earlier.to_string()))
    };
    let agent = agent(card("Counter", &["demo"]), count);
    let host = Host::on(CURRENT).join(bridge(&agent)).await;
    let context_id = say(&host, "one").await["structuredContent"]["contextId"].take();
    let again = json!({"text": "two", "context_id": context_id, "task_id": ""});
    assert_eq!(first_text(&call(&host, "demo", again).await), "1");
    assert_eq!(first_text(&say(&host, "three").await), "0");
}

#[tokio::test]
async fn a_failed_or_rejected_task_is_a_tool_error() {
    let host = Host::on(OLDEST).join(bridge(&demo())).await;
    let (failed, rejected) = (say(&host, "fail").await, say(&host, "reject").await);
    assert_eq!([&failed["isError"], &rejected["isError"]], [true, true]);
    assert_eq!(state(&failed), TaskState::Failed.to_string());
    assert_eq!(state(&rejected), TaskState::Rejected.to_string());
    assert_eq!(first_text(&rejected), "You asked me to reject this.");
}

#[tokio::test]
async fn the_trace_of_the_host_reaches_the_agent() {
    let tracer = agent(card("Tracer", &["demo"]), |turn: Turn| async {
        Ok(turn.reply(Lineage::current().trace_id().unwrap().to_string()))
    });
    let trace_id = "4bf92f3577b34da6a3ce929d0e0e4736";
    let mut traced = request("demo", json!({"text": "Hello"}));
    (traced.meta.get_or_insert_default())
        .set_traceparent(format!("00-{trace_id}-00f067aa0ba902b7-01"));
    let host = Host::on(CURRENT).join(bridge(&tracer)).await;
    assert_eq!(
        first_text(&json!(host.call_tool(traced).await.unwrap())),
        trace_id
    );
}
