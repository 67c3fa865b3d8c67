//! Listing one caller's tasks, out of an agent's listing of everyone's.
//!
//! A page token is the total, a dot, and the agent's token for the place after the page's last
//! task. So only the first page reads the agent's listing to its end.

use a2akit::server::gateway_support::check_anonymous_context;
use a2akit::{
    Error, ErrorKind, ListTasksRequest, Payload, Request, Response, Result, TaskId, TaskPage,
    TaskSnapshot,
};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::Call;
use super::namespace::Mark;

const DEFAULT_PAGE_SIZE: i32 = 50;
const LARGEST_PAGE: usize = 100;
/// The most of everyone's tasks that one listing looks through.
const MAX_SCANNED: usize = 100_000;
const FETCHED_AT_ONCE: usize = 8;

/// Reads the agent's listing without history or artifacts, since most of it is other callers'.
struct Scan<'a> {
    call: &'a Call<'a>,
    filter: ListTasksRequest,
    /// Where the next page starts; `None` at the end.
    token: Option<String>,
    pages_left: usize,
    has_claims: bool,
    extension_uris: Vec<String>,
}

impl Call<'_> {
    pub(super) async fn list(self, mut list: ListTasksRequest) -> Result<Response> {
        if self.context.caller.is_none() {
            check_anonymous_context("contextId", list.context_id.as_deref().unwrap_or_default())?;
        }
        if let Some(id) = list.context_id.take().filter(|id| !id.is_empty()) {
            list.context_id = Some(self.owner.context("contextId", &id).await?);
            return self.list_context(list).await;
        }
        let (known_total, token) = read_token(&list.page_token)?;
        let page_size = list.page_size.unwrap_or(DEFAULT_PAGE_SIZE);
        let mut scan = Scan::new(&self, &list, token, self.owner.has_claims().await?);
        let ids = scan.take(page_size as usize).await?;
        let next = scan.token.clone().unwrap_or_default();
        let rest = scan.count(known_total.map_or(usize::MAX, |_| 1)).await?;
        let total_size = known_total.unwrap_or((ids.len() + rest) as i32);
        let fetching = stream::iter(ids).map(|id| self.listed(id, &list));
        let tasks: Vec<_> = fetching.buffered(FETCHED_AT_ONCE).try_collect().await?;
        Ok(Response {
            payload: Payload::Tasks(TaskPage {
                tasks: tasks.into_iter().flatten().collect(),
                next_page_token: match rest {
                    0 => String::new(),
                    _ => format!("{total_size}.{next}"),
                },
                page_size,
                total_size,
            }),
            extension_uris: scan.extension_uris,
        })
    }

    /// All tasks of a context are one caller's, so the agent's pages serve as they are.
    async fn list_context(&self, list: ListTasksRequest) -> Result<Response> {
        let mut response = self.ask(Request::ListTasks(list)).await?;
        if let Payload::Tasks(page) = &mut response.payload {
            for task in std::mem::take(&mut page.tasks) {
                let mut task = task.into_task();
                if !self.owner.owns(&task).await? {
                    return Err(ignored("contextId"));
                }
                self.owner.namespace.unwrap_task(&mut task);
                page.tasks.push(task.into());
            }
        }
        Ok(response)
    }

    /// `None` if the task has just been deleted.
    async fn listed(&self, id: TaskId, list: &ListTasksRequest) -> Result<Option<TaskSnapshot>> {
        let got = self.get(self.lookup(&id, list.history_length)).await;
        match got.map(|(response, _)| response.payload) {
            Ok(Payload::Task(task)) if list.include_artifacts == Some(true) => Ok(Some(task)),
            Ok(Payload::Task(task)) => Ok(Some(task.without_artifacts())),
            Err(error) if error.kind() != ErrorKind::TaskNotFound => Err(error),
            _ => Ok(None),
        }
    }
}

impl<'a> Scan<'a> {
    fn new(call: &'a Call<'a>, list: &ListTasksRequest, token: &str, has_claims: bool) -> Self {
        Self {
            call,
            filter: ListTasksRequest {
                history_length: Some(0),
                include_artifacts: None,
                ..list.clone()
            },
            token: Some(token.to_owned()),
            // Agents may fill their pages loosely, but must not send the gateway round in circles.
            pages_left: 2 * MAX_SCANNED / LARGEST_PAGE,
            has_claims,
            extension_uris: Vec::new(),
        }
    }

    /// The caller's next tasks. If there are enough, the scan stops right after the last.
    async fn take(&mut self, wanted: usize) -> Result<Vec<TaskId>> {
        let (mut ids, mut size) = (Vec::new(), LARGEST_PAGE);
        while let Some(token) = self.token.clone().filter(|_| ids.len() < wanted) {
            let page = self.next_page(size).await?;
            let own = || page.iter().enumerate().filter(|(_, id)| id.is_some());
            let room = wanted - ids.len();
            let must_cut = own().count() > room || self.token.is_some();
            match own().nth(room - 1) {
                Some((place, _)) if must_cut && place + 1 < page.len() => {
                    (self.token, size) = (Some(token), place + 1);
                }
                _ => {
                    ids.extend(page.iter().flatten().cloned());
                    size = LARGEST_PAGE;
                }
            }
        }
        Ok(ids)
    }

    /// How many of the caller's tasks are left, counting no further than is `enough`.
    async fn count(&mut self, enough: usize) -> Result<usize> {
        let mut count = 0;
        while self.token.is_some() && count < enough {
            let page = self.next_page(LARGEST_PAGE).await?;
            count += page.iter().flatten().count();
        }
        Ok(count)
    }

    /// The ids of the caller's tasks, with `None` for each of the others.
    async fn next_page(&mut self, size: usize) -> Result<Vec<Option<TaskId>>> {
        self.pages_left = self.pages_left.checked_sub(1).ok_or_else(too_many)?;
        let request = Request::ListTasks(ListTasksRequest {
            page_size: Some(size as i32),
            page_token: self.token.take().unwrap_or_default(),
            ..self.filter.clone()
        });
        let response = self.call.ask(request).await?;
        let page = match response.payload {
            Payload::Tasks(page) if page.total_size > MAX_SCANNED as i32 => return Err(too_many()),
            Payload::Tasks(page) if page.tasks.len() <= size => page,
            _ => return Err(ignored("pageSize")),
        };
        self.extension_uris = response.extension_uris;
        self.token = Some(page.next_page_token).filter(|token| !token.is_empty());
        let (owner, mut ids) = (&self.call.owner, Vec::new());
        for task in page.tasks {
            let task = task.into_task();
            let is_own = match self.has_claims {
                true => owner.owns(&task).await?,
                false => owner.namespace.mark_of(&task.context_id) == Mark::Own,
            };
            ids.push(is_own.then_some(task.id));
        }
        Ok(ids)
    }
}

fn read_token(token: &str) -> Result<(Option<i32>, &str)> {
    if token.is_empty() {
        return Ok((None, ""));
    }
    let bad_token =
        || Error::invalid_field("pageToken", "is not a token that the gateway gave out");
    let (total, rest) = token.split_once('.').ok_or_else(bad_token)?;
    Ok((Some(total.parse().map_err(|_| bad_token())?), rest))
}

fn too_many() -> Error {
    let problem = format!(
        "is needed, or a narrower status or statusTimestampAfter: the gateway looks through at \
         most {MAX_SCANNED} of an agent's tasks"
    );
    Error::invalid_field("contextId", problem)
}

fn ignored(field: &str) -> Error {
    let message = format!("the agent's listing ignores {field}");
    Error::new(ErrorKind::InvalidAgentResponse, message)
}
