//! Listing tasks.

use a2akit::{ListTasksRequest, Message, Server, Task, TaskState, Timestamp, demo};

use super::rig::{Rig, Route, answer, assert_field, history};

on_every_route!(
    an_empty_list_has_every_member,
    pages_run_from_the_latest_status_and_skip_nothing,
    filters_combine,
    artifacts_and_history_are_shown_as_asked,
    anonymous_callers_must_name_a_context,
);

async fn an_empty_list_has_every_member(route: Route) {
    let rig = route.demo().await;
    let page = rig.list_tasks(Default::default()).await.unwrap();
    assert_eq!((page.page_size, page.total_size), (50, 0));
    assert!(page.tasks.is_empty() && page.next_page_token.is_empty());
}

async fn pages_run_from_the_latest_status_and_skip_nothing(route: Route) {
    let rig = route.demo().await;
    let waiting = rig.task("ask").await.id;
    for number in 0..6 {
        rig.task(number.to_string()).await;
    }
    rig.task(answer(&waiting, "blue")).await;

    let mut request = ListTasksRequest {
        page_size: Some(3),
        ..Default::default()
    };
    let mut pages = Vec::new();
    loop {
        let page = rig.list_tasks(request.clone()).await.unwrap();
        assert_eq!(page.total_size as usize, 7 + pages.len());
        pages.push(openings(&page.tasks));
        if page.next_page_token.is_empty() {
            break;
        }
        request.page_token = page.next_page_token;
        rig.task("a newcomer, which moves no page").await;
    }
    assert_eq!(pages, ["ask 5 4", "3 2 1", "0"]);
}

async fn filters_combine(route: Route) {
    let rig = route.demo().await;
    for (text, context) in [("ask", "a"), ("one", "a"), ("two", "b"), ("reject", "b")] {
        rig.task(Message::user(text).with_context(context)).await;
    }
    let filter = |context: Option<&str>, status| ListTasksRequest {
        context_id: context.map(Into::into),
        status,
        ..Default::default()
    };
    let completed = Some(TaskState::Completed);
    assert_eq!(listed(&rig, filter(Some("a"), None)).await, "one ask");
    assert_eq!(listed(&rig, filter(None, completed)).await, "two one");
    assert_eq!(listed(&rig, filter(Some("b"), completed)).await, "two");
    assert_eq!(listed(&rig, filter(Some("c"), None)).await, "");
    let unspecified = filter(None, Some(TaskState::Unspecified));
    assert_eq!(listed(&rig, unspecified).await, "reject two one ask");

    let all = rig.list_tasks(Default::default()).await.unwrap().tasks;
    let stamps = all.iter().map(|task| task.status.timestamp);
    for after in stamps.chain([Timestamp::new(4_000_000_000, 0)]) {
        let mut expected = all.clone();
        expected.retain(|task| task.status.timestamp >= after);
        let request = ListTasksRequest {
            status_timestamp_after: after,
            ..Default::default()
        };
        assert_eq!(listed(&rig, request).await, openings(&expected));
    }
}

async fn artifacts_and_history_are_shown_as_asked(route: Route) {
    let rig = route.demo().await;
    let id = rig.task("ask").await.id;
    rig.task(answer(&id, "blue")).await;
    let plain = rig.list_tasks(Default::default()).await.unwrap().tasks;
    assert_eq!((plain[0].artifacts.len(), plain[0].history.len()), (0, 3));
    let request = ListTasksRequest {
        include_artifacts: Some(true),
        history_length: Some(1),
        ..Default::default()
    };
    let asked = rig.list_tasks(request).await.unwrap().tasks;
    assert_eq!(asked[0].text(), "blue");
    assert_eq!(history(&asked[0]), ["blue"]);
}

async fn anonymous_callers_must_name_a_context(route: Route) {
    let rig = (route.serve(Server::builder(demo::card(), demo::agent))).await;
    let task = rig.task("hello").await;
    assert_field(rig.list_tasks(Default::default()).await, "contextId");
    let guessed = ListTasksRequest {
        context_id: Some("default".into()),
        ..Default::default()
    };
    assert_field(rig.list_tasks(guessed).await, "contextId");
    let request = ListTasksRequest {
        context_id: Some(task.context_id),
        ..Default::default()
    };
    assert_eq!(listed(&rig, request).await, "hello");
}

async fn listed(rig: &Rig, request: ListTasksRequest) -> String {
    let page = rig.list_tasks(request).await.unwrap();
    assert_eq!(page.total_size as usize, page.tasks.len());
    openings(&page.tasks)
}

fn openings(tasks: &[Task]) -> String {
    let texts: Vec<_> = tasks.iter().map(|task| task.history[0].text()).collect();
    texts.join(" ")
}
