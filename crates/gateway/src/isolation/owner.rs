//! Whose a task or a context is.
//!
//! Its context's prefix says so. Some agents drop or replace the id that a client chose, and their
//! ids belong to the first caller who got them in reply to a call of its own. Each such claim is
//! stored as an ended task: its id is a digest of what is claimed, and its context is the owner's
//! prefix. Every later release must read them.

use std::sync::Arc;

use a2akit::store::writers::{next_epoch, now_micros};
use a2akit::store::{Commit, Committed, Fence, Key, Scope, Store};
use a2akit::{ContextId, Error, ErrorKind, Result, StreamResponse, Task, TaskId, TaskState};

use super::namespace::{Mark, Namespace, fingerprint};

/// The claims on one agent's ids.
pub(crate) struct Claims {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) agent: String,
}

/// The caller of one call.
pub(super) struct Owner {
    pub(super) namespace: Namespace,
    pub(super) tenant: String,
    claims: Arc<Claims>,
    /// Whether the call's task is known to be the caller's.
    has_task: bool,
}

impl Owner {
    pub(super) fn new(claims: Arc<Claims>, namespace: Namespace, tenant: &str) -> Self {
        Self {
            namespace,
            tenant: tenant.to_owned(),
            claims,
            has_task: false,
        }
    }

    pub(super) async fn owns(&self, task: &Task) -> Result<bool> {
        match self.namespace.mark_of(&task.context_id) {
            Mark::None => self.holds(&self.key("task", &task.id)).await,
            mark => Ok(mark == Mark::Own),
        }
    }

    /// If not, a listing need not look up every task that has no prefix.
    pub(super) async fn has_claims(&self) -> Result<bool> {
        self.holds(&self.key("owner", self.namespace.prefix()))
            .await
    }

    /// The agent's name for a context that the caller sent in `field`.
    pub(super) async fn context(&self, field: &str, id: &str) -> Result<ContextId> {
        match self.holds(&self.key("context", id)).await? {
            true => Ok(id.into()),
            false => self.namespace.wrap(field, id),
        }
    }

    /// Takes the ids of a reply to the caller's own call, unless they are another caller's. An
    /// agent that de-duplicates without saying so may repeat those.
    pub(super) async fn receive(&mut self, task: Option<&TaskId>, context: &str) -> Result<()> {
        let is_own = match self.namespace.mark_of(context) {
            Mark::None => self.has_task || Box::pin(self.adopt(task, context)).await?,
            mark => mark == Mark::Own,
        };
        if !is_own {
            let message = "the agent replied with another caller's task or context";
            return Err(Error::new(ErrorKind::InvalidAgentResponse, message));
        }
        self.has_task |= task.is_some();
        Ok(())
    }

    pub(super) async fn receive_event(&mut self, event: &StreamResponse) -> Result<()> {
        let (task, context): (Option<&TaskId>, &str) = match event {
            StreamResponse::Task(task) => (Some(&task.id), task.context_id.as_str()),
            StreamResponse::Message(reply) => {
                (None, reply.context_id.as_deref().unwrap_or_default())
            }
            StreamResponse::StatusUpdate(it) => (Some(&it.task_id), it.context_id.as_str()),
            StreamResponse::ArtifactUpdate(it) => (Some(&it.task_id), it.context_id.as_str()),
        };
        self.receive(task, context).await
    }

    async fn adopt(&self, task: Option<&TaskId>, context: &str) -> Result<bool> {
        if let Some(id) = task {
            if !self.claim(self.key("task", id)).await? {
                return Ok(false);
            }
            self.claim(self.key("owner", self.namespace.prefix()))
                .await?;
        }
        // An agent may have one context for everybody, which then only its first caller can name.
        if !context.is_empty() {
            self.claim(self.key("context", context)).await?;
        }
        Ok(true)
    }

    /// Says whether the claim is now the caller's.
    async fn claim(&self, key: Key) -> Result<bool> {
        let mut record = Task {
            id: key.id.clone(),
            context_id: self.namespace.prefix().into(),
            ..Task::default()
        };
        record.status.state = TaskState::Completed;
        let commit = Commit {
            key,
            context_id: record.context_id.clone(),
            fence: Fence::New,
            epoch: next_epoch(0),
            events: Vec::new(),
            state: TaskState::Completed,
            updated: Some(now_micros()),
            snapshot: Some(record.into()),
            notes: None,
            due_in: None,
            hook: None,
            message_id: None,
        };
        match self.claims.store.commit(&commit).await? {
            Committed::Done { .. } => Ok(true),
            _ => self.holds(&commit.key).await,
        }
    }

    async fn holds(&self, key: &Key) -> Result<bool> {
        let record = self.claims.store.load(key).await?;
        let is_own = |task: &Task| task.context_id.as_str() == self.namespace.prefix();
        Ok(record.is_some_and(|record| record.snapshot.with_task(is_own)))
    }

    fn key(&self, kind: &str, id: &str) -> Key {
        let claimed = format!("{kind} {} {}{id}", self.tenant.len(), self.tenant);
        Scope::new(&self.claims.agent, "").key(format!("claim-{:032x}", fingerprint(&claimed)))
    }
}
