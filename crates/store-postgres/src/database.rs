//! Each of a store's operations, as a call of the schema's function of that name.

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{BoxFuture, Error, Result};
use a2akit_store::sql::database::{
    Change, Database, Digest, Doomed, Found, HookRow, KeyRow, LeasedHook, Listing, Log, Settlement,
    Slice, Snapshot, TaskRow, head,
};
use a2akit_store::{Committed, HookAdded};
use sqlx::postgres::PgRow;
use sqlx::{FromRow, PgPool, Row, query};

use crate::commit;
use crate::notify::Announcer;
use crate::pool::{LONG, SHORT, Statement, rows};

/// One group is worked on while another waits for the disk. More would only make groups smaller.
const WRITERS: usize = 2;
/// A renewal holds its tasks' locks until it ends.
const RENEWED_AT_ONCE: usize = 1024;

pub(crate) struct Postgres {
    pub(crate) pool: PgPool,
    pub(crate) announcer: Announcer,
}

/// The type `a2akit.stored`, in a row's first columns.
struct Stored(TaskRow);

/// A listing's total, how many tasks are left from its page on, and one task unless none is.
struct Listed(i64, i32, Option<TaskRow>);

impl Database for Postgres {
    fn writers(&self) -> usize {
        WRITERS
    }

    fn commit(&self, changes: Arc<[Change]>) -> BoxFuture<'_, Result<Vec<Committed>>> {
        Box::pin(async move {
            let patience = commit::patience(&changes);
            let outcomes = rows(&self.pool, patience, || commit::statement(&changes)).await?;
            Ok(changes
                .iter()
                .zip(outcomes)
                .map(commit::committed)
                .collect())
        })
    }

    fn announce(&self, task: Digest) {
        self.announcer.announce(task);
    }

    fn load(&self, task: Digest) -> BoxFuture<'_, Result<Option<TaskRow>>> {
        Box::pin(async move {
            let load = || query("SELECT * FROM a2akit.load($1, true, true)").bind(task.0);
            let mut found = rows(&self.pool, LONG, load).await?;
            Ok(found.pop().map(|Stored(task)| task))
        })
    }

    fn logs(&self, after: Vec<(Digest, i64)>, bytes: i64) -> BoxFuture<'_, Result<Vec<Log>>> {
        Box::pin(async move {
            let logs = || columns("SELECT * FROM a2akit.logs($1, $2, $3)", &after).bind(bytes);
            let log = |(task, epoch, seq, batches, through): (_, _, _, _, i64)| Log {
                task: Digest(task),
                head: head(epoch, seq),
                batches,
                through: through as u64,
            };
            let logs = rows(&self.pool, LONG, logs).await?;
            Ok(logs.into_iter().map(log).collect())
        })
    }

    fn list(&self, listing: Listing) -> BoxFuture<'_, Result<Found>> {
        const LIST: &str = "
            WITH found AS MATERIALIZED (
                SELECT a2akit.total($1, $2, $3, $4, $5) AS total,
                    a2akit.latest($1, $2, $3, $5, $6, $7, $8 + 1) AS latest
            )
            SELECT task.*, total, cardinality(latest) AS ahead FROM found
            LEFT JOIN unnest(latest[:$8]) page (digest) ON true
            LEFT JOIN a2akit.load(digest, $9, false) task ON true";
        Box::pin(async move {
            let list = || {
                query(LIST)
                    .bind(listing.scope.0)
                    .bind(listing.context.map(|context| context.0))
                    .bind(&listing.states)
                    .bind(Doomed::final_states())
                    .bind(listing.updated_from)
                    .bind(listing.below_updated)
                    .bind(&listing.below_id)
                    .bind(listing.limit)
                    .bind(listing.artifacts)
            };
            let listed: Vec<Listed> = rows(&self.pool, LONG, list).await?;
            let (total, ahead) = listed.first().map_or((0, 0), |first| (first.0, first.1));
            let mut rows: Vec<_> = listed.into_iter().filter_map(|row| row.2).collect();
            rows.sort_by(|one, other| (other.updated, &other.id).cmp(&(one.updated, &one.id)));
            Ok(Found {
                more: ahead as usize > rows.len(),
                total: total as u64,
                rows,
            })
        })
    }

    fn claim(
        &self,
        namespace: Arc<str>,
        hold: i64,
        limit: i64,
    ) -> BoxFuture<'_, Result<Vec<(KeyRow, u64)>>> {
        Box::pin(async move {
            let claim = || {
                let claim = query("SELECT * FROM a2akit.claim($1, $2, $3)");
                claim.bind(namespace.as_bytes()).bind(hold).bind(limit)
            };
            let lease = |(tenant, owner, id, epoch): (_, _, _, i64)| {
                (KeyRow { tenant, owner, id }, epoch as u64)
            };
            let due = rows(&self.pool, SHORT, claim).await?;
            Ok(due.into_iter().map(lease).collect())
        })
    }

    fn renew(&self, held: Vec<(Digest, i64)>, hold: i64) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            for held in held.chunks(RENEWED_AT_ONCE) {
                let renew = || columns("SELECT a2akit.renew($1, $2, $3)", held).bind(hold);
                rows::<()>(&self.pool, SHORT, renew).await?;
            }
            Ok(())
        })
    }

    fn sent(&self, message: Digest) -> BoxFuture<'_, Result<Option<Vec<u8>>>> {
        Box::pin(self.value(move || query("SELECT a2akit.sent($1)").bind(message.0)))
    }

    fn purge(&self, doomed: Doomed, after: Vec<u8>) -> BoxFuture<'_, Result<Slice>> {
        Box::pin(async move {
            let purge = || {
                query("SELECT * FROM a2akit.purge($1, $2, $3, $4)")
                    .bind(doomed.namespace.as_bytes())
                    .bind(doomed.owner.as_deref().map(str::as_bytes))
                    .bind(doomed.ended_by)
                    .bind(&after)
            };
            let (tasks, next): (Vec<[u8; 16]>, _) = self.row(LONG, purge).await?;
            let tasks = tasks.into_iter().map(Digest).collect();
            Ok(Slice { tasks, next })
        })
    }

    /// A scope lies in one namespace, so this hops along the index from each scope to the next.
    fn namespaces(&self) -> BoxFuture<'_, Result<Vec<Vec<u8>>>> {
        const NAMESPACES: &str = "
            WITH RECURSIVE firsts AS (
                (SELECT scope, namespace FROM a2akit.tasks ORDER BY scope LIMIT 1)
                UNION ALL
                SELECT following.* FROM firsts, LATERAL (
                    SELECT scope, namespace FROM a2akit.tasks t
                    WHERE t.scope > firsts.scope ORDER BY scope LIMIT 1
                ) following
            )
            SELECT DISTINCT namespace FROM firsts";
        Box::pin(async move {
            let names = rows(&self.pool, LONG, || query(NAMESPACES)).await?;
            Ok(names.into_iter().map(|(name,)| name).collect())
        })
    }

    fn put_hook(&self, task: Digest, hook: HookRow, most: i64) -> BoxFuture<'_, Result<HookAdded>> {
        Box::pin(async move {
            let put = || {
                let put = query("SELECT a2akit.put_hook($1, $2, $3, $4)").bind(task.0);
                put.bind(&hook.id).bind(&hook.settings).bind(most)
            };
            Ok(match self.value(put).await? {
                Some(true) => HookAdded::Done,
                Some(false) => HookAdded::TooMany,
                None => HookAdded::NoTask,
            })
        })
    }

    fn hooks(&self, task: Digest) -> BoxFuture<'_, Result<Option<Vec<HookRow>>>> {
        const HOOKS: &str = "SELECT * FROM a2akit.hooks_of($1)";
        Box::pin(async move {
            let found = rows(&self.pool, SHORT, || query(HOOKS).bind(task.0)).await?;
            let hook = |(id, settings): (Option<_>, Option<_>)| {
                (id.zip(settings)).map(|(id, settings)| HookRow { id, settings })
            };
            Ok((!found.is_empty()).then(|| found.into_iter().filter_map(hook).collect()))
        })
    }

    fn remove_hook(&self, task: Digest, id: Vec<u8>) -> BoxFuture<'_, Result<bool>> {
        const REMOVE: &str = "SELECT a2akit.remove_hook($1, $2)";
        Box::pin(self.value(move || query(REMOVE).bind(task.0).bind(&id)))
    }

    fn lease_hooks(
        &self,
        namespace: Arc<str>,
        token: i64,
        hold: i64,
        limit: i64,
    ) -> BoxFuture<'_, Result<Vec<LeasedHook>>> {
        Box::pin(async move {
            let lease = || {
                let lease = query("SELECT * FROM a2akit.lease_hooks($1, $2, $3, $4)");
                (lease.bind(namespace.as_bytes()).bind(token).bind(hold)).bind(limit)
            };
            let hook = |(tenant, owner, id, hook, settings, delivered, waited)| LeasedHook {
                key: KeyRow { tenant, owner, id },
                hook: HookRow { id: hook, settings },
                delivered,
                waited,
            };
            let due = rows(&self.pool, SHORT, lease).await?;
            Ok(due.into_iter().map(hook).collect())
        })
    }

    fn settle_hook(&self, settlement: Settlement) -> BoxFuture<'_, Result<Option<u64>>> {
        Box::pin(async move {
            let settle = || {
                query("SELECT a2akit.settle_hook($1, $2, $3, $4, $5, $6, $7)")
                    .bind(settlement.task.0)
                    .bind(&settlement.id)
                    .bind(settlement.token)
                    .bind(settlement.delivered)
                    .bind(settlement.waited)
                    .bind(settlement.due_in)
                    .bind(settlement.release)
            };
            let seq: Option<i64> = self.value(settle).await?;
            Ok(seq.map(|seq| seq as u64))
        })
    }
}

