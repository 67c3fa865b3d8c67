//! A delegate's questions and results, as the first caller sees them.

use std::sync::Arc;
use std::time::Duration;

use a2akit::store::MemoryStore;
use a2akit::{AgentResult, Message, Origins, SendMessageResponse, Server, TaskState, Turn};

use super::support::*;

#[tokio::test]
async fn questions_and_authorization_requests_cross_two_agents_on_every_route() {
    let (last, _) = witness().await;
    for route in routes() {
        let middle = start(front("Middle", &last, route.clone())).await;
        let first = start(front("First", &middle, route.clone())).await;
        let client = connect(&first).await;
        for (command, state, words) in [
            ("ask", TaskState::InputRequired, "What should I say back?"),
            (
                "auth",
                TaskState::AuthRequired,
                "Send any message to authorize this.",
            ),
        ] {
            let waiting = task(&client, command).await;
            assert_eq!(
                (waiting.status.state, &*said(&waiting)),
                (state, words),
                "{route:?}"
            );
            let asked_again = task(&client, answer(&waiting, "ask")).await;
            assert_eq!(asked_again.status.state, TaskState::InputRequired);
            let done = task(&client, answer(&waiting, "blue")).await;
            assert_eq!(
                (done.status.state, &*done.text()),
                (TaskState::Completed, "blue")
            );
        }
    }
    assert_eq!(tasks_at(&last).await.len(), 12);
}

#[tokio::test]
async fn every_ending_is_relayed() {
    let (last, _) = witness().await;
    let client = connect(&start(front("First", &last, a2akit::connector())).await).await;
    assert_eq!(said(&task(&client, "ping").await), "pong");
    assert_eq!(task(&client, "stream 3").await.text(), "0 1 2 ");
    assert_eq!(
        task(&client, "reject").await.status.state,
        TaskState::Rejected
    );
    assert_eq!(task(&client, "fail").await.status.state, TaskState::Failed);

    let waiting = task(&client, "ask").await;
    let delegate = tasks_at(&last).await.remove(0);
    connect(&last)
        .await
        .cancel_task(&delegate.id)
        .await
        .unwrap();
    let ended = task(&client, answer(&waiting, "blue")).await;
    assert_eq!(ended.status.state, TaskState::Failed);
    assert!(said(&ended).contains("canceled"));
}

#[tokio::test]
async fn an_answer_never_goes_to_a_later_question() {
    let (last, _) = witness().await;
    let client = connect(&start(front("First", &last, a2akit::connector())).await).await;
    let waiting = task(&client, "auth").await;
    let delegate = tasks_at(&last).await.remove(0);
    task(&connect(&last).await, answer(&delegate, "ask")).await;

    let asked = task(&client, answer(&waiting, "approved")).await;
    assert_eq!(said(&asked), "What should I say back?");
    assert_eq!(task(&client, answer(&waiting, "blue")).await.text(), "blue");
}

