//! The tests that every store must pass.
//!
//! ```
//! use a2akit_store::{MemoryStore, suite};
//!
//! # #[tokio::main(flavor = "current_thread", start_paused = true)]
//! # async fn main() {
//! suite::run(async || {
//!     let store = MemoryStore::default();
//!     (store.clone(), store)
//! })
//! .await;
//! # }
//! ```

mod commits;
mod contents;
mod draft;
mod hooks;
mod leases;
mod listing;
mod purging;
mod watching;

use std::time::Duration;

use a2akit_core::{Event, TaskState};

pub use self::draft::Draft;
pub use self::watching::Recorder;
use crate::{Commit, Key, Purge, Query, Scope, Store};

/// A wait that no test outlasts.
const LONG: Duration = Duration::from_hours(1);

/// Runs every test, printing its name first, and panics at the first that fails.
///
/// For each test `open` makes an empty store and gives two handles on it, as independent as those
/// of two processes would be. A store with a clock of its own cannot be tested in paused time.
pub async fn run<S: Store>(mut open: impl AsyncFnMut() -> (S, S)) {
    macro_rules! tests {
        ($($module:ident: [$($test:ident,)*],)*) => {$($({
            println!("{}: {}", stringify!($module), stringify!($test));
            let (store, peer) = open().await;
            Box::pin($module::$test(&store, &peer)).await;
        })*)*};
    }
    tests! {
        commits: [
            a_record_is_the_last_snapshot_and_the_events_since,
            a_failed_fence_changes_nothing,
            an_epoch_fence_appends_to_a_log_of_any_length,
            notes_stay_until_they_are_replaced,
            a_log_reads_from_any_point,
            a_message_id_belongs_to_one_task,
            racing_writers_have_one_winner,
            racing_message_ids_have_one_winner,
        ],
        contents: [
            any_text_and_json_come_back_intact,
            a_large_file_comes_back_intact,
            no_lookup_crosses_scopes,
        ],
        listing: [
            pages_and_totals_agree_with_a_model,
            a_listing_without_artifacts_has_the_rest,
        ],
        leases: [
            a_due_task_is_claimed_once_for_each_hold,
            a_renewal_needs_the_epoch,
            racing_claims_share_no_task,
        ],
        hooks: [
            hooks_are_listed_limited_and_removed,
            a_hook_is_leased_while_it_is_behind,
            a_hook_is_taken_over_when_its_hold_ends,
            a_replaced_hook_keeps_its_cursor,
            no_event_slips_past_a_settling_sender,
        ],
        watching: [
            listeners_hear_of_their_task_until_they_stop,
            listeners_hear_of_another_process,
            a_dropped_commit_is_whole_and_told_or_not_made,
        ],
        purging: [
            an_owner_is_purged_whole,
            only_ended_and_delivered_tasks_are_purged_by_age,
        ],
    }
}

/// Checks that two empty stores, such as two namespaces of a database, share nothing.
pub async fn check_separate(one: &dyn Store, other: &dyn Store) {
    let scope = Scope::new("tenant", "owner");
    let mut task = Draft::new(&scope, "task");
    let first = Commit {
        snapshot: task.save(vec![task.chunk("pending")]).snapshot,
        events: vec![task.chunk("pending")],
        due_in: Some(Duration::ZERO),
        hook: Some(Draft::hook("hook", "secret")),
        message_id: Some("message".into()),
        ..task.create()
    };
    task.commit(one, first.clone()).await;

    assert!(other.load(&task.key).await.unwrap().is_none());
    assert_eq!(other.list(&scope, &everything()).await.unwrap().total, 0);
    assert!(other.claim(LONG, 9).await.unwrap().is_empty());
    assert!(other.lease_hooks(1, LONG, 9).await.unwrap().is_empty());
    Draft::new(&scope, "task").commit(other, first).await;
    assert_eq!(other.purge(&Purge::Owner("owner".into())).await.unwrap(), 1);

    assert_eq!(one.claim(LONG, 9).await.unwrap().len(), 1);
    assert_eq!(one.lease_hooks(1, LONG, 9).await.unwrap().len(), 1);
    task.commit(one, task.end(TaskState::Completed)).await;
}

fn everything() -> Query {
    Query {
        limit: 100,
        artifacts: true,
        ..Query::default()
    }
}

async fn read_to_end(store: &dyn Store, key: &Key, after: u64) -> Vec<Event> {
    let mut events = Vec::new();
    loop {
        let batch = store.read(key, after + events.len() as u64).await;
        let batch = batch.unwrap().expect("the task exists");
        if batch.is_empty() {
            return events;
        }
        events.extend(batch);
    }
}
