//! Hosts that have nothing but tool calls.

use std::time::Duration;

use a2akit_client::Client;
use a2akit_core::{
    BoxFuture, Context, Error, ErrorKind, Handler, Request, Response, Result, TaskState,
};
use a2akit_mcp::Bridge;
use a2akit_server::{Turn, demo};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::host::*;

const SECOND: Duration = Duration::from_secs(1);

/// The demo agent with streams, and as one that has to be polled.
fn both_kinds() -> [Client; 2] {
    [demo(), Client::new(demo::card(), demo())]
}

#[tokio::test(start_paused = true)]
async fn a_question_is_a_result_and_the_answer_another_call() {
    for (text, waiting) in [("ask", "INPUT_REQUIRED"), ("auth", "AUTH_REQUIRED")] {
        for (revision, agent) in REVISIONS.into_iter().zip(both_kinds().iter().cycle()) {
            let host = Host::on(revision).join(bridge(agent)).await;
            let asked = say(&host, text).await;
            assert_eq!(state(&asked), format!("TASK_STATE_{waiting}"));
            assert_eq!(asked["isError"], false);
            let question = agent
                .get_task(task_id(&asked))
                .await
                .unwrap()
                .status
                .message;
            assert_eq!(first_text(&asked), question.unwrap().text());
            assert!(
                asked["content"][1]["text"]
                    .as_str()
                    .unwrap()
                    .contains(task_id(&asked))
            );

            let answer = json!({"text": "blue", "task_id": task_id(&asked)});
            let done = call(&host, "demo", answer).await;
            assert_eq!(
                (first_text(&done), state(&done)),
                ("blue", "TASK_STATE_COMPLETED")
            );
            assert_eq!(task_id(&done), task_id(&asked));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_long_job_returns_at_the_wait_and_is_followed_with_the_status_tool() {
    for agent in both_kinds() {
        let host = Host::on(OLDEST).join(bridge(&agent)).await;
        let start = Instant::now();
        let working = say(&host, "sleep 100000").await;
        assert_eq!(start.elapsed(), Bridge::DEFAULT_WAIT);
        assert_eq!(state(&working), "TASK_STATE_WORKING");

        let (look, id) = ("a2a_task_status", task_id(&working));
        let seen = call(&host, look, json!({"task_id": id})).await;
        assert_eq!(
            (state(&seen), start.elapsed()),
            ("TASK_STATE_WORKING", Bridge::DEFAULT_WAIT)
        );
        let seen = call(&host, look, json!({"task_id": id, "wait": true})).await;
        assert_eq!(
            (state(&seen), start.elapsed()),
            ("TASK_STATE_WORKING", 2 * Bridge::DEFAULT_WAIT)
        );
        let done = call(&host, look, json!({"task_id": id, "wait": true})).await;
        assert_eq!(
            (first_text(&done), state(&done)),
            ("done", "TASK_STATE_COMPLETED")
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_agent_that_says_nothing_is_an_error_at_the_wait() {
    let silent = agent(card("Silent", &["demo"]), |_: Turn| std::future::pending());
    for host in [Host::on(OLDEST), Host::on(CURRENT).with_tasks()] {
        let host = host.join(bridge(&silent).with_wait(3 * SECOND)).await;
        let start = Instant::now();
        let result = say(&host, "Hello").await;
        assert_eq!(
            (start.elapsed(), &result["isError"]),
            (3 * SECOND, &json!(true))
        );
        assert!(first_text(&result).contains("within 3s"), "{result}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_cancel_tool_stops_a_task_and_tells_of_one_that_had_ended() {
    let host = Host::on(OLDEST).join(bridge(&demo())).await;
    for (text, end) in [("sleep 100000", "CANCELED"), ("Hello", "COMPLETED")] {
        let task = json!({"task_id": task_id(&say(&host, text).await)});
        let result = call(&host, "a2a_task_cancel", task).await;
        assert_eq!(state(&result), format!("TASK_STATE_{end}"));
        assert_eq!(result["isError"], false);
    }
}

#[tokio::test(start_paused = true)]
async fn statuses_become_progress() {
    let steps = agent(card("Steps", &["demo"]), |turn: Turn| async {
        let task = turn.start().await?;
        for step in ["Reading", "Thinking", "Writing"] {
            task.progress(step).await?;
        }
        Ok(task.complete())
    });
    for revision in REVISIONS {
        let host = Host::on(revision).join(bridge(&steps)).await;
        say(&host, "Go").await;
        sleep(SECOND).await;
        let (counts, words): (Vec<_>, Vec<_>) =
            host.service().progress.lock().unwrap().drain(..).unzip();
        assert!(
            words.ends_with(&["Reading", "Thinking", "Writing"].map(String::from)),
            "{words:?}"
        );
        assert!(counts.is_sorted_by(|earlier, later| earlier < later));
    }
}

#[tokio::test(start_paused = true)]
async fn taking_a_call_back_cancels_its_task_even_before_it_has_an_id() {
    for (revision, delay) in REVISIONS.into_iter().zip([0, 5, 5]) {
        let slow = agent(card("Slow", &["demo"]), move |turn: Turn| async move {
            sleep(delay * SECOND).await;
            let _task = turn.start().await?;
            std::future::pending().await
        });
        let host = Host::on(revision).join(bridge(&slow)).await;
        let call = begin(&host, "demo", json!({"text": "Go"})).await;
        sleep(SECOND).await;
        call.cancel(None).await.unwrap();
        task_in(&slow, TaskState::Canceled).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_outlives_a_status_call_that_is_taken_back_and_a_host_that_leaves() {
    let agent = demo();
    let host = Host::on(OLDEST).join(bridge(&agent)).await;
    let _call = begin(&host, "demo", json!({"text": "sleep 30000"})).await;
    let id = task_in(&agent, TaskState::Working).await.id;
    let look = begin(
        &host,
        "a2a_task_status",
        json!({"task_id": id, "wait": true}),
    )
    .await;
    sleep(SECOND).await;
    look.cancel(None).await.unwrap();
    sleep(SECOND).await;
    host.cancel().await.unwrap();
    assert_eq!(
        agent.wait(id).await.unwrap().status.state,
        TaskState::Completed
    );
}

#[tokio::test(start_paused = true)]
async fn an_agent_that_is_down_is_reported_long_before_the_wait() {
    struct Down;
    impl Handler for Down {
        fn call(&self, _: Request, _: Context) -> BoxFuture<'_, Result<Response>> {
            Box::pin(async { Err(Error::new(ErrorKind::Unavailable, "cannot connect").unsent()) })
        }
    }
    let host = Host::on(OLDEST)
        .join(bridge(&Client::new(demo::card(), Down)))
        .await;
    let start = Instant::now();
    let result = say(&host, "Hello").await;
    assert_eq!(
        (first_text(&result), &result["isError"]),
        ("cannot connect", &json!(true))
    );
    assert!(start.elapsed() < 10 * SECOND);
}
