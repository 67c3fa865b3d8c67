//! A reader's cursor into a task's log.

use std::collections::VecDeque;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};

use a2akit_core::{BoxFuture, Error, Event, Result, StreamResponse, TaskSnapshot};
use a2akit_store::{Head, Key, Listener, Store, Watch};
use futures_core::Stream;

use crate::flood::Flood;
use crate::ledger::Permit;
use crate::runtime::{Runtime, shutting_down};
use crate::sync::{Membership, lock};

/// A reader that is this far behind is handed no more events, and reads the log when it is ready.
const INBOX_WEIGHT: usize = 1 << 20;

/// A task's events, each once and in order, up to the end of the turn. The writer never waits for it.
pub(crate) struct Subscription {
    store: Arc<dyn Store>,
    key: Key,
    inbox: Arc<Inbox>,
    ready: VecDeque<Event>,
    reading: Option<BoxFuture<'static, Result<Option<Vec<Event>>>>>,
    flood: Flood,
    done: bool,
    hides_history: bool,
    permit: Option<Permit>,
    _held: (Watch, Membership<Inbox>),
}

#[derive(Default)]
pub(crate) struct Inbox(Mutex<Queue>);

#[derive(Default)]
struct Queue {
    events: VecDeque<Event>,
    weight: usize,
    /// The number of the last event that has been queued or read.
    position: u64,
    /// The number of the last event that is known to exist.
    known: u64,
    /// Whether `position` is the listener's to move. If not, the reader is fetching.
    accepting: bool,
    closed: bool,
    reader: Option<Waker>,
}

impl Subscription {
    /// Begins to watch. The task must be loaded after this, and the subscription then started.
    pub(crate) fn new(runtime: &Runtime, key: Key, permit: Option<Permit>) -> Self {
        let inbox = Arc::<Inbox>::default();
        let watch = runtime.store.watch(&key, inbox.clone());
        Self {
            store: runtime.store.clone(),
            key,
            _held: (watch, runtime.streams.join(inbox.clone())),
            permit,
            hides_history: false,
            inbox,
            ready: VecDeque::new(),
            reading: None,
            flood: Flood::default(),
            done: false,
        }
    }

    /// Sets the cursor after event number `seq`.
    pub(crate) fn start_after(&self, seq: u64) {
        let mut queue = lock(&self.inbox.0);
        (queue.position, queue.accepting) = (seq, true);
    }

    /// Puts the task as it stood at the cursor ahead of the events.
    pub(crate) fn lead_with(&mut self, task: TaskSnapshot, last: bool) {
        self.ready
            .push_front(Event::new(task.into_task().into(), last));
    }

    /// Leaves the history out of the task that opens the log.
    pub(crate) fn hide_history(&mut self) {
        self.hides_history = true;
    }

    pub(crate) fn into_permit(self) -> Option<Permit> {
        self.permit
    }

    fn poll_refill(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        if let Some(reading) = &mut self.reading {
            let events = ready!(reading.as_mut().poll(cx))?;
            let events = events.ok_or_else(|| Error::task_not_found(&self.key.id))?;
            let mut queue = lock(&self.inbox.0);
            if events.is_empty() {
                return Poll::Ready(Err(Error::internal("the store's log has a gap")));
            }
            queue.position += events.len() as u64;
            queue.accepting = true;
            (self.ready, self.reading) = (events.into(), None);
            return Poll::Ready(Ok(()));
        }
        let mut queue = lock(&self.inbox.0);
        if let Some(latest) = queue.events.back() {
            if !latest.is_last() && self.flood.expects_more(queue.weight) {
                // Polling this once asks for a wake-up after the other ready tasks have run.
                let _ = pin!(tokio::task::yield_now()).poll(cx);
                // An agent that never lets the thread idle would put that off for dozens of batches.
                queue.reader = Some(cx.waker().clone());
                return Poll::Pending;
            }
            std::mem::swap(&mut queue.events, &mut self.ready);
            queue.weight = 0;
        } else if queue.known > queue.position {
            queue.accepting = false;
            let (store, key, after) = (self.store.clone(), self.key.clone(), queue.position);
            self.reading = Some(Box::pin(async move { store.read(&key, after).await }));
        } else if queue.closed {
            return Poll::Ready(Err(shutting_down()));
        } else {
            queue.reader = Some(cx.waker().clone());
            return Poll::Pending;
        }
        Poll::Ready(Ok(()))
    }
}

impl Stream for Subscription {
    type Item = Result<Event>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        while !self.done {
            if let Some(mut event) = self.ready.pop_front() {
                if self.hides_history
                    && let StreamResponse::Task(task) = &*event
                {
                    let mut task = task.clone();
                    task.history.clear();
                    event = Event::new(task.into(), false);
                }
                if is_published(&event) {
                    self.done = event.is_last();
                    return Poll::Ready(Some(Ok(event)));
                }
            } else if let Err(error) = ready!(self.poll_refill(cx)) {
                self.done = true;
                return Poll::Ready(Some(Err(error)));
            }
        }
        Poll::Ready(None)
    }
}

impl Inbox {
    /// Ends the stream with an error once it has caught up.
    pub(crate) fn close(&self) {
        let mut queue = lock(&self.0);
        queue.closed = true;
        queue.reader.take().into_iter().for_each(Waker::wake);
    }
}

impl Listener for Inbox {
    fn advanced(&self, head: Head, events: &[Event]) {
        let mut queue = lock(&self.0);
        queue.known = queue.known.max(head.seq);
        let missing = head.seq.saturating_sub(queue.position);
        if missing == 0 {
            return;
        }
        if queue.accepting && missing <= events.len() as u64 && queue.weight < INBOX_WEIGHT {
            let new = &events[events.len() - missing as usize..];
            queue.weight += new.iter().map(Event::weight).sum::<usize>();
            queue.events.extend(new.iter().cloned());
            queue.position = head.seq;
        }
        let reader = queue.reader.take();
        drop(queue);
        reader.into_iter().for_each(Waker::wake);
    }

    fn needs_after(&self) -> u64 {
        lock(&self.0).position
    }
}

/// A caller's answer is logged for the history's sake. In a stream it would read as a direct reply.
pub(crate) fn is_published(event: &Event) -> bool {
    !matches!(**event, StreamResponse::Message(_))
}
