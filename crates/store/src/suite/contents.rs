//! What is stored comes back as it was, and only to its owner.

use std::time::Duration;

use a2akit_core::{Json, MAX_ID_BYTES, MAX_JSON_DEPTH, Message, Part, ToJson, from_json};

use super::{Draft, LONG, Recorder, everything};
use crate::{Commit, Hook, HookAdded, Purge, Query, Scope, Store};

const AWKWARD: &str = "\0'\"; --\\%_\r\n\u{2028}\u{feff}é😀";

pub(super) async fn any_text_and_json_come_back_intact(store: &dyn Store, peer: &dyn Store) {
    // Random, so that no compression shrinks a name to fit.
    let mut random = fastrand::Rng::with_seed(1);
    let mut name = |bytes: usize| -> String {
        let padding = (AWKWARD.len()..bytes).map(|_| random.alphanumeric());
        AWKWARD.chars().chain(padding).collect()
    };
    let scope = Scope::new(&name(MAX_ID_BYTES), &name(10_000));
    let mut task = Draft::new(&scope, &name(MAX_ID_BYTES));
    let deep = "[".repeat(MAX_JSON_DEPTH) + &"]".repeat(MAX_JSON_DEPTH);
    let values = [
        "null",
        r#"{"z":"\u0000","\u0000":[],"a":{}}"#,
        "[0.1,-0.0,1e300,5e-324,18446744073709551615,-9223372036854775808]",
        &deep,
    ];
    let data = values.map(|json| Part::data(from_json::<Json>(json).unwrap()));
    let mut parts = vec![Part::text(AWKWARD), Part::text(""), Part::raw(vec![0, 255])];
    parts.extend(data);
    task.task.history = vec![Message::user(parts.clone())];
    let (message_id, hook_id) = (name(MAX_ID_BYTES).into(), name(MAX_ID_BYTES));
    let hook = Hook {
        id: hook_id.into(),
        settings: vec![0, 1, 255].into(),
    };
    let first = Commit {
        hook: Some(hook.clone()),
        message_id: Some(Clone::clone(&message_id)),
        ..task.create()
    };
    task.commit(store, first).await;
    let chunks: Vec<_> = parts.into_iter().map(|part| task.chunk(part)).collect();
    task.commit(store, task.save(chunks.clone())).await;
    let snapshot = task.task.to_json();
    let last = Commit {
        due_in: Some(Duration::ZERO),
        ..task.append(chunks.clone())
    };
    task.commit(store, last).await;

    let record = task.check(peer).await;
    assert_eq!(record.snapshot.to_json(), snapshot);
    let whole = record.assemble().unwrap().into_task();
    assert_eq!(whole.to_json(), task.task.to_json());
    let in_context = Query {
        context_id: Some(task.task.context_id.clone()),
        ..everything()
    };
    task.check_record(&peer.list(&scope, &in_context).await.unwrap().records[0]);
    let sent = peer.sent(&scope, &message_id).await.unwrap();
    assert_eq!(sent.as_ref(), Some(&task.key.id));
    assert_eq!(peer.claim(LONG, 1).await.unwrap()[0].key, task.key);
    let delivery = peer.lease_hooks(1, LONG, 1).await.unwrap().remove(0);
    assert_eq!((delivery.key, delivery.hook), (task.key, hook));
    let owner = Purge::Owner(scope.owner().into());
    assert_eq!(peer.purge(&owner).await.unwrap(), 1);
}

pub(super) async fn a_large_file_comes_back_intact(store: &dyn Store, peer: &dyn Store) {
    let mut file = vec![0; 6 << 20];
    fastrand::Rng::with_seed(1).fill(&mut file);
    let mut task = Draft::stored(store, &Scope::default(), "task").await;
    let _keeps_the_log = Recorder::watch(peer, &task.key);
    let events = vec![task.chunk(Part::raw(file))];
    task.commit(store, task.append(events.clone())).await;
    assert!(peer.read(&task.key, 0).await.unwrap() == Some(events));
    task.commit(store, task.save(Vec::new())).await;
    let record = peer.load(&task.key).await.unwrap().unwrap();
    assert!(record.snapshot.into_task() == task.task);
}

pub(super) async fn no_lookup_crosses_scopes(store: &dyn Store, peer: &dyn Store) {
    let names = [
        ("", ""),
        ("a", ""),
        ("", "a"),
        ("a", "b"),
        ("ab", ""),
        ("a\0", "b"),
        ("a", "\0b"),
        ("A", "b"),
    ];
    let mut tasks = Vec::new();
    for (tenant, owner) in names {
        let scope = Scope::new(tenant, owner);
        let (mut task, hook) = (Draft::new(&scope, "task"), Draft::hook("hook", owner));
        assert!(peer.load(&task.key).await.unwrap().is_none());
        assert!(peer.read(&task.key, 0).await.unwrap().is_none());
        assert!(peer.hooks(&task.key).await.unwrap().is_none());
        assert!(!peer.remove_hook(&task.key, &hook.id).await.unwrap());
        let added = peer.put_hook(&task.key, &hook, 9).await.unwrap();
        assert_eq!(added, HookAdded::NoTask);
        let first = Commit {
            hook: Some(hook.clone()),
            message_id: Some("message".into()),
            ..task.create()
        };
        task.commit(store, first).await;
        tasks.push((task, hook));
    }
    for (task, hook) in tasks {
        task.check(peer).await;
        assert_eq!(peer.hooks(&task.key).await.unwrap(), Some(vec![hook]));
        for context_id in [None, Some(task.task.context_id.clone())] {
            let query = Query {
                context_id,
                ..everything()
            };
            let page = peer.list(&task.key.scope, &query).await.unwrap();
            assert_eq!((page.total, page.records.len()), (1, 1));
            task.check_record(&page.records[0]);
        }
    }
}
