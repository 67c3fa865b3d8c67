//! Deleting tasks.

use std::time::{Duration, SystemTime};

use a2akit_core::TaskState;
use futures_util::future::join_all;

use super::hooks::{behind, released};
use super::{Draft, LONG, Recorder, everything};
use crate::{Commit, Head, Purge, Scope, Store};

pub(super) async fn an_owner_is_purged_whole(store: &dyn Store, peer: &dyn Store) {
    let (scope, elsewhere) = (Scope::new("one", "ann"), Scope::new("two", "ann"));
    let kept = Draft::stored(store, &Scope::new("ann", "anne"), "task").await;
    let create = async |id: u32| Draft::stored(store, &elsewhere, &id.to_string()).await;
    join_all((0..2500).map(create)).await;
    let mut task = Draft::stored(store, &scope, "task").await;
    let laden = Commit {
        notes: Some("notes".into()),
        due_in: Some(Duration::ZERO),
        hook: Some(Draft::hook("hook", "settings")),
        message_id: Some("message".into()),
        ..task.append(vec![task.chunk("old")])
    };
    task.commit(store, laden).await;
    let listeners = [store, peer].map(|store| Recorder::watch(store, &task.key));
    task.check(store).await;
    task.check(peer).await;

    assert_eq!(
        store.purge(&Purge::Owner("ann".into())).await.unwrap(),
        2501
    );
    for listener in listeners {
        listener.hears(Head::GONE).await;
    }
    for scope in [&scope, &elsewhere] {
        let page = peer.list(scope, &everything()).await.unwrap();
        assert_eq!((page.total, page.records.len()), (0, 0));
    }
    kept.check(peer).await;

    // Nothing of the old task shows through a new one of the same name.
    let mut task = Draft::stored(store, &scope, "task").await;
    assert!(
        !task
            .commit(store, task.append(vec![task.chunk("new")]))
            .await
    );
    assert!(task.check(peer).await.notes.is_empty());
    assert_eq!(peer.sent(&scope, &"message".into()).await.unwrap(), None);
    assert!(peer.claim(LONG, 9).await.unwrap().is_empty());
    assert!(peer.lease_hooks(1, LONG, 9).await.unwrap().is_empty());
}

pub(super) async fn only_ended_and_delivered_tasks_are_purged_by_age(
    store: &dyn Store,
    peer: &dyn Store,
) {
    let scope = Scope::default();
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap();
    let mut kept = vec![Draft::stored(store, &scope, "working").await];
    for (id, state, age, stays) in [
        ("waiting", TaskState::InputRequired, 2 * LONG, true),
        ("recent", TaskState::Completed, LONG / 2, true),
        ("completed", TaskState::Completed, 2 * LONG, false),
        ("failed", TaskState::Failed, 2 * LONG, false),
    ] {
        let mut task = Draft::stored(store, &scope, id).await;
        let (updated, commit) = (Some((now - age).as_micros() as i64), task.end(state));
        task.commit(store, Commit { updated, ..commit }).await;
        kept.extend(stays.then_some(task));
    }
    let mut untold = behind(store, "untold").await;
    untold.commit(store, untold.end(TaskState::Canceled)).await;

    let purge = async |age| peer.purge(&Purge::OlderThan(age)).await.unwrap();
    assert_eq!(purge(Duration::MAX).await, 0);
    assert_eq!(purge(LONG).await, 2);
    let delivery = store.lease_hooks(1, LONG, 1).await.unwrap().remove(0);
    store.settle_hook(&delivery, released(2)).await.unwrap();
    assert_eq!(purge(LONG).await, 1);
    assert!(store.load(&untold.key).await.unwrap().is_none());
    assert_eq!(store.list(&scope, &everything()).await.unwrap().total, 3);
    for task in kept {
        task.check(store).await;
    }
}
