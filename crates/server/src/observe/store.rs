//! Counting and timing the calls to any store.

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{BoxFuture, Event, MessageId, PushConfigId, Result, TaskId};
use a2akit_store::{
    Commit, Committed, Delivery, Hook, HookAdded, Key, Lease, Listener, Outbox, Page, Progress,
    Purge, Query, Record, Scope, Store, Watch,
};

use super::{Meter, Metric};

struct MeteredStore {
    meter: Meter,
    inner: Arc<dyn Store>,
}

impl Meter {
    /// Counts and times the calls to a store.
    pub fn store(&self, inner: Arc<dyn Store>) -> Arc<dyn Store> {
        if cfg!(not(feature = "metrics")) {
            return inner;
        }
        let meter = self.clone();
        Arc::new(MeteredStore { meter, inner })
    }
}

/// The watch starts first, since a store may do its work before it returns the future.
macro_rules! metered {
    ($(fn $name:ident$(<$life:lifetime>)?($($argument:ident: $type:ty),*) -> $output:ty;)*) => {$(
        fn $name$(<$life>)?(&$($life)? self, $($argument: $type),*) -> $output {
            let operation = Some(stringify!($name));
            let watch = self.meter.start(Metric::StoreOperations, Metric::StoreTime, operation);
            let working = self.inner.$name($($argument),*);
            let Some(mut watch) = watch else {
                return working;
            };
            Box::pin(async move {
                let result = working.await;
                watch.note(&result);
                result
            })
        }
    )*};
}

#[deny(clippy::missing_trait_methods)]
impl Store for MeteredStore {
    metered! {
        fn commit<'a>(commit: &'a Commit) -> BoxFuture<'a, Result<Committed>>;
        fn load<'a>(key: &'a Key) -> BoxFuture<'a, Result<Option<Record>>>;
        fn read<'a>(key: &'a Key, after: u64) -> BoxFuture<'a, Result<Option<Vec<Event>>>>;
        fn list<'a>(scope: &'a Scope, query: &'a Query) -> BoxFuture<'a, Result<Page>>;
        fn claim(hold: Duration, limit: usize) -> BoxFuture<'_, Result<Vec<Lease>>>;
        fn renew<'a>(leases: &'a [Lease], hold: Duration) -> BoxFuture<'a, Result<()>>;
        fn sent<'a>(scope: &'a Scope, id: &'a MessageId) -> BoxFuture<'a, Result<Option<TaskId>>>;
        fn purge<'a>(which: &'a Purge) -> BoxFuture<'a, Result<u64>>;
    }

    fn watch(&self, key: &Key, listener: Arc<dyn Listener>) -> Watch {
        self.inner.watch(key, listener)
    }

    fn check_room(&self) -> Result<()> {
        self.inner.check_room()
    }
}

#[deny(clippy::missing_trait_methods)]
impl Outbox for MeteredStore {
    metered! {
        fn put_hook<'a>(key: &'a Key, hook: &'a Hook, most: usize) -> BoxFuture<'a, Result<HookAdded>>;
        fn hooks<'a>(key: &'a Key) -> BoxFuture<'a, Result<Option<Vec<Hook>>>>;
        fn remove_hook<'a>(key: &'a Key, id: &'a PushConfigId) -> BoxFuture<'a, Result<bool>>;
        fn lease_hooks(token: u64, hold: Duration, limit: usize) -> BoxFuture<'_, Result<Vec<Delivery>>>;
        fn settle_hook<'a>(delivery: &'a Delivery, progress: Progress) -> BoxFuture<'a, Result<Option<u64>>>;
    }
}
