//! Getting, canceling and subscribing to one task.

use a2akit_core::{
    CancelTaskRequest, Error, ErrorKind, EventStream, GetTaskRequest, Payload, Result,
    SubscribeToTaskRequest, TaskState,
};

use super::{Call, unsupported};
use crate::ledger::Resource;
use crate::runtime::{current, shutting_down};
use crate::subscription::Subscription;

impl Call<'_> {
    pub(super) async fn get_task(&self, get: GetTaskRequest) -> Result<Payload> {
        let task = current(self.runtime.load(&self.scope.key(get.id)).await?)?;
        Ok(Payload::Task(task.with_history_length(get.history_length)))
    }

    pub(super) async fn cancel_task(&self, cancel: CancelTaskRequest) -> Result<Payload> {
        let (key, canceled) = (self.scope.key(cancel.id), TaskState::Canceled);
        loop {
            let record = self.runtime.load(&key).await?;
            if record.state == canceled {
                return current(record).map(Payload::Task);
            }
            if record.state.is_terminal() {
                let message = format!("the task has already ended: it is {}", record.state);
                let refusal = Error::new(ErrorKind::TaskNotCancelable, message);
                return Err(refusal.with_metadata("taskId", key.id.as_str()));
            }
            let context_id = record.snapshot.with_task(|task| task.context_id.clone());
            let ending =
                (self.runtime).end_task(&key, &context_id, record.head.epoch, canceled, None);
            if let Some(task) = ending.await? {
                return Ok(Payload::Task(task));
            }
        }
    }

    pub(super) async fn subscribe(&self, subscribe: SubscribeToTaskRequest) -> Result<Payload> {
        let key = self.scope.key(subscribe.id);
        let permit = (self.runtime.ledger).acquire(Resource::Stream, &self.context)?;
        let mut events = Subscription::new(self.runtime, key.clone(), Some(permit));
        if self.runtime.is_draining() {
            return Err(shutting_down());
        }
        let record = self.runtime.load(&key).await?;
        if record.state.is_terminal() {
            let message = format!("the task has already ended: it is {}", record.state);
            return Err(unsupported(message));
        }
        events.start_after(record.head.seq);
        events.lead_with(current(record)?, false);
        Ok(Payload::Stream(EventStream::new(events)))
    }
}
