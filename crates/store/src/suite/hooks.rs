//! Webhooks and their cursors.

use std::time::Duration;

use a2akit_core::TaskState;
use futures_util::future::{join, join_all};

use super::{Draft, LONG, read_to_end};
use crate::{Commit, Delivery, HookAdded, Progress, Scope, Store};

pub(super) async fn hooks_are_listed_limited_and_removed(store: &dyn Store, peer: &dyn Store) {
    let mut task = Draft::stored(store, &Scope::default(), "task").await;
    let key = task.key.clone();
    let put = async |id, settings| {
        let hook = Draft::hook(id, settings);
        store.put_hook(&key, &hook, 3).await.unwrap()
    };
    for id in ["é", "a", "B"] {
        assert_eq!(put(id, "old").await, HookAdded::Done);
    }
    assert_eq!(put("fourth", "").await, HookAdded::TooMany);
    assert_eq!(put("a", "").await, HookAdded::Done);
    let all = [("B", "old"), ("a", ""), ("é", "old")].map(|(id, to)| Draft::hook(id, to));
    assert_eq!(peer.hooks(&key).await.unwrap().unwrap(), all);

    for id in ["absent", "a", "B", "é"] {
        assert!(task.commit(store, task.append(vec![task.chunk(id)])).await);
        assert!(peer.remove_hook(&key, &id.into()).await.unwrap());
    }
    assert!(!task.commit(store, task.append(Vec::new())).await);
    assert!(store.lease_hooks(1, LONG, 9).await.unwrap().is_empty());

    let add = async |n: usize| {
        let hook = Draft::hook(&n.to_string(), "");
        [store, peer][n % 2].put_hook(&key, &hook, 3).await.unwrap()
    };
    join_all((0..12).map(add)).await;
    assert_eq!(store.hooks(&key).await.unwrap().unwrap().len(), 3);
}

pub(super) async fn a_hook_is_leased_while_it_is_behind(store: &dyn Store, peer: &dyn Store) {
    let mut task = Draft::stored(store, &Scope::default(), "task").await;
    task.commit(store, task.append(vec![task.chunk("a")])).await;
    let hook = Draft::hook("hook", "settings");
    store.put_hook(&task.key, &hook, 9).await.unwrap();
    assert!(lease(peer, 1, LONG).await.is_none());

    task.commit(store, task.save(vec![task.chunk("b")])).await;
    let delivery = lease(peer, i64::MAX as u64, LONG).await.unwrap();
    assert_eq!((&delivery.key, &delivery.hook), (&task.key, &hook));
    assert_eq!((delivery.delivered, delivery.waited), (1, Duration::ZERO));
    assert_eq!(read_to_end(peer, &task.key, 1).await, [task.chunk("b")]);
    task.commit(store, task.save(vec![task.chunk("c")])).await;
    assert!(lease(store, 2, LONG).await.is_none());

    let holding = Progress {
        due_in: LONG,
        release: false,
        ..released(2)
    };
    assert_eq!(peer.settle_hook(&delivery, holding).await.unwrap(), Some(3));
    assert!(lease(store, 2, LONG).await.is_none());
    assert_eq!(
        peer.settle_hook(&delivery, released(3)).await.unwrap(),
        Some(3)
    );
    assert_eq!(
        peer.settle_hook(&delivery, released(0)).await.unwrap(),
        None
    );
    assert!(lease(store, 2, LONG).await.is_none());

    task.commit(store, task.end(TaskState::Completed)).await;
    assert_eq!(lease(store, 2, LONG).await.unwrap().delivered, 3);
}

pub(super) async fn a_hook_is_taken_over_when_its_hold_ends(store: &dyn Store, peer: &dyn Store) {
    let task = behind(store, "task").await;
    let lost = lease(store, 1, Duration::ZERO).await.unwrap();
    let held = lease(peer, 2, LONG).await.unwrap();
    assert_eq!(store.settle_hook(&lost, released(1)).await.unwrap(), None);

    let failed = Progress {
        waited: Duration::from_millis(1234),
        due_in: Duration::from_millis(30),
        ..released(0)
    };
    assert_eq!(peer.settle_hook(&held, failed).await.unwrap(), Some(1));
    tokio::time::sleep(2 * failed.due_in).await;
    let again = lease(store, 3, LONG).await.unwrap();
    assert_eq!((again.delivered, again.waited), (0, failed.waited));

    peer.remove_hook(&task.key, &again.hook.id).await.unwrap();
    assert_eq!(store.settle_hook(&again, released(1)).await.unwrap(), None);
}

pub(super) async fn a_replaced_hook_keeps_its_cursor(store: &dyn Store, peer: &dyn Store) {
    let mut task = behind(store, "task").await;
    let failing = Progress {
        waited: LONG,
        due_in: LONG,
        release: false,
        ..released(0)
    };
    let mut held = lease(store, 1, LONG).await.unwrap();
    for (token, in_commit) in [(2, false), (3, true)] {
        store.settle_hook(&held, failing).await.unwrap().unwrap();
        let hook = Draft::hook("hook", &token.to_string());
        if in_commit {
            let (hook, commit) = (Some(hook.clone()), task.append(Vec::new()));
            task.commit(peer, Commit { hook, ..commit }).await;
        } else {
            peer.put_hook(&task.key, &hook, 1).await.unwrap();
        }
        assert_eq!(store.settle_hook(&held, released(1)).await.unwrap(), None);
        held = lease(store, token, LONG).await.unwrap();
        assert_eq!(
            (&held.hook, held.delivered, held.waited),
            (&hook, 0, Duration::ZERO)
        );
    }
}

pub(super) async fn no_event_slips_past_a_settling_sender(store: &dyn Store, peer: &dyn Store) {
    let mut tasks = join_all((0..20).map(async |id| behind(store, &format!("{id}")).await)).await;
    for seq in 1..10 {
        let leases = [store, peer].map(|sender| sender.lease_hooks(seq, LONG, 20));
        let leased = join_all(leases).await.into_iter().flat_map(Result::unwrap);
        let leased: Vec<_> = leased.collect();
        assert_eq!(leased.len(), tasks.len());
        let settle = async |delivery| peer.settle_hook(delivery, released(seq)).await.unwrap();
        let append =
            async |task: &mut Draft| task.commit(store, task.append(vec![task.chunk("a")])).await;
        join(
            join_all(leased.iter().map(settle)),
            join_all(tasks.iter_mut().map(append)),
        )
        .await;
    }
}

/// A task whose one event a webhook has yet to deliver.
pub(super) async fn behind(store: &dyn Store, id: &str) -> Draft {
    let mut task = Draft::new(&Scope::new("tenant", "owner"), id);
    let first = Commit {
        hook: Some(Draft::hook("hook", "settings")),
        snapshot: task.save(vec![task.chunk("a")]).snapshot,
        events: vec![task.chunk("a")],
        ..task.create()
    };
    assert!(task.commit(store, first).await);
    task
}

pub(super) fn released(delivered: u64) -> Progress {
    Progress {
        delivered,
        waited: Duration::ZERO,
        due_in: Duration::ZERO,
        release: true,
    }
}

async fn lease(store: &dyn Store, token: u64, hold: Duration) -> Option<Delivery> {
    store.lease_hooks(token, hold, 1).await.unwrap().pop()
}
