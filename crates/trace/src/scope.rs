//! The lineage of the code that is running.

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::pin;

use crate::Lineage;

thread_local! {
    static CURRENT: RefCell<Lineage> = const { RefCell::new(Lineage::NONE) };
}

/// Swaps a lineage with the current one, and back when dropped, a panic included.
struct Swap<'a>(&'a mut Lineage);

impl Lineage {
    /// The lineage of the turn or the [scope](Self::scope) that this code runs in, or the default.
    pub fn current() -> Self {
        (CURRENT.try_with(|current| current.borrow().clone())).unwrap_or_default()
    }

    /// Makes this the current lineage of `work`. A spawned task inherits none, so an agent that
    /// spawns its calls wraps them in `Lineage::current().scope(…)`.
    pub async fn scope<F: IntoFuture>(mut self, work: F) -> F::Output {
        let mut work = pin!(work.into_future());
        poll_fn(|cx| self.in_scope(|| work.as_mut().poll(cx))).await
    }

    /// Makes this the current lineage while `work` runs.
    pub fn in_scope<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let mut swapped = Swap(self);
        swapped.swap();
        work()
    }
}

impl Swap<'_> {
    fn swap(&mut self) {
        // A thread that is ending has no current lineage.
        let _ = CURRENT.try_with(|current| std::mem::swap(self.0, &mut current.borrow_mut()));
    }
}

impl Drop for Swap<'_> {
    fn drop(&mut self) {
        self.swap();
    }
}
