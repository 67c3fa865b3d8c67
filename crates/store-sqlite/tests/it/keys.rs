//! Encrypting webhooks.

use std::time::Duration;

use a2akit_store::suite::Draft;
use a2akit_store::{Commit, Outbox, Scope};
use a2akit_store_sqlite::{SqlStore, WebhookKey, open};
use rusqlite::Connection;

use crate::scratch;

#[tokio::test]
async fn secrets_are_not_in_the_files() {
    let (directory, path) = scratch();
    let store = with_keys(&open(&path).await.unwrap(), &[1]);
    let task = hooked(&store, "task", "hush-hush").await;
    let hooks = [
        Draft::hook("hook", "hush-hush"),
        Draft::hook("later", "hush-hush"),
    ];
    store.put_hook(&task.key, &hooks[1], 9).await.unwrap();
    assert_eq!(store.hooks(&task.key).await.unwrap().unwrap(), hooks);

    let files = std::fs::read_dir(directory.path()).unwrap().flatten();
    let bytes: Vec<_> = files
        .flat_map(|file| std::fs::read(file.path()).unwrap())
        .collect();
    let text = String::from_utf8_lossy(&bytes);
    assert!(text.contains("later") && !text.contains("hush-hush"));
}

#[tokio::test]
async fn keys_can_be_added_and_changed_and_a_missing_one_loses_nothing() {
    let (_directory, path) = scratch();
    let store = open(&path).await.unwrap();
    hooked(&store, "plain", "0").await;
    let old = hooked(&with_keys(&store, &[1]), "old", "1").await;
    hooked(&with_keys(&store, &[2, 1]), "new", "2").await;

    let error = with_keys(&store, &[2]).hooks(&old.key).await.unwrap_err();
    assert!(format!("{error:?}").contains("a key that this server was not given"));
    assert_eq!(readable(&store).await, "0");
    assert_eq!(readable(&with_keys(&store, &[2])).await, "02");
    assert_eq!(readable(&with_keys(&store, &[2, 1])).await, "012");
}

#[tokio::test]
async fn a_secret_cannot_be_moved_to_another_task() {
    let (_directory, path) = scratch();
    let store = with_keys(&open(&path).await.unwrap(), &[1]);
    hooked(&store, "first", "1").await;
    hooked(&store, "second", "2").await;
    let copy = "UPDATE hooks SET settings = (SELECT settings FROM hooks ORDER BY task LIMIT 1)";
    Connection::open(&path).unwrap().execute(copy, []).unwrap();
    assert_eq!(readable(&store).await, "1");
}

#[test]
fn a_key_is_hexadecimal_and_never_shown() {
    let digits = "aB".repeat(32);
    let key: WebhookKey = format!("\u{feff}{digits}\r\n").parse().unwrap();
    assert_eq!(format!("{key:?}"), "WebhookKey { .. }");
    for wrong in ["", &digits[2..], &"zz".repeat(32)] {
        let error = wrong.parse::<WebhookKey>().unwrap_err();
        assert!(error.message().contains("64 hexadecimal digits"));
    }
}

fn with_keys(store: &SqlStore, keys: &[u8]) -> SqlStore {
    (store.clone()).with_webhook_keys(keys.iter().map(|byte| [*byte; 32].into()))
}

async fn hooked(store: &SqlStore, id: &str, settings: &str) -> Draft {
    let mut task = Draft::stored(store, &Scope::default(), id).await;
    let commit = Commit {
        hook: Some(Draft::hook("hook", settings)),
        ..task.append(vec![task.chunk("a")])
    };
    task.commit(store, commit).await;
    task
}

/// The settings of the webhooks that this store can deliver, sorted and run together.
async fn readable(store: &SqlStore) -> String {
    let leased = store.lease_hooks(1, Duration::ZERO, 9).await.unwrap();
    let mut settings: Vec<_> = leased.into_iter().map(|one| one.hook.settings).collect();
    settings.sort();
    String::from_utf8(settings.concat()).unwrap()
}
