//! Waiting for a task, with a word of progress and an ear for Ctrl-C.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use a2akit::{
    GetTaskRequest, SendMessageRequest, SendMessageResponse, StreamResponse, Task, TaskId,
    TaskState, ToJson,
};
use parking_lot::Mutex;

use crate::connection::Agent;
use crate::failure::{Failure, Result};
use crate::output::progress::{Progress, in_words};
use crate::output::{self, Console, Page, task as text};

const TICK: Duration = Duration::from_millis(100);

/// What to wait for.
pub(crate) enum Job {
    Send(Box<SendMessageRequest>),
    Resume(TaskId),
}

/// Gets the events of a wait.
pub(crate) trait Viewer: Send {
    /// Calls `make_room` before it prints anything.
    fn event(&mut self, event: &StreamResponse, make_room: &mut dyn FnMut()) -> Result<()>;

    /// Whether the cursor is after text that a line of progress would overwrite.
    fn is_in_line(&self) -> bool;
}

struct Watch<'a, V> {
    viewer: &'a mut V,
    progress: Progress,
    outcome: Result<()>,
}

/// Sees a job through until its task has ended or needs its caller.
pub(crate) async fn wait(
    agent: &Agent,
    job: Job,
    viewer: &mut impl Viewer,
) -> Result<SendMessageResponse> {
    let watch = Arc::new(Mutex::new(Watch {
        viewer,
        progress: Progress::start(),
        outcome: Ok(()),
    }));
    let shared = watch.clone();
    let job = match job {
        Job::Send(request) => agent.client.delegate(*request),
        Job::Resume(id) => agent.client.resume(id),
    };
    let job = job.on_event(move |event| {
        let watch = &mut *shared.lock();
        watch.progress.notice(event);
        if watch.outcome.is_ok() {
            watch.outcome = watch.viewer.event(event, &mut || watch.progress.erase());
        }
    });
    let take_failure = || std::mem::replace(&mut watch.lock().outcome, Ok(()));
    let (mut job, mut interrupt) = (job.into_future(), pin!(tokio::signal::ctrl_c()));
    let mut ticks = tokio::time::interval(TICK);
    loop {
        tokio::select! {
            biased;
            Ok(()) = &mut interrupt => return Err(Failure::interrupted()),
            _ = ticks.tick() => {}
            outcome = &mut job => return take_failure().and(outcome.map_err(Failure::from)),
        }
        take_failure()?;
        agent.check_contact()?;
        let watch = &mut *watch.lock();
        if !watch.viewer.is_in_line() {
            watch.progress.draw();
        }
    }
}

/// Prints a task as the output contract has it, whether it is waited for or already at hand.
pub(crate) struct Report<'a> {
    console: &'a Console,
    is_live: bool,
    /// Whether the ids are printed before the wait.
    announces: bool,
    /// How much history was asked for.
    pub(crate) history: Option<i32>,
    page: Page,
    events: text::Events,
    /// The task that the events were about, and whether its ids are on stdout.
    task: Option<(TaskId, bool)>,
    /// Whether the last event said how the task stands.
    ends_with_state: bool,
}

impl<'a> Report<'a> {
    /// With `is_live`, events are printed as they come; otherwise only the outcome is.
    pub(crate) fn new(console: &'a Console, is_live: bool) -> Self {
        Self {
            console,
            is_live,
            announces: true,
            history: None,
            page: Page::new(console.is_verbose),
            events: text::Events::default(),
            task: None,
            ends_with_state: false,
        }
    }

    /// For a command that prints the outcome itself.
    pub(crate) fn silent(console: &'a Console) -> Self {
        Self {
            announces: false,
            ..Self::new(console, false)
        }
    }

    /// Waits for a job. If that fails, the failure says how to pick the task up again.
    pub(crate) async fn follow(&mut self, agent: &Agent, job: Job) -> Result<SendMessageResponse> {
        let mut failure = match wait(agent, job, self).await {
            // A task that was put together from events has only the history that it began with.
            Ok(SendMessageResponse::Task(task)) if self.wants_history() => {
                let request = GetTaskRequest {
                    history_length: self.history,
                    ..task.id.into()
                };
                return Ok(agent.client.get_task(request).await?.into());
            }
            Ok(reply) => return Ok(reply),
            Err(failure) => failure,
        };
        self.page.close_block();
        self.page.flush()?;
        if let Some((id, _)) = &self.task
            && let Some(command) = text::resume_command(self.console, id, TaskState::Working)
        {
            failure = failure.hint(format!("the task was not canceled: {command}"));
        }
        Err(failure)
    }

    /// Ends with the answer to a message.
    pub(crate) fn reply(mut self, reply: &SendMessageResponse) -> Result<()> {
        match reply {
            SendMessageResponse::Task(task) => self.finish(task, || reply.to_json()),
            SendMessageResponse::Message(_) if self.is_live => Ok(()),
            SendMessageResponse::Message(_) if self.console.is_json => {
                output::print_json(&reply.to_json())
            }
            SendMessageResponse::Message(message) => {
                text::reply(&mut self.page, message);
                self.page.flush()
            }
        }
    }

    /// Ends with a task.
    pub(crate) fn task(self, task: &Task) -> Result<()> {
        self.finish(task, || task.to_json())
    }

    fn wants_history(&self) -> bool {
        !self.is_live && (self.history.is_some() || self.console.is_verbose)
    }

    fn finish(mut self, task: &Task, json: impl FnOnce() -> String) -> Result<()> {
        let (page, state) = (&mut self.page, task.status.state);
        let resume = text::resume_command(self.console, &task.id, state);
        match (self.console.is_json, self.is_live) {
            (true, true) if self.ends_with_state => {}
            (true, true) => output::print_json(&StreamResponse::from(task.clone()).to_json())?,
            (true, false) => output::print_json(&json())?,
            (false, true) => text::heading(page, &task.id, &task.context_id, state),
            (false, false) => match self.task {
                Some((_, true)) => text::body(page, task, self.history.is_some()),
                _ => text::task(page, task, self.history.is_some()),
            },
        }
        if !self.console.is_json {
            page.field("Resume", resume.as_deref().unwrap_or_default());
            page.close_block();
            page.flush()?;
        }
        if state.is_interrupted() {
            output::warn(format!("the task is waiting: {}", in_words(state)));
            if let Some(command) = resume.filter(|_| self.console.is_json) {
                output::note("hint", command);
            }
        } else if matches!(state, TaskState::Failed | TaskState::Rejected) {
            output::warn(format!("the task ended as {}", in_words(state)));
        }
        Ok(())
    }
}

impl Viewer for Report<'_> {
    fn event(&mut self, event: &StreamResponse, make_room: &mut dyn FnMut()) -> Result<()> {
        self.ends_with_state = event.status().is_some();
        let is_first = self.task.is_none();
        if is_first {
            self.task = event.task_id().map(|id| (id.clone(), false));
        }
        match (self.console.is_json, self.is_live, event) {
            (true, true, _) => {
                make_room();
                return output::print_json(&event.to_json());
            }
            (false, true, _) => self.events.add(&mut self.page, event),
            // The ids come first, so that they are not lost if the wait is cut short.
            (false, false, StreamResponse::Task(task)) if is_first && self.announces => {
                text::ids(&mut self.page, &task.id, &task.context_id);
                self.task = Some((task.id.clone(), true));
            }
            _ => return Ok(()),
        }
        make_room();
        self.page.flush()
    }

    fn is_in_line(&self) -> bool {
        self.page.is_in_line()
    }
}