#[tokio::test]
async fn a_relayed_question_and_its_lineage_survive_a_restart() {
    let (last, mut seen) = witness().await;
    let directory = tempfile::tempdir().unwrap();
    let boot = async || {
        let store = a2akit::sqlite::open(directory.path().join("tasks.db")).await;
        let connector = a2akit::connector().share_baggage_with(Origins::parse([&last]).unwrap());
        front("First", &last, connector)
            .store(store.unwrap())
            .build()
            .unwrap()
    };
    let server = boot().await;
    let sent = [
        ("traceparent", PARENT),
        ("a2akit-hops", "4"),
        ("baggage", "budget=40"),
    ];
    let waiting = task(&with_headers(&local(&server), &sent), "ask").await;
    server.shutdown(Duration::ZERO).await;
    drop(server);

    let done = task(&local(&boot().await), answer(&waiting, "blue")).await;
    assert_eq!(done.text(), "blue");
    for _turn in 0..2 {
        let seen = seen.recv().await.unwrap();
        assert_eq!(header(&seen, "traceparent"), Some(PARENT));
        assert_eq!(header(&seen, "a2akit-hops"), Some("5"));
        assert_eq!(header(&seen, "baggage"), Some("budget=40"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_rerun_picks_its_delegate_up_and_starts_no_other() {
    for (first_message, reply) in [("work", None), ("ask", Some("work"))] {
        let slow = Server::builder(card("Slow"), async |turn: Turn| -> AgentResult {
            let asks = turn.text() == "ask";
            let task = turn.start().await?;
            if asks {
                return Ok(task.ask("Which?"));
            }
            tokio::time::sleep(Duration::from_secs(30)).await;
            task.artifact("done").await?;
            Ok(task.complete())
        });
        let slow = local(&slow.allow_anonymous_listing().build().unwrap());
        let store = Arc::new(MemoryStore::default());
        let boot = || {
            let slow = slow.clone();
            let agent = front_of("First", Arc::new("slow".to_owned().into()));
            let agent = agent.delegates_with(move |_| std::future::ready(Ok(slow.clone())));
            agent
                .shared_store(store.clone())
                .rerun_after_crash(1)
                .build()
                .unwrap()
        };
        let server = boot();
        let begun = task(&local(&server), at_once(first_message)).await;
        tokio::time::sleep(Duration::from_secs(1)).await;
        if let Some(reply) = reply {
            let mut request = at_once(reply);
            request.message.task_id = Some(begun.id.clone());
            task(&local(&server), request).await;
        }
        server.shutdown(Duration::from_secs(1)).await;

        let done = local(&boot()).wait(&begun.id).await.unwrap();
        assert_eq!(
            (done.status.state, &*done.text()),
            (TaskState::Completed, "done")
        );
        assert_eq!(
            slow.list_tasks(Default::default())
                .await
                .unwrap()
                .total_size,
            1
        );
    }
}

#[tokio::test]
async fn an_agent_may_answer_its_delegate_itself() {
    let (last, _) = witness().await;
    let agent = move |turn: Turn| {
        let last = last.clone();
        async move {
            let task = turn.start().await?;
            let SendMessageResponse::Task(asking) = task.delegate(&last, "ask").await? else {
                return Err("expected a task".into());
            };
            let reply = task
                .delegate(&last, Message::user("green").with_task(asking.id))
                .await?;
            task.relay(reply).await
        }
    };
    let agent = Server::builder(card("First"), agent).delegates(a2akit::connector());
    assert_eq!(
        task(&local(&agent.build().unwrap()), "go").await.text(),
        "green"
    );
}

#[tokio::test]
async fn ids_that_a_caller_chose_do_not_reach_the_delegate() {
    let (last, _) = witness().await;
    let client = connect(&start(front("First", &last, a2akit::connector())).await).await;
    let message = Message {
        message_id: "CHOSEN-message".into(),
        reference_task_ids: vec!["CHOSEN-task".into()],
        ..Message::user("hello").with_context("CHOSEN-context")
    };
    task(&client, message).await;
    let delegate = connect(&last)
        .await
        .get_task(&tasks_at(&last).await[0].id)
        .await
        .unwrap();
    assert_eq!(delegate.history[0].text(), "hello");
    assert!(!format!("{delegate:?}").contains("CHOSEN"));
}

#[tokio::test(start_paused = true)]
async fn after_an_authorization_out_of_band_any_message_brings_the_result() {
    let guarded = Server::builder(card("Guarded"), async |turn: Turn| -> AgentResult {
        let task = turn.start().await?;
        task.wait_for_auth("Sign in.", tokio::time::sleep(Duration::from_secs(10)))
            .await?;
        task.artifact("done").await?;
        Ok(task.complete())
    });
    let guarded = local(&guarded.build().unwrap());
    let agent = front_of("First", Arc::new("guarded".to_owned().into()));
    let agent = agent.delegates_with(move |_| std::future::ready(Ok(guarded.clone())));
    let client = local(&agent.build().unwrap());
    let waiting = task(&client, "go").await;
    assert_eq!(
        (waiting.status.state, &*said(&waiting)),
        (TaskState::AuthRequired, "Sign in.")
    );
    tokio::time::sleep(Duration::from_secs(20)).await;
    assert_eq!(
        task(&client, answer(&waiting, "I have")).await.text(),
        "done"
    );
}
