//! Listing, against a sorted vector.

use a2akit_core::TaskState::{self, Canceled, Completed, InputRequired, Submitted, Working};
use fastrand::Rng;

use super::draft::assemble;
use super::{Draft, everything};
use crate::{Commit, Position, Purge, Query, Scope, Store};

const STATES: [TaskState; 5] = [Submitted, Working, InputRequired, Completed, Canceled];

/// A task, and the time of its status.
type Model = Vec<(Draft, i64)>;

pub(super) async fn pages_and_totals_agree_with_a_model(store: &dyn Store, peer: &dyn Store) {
    let mut random = Rng::with_seed(7);
    let scopes = [Scope::new("", "ann"), Scope::new("", "bob")];
    let mut model = Model::new();
    for step in 0..600 {
        let scope = &scopes[random.usize(..4) / 3];
        let writer = [store, peer][random.usize(..2)];
        match random.u8(..100) {
            0 => {
                writer.purge(&Purge::Owner("bob".into())).await.unwrap();
                model.retain(|(task, _)| task.key.scope != scopes[1]);
            }
            1..40 => model.push(create(writer, scope, step, &mut random).await),
            40..75 => change(writer, &mut model, &mut random).await,
            _ => compare(writer, scope, query(&model, &mut random), &model).await,
        }
    }
    let unlimited = Query {
        limit: usize::MAX,
        ..everything()
    };
    compare(store, &scopes[0], unlimited, &model).await;
}

pub(super) async fn a_listing_without_artifacts_has_the_rest(store: &dyn Store, peer: &dyn Store) {
    let scope = Scope::default();
    let mut task = Draft::stored(store, &scope, "task").await;
    task.commit(store, task.save(vec![task.chunk("a")])).await;
    task.commit(store, task.append(vec![task.chunk("b")])).await;
    let mixed = vec![task.chunk("c"), task.status(InputRequired)];
    task.commit(store, task.append(mixed)).await;
    task.check_record(&peer.list(&scope, &everything()).await.unwrap().records[0]);

    let query = Query {
        artifacts: false,
        ..everything()
    };
    let record = peer.list(&scope, &query).await.unwrap().records.remove(0);
    let listed = assemble(record.snapshot.into_task(), &record.tail);
    assert_eq!(listed.status, task.task.status);
    assert_eq!(listed.history, task.task.history);
}

async fn create(store: &dyn Store, scope: &Scope, step: u32, random: &mut Rng) -> (Draft, i64) {
    // These sort differently as bytes than in most languages.
    let initial = ["a", "B", "é", "\0", "-"][random.usize(..5)];
    let mut task = Draft::new(scope, &format!("{initial}{step}"));
    task.task.context_id = context(random).into();
    task.task.status.state = STATES[random.usize(..STATES.len())];
    let updated = time(random);
    let commit = Commit {
        updated: Some(updated),
        ..task.create()
    };
    task.commit(store, commit).await;
    (task, updated)
}

async fn change(store: &dyn Store, model: &mut Model, random: &mut Rng) {
    let open = |(task, _): &&mut (Draft, i64)| !task.task.status.state.is_terminal();
    let open: Vec<_> = model.iter_mut().filter(open).collect();
    let Some((task, updated)) = random.choice(open) else {
        return;
    };
    let commit = Commit {
        updated: (random.u8(..4) > 0).then(|| time(random)),
        ..task.append(vec![task.status(STATES[random.usize(1..STATES.len())])])
    };
    *updated = commit.updated.unwrap_or(*updated);
    task.commit(store, commit).await;
}

fn query(model: &Model, random: &mut Rng) -> Query {
    let known = random.choice(model).map_or(0, |(_, updated)| *updated);
    let times = [
        time(random),
        time(random),
        known,
        known + 1,
        i64::MIN,
        i64::MAX,
    ];
    Query {
        context_id: (random.u8(..4) == 0).then(|| context(random).into()),
        state: (random.u8(..3) == 0).then(|| STATES[random.usize(..STATES.len())]),
        updated_from: random.choice(times).filter(|_| random.u8(..3) > 0),
        limit: random.usize(5..60),
        ..everything()
    }
}

/// Follows the pages to their end.
async fn compare(store: &dyn Store, scope: &Scope, mut query: Query, model: &Model) {
    let matches = |(task, updated): &&(Draft, i64)| {
        task.key.scope == *scope
            && (query.context_id.as_ref()).is_none_or(|id| *id == task.task.context_id)
            && query
                .state
                .is_none_or(|only| only == task.task.status.state)
            && query.updated_from.is_none_or(|from| *updated >= from)
    };
    let position = |(task, updated): &(Draft, i64)| Position {
        updated: *updated,
        id: task.key.id.clone(),
    };
    let mut expected: Vec<_> = model.iter().filter(matches).collect();
    expected.sort_by_key(|task| std::cmp::Reverse(position(task)));
    let mut rest = &expected[..];
    loop {
        let page = store.list(scope, &query).await.unwrap();
        let on_page;
        (on_page, rest) = rest.split_at(query.limit.min(rest.len()));
        assert_eq!(page.total, expected.len() as u64, "{query:?}");
        assert_eq!(page.records.len(), on_page.len(), "{query:?}");
        for (record, (task, _)) in page.records.iter().zip(on_page) {
            task.check_record(record);
        }
        query.below = on_page
            .last()
            .map(|last| position(last))
            .filter(|_| !rest.is_empty());
        assert_eq!(page.next, query.below);
        if rest.is_empty() {
            return;
        }
    }
}

/// A few contexts have many tasks, and the others one or two.
fn context(random: &mut Rng) -> String {
    let kinds = if random.bool() { 3 } else { 100 };
    random.u8(..kinds).to_string()
}

/// Times tie, and differ by anything from a microsecond to years, around a round binary number.
fn time(random: &mut Rng) -> i64 {
    (1 << 50) + (random.i64(-3..=3) << random.u32(..45)) - random.i64(0..=1)
}
