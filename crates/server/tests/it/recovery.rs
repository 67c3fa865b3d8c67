//! What becomes of tasks when a process or the store goes away, or nobody answers.

use std::time::Duration;

use a2akit_core::{ErrorKind, Message, TaskState};
use a2akit_server::{AgentResult, Limits, Server, Turn, demo};
use tokio::time::{Instant, sleep};

use crate::link::{Database, Link};
use crate::support::{Receiver, User, hooked, reason, seconds};

#[tokio::test(start_paused = true)]
async fn a_dead_replicas_running_tasks_fail_within_twenty_seconds_and_no_others() {
    let (database, receiver) = (Database::default(), Receiver::answering(|_| 200));
    let replica = |link| {
        User::of(
            demo::builder()
                .store(link)
                .webhooks(receiver.clone())
                .build(),
        )
    };
    let link = database.link();
    let (doomed, survivor) = (replica(link.clone()), replica(database.link()));
    let lost = doomed.start(hooked("sleep 600000")).await;
    let waiting = doomed.send("ask").await.unwrap().id;
    let alive = survivor.start("sleep 600000").await;
    sleep(seconds(60)).await;

    let mut events = survivor.subscribe(&lost).await.unwrap();
    link.crash();
    let crashed = Instant::now();
    events.next().await.unwrap().unwrap();
    let last = events.next().await.unwrap().unwrap();
    assert_eq!(last.status().unwrap().state, TaskState::Failed);
    assert!(crashed.elapsed() < seconds(20));
    sleep(seconds(2)).await;
    assert_eq!(receiver.outline(), "Submitted Working Failed");
    assert_eq!(survivor.state(&alive).await, TaskState::Working);
    let answered = survivor
        .send(Message::user("blue").with_task(waiting))
        .await;
    assert_eq!(answered.unwrap().text(), "blue");
}

/// Gives one artifact a minute, and goes on from its checkpoint.
async fn counter(turn: Turn) -> AgentResult {
    let (from, until) = (turn.checkpoint()?.unwrap_or(0), turn.text().parse()?);
    let task = turn.start().await?;
    for step in from..until {
        sleep(seconds(60)).await;
        task.artifact(format!("{step}")).await?;
        task.checkpoint(&(step + 1_u32)).await?;
    }
    Ok(task.complete())
}

fn rerunning(link: Link) -> User {
    let builder = Server::builder(demo::card(), counter).store(link);
    User::of(builder.rerun_after_crash(1).build())
}

#[tokio::test(start_paused = true)]
async fn a_rerun_goes_on_from_the_checkpoint_and_the_old_runner_cannot_write() {
    let database = Database::default();
    let link = database.link();
    let id = rerunning(link.clone()).named("owner").start("3").await;
    sleep(seconds(70)).await;
    link.freeze(seconds(60));
    let second = rerunning(database.link()).named("owner");
    sleep(seconds(600)).await;
    let task = second.get(&id).await;
    assert_eq!(task.status.state, TaskState::Completed);
    assert_eq!(task.text(), "0\n1\n2");
}

#[tokio::test(start_paused = true)]
async fn reruns_stop_at_their_limit() {
    let database = Database::default();
    let (first, second) = (database.link(), database.link());
    let id = rerunning(first.clone()).start("100").await;
    first.crash();
    let heir = rerunning(second.clone());
    sleep(seconds(100)).await;
    assert_eq!(heir.get(&id).await.text(), "0");
    second.crash();
    let last = rerunning(database.link());
    sleep(seconds(20)).await;
    let task = last.get(&id).await;
    assert_eq!(task.status.state, TaskState::Failed);
    assert!(reason(&task).contains("stopped"));
}

