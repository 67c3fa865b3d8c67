//! Hosts that can show a form.

use std::time::Duration;

use a2akit_core::TaskState;
use a2akit_mcp::Bridge;
use rmcp::model::{CallToolResponse, ElicitResult, ElicitationAction};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::host::*;

#[tokio::test]
async fn each_question_is_a_form_within_one_call() {
    for revision in REVISIONS {
        let host = Host::on(revision).with_forms([typed("Ada"), typed("Byron")]);
        let host = host.join(bridge(&interviewer())).await;
        let done = say(&host, "Go").await;
        assert_eq!(
            (first_text(&done), state(&done)),
            ("Ada Byron", "TASK_STATE_COMPLETED")
        );
        let forms = host.service().forms.lock().unwrap();
        assert_eq!(
            [&forms[0]["message"], &forms[1]["message"]],
            ["First name?", "Last name?"]
        );
        assert_eq!(forms[0]["requestedSchema"]["required"], json!(["text"]));
    }
}

#[tokio::test]
async fn a_form_about_an_authorization_has_no_field_for_a_secret() {
    for revision in REVISIONS {
        let host = Host::on(revision).with_forms([ElicitResult::new(ElicitationAction::Accept)]);
        let host = host.join(bridge(&demo())).await;
        let done = say(&host, "auth").await;
        assert!(first_text(&done).contains("has been given"), "{done}");
        let forms = host.service().forms.lock().unwrap();
        assert_eq!(forms[0]["requestedSchema"]["properties"], json!({}));
    }
}

#[tokio::test]
async fn a_form_that_is_turned_down_leaves_the_question_open() {
    for revision in REVISIONS {
        for action in [ElicitationAction::Decline, ElicitationAction::Cancel] {
            let host = Host::on(revision.clone()).with_forms([ElicitResult::new(action)]);
            let host = host.join(bridge(&demo())).await;
            let asked = say(&host, "ask").await;
            assert_eq!(first_text(&asked), "What should I say back?");
            let answer = json!({"text": "blue", "task_id": task_id(&asked)});
            assert_eq!(first_text(&call(&host, "demo", answer).await), "blue");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_open_form_is_taken_down_at_the_wait() {
    let host = Host::on(OLDEST).with_forms([]).join(bridge(&demo())).await;
    let start = Instant::now();
    let asked = say(&host, "ask").await;
    assert_eq!(start.elapsed(), Bridge::DEFAULT_WAIT);
    assert_eq!(state(&asked), "TASK_STATE_INPUT_REQUIRED");
    sleep(Duration::from_secs(1)).await;
    assert_eq!(host.service().forms.lock().unwrap()[1], "taken down");
}

#[tokio::test(start_paused = true)]
async fn taking_the_call_back_during_a_form_cancels_the_task() {
    let agent = demo();
    let host = Host::on(OLDEST).with_forms([]).join(bridge(&agent)).await;
    let call = begin(&host, "demo", json!({"text": "ask"})).await;
    task_in(&agent, TaskState::InputRequired).await;
    call.cancel(None).await.unwrap();
    task_in(&agent, TaskState::Canceled).await;
}

#[tokio::test]
async fn a_round_trip_survives_a_restart_and_a_repeat_answers_nothing() {
    let (agent, first) = (interviewer(), request("demo", json!({"text": "Go"})));
    let ask = async |call| {
        let host = Host::on(CURRENT).with_forms([]).join(bridge(&agent)).await;
        match host.call_tool_once(call).await.unwrap() {
            CallToolResponse::InputRequired(asked) => asked,
            other => panic!("{other:?}"),
        }
    };
    let asked = ask(first.clone()).await;
    let (key, _) = asked.input_requests.unwrap().pop_first().unwrap();
    let again = (first.with_request_state(asked.request_state.unwrap()))
        .with_input_responses([(key, json!(typed("Ada")))].into());
    for _ in 0..2 {
        let (_, form) = ask(again.clone())
            .await
            .input_requests
            .unwrap()
            .pop_first()
            .unwrap();
        assert_eq!(json!(form)["params"]["message"], "Last name?");
    }
}
