//! A task that ends takes its delegates with it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use a2akit::TaskState::{Canceled, InputRequired, Working};
use a2akit::store::{MemoryStore, Store};
use a2akit::{
    AgentResult, Client, Error, ErrorKind, Limits, Server, ServerBuilder, TaskState, Turn, demo,
};
use tokio::time::sleep;

use super::support::*;

const FOREVER: &str = "sleep 3600000";

#[tokio::test]
async fn a_cancel_runs_down_the_chain_on_every_route() {
    for route in routes() {
        for (command, state) in [(FOREVER, Working), ("ask", InputRequired)] {
            let (last, _) = witness().await;
            let middle = start(front("Middle", &last, route.clone())).await;
            let client = connect(&start(front("First", &middle, route.clone())).await).await;
            let parent = task(&client, at_once(command)).await;
            until_states(&last, &[state]).await;
            if state == InputRequired {
                client.wait(&parent.id).await.unwrap();
            }
            client.cancel_task(&parent.id).await.unwrap();
            until_states(&last, &[Canceled]).await;
        }
    }
}

fn demo_client() -> Client {
    local(&demo::builder().build().unwrap())
}

fn delegating_to(agent: ServerBuilder, delegate: &Client) -> ServerBuilder {
    let delegate = delegate.clone();
    agent.delegates_with(move |_| std::future::ready(Ok(delegate.clone())))
}

fn first() -> ServerBuilder {
    front_of("First", Arc::new("next".to_owned().into()))
}

/// The states of an agent's tasks, once all that can happen in half a minute has.
async fn states(agent: &Client) -> Vec<TaskState> {
    sleep(Duration::from_secs(30)).await;
    let tasks = agent.list_tasks(Default::default()).await.unwrap().tasks;
    tasks.iter().map(|task| task.status.state).collect()
}

#[tokio::test(start_paused = true)]
async fn a_cancel_after_a_restart_finds_the_delegate() {
    let (delegate, store) = (demo_client(), Arc::new(MemoryStore::default()));
    let boot = || {
        delegating_to(first(), &delegate)
            .shared_store(store.clone())
            .build()
            .unwrap()
    };
    let server = boot();
    let parent = task(&local(&server), "ask").await;
    server.shutdown(Duration::ZERO).await;
    assert_eq!(states(&delegate).await, [InputRequired]);
    local(&boot()).cancel_task(&parent.id).await.unwrap();
    assert_eq!(states(&delegate).await, [Canceled]);
}

#[tokio::test(start_paused = true)]
async fn a_cancel_before_the_delegate_has_named_its_task_still_reaches_it() {
    let hesitant = Server::builder(card("Hesitant"), async |turn: Turn| -> AgentResult {
        sleep(Duration::from_secs(2)).await;
        demo::agent(turn).await
    });
    let delegate = local(&hesitant.allow_anonymous_listing().build().unwrap());
    let client = local(&delegating_to(first(), &delegate).build().unwrap());
    let parent = task(&client, at_once(FOREVER)).await;
    sleep(Duration::from_secs(1)).await;
    client.cancel_task(&parent.id).await.unwrap();
    assert_eq!(states(&delegate).await, [Canceled]);
}

/// The first agent, with a delegate that is away while the flag is set.
fn first_with_outages(delegate: &Client, away: &Arc<AtomicBool>) -> ServerBuilder {
    let (delegate, away) = (delegate.clone(), away.clone());
    first().delegates_with(move |_| {
        std::future::ready(match away.load(Ordering::Relaxed) {
            true => Err(Error::new(ErrorKind::Unavailable, "away")),
            false => Ok(delegate.clone()),
        })
    })
}