impl Postgres {
    async fn row<T: for<'r> FromRow<'r, PgRow>>(
        &self,
        patience: Duration,
        statement: impl Fn() -> Statement,
    ) -> Result<T> {
        let row = rows(&self.pool, patience, statement).await?.pop();
        row.ok_or_else(|| Error::internal("a function gave no row"))
    }

    async fn value<T>(&self, statement: impl Fn() -> Statement) -> Result<T>
    where
        (T,): for<'r> FromRow<'r, PgRow>,
    {
        self.row(SHORT, statement).await.map(|(value,)| value)
    }
}

impl FromRow<'_, PgRow> for Stored {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        let (id, epoch, seq, state, updated, outline, artifacts, tail, notes) =
            FromRow::from_row(row)?;
        Ok(Self(TaskRow {
            id,
            head: head(epoch, seq),
            state,
            updated,
            snapshot: Snapshot { outline, artifacts },
            tail,
            notes,
        }))
    }
}

impl FromRow<'_, PgRow> for Listed {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        let ahead = row.try_get("ahead")?;
        let task = (ahead > 0).then(|| Stored::from_row(row)).transpose()?;
        Ok(Self(row.try_get("total")?, ahead, task.map(|task| task.0)))
    }
}

/// A statement whose first two parameters are tasks, and a number for each.
fn columns(sql: &'static str, pairs: &[(Digest, i64)]) -> Statement {
    let (tasks, numbers): (Vec<_>, Vec<_>) =
        pairs.iter().map(|(task, number)| (task.0, *number)).unzip();
    query(sql).bind(tasks).bind(numbers)
}
