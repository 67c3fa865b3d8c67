//! What a recorder is given, in Prometheus's words.

use std::time::Duration;

use a2akit::auth::{ApiKey, Auth};
use a2akit::{Limits, Mount, Server, demo};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};

use super::support::*;

fn value(page: &PrometheusHandle, name: &str, labels: &str) -> Option<f64> {
    let series = format!("{name}{{agent=\"Demo\"{labels}}} ");
    (page.render().lines()).find_map(|line| line.strip_prefix(&series)?.parse().ok())
}

async fn expect(page: &PrometheusHandle, name: &str, labels: &str, count: f64) {
    println!("waiting for {name}{labels} to be {count}");
    until(async || value(page, name, labels) == Some(count)).await;
}

fn agent() -> a2akit::ServerBuilder {
    Server::builder(card("Demo"), demo::agent)
}

#[tokio::test]
async fn requests_turns_streams_and_the_store_are_counted_once() {
    let recorder = PrometheusBuilder::new().build_recorder();
    let (page, _installed) = (
        recorder.handle(),
        metrics::set_default_local_recorder(&recorder),
    );
    let client = connect(&start(agent()).await).await;
    for text in ["hello", "ask", "fail"] {
        task(&client, text).await;
    }
    client.delegate("stream 5").await.unwrap();
    let mut open = client
        .send_streaming_message("sleep 3600000")
        .await
        .unwrap();
    let first = open.next().await.unwrap().unwrap();

    let sends = r#",operation="SendMessage""#;
    expect(
        &page,
        "a2a_requests_total",
        &format!(r#"{sends},outcome="OK""#),
        3.0,
    )
    .await;
    expect(&page, "a2a_request_duration_seconds_count", sends, 3.0).await;
    expect(&page, "a2a_turns_active", "", 1.0).await;
    expect(&page, "a2a_streams_active", "", 1.0).await;
    // Each stream opens with the task and its working status.
    expect(&page, "a2a_stream_events_total", "", (2 + 5 + 1 + 2).into()).await;

    client.cancel_task(first.task_id().unwrap()).await.unwrap();
    expect(&page, "a2a_streams_active", "", 0.0).await;
    expect(&page, "a2a_turns_active", "", 0.0).await;
    for (outcome, count) in [
        ("COMPLETED", 2.0),
        ("INPUT_REQUIRED", 1.0),
        ("ERROR", 1.0),
        ("ABANDONED", 1.0),
    ] {
        expect(
            &page,
            "a2a_turns_total",
            &format!(r#",outcome="{outcome}""#),
            count,
        )
        .await;
    }
    expect(&page, "a2a_turn_duration_seconds_count", "", 5.0).await;
    let commits = value(
        &page,
        "a2a_store_operations_total",
        r#",operation="commit",outcome="OK""#,
    );
    assert!(commits.unwrap() >= 5.0);
    let timed = value(
        &page,
        "a2a_store_operation_duration_seconds_count",
        r#",operation="commit""#,
    );
    assert_eq!(timed, commits);
    assert!(page.render().contains("# HELP a2a_turns_total"));
}

#[tokio::test]
async fn refusals_are_counted_and_callers_cannot_add_series() {
    let recorder = PrometheusBuilder::new().build_recorder();
    let (page, _installed) = (
        recorder.handle(),
        metrics::set_default_local_recorder(&recorder),
    );
    let key = "a-key-that-is-long-enough-to-be-one";
    let auth = Auth::new().scheme("key", ApiKey::header("x-api-key").caller("CHOSEN", key));
    let stranger = connect(&serve(Mount::from(agent().build().unwrap()).auth(auth)).await).await;
    stranger.send_message("hello").await.unwrap_err();
    let refused = r#",operation="Unknown",outcome="UNAUTHENTICATED""#;
    expect(&page, "a2a_requests_total", refused, 1.0).await;

    let known = with_headers(&stranger, &[("x-api-key", key)]);
    for number in 0..3 {
        known
            .get_task(format!("CHOSEN-{number}"))
            .await
            .unwrap_err();
    }
    let missing = r#",operation="GetTask",outcome="TASK_NOT_FOUND""#;
    expect(&page, "a2a_requests_total", missing, 3.0).await;
    assert!(!page.render().contains("CHOSEN"));
}

#[tokio::test]
async fn webhook_posts_and_dropped_backlogs_are_counted() {
    let recorder = PrometheusBuilder::new().build_recorder();
    let (page, _installed) = (
        recorder.handle(),
        metrics::set_default_local_recorder(&recorder),
    );
    let mut limits = Limits::default();
    limits.webhook_retry_time = Duration::ZERO;
    let url = start(posting(agent()).limits(limits)).await;
    let (client, (hook, _posts)) = (connect(&url).await, receiver());

    task(&client, with_webhook("hello", &hook)).await;
    expect(&page, "a2a_webhook_posts_total", r#",outcome="OK""#, 4.0).await;
    task(
        &client,
        with_webhook("hello", &format!("{url}/no-receiver")),
    )
    .await;
    expect(
        &page,
        "a2a_webhook_posts_total",
        r#",outcome="REFUSED""#,
        1.0,
    )
    .await;
    expect(&page, "a2a_webhook_backlogs_dropped_total", "", 1.0).await;
    expect(&page, "a2a_webhook_post_duration_seconds_count", "", 5.0).await;
}
