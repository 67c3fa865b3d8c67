//! A group of changes as one statement.

use std::time::Duration;

use a2akit_core::TaskState;
use a2akit_store::sql::database::{Change, head};
use a2akit_store::{Committed, Fence};

use crate::pool::{SHORT, Statement};

/// The slowest transfer that is waited for, in bytes a second.
const SLOWEST: u64 = 1 << 20;

/// The new last event's number, whether there are webhooks, and the task that has the message.
pub(crate) type Outcome = (Option<i64>, bool, Option<Vec<u8>>);

/// Each parameter is a column, in the order of the type `a2akit.change`.
pub(crate) fn statement(changes: &[Change]) -> Statement {
    let statement = sqlx::query(
        "SELECT * FROM a2akit.commit(ARRAY(
             SELECT ROW(c.*)::a2akit.change FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10,
                 $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23) c))",
    );
    macro_rules! columns {
        ($change:ident => $($value:expr,)*) => {
            statement$(.bind(changes.iter().map(|$change| $value).collect::<Vec<_>>()))*
        };
    }
    columns! { c =>
        &c.task.0[..],
        fence(c).0,
        fence(c).1,
        c.epoch,
        c.state,
        TaskState::from_number(c.state).is_some_and(|state| state.is_terminal()),
        c.updated,
        c.due_in,
        c.events.as_ref().map_or(0, |batch| batch.count),
        c.events.as_ref().map(|batch| batch.only_artifacts),
        c.events.as_ref().map(|batch| &batch.lines[..]),
        c.snapshot.as_ref().map(|snapshot| &snapshot.outline[..]),
        c.snapshot.as_ref().map(|snapshot| &snapshot.artifacts[..]),
        c.notes.as_deref(),
        c.hook.as_ref().map(|hook| &hook.id[..]),
        c.hook.as_ref().map(|hook| &hook.settings[..]),
        c.message.as_ref().map(|message| &message.0[..]),
        c.birth.as_ref().map(|birth| &birth.scope.0[..]),
        c.birth.as_ref().map(|birth| &birth.context.0[..]),
        c.birth.as_ref().map(|birth| birth.namespace.as_bytes()),
        c.birth.as_ref().map(|birth| birth.key.scope.tenant().as_bytes()),
        c.birth.as_ref().map(|birth| birth.key.scope.owner().as_bytes()),
        c.birth.as_ref().map(|birth| birth.key.id.as_bytes()),
    }
}

pub(crate) fn patience(changes: &[Change]) -> Duration {
    let bytes: usize = changes.iter().map(Change::size).sum();
    SHORT + Duration::from_secs(bytes as u64 / SLOWEST)
}

pub(crate) fn committed((change, outcome): (&Change, Outcome)) -> Committed {
    match outcome {
        (Some(seq), has_hooks, _) => Committed::Done {
            head: head(change.epoch, seq),
            has_hooks,
        },
        (None, _, Some(id)) => Committed::Duplicate((*String::from_utf8_lossy(&id)).into()),
        (None, _, None) => Committed::Conflict,
    }
}

/// The epoch and the last event's number that a change expects.
fn fence(change: &Change) -> (Option<i64>, Option<i64>) {
    match change.fence {
        Fence::New => (None, None),
        Fence::At(head) => (Some(head.epoch as i64), Some(head.seq as i64)),
        Fence::Epoch(epoch) => (Some(epoch as i64), None),
    }
}
