//! Commits, their fences and the log.

use a2akit_core::{MessageId, TaskState};
use futures_util::future::join_all;

use super::{Draft, LONG, Recorder, everything, read_to_end};
use crate::{Commit, Committed, Fence, Head, Scope, Store};

pub(super) async fn a_record_is_the_last_snapshot_and_the_events_since(
    store: &dyn Store,
    peer: &dyn Store,
) {
    let mut task = Draft::new(&Scope::default(), "task");
    assert!(store.load(&task.key).await.unwrap().is_none());
    assert!(store.read(&task.key, 0).await.unwrap().is_none());
    assert!(!task.commit(store, task.create()).await);
    assert!(task.check(peer).await.tail.is_empty());

    task.commit(store, task.append(vec![task.chunk("a")])).await;
    task.commit(store, task.save(vec![task.chunk("b")])).await;
    let tail = [
        task.chunk("c"),
        task.chunk("d"),
        task.status(TaskState::InputRequired),
    ];
    task.commit(store, task.append(tail[..1].to_vec())).await;
    task.commit(peer, task.append(tail[1..].to_vec())).await;
    let record = task.check(peer).await;
    assert_eq!(record.snapshot.into_task().text(), "ab");
    assert_eq!(record.tail.last(), tail.last());

    task.commit(store, task.save(Vec::new())).await;
    assert!(task.check(peer).await.tail.is_empty());
}

pub(super) async fn a_failed_fence_changes_nothing(store: &dyn Store, peer: &dyn Store) {
    let scope = Scope::default();
    let mut task = Draft::new(&scope, "task");
    let refuse = async |task: &Draft, fence| {
        let commit = Commit {
            fence,
            updated: Some(5),
            snapshot: task
                .end(TaskState::Failed)
                .snapshot
                .filter(|_| !matches!(fence, Fence::Epoch(_))),
            notes: Some("notes".into()),
            due_in: Some(Default::default()),
            hook: Some(Draft::hook("hook", "")),
            message_id: Some("message".into()),
            ..task.end(TaskState::Failed)
        };
        assert_eq!(peer.commit(&commit).await.unwrap(), Committed::Conflict);
    };
    refuse(&task, Fence::At(Head::default())).await;
    refuse(&task, Fence::Epoch(0)).await;
    assert!(store.load(&task.key).await.unwrap().is_none());

    task.commit(store, task.create()).await;
    task.commit(store, task.append(vec![task.chunk("a")])).await;
    for (epoch, seq) in [(1, 0), (1, 2), (0, 1), (2, 1)] {
        refuse(&task, Fence::At(Head { epoch, seq })).await;
    }
    for fence in [Fence::New, Fence::Epoch(0), Fence::Epoch(2)] {
        refuse(&task, fence).await;
    }
    assert!(task.check(store).await.notes.is_empty());
    assert_eq!(store.hooks(&task.key).await.unwrap(), Some(Vec::new()));
    assert_eq!(store.sent(&scope, &"message".into()).await.unwrap(), None);
    assert!(store.claim(LONG, 9).await.unwrap().is_empty());
    assert_eq!(store.list(&scope, &everything()).await.unwrap().total, 1);
}

pub(super) async fn an_epoch_fence_appends_to_a_log_of_any_length(
    store: &dyn Store,
    peer: &dyn Store,
) {
    let mut task = Draft::stored(store, &Scope::default(), "task").await;
    let cancel = Commit {
        fence: Fence::Epoch(task.head.epoch),
        epoch: i64::MAX as u64,
        updated: Some(1),
        ..task.append(vec![task.status(TaskState::Canceled)])
    };
    task.commit(store, task.append(vec![task.chunk("a")])).await;
    let late = task.append(vec![task.chunk("b")]);
    task.commit(peer, cancel).await;
    assert_eq!(store.commit(&late).await.unwrap(), Committed::Conflict);
    task.check(store).await;

    task.commit(peer, task.save(Vec::new())).await;
    assert!(task.check(store).await.tail.is_empty());
}

pub(super) async fn notes_stay_until_they_are_replaced(store: &dyn Store, peer: &dyn Store) {
    let mut task = Draft::new(&Scope::default(), "task");
    let noted = |commit, notes: &'static [u8]| Commit {
        notes: Some(notes.into()),
        ..commit
    };
    task.commit(store, noted(task.create(), b"\0\xff")).await;
    task.commit(store, task.save(vec![task.chunk("a")])).await;
    assert_eq!(task.check(peer).await.notes, b"\0\xff"[..]);
    for notes in [&b"second"[..], b""] {
        task.commit(store, noted(task.append(Vec::new()), notes))
            .await;
        assert_eq!(task.check(peer).await.notes, notes);
    }
}