#[tokio::test(start_paused = true)]
async fn an_outage_of_the_store_longer_than_a_lease_loses_no_task() {
    let database = Database::default();
    let links = [database.link(), database.link()];
    let [runner, other] = links
        .clone()
        .map(|link| User::of(demo::builder().store(link).build()));
    let id = runner.start("stream 4 20000").await;
    sleep(seconds(5)).await;
    links[0].refuse(seconds(41));
    links[1].refuse(seconds(40));
    let refused = other.send("hello").await.unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::Unavailable);
    sleep(seconds(100)).await;
    let task = other.get(&id).await;
    assert_eq!(task.status.state, TaskState::Completed);
    assert_eq!(task.text(), "0 1 2 3 ");
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_is_slow_to_get_the_store_back_keeps_its_tasks() {
    for upset in [Link::refuse, Link::freeze, Link::fill] {
        for back_after in 30..38 {
            let database = Database::default();
            let links = [database.link(), database.link()];
            let [runner, idle] =
                (links.clone()).map(|link| User::of(demo::builder().store(link).build()));
            let id = runner.start("sleep 100000").await;
            sleep(Duration::from_millis(10_500)).await;
            upset(&links[0], seconds(back_after + 4));
            upset(&links[1], seconds(back_after));
            sleep(seconds(100)).await;
            assert_eq!(idle.state(&id).await, TaskState::Completed);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_full_disk_that_clears_just_as_a_lease_lapses_costs_no_task() {
    for full_for in (8_000..16_000).step_by(100).map(Duration::from_millis) {
        let database = Database::default();
        let links = [database.link(), database.link()];
        let replica = |link: &Link| User::of(demo::builder().store(link.clone()).build());
        let runner = replica(&links[0]);
        // The two sweep half a second apart.
        sleep(Duration::from_millis(500)).await;
        let idle = replica(&links[1]);
        let id = runner.start("sleep 40000").await;
        sleep(seconds(10)).await;
        links.iter().for_each(|link| link.fill(full_for));
        sleep(seconds(40)).await;
        assert_eq!(idle.state(&id).await, TaskState::Completed, "{full_for:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_that_was_stored_as_the_store_crashed_is_still_worked_on() {
    let database = Database::default();
    let user = User::of(demo::builder().store(database.link()).deduplicate().build());
    let asked = user.send("ask").await.unwrap().id;
    let answer = Message::user("blue").with_task(asked);
    for (message, result) in [(answer, "blue"), (Message::user("sleep 10"), "done")] {
        database.crash_after_next_commit(seconds(30));
        let refusal = user.send(message.clone()).await.unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::Unavailable);
        sleep(seconds(60)).await;
        assert_eq!(user.send(message).await.unwrap().text(), result);
    }
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_was_refused_and_not_stored_leaves_its_task_waiting() {
    let link = Database::default().link();
    let user = User::of(demo::builder().store(link.clone()).build());
    let id = user.send("ask").await.unwrap().id;
    link.fill(seconds(30));
    let answer = user.send(Message::user("blue").with_task(&id)).await;
    assert_eq!(answer.unwrap_err().kind(), ErrorKind::Unavailable);
    sleep(seconds(60)).await;
    assert_eq!(user.state(&id).await, TaskState::InputRequired);
}

#[tokio::test(start_paused = true)]
async fn a_task_left_waiting_fails_with_the_reason() {
    assert_eq!(Limits::default().waiting_time, Duration::from_hours(7 * 24));
    let mut limits = Limits::default();
    (limits.waiting_time, limits.unfinished_tasks) = (seconds(120), 1);
    let user = User::of(demo::builder().limits(limits).build());
    let id = user.send("ask").await.unwrap().id;
    sleep(seconds(119)).await;
    assert_eq!(user.state(&id).await, TaskState::InputRequired);
    sleep(seconds(3)).await;
    let task = user.get(&id).await;
    assert_eq!(task.status.state, TaskState::Failed);
    assert_eq!(reason(&task), "No answer came within 2 minutes.");
    assert_eq!(user.send("hello").await.unwrap().text(), "hello");
}

#[tokio::test(start_paused = true)]
async fn a_renewal_that_overtakes_a_question_does_not_shorten_its_wait() {
    let database = Database::default();
    let asker = User::of(demo::builder().store(database.link().flaky(1)).build());
    let mut questions = tokio::task::JoinSet::new();
    for _ in 0..1000 {
        let asker = asker.clone();
        questions.spawn(async move { asker.send("ask").await.unwrap().id });
        sleep(Duration::from_millis(5)).await;
    }
    let questions = questions.join_all().await;
    let reader = User::of(demo::builder().store(database.link()).build());
    sleep(seconds(60)).await;
    for id in questions {
        assert_eq!(reader.state(&id).await, TaskState::InputRequired);
    }
}

#[tokio::test(start_paused = true)]
async fn a_canceled_agent_that_does_not_look_is_dropped_after_its_grace() {
    let held = std::sync::Arc::new(());
    let holder = std::sync::Arc::downgrade(&held);
    let agent = move |turn: Turn| {
        let held = holder.upgrade();
        async move {
            let (_held, _task) = (held, turn.start().await?);
            std::future::pending().await
        }
    };
    let user = User::of(Server::builder(demo::card(), agent).build());
    user.cancel(&user.start("go").await).await.unwrap();
    sleep(seconds(4)).await;
    assert_eq!(std::sync::Arc::strong_count(&held), 2);
    sleep(seconds(2)).await;
    assert_eq!(std::sync::Arc::strong_count(&held), 1);
}
