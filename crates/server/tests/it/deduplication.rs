//! Recognizing a message that is sent twice.

use a2akit_core::{DEDUPLICATION_EXTENSION, ErrorKind, Message, TaskState};
use a2akit_server::demo;

use crate::link::Database;
use crate::support::User;

fn replicas() -> (Database, [User; 2]) {
    let database = Database::default();
    let replica = || User::of(demo::builder().store(database.link()).deduplicate().build());
    (database.clone(), [replica(), replica()])
}

#[tokio::test(start_paused = true)]
async fn it_is_off_unless_asked_for_and_then_in_the_card() {
    let declares = |user: &User| {
        let extensions = &user.server.card().capabilities.extensions;
        extensions
            .iter()
            .any(|it| it.uri == DEDUPLICATION_EXTENSION)
    };
    let (user, message) = (User::of(demo::builder().build()), Message::user("hi"));
    assert_ne!(user.start(message.clone()).await, user.start(message).await);
    assert!(!declares(&user) && declares(&replicas().1[0]));
}

#[tokio::test(start_paused = true)]
async fn copies_on_any_replica_get_one_task() {
    let ((database, [one, other]), message) = (replicas(), Message::user("sleep 1000"));
    let (first, second) = tokio::join!(one.send(message.clone()), other.send(message.clone()));
    let task = first.unwrap();
    assert_eq!(task.status.state, TaskState::Completed);
    assert_eq!(second.unwrap(), task);
    assert_eq!(other.send(message).await.unwrap(), task);
    assert_eq!(database.logs.lock().unwrap().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_repeated_answer_gets_the_task_and_is_not_taken_twice() {
    let (_, [one, other]) = replicas();
    let answer = Message::user("ask").with_task(one.send("ask").await.unwrap().id);
    let task = one.send(answer.clone()).await.unwrap();
    assert_eq!(task.status.state, TaskState::InputRequired);
    assert_eq!(other.send(answer).await.unwrap(), task);
}

#[tokio::test(start_paused = true)]
async fn an_id_belongs_to_one_caller_and_one_message() {
    let ((_, [user, _]), message) = (replicas(), Message::user("mine"));
    let first = user.named("a").start(message.clone()).await;
    assert_ne!(user.named("b").start(message.clone()).await, first);
    let different = Message {
        message_id: message.message_id,
        .."a guess".into()
    };
    let refused = user.named("a").send(different).await.unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::InvalidParams);
}