pub(super) async fn a_log_reads_from_any_point(store: &dyn Store, peer: &dyn Store) {
    let mut task = Draft::new(&Scope::default(), "task");
    let _keeps_the_log = Recorder::watch(peer, &task.key);
    task.commit(store, task.create()).await;
    let mut log = Vec::new();
    for length in [1, 3, 256, 2, 100, 256, 1] {
        let chunk = |n| task.chunk(format!("{:1000}", log.len() + n));
        let events: Vec<_> = (0..length).map(chunk).collect();
        log.extend(events.clone());
        task.commit(store, task.append(events)).await;
    }
    let end = task.end(TaskState::Completed);
    log.extend(end.events.clone());
    task.commit(store, end).await;
    for after in [0, 1, 2, 4, 259, 260, 400, log.len() - 1, log.len()] {
        let events = read_to_end(peer, &task.key, after as u64).await;
        assert!(events == log[after..], "wrong events after {after}");
    }
    assert_eq!(
        peer.read(&task.key, u64::MAX).await.unwrap(),
        Some(Vec::new())
    );
}

pub(super) async fn a_message_id_belongs_to_one_task(store: &dyn Store, peer: &dyn Store) {
    let scope = Scope::new("", "ann");
    let (mut first, second) = (Draft::new(&scope, "first"), Draft::new(&scope, "second"));
    let opening = sent_as(first.create(), "opening");
    first.commit(store, opening.clone()).await;
    (first.commit(store, sent_as(first.append(Vec::new()), "answer"))).await;
    assert_eq!(peer.commit(&opening).await.unwrap(), Committed::Conflict);

    for id in ["opening", "answer"] {
        let original = Committed::Duplicate("first".into());
        for commit in [second.create(), first.end(TaskState::Failed)] {
            assert_eq!(peer.commit(&sent_as(commit, id)).await.unwrap(), original);
        }
        let sent = peer.sent(&scope, &id.into()).await.unwrap();
        assert_eq!(sent, Some("first".into()));
    }
    first.check(store).await;
    assert!(store.load(&second.key).await.unwrap().is_none());
}

pub(super) async fn racing_writers_have_one_winner(store: &dyn Store, peer: &dyn Store) {
    let scope = Scope::default();
    let race = async |id: usize| {
        let task = &Draft::new(&scope, &id.to_string());
        let mut commit = task.create();
        for step in 0..5 {
            let attempts = [store, peer, store, peer].map(|writer| writer.commit(&commit));
            let outcomes = join_all(attempts).await.into_iter().map(Result::unwrap);
            let won: Vec<_> = outcomes.filter(|one| *one != Committed::Conflict).collect();
            let [Committed::Done { head, .. }] = won[..] else {
                panic!("the winners are {won:?}");
            };
            commit = Commit {
                fence: Fence::At(head),
                epoch: head.epoch,
                updated: Some((id as i64) << (8 * step)),
                ..task.append(vec![task.chunk(step.to_string())])
            };
        }
        let record = peer.load(&task.key).await.unwrap().unwrap();
        assert_eq!(record.assemble().unwrap().task().text(), "0123");
    };
    join_all((0..50).map(race)).await;
    assert_eq!(store.list(&scope, &everything()).await.unwrap().total, 50);
}

pub(super) async fn racing_message_ids_have_one_winner(store: &dyn Store, peer: &dyn Store) {
    let scope = Scope::default();
    let race = async |message: usize| {
        let id = MessageId::from(message.to_string());
        let send = async |(number, writer): (usize, &dyn Store)| {
            let task = Draft::new(&scope, &format!("{message}-{number}"));
            match writer.commit(&sent_as(task.create(), &id)).await.unwrap() {
                Committed::Done { .. } => task.key.id,
                Committed::Duplicate(original) => original,
                Committed::Conflict => panic!("a new task met a conflict"),
            }
        };
        let tasks = join_all([store, peer, store, peer].into_iter().enumerate().map(send)).await;
        let original = store.sent(&scope, &id).await.unwrap().unwrap();
        assert!(tasks.iter().all(|task| *task == original), "{tasks:?}");
    };
    join_all((0..100).map(race)).await;
    assert_eq!(store.list(&scope, &everything()).await.unwrap().total, 100);
}

fn sent_as(commit: Commit, message_id: &str) -> Commit {
    Commit {
        message_id: Some(message_id.into()),
        ..commit
    }
}
