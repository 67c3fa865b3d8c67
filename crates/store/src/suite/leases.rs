//! Tasks that fall due.

use std::collections::HashSet;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::sleep;

use super::{Draft, LONG};
use crate::{Commit, Lease, Scope, Store};

const SHORT: Duration = Duration::from_millis(30);

pub(super) async fn a_due_task_is_claimed_once_for_each_hold(store: &dyn Store, peer: &dyn Store) {
    let mut task = due(store, "task", Some(SHORT)).await;
    due(store, "later", Some(LONG)).await;
    due(store, "much later", Some(Duration::MAX)).await;
    due(store, "never", None).await;
    for hold in [SHORT, LONG] {
        sleep(2 * SHORT).await;
        assert_eq!(peer.claim(hold, 9).await.unwrap(), [lease(&task)]);
    }
    assert_eq!(store.claim(LONG, 9).await.unwrap(), []);
    task.check(store).await;

    // Each commit sets the time anew.
    for (last, claimed) in [(Some(LONG), 0), (None, 0), (Some(Duration::ZERO), 1)] {
        for due_in in [Some(Duration::ZERO), last] {
            let commit = task.append(Vec::new());
            task.commit(store, Commit { due_in, ..commit }).await;
        }
        assert_eq!(peer.claim(LONG, 9).await.unwrap().len(), claimed);
    }
}

pub(super) async fn a_renewal_needs_the_epoch(store: &dyn Store, peer: &dyn Store) {
    let held = due(store, "held", Some(Duration::ZERO)).await;
    let lost = due(store, "lost", Some(Duration::ZERO)).await;
    let never = due(store, "never", None).await;
    let stale = Lease {
        epoch: 0,
        ..lease(&lost)
    };
    let absent = lease(&Draft::new(&Scope::default(), "absent"));
    store.renew(&[], LONG).await.unwrap();
    (store.renew(&[lease(&held), stale, absent], LONG).await).unwrap();
    assert_eq!(peer.claim(LONG, 9).await.unwrap(), [lease(&lost)]);

    let handed_back = [lease(&held), lease(&never)];
    store.renew(&handed_back, Duration::ZERO).await.unwrap();
    assert_eq!(peer.claim(LONG, 9).await.unwrap(), [lease(&held)]);
}

pub(super) async fn racing_claims_share_no_task(store: &dyn Store, peer: &dyn Store) {
    let create = async |id: u32| due(store, &id.to_string(), Some(Duration::ZERO)).await;
    join_all((0..100).map(create)).await;
    let drain = async |store: &dyn Store| {
        let mut keys = Vec::new();
        loop {
            let leases = store.claim(LONG, 7).await.unwrap();
            assert!(leases.len() <= 7);
            if leases.is_empty() {
                return keys;
            }
            keys.extend(leases.into_iter().map(|lease| lease.key));
        }
    };
    let mut claimed = join_all([store, peer, store, peer].map(drain))
        .await
        .concat();
    claimed.extend(drain(store).await);
    assert_eq!(claimed.len(), 100);
    assert_eq!(HashSet::<_>::from_iter(claimed).len(), 100);
}

async fn due(store: &dyn Store, id: &str, due_in: Option<Duration>) -> Draft {
    let mut task = Draft::new(&Scope::new(id, "owner"), id);
    let commit = task.create();
    task.commit(store, Commit { due_in, ..commit }).await;
    task
}

fn lease(task: &Draft) -> Lease {
    Lease {
        key: task.key.clone(),
        epoch: task.head.epoch,
    }
}