#[tokio::test(start_paused = true)]
async fn a_cancel_that_is_owed_outlives_the_process() {
    for (command, state) in [("ask", InputRequired), (FOREVER, Working)] {
        let (delegate, away) = (demo_client(), Arc::new(AtomicBool::new(false)));
        let store = Arc::new(MemoryStore::default());
        let boot = || {
            let agent = first_with_outages(&delegate, &away).shared_store(store.clone());
            agent.build().unwrap()
        };
        let server = boot();
        let parent = task(&local(&server), at_once(command)).await;
        assert_eq!(states(&delegate).await, [state]);
        away.store(true, Ordering::Relaxed);
        // One task ends from outside its turn, and the other from within.
        if state == InputRequired {
            local(&server).cancel_task(&parent.id).await.unwrap();
        }
        server.shutdown(Duration::ZERO).await;
        let ended = local(&server).get_task(&parent.id).await.unwrap();
        drop(server);
        sleep(Duration::from_mins(10)).await;
        away.store(false, Ordering::Relaxed);
        assert_eq!(states(&delegate).await, [state]);

        let client = local(&boot());
        assert_eq!(states(&delegate).await, [Canceled]);
        assert_eq!(client.get_task(&parent.id).await.unwrap(), ended);
        drop(client);
        assert_nothing_is_due(&store).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_delegate_that_never_returns_is_given_up() {
    let (delegate, away) = (demo_client(), Arc::new(AtomicBool::new(false)));
    let store = Arc::new(MemoryStore::default());
    let agent = first_with_outages(&delegate, &away).shared_store(store.clone());
    let client = local(&agent.build().unwrap());
    let parent = task(&client, "ask").await;
    away.store(true, Ordering::Relaxed);
    client.cancel_task(&parent.id).await.unwrap();
    sleep(Duration::from_hours(25)).await;
    drop(client);
    assert_nothing_is_due(&store).await;
}

async fn assert_nothing_is_due(store: &MemoryStore) {
    tokio::time::advance(Duration::from_hours(2)).await;
    assert!(store.claim(Duration::ZERO, 1).await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_answer_waits_for_a_delegate_that_is_away_and_cancels_nothing() {
    let (delegate, away) = (demo_client(), Arc::new(AtomicBool::new(false)));
    let client = local(&first_with_outages(&delegate, &away).build().unwrap());
    let parent = task(&client, "ask").await;
    away.store(true, Ordering::Relaxed);
    let comes_back = async {
        sleep(Duration::from_secs(20)).await;
        away.store(false, Ordering::Relaxed);
    };
    let (done, ()) = tokio::join!(task(&client, answer(&parent, "blue")), comes_back);
    assert_eq!(done.text(), "blue");
}

#[tokio::test(start_paused = true)]
async fn a_delegate_that_is_away_is_canceled_when_it_is_back() {
    let (delegate, away) = (demo_client(), Arc::new(AtomicBool::new(false)));
    let client = local(&first_with_outages(&delegate, &away).build().unwrap());
    let parent = task(&client, "ask").await;
    away.store(true, Ordering::Relaxed);
    assert_eq!(
        client.cancel_task(&parent.id).await.unwrap().status.state,
        Canceled
    );
    assert_eq!(states(&delegate).await, [InputRequired]);
    away.store(false, Ordering::Relaxed);
    assert_eq!(states(&delegate).await, [Canceled]);
}

#[tokio::test(start_paused = true)]
async fn a_question_that_expires_cancels_the_delegate() {
    let (delegate, mut limits) = (demo_client(), Limits::default());
    limits.waiting_time = Duration::from_secs(10);
    let client = local(
        &delegating_to(first(), &delegate)
            .limits(limits)
            .build()
            .unwrap(),
    );
    task(&client, "ask").await;
    assert_eq!(states(&delegate).await, [Canceled]);
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_that_fails_the_task_cancels_the_delegate() {
    let delegate = demo_client();
    let server = delegating_to(first(), &delegate).build().unwrap();
    task(&local(&server), at_once(FOREVER)).await;
    server.shutdown(Duration::from_secs(1)).await;
    assert_eq!(states(&delegate).await, [Canceled]);
}

#[tokio::test(start_paused = true)]
async fn the_losers_of_a_race_are_canceled() {
    let racing = Server::builder(card("Racing"), async |turn: Turn| -> AgentResult {
        let task = turn.start().await?;
        let reply = tokio::select! {
            reply = task.delegate("next", FOREVER) => reply?,
            reply = task.delegate("next", "sleep 1000") => reply?,
        };
        task.relay(reply).await
    });
    let delegate = demo_client();
    let client = local(&delegating_to(racing, &delegate).build().unwrap());
    assert_eq!(task(&client, "go").await.text(), "done");
    assert_eq!(states(&delegate).await, [Canceled, TaskState::Completed]);
}
