//! Draining a server.

use a2akit_core::{ErrorKind, Message, TaskState};
use a2akit_server::demo;
use tokio::time::{Instant, sleep};

use crate::link::Database;
use crate::support::{Receiver, User, hooked, reason, seconds};

#[tokio::test(start_paused = true)]
async fn turns_get_the_grace_period_and_new_work_is_refused() {
    let receiver = Receiver::answering(|_| 200);
    let user = User::of(demo::builder().webhooks(receiver.clone()).build());
    let short = user.start("sleep 5000").await;
    let long = user.start(hooked("sleep 600000")).await;
    let waiting = user.send("ask").await.unwrap().id;
    let mut idle = user.subscribe(&waiting).await.unwrap();

    let began = Instant::now();
    let ((), refused) = tokio::join!(biased; user.server.shutdown(seconds(10)), user.send("hi"));
    assert!(began.elapsed() < seconds(11));
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::Unavailable);
    assert_eq!(user.state(&short).await, TaskState::Completed);
    assert!(reason(&user.get(&long).await).contains("shut down"));
    assert_eq!(receiver.outline(), "Submitted Working Failed");
    assert_eq!(user.state(&waiting).await, TaskState::InputRequired);
    idle.next().await.unwrap().unwrap();
    let ended = idle.next().await.unwrap().unwrap_err();
    assert_eq!(ended.kind(), ErrorKind::Unavailable);
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_may_be_rerun_is_handed_to_another_replica_at_once() {
    let database = Database::default();
    let replica =
        || User::of((demo::builder().store(database.link()).rerun_after_crash(1)).build());
    let (leaving, staying) = (replica(), replica());
    sleep(seconds(10)).await;
    let id = leaving.start("sleep 30000").await;
    leaving.server.shutdown(seconds(5)).await;
    sleep(seconds(32)).await;
    assert_eq!(staying.get(&id).await.text(), "done");
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_the_drain_overtakes_is_refused_and_its_task_still_waits() {
    let link = Database::default().link();
    let user = User::of(demo::builder().store(link.clone()).build());
    let id = user.send("ask").await.unwrap().id;
    link.freeze(seconds(1));
    let answer = user.send(Message::user("blue").with_task(&id));
    let (refused, ()) = tokio::join!(biased; answer, user.server.shutdown(seconds(10)));
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::Unavailable);
    assert_eq!(user.state(&id).await, TaskState::InputRequired);
}
