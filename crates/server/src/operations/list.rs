//! Listing tasks.

use a2akit_core::{Error, ListTasksRequest, Payload, Result, TaskPage, Timestamp};
use a2akit_store::{Position, Query, Record, Scope};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::Call;
use crate::runtime::{Runtime, current};

const DEFAULT_PAGE_SIZE: i32 = 50;
/// Ids such as `1`, `default` and `session-1` are shorter, and generated ones are longer.
const MIN_PRIVATE_CONTEXT_BYTES: usize = 16;

impl Runtime {
    /// Refuses a listing that could show one anonymous caller the tasks of another.
    pub(crate) fn check_listing(&self, scope: &Scope, field: &str, context_id: &str) -> Result<()> {
        match scope.owner().is_empty() && !self.settings.anonymous_listing {
            true => check_anonymous_context(field, context_id),
            false => Ok(()),
        }
    }
}

/// Refuses a context whose id, in `field`, is too short to keep anonymous callers apart.
pub fn check_anonymous_context(field: &str, context_id: &str) -> Result<()> {
    let why = match context_id.len() {
        0 => "is required of anonymous callers, who would otherwise see each other's tasks",
        1..MIN_PRIVATE_CONTEXT_BYTES => {
            "is so short that another anonymous caller could choose it too, and see its tasks: \
             use a UUID, or the id that the agent gave out"
        }
        _ => return Ok(()),
    };
    Err(Error::invalid_field(field, why))
}

impl Call<'_> {
    pub(super) async fn list_tasks(&self, list: ListTasksRequest) -> Result<Payload> {
        let context_id = list.context_id.as_deref().unwrap_or_default();
        (self.runtime).check_listing(&self.scope, "contextId", context_id)?;
        let page_size = list.page_size.unwrap_or(DEFAULT_PAGE_SIZE);
        let query = Query {
            context_id: list.context_id.filter(|id| !id.is_empty()),
            state: list.status.filter(|state| state.number() != 0),
            updated_from: list.status_timestamp_after.map(first_micros_stamped),
            below: read_token(&list.page_token)?,
            limit: page_size as usize,
            artifacts: list.include_artifacts == Some(true),
        };
        let page = self.runtime.store.list(&self.scope, &query).await?;
        let shown = |mut record: Record| {
            if !query.artifacts {
                record.snapshot = record.snapshot.without_artifacts();
            }
            let task = current(record)?.with_history_length(list.history_length);
            Ok(if query.artifacts {
                task
            } else {
                task.without_artifacts()
            })
        };
        Ok(Payload::Tasks(TaskPage {
            tasks: page.records.into_iter().map(shown).collect::<Result<_>>()?,
            next_page_token: page.next.as_ref().map(write_token).unwrap_or_default(),
            page_size,
            total_size: page.total.try_into().unwrap_or(i32::MAX),
        }))
    }
}

/// The first moment whose stamp, which drops what is finer than a millisecond, is not before `time`.
fn first_micros_stamped(time: Timestamp) -> i64 {
    let millis = time.nanos().unsigned_abs().div_ceil(1_000_000);
    (time.seconds() * 1000 + i64::from(millis)) * 1000
}

fn write_token(position: &Position) -> String {
    URL_SAFE_NO_PAD.encode(format!("tasks {} {}", position.updated, position.id))
}

fn read_token(token: &str) -> Result<Option<Position>> {
    if token.is_empty() {
        return Ok(None);
    }
    let read = || {
        let text = String::from_utf8(URL_SAFE_NO_PAD.decode(token).ok()?).ok()?;
        let (updated, id) = text.strip_prefix("tasks ")?.split_once(' ')?;
        Some(Position {
            updated: updated.parse().ok()?,
            id: id.into(),
        })
    };
    read().map(Some).ok_or_else(bad_token)
}

/// The refusal of a page token.
pub(crate) fn bad_token() -> Error {
    Error::invalid_field("pageToken", "is not a token that this server gave out")
}
