//! A waker for a connection, which tells its task whether the connection needs polling.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Wake, Waker};

/// Notes a wake-up, and passes it on only while the task is asleep. hyper's channels wake the other
/// side at each step, and here both sides are one task.
pub(crate) struct Gate {
    latch: Arc<Latch>,
    waker: Waker,
}

struct Latch(Mutex<State>);

struct State {
    sleeper: Option<Waker>,
    woken: bool,
}

impl Gate {
    /// A gate that has been woken, since a new connection has yet to be polled.
    pub(crate) fn new() -> Self {
        let (sleeper, woken) = (None, true);
        let latch = Arc::new(Latch(Mutex::new(State { sleeper, woken })));
        let waker = latch.clone().into();
        Self { latch, waker }
    }

    /// What to poll the connection with.
    pub(crate) fn context(&self) -> Context<'_> {
        Context::from_waker(&self.waker)
    }

    /// Marks the task as awake, and says whether there has been a wake-up since it last asked.
    pub(crate) fn rise(&self) -> bool {
        let mut state = self.latch.state();
        state.sleeper = None;
        std::mem::take(&mut state.woken)
    }

    /// Has the next wake-up reach the task. It may not sleep if one has already come.
    pub(crate) fn try_sleep(&self, cx: &Context<'_>) -> bool {
        let mut state = self.latch.state();
        if !state.woken {
            state.sleeper = Some(cx.waker().clone());
        }
        !state.woken
    }
}

impl Latch {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Wake for Latch {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let mut state = self.state();
        state.woken = true;
        let sleeper = state.sleeper.take();
        drop(state);
        if let Some(sleeper) = sleeper {
            sleeper.wake();
        }
    }
}
