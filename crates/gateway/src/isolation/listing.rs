//! Listing one caller's tasks, out of an agent's listing of everyone's.
//!
//! Only the first page reads the agent's listing to its end, for the total.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use a2akit::gateway_support::check_anonymous_context;
use a2akit::{
    Error, ErrorKind, ListTasksRequest, Payload, Request, Response, Result, TaskId, TaskPage,
    TaskSnapshot,
};
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::Call;
use super::namespace::{Mark, Namespace};
use super::page_token::{Listed, PageToken};

const DEFAULT_PAGE_SIZE: i32 = 50;
const LARGEST_PAGE: usize = 100;
/// The most of everyone's tasks that one listing looks through.
const MAX_SCANNED: usize = 100_000;
const FETCHED_AT_ONCE: usize = 8;

/// One scan may be a thousand calls to the agent, so each caller's run one at a time.
#[derive(Default)]
pub(super) struct Turns(parking_lot::Mutex<HashMap<String, Weak<Mutex<()>>>>);

/// Reads the agent's listing without history or artifacts, since most of it is other callers'.
struct Scan<'a> {
    call: &'a Call<'a>,
    filter: ListTasksRequest,
    /// Where the next page starts; `None` at the end.
    token: Option<String>,
    /// A task that was listed last, if the scan has yet to find its way back there.
    seeking: Option<Listed>,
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
        let (agent, namespace) = (self.agent, &self.owner.namespace);
        let earlier = PageToken::read(&list.page_token)?;
        let known_total = earlier.as_ref().map(|token| token.total);
        let page_size = list.page_size.unwrap_or(DEFAULT_PAGE_SIZE);
        let _turn = agent.turns.wait(namespace).await;
        let mut scan = Scan::new(&self, &list, earlier, self.owner.has_claims().await?);
        let found = scan.take(page_size as usize).await?;
        let next = scan.token.clone().unwrap_or_default();
        let rest = scan.count(known_total.map_or(usize::MAX, |_| 1)).await?;
        let total = known_total.unwrap_or((found.len() + rest) as u32);
        let next_page_token = match found.last().filter(|_| rest > 0).cloned() {
            Some(last) => {
                let sealed = agent.seal.close(&next, namespace)?;
                PageToken {
                    total,
                    last,
                    sealed,
                }
                .write()?
            }
            None => String::new(),
        };
        let fetching = stream::iter(found).map(|task| self.listed(task.id, &list));
        let tasks: Vec<_> = fetching.buffered(FETCHED_AT_ONCE).try_collect().await?;
        Ok(Response {
            payload: Payload::Tasks(TaskPage {
                tasks: tasks.into_iter().flatten().collect(),
                next_page_token,
                page_size,
                total_size: total.try_into().unwrap_or(i32::MAX),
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

impl Turns {
    async fn wait(&self, caller: &Namespace) -> OwnedMutexGuard<()> {
        let turn = {
            let mut turns = self.0.lock();
            turns.retain(|_, turn| turn.strong_count() > 0);
            let known = turns.entry(caller.prefix().to_owned()).or_default();
            let turn = known.upgrade().unwrap_or_default();
            *known = Arc::downgrade(&turn);
            turn
        };
        turn.lock_owned().await
    }
}

impl<'a> Scan<'a> {
    fn new(
        call: &'a Call<'a>,
        list: &ListTasksRequest,
        earlier: Option<PageToken>,
        has_claims: bool,
    ) -> Self {
        let (seal, namespace) = (&call.agent.seal, &call.owner.namespace);
        let token = (earlier.as_ref()).and_then(|earlier| seal.open(&earlier.sealed, namespace));
        Self {
            call,
            filter: ListTasksRequest {
                history_length: Some(0),
                include_artifacts: None,
                ..list.clone()
            },
            seeking: earlier.filter(|_| token.is_none()).map(|it| it.last),
            token: Some(token.unwrap_or_default()),
            // Agents may fill their pages loosely, but must not send the gateway round in circles.
            pages_left: 2 * MAX_SCANNED / LARGEST_PAGE,
            has_claims,
            extension_uris: Vec::new(),
        }
    }

    /// The caller's next tasks. If there are enough, the scan stops right after the last.
    async fn take(&mut self, wanted: usize) -> Result<Vec<Listed>> {
        let (mut found, mut size) = (Vec::new(), LARGEST_PAGE);
        while self.token.is_some() && found.len() < wanted {
            let before = (self.token.clone(), self.seeking.clone());
            let page = self.next_page(size).await?;
            let own = || page.iter().enumerate().filter(|(_, task)| task.is_some());
            let room = wanted - found.len();
            let must_cut = own().count() > room || self.token.is_some();
            match own().nth(room - 1) {
                Some((place, _)) if must_cut && place + 1 < page.len() => {
                    (self.token, self.seeking) = before;
                    size = place + 1;
                }
                _ => {
                    found.extend(page.iter().flatten().cloned());
                    size = LARGEST_PAGE;
                }
            }
        }
        if self.seeking.is_some() {
            let problem = "names a place that the listing no longer has: start again";
            return Err(Error::invalid_field("pageToken", problem));
        }
        Ok(found)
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

    /// The caller's tasks that are yet to be listed, with `None` for each of the others.
    async fn next_page(&mut self, size: usize) -> Result<Vec<Option<Listed>>> {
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
        let (owner, mut places) = (&self.call.owner, Vec::new());
        for task in page.tasks {
            let task = task.into_task();
            let is_own = match self.has_claims {
                true => owner.owns(&task).await?,
                false => owner.namespace.mark_of(&task.context_id) == Mark::Own,
            };
            let (id, time) = (task.id, task.status.timestamp);
            let task = Listed { id, time };
            places.push((is_own && self.is_new(&task)).then_some(task));
        }
        Ok(places)
    }

    /// The task that is sought may have moved, so an older one also ends the search.
    fn is_new(&mut self, task: &Listed) -> bool {
        self.seeking.take_if(|last| task.time < last.time);
        let is_new = self.seeking.is_none();
        self.seeking.take_if(|last| last == task);
        is_new
    }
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
