//! A task's delegates, as its notes keep them.
//!
//! The stored form is a JSON array of objects. Every later release must read it.

use a2akit_core::TaskId;
use serde_json::{Value, json};

/// How many delegates that have ended are kept for a rerun to find. The notes are written whole, so
/// keeping all would make each delegation cost more than the last.
const ENDED_KEPT: usize = 32;

#[derive(Clone, Default)]
pub(crate) struct Roster(Vec<Delegate>);

#[derive(Clone, Default)]
pub(super) struct Delegate {
    /// What the agent called it.
    pub(super) agent: String,
    pub(super) task: TaskId,
    /// A digest of the message that began it.
    request: u64,
    pub(super) ended: bool,
    /// Which of its questions was put to our caller, if that is what our task waited for.
    pub(super) relayed: Option<String>,
    /// Not stored: the question that is relayed if this turn ends by waiting.
    relaying: Option<String>,
    /// Not stored: it comes from an earlier run, and this one has not taken it up.
    inherited: bool,
}

impl Roster {
    pub(crate) fn read(stored: &Value) -> Self {
        let read = |stored: &Value| Delegate {
            agent: stored["agent"].as_str().unwrap_or_default().to_owned(),
            task: stored["task"].as_str().unwrap_or_default().into(),
            request: stored["request"].as_u64().unwrap_or_default(),
            ended: stored["ended"] == true,
            relayed: stored["relayed"].as_str().map(str::to_owned),
            relaying: None,
            inherited: true,
        };
        Self(stored.as_array().into_iter().flatten().map(read).collect())
    }

    pub(crate) fn write(&self) -> Option<Value> {
        let write = |delegate: &Delegate| {
            json!({
                "agent": delegate.agent,
                "task": delegate.task,
                "request": delegate.request,
                "ended": delegate.ended,
                "relayed": delegate.relayed,
            })
        };
        (!self.0.is_empty()).then(|| self.0.iter().map(write).collect())
    }

    /// What is left once the turn has ended with a question.
    pub(crate) fn for_waiting(mut self) -> Self {
        self.0.retain(|delegate| !delegate.ended);
        for delegate in &mut self.0 {
            delegate.relayed = delegate.relaying.take();
        }
        self
    }

    /// What is left once the task has ended, if any is.
    pub(crate) fn for_ended(&self) -> Option<Self> {
        Some(Self(self.unfinished())).filter(|left| !left.0.is_empty())
    }

    /// Puts these in place of what was known of them.
    pub(super) fn update(&mut self, delegates: Vec<Delegate>) {
        for delegate in delegates {
            match self.find(&delegate.agent, &delegate.task) {
                Some(known) => *known = delegate,
                None => self.0.push(delegate),
            }
        }
    }

    pub(super) fn unfinished(&self) -> Vec<Delegate> {
        (self.0.iter().filter(|delegate| !delegate.ended).cloned()).collect()
    }

    pub(super) fn relayed(&self) -> Option<Delegate> {
        (self.0.iter().find(|delegate| delegate.relayed.is_some())).cloned()
    }

    /// The task that an earlier run began with the same request.
    pub(super) fn adopt(&mut self, agent: &str, request: u64) -> Option<TaskId> {
        let is_same = |known: &&mut Delegate| known.agent == agent && known.request == request;
        let mut inherited = self.0.iter_mut().filter(|known| known.inherited);
        let delegate = inherited.find(is_same)?;
        delegate.inherited = false;
        Some(delegate.task.clone())
    }

    pub(super) fn add(&mut self, agent: &str, task: &TaskId, request: u64) {
        if self.find(agent, task).is_none() {
            self.0.push(Delegate {
                agent: agent.to_owned(),
                task: task.clone(),
                request,
                ..Delegate::default()
            });
        }
    }

    pub(super) fn mark_ended(&mut self, agent: &str, task: &TaskId) {
        if let Some(delegate) = self.find(agent, task) {
            delegate.ended = true;
        }
        let is_spare = |delegate: &Delegate| delegate.ended && delegate.relayed.is_none();
        if self.0.iter().filter(|known| is_spare(known)).count() > ENDED_KEPT
            && let Some(oldest) = self.0.iter().position(is_spare)
        {
            self.0.remove(oldest);
        }
    }

    /// Says whether the task is an unfinished delegate. Two agents may give the same id, and then
    /// neither is marked, since the answer could go to the wrong one.
    pub(super) fn mark_relaying(&mut self, task: &TaskId, question: String) -> bool {
        let mut named = (self.0.iter_mut()).filter(|known| known.task == *task && !known.ended);
        let (Some(delegate), None) = (named.next(), named.next()) else {
            return false;
        };
        delegate.relaying = Some(question);
        true
    }

    fn find(&mut self, agent: &str, task: &TaskId) -> Option<&mut Delegate> {
        (self.0.iter_mut()).find(|known| known.agent == agent && known.task == *task)
    }
}
