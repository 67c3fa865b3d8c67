//! Webhooks, encrypted on their way in and decrypted on their way out.

use std::time::Duration;

use a2akit_core::{BoxFuture, PushConfigId, Result};

use super::database::{LeasedHook, Settlement};
use super::encoding::{self, micros};
use super::{SqlStore, count, seal};
use crate::{Delivery, Hook, HookAdded, Key, Outbox, Progress};

impl Outbox for SqlStore {
    fn put_hook<'a>(
        &'a self,
        key: &'a Key,
        hook: &'a Hook,
        most: usize,
    ) -> BoxFuture<'a, Result<HookAdded>> {
        Box::pin(async move {
            let task = self.task(key);
            let row = seal::close(&self.keys, task, hook)?;
            self.database().put_hook(task, row, count(most)).await
        })
    }

    fn hooks<'a>(&'a self, key: &'a Key) -> BoxFuture<'a, Result<Option<Vec<Hook>>>> {
        Box::pin(async move {
            let task = self.task(key);
            let open = |row| seal::open(&self.keys, task, row);
            let rows = self.database().hooks(task).await?;
            rows.map(|rows| rows.into_iter().map(open).collect())
                .transpose()
        })
    }

    fn remove_hook<'a>(
        &'a self,
        key: &'a Key,
        id: &'a PushConfigId,
    ) -> BoxFuture<'a, Result<bool>> {
        (self.database()).remove_hook(self.task(key), id.as_bytes().to_vec())
    }

    fn lease_hooks(
        &self,
        token: u64,
        hold: Duration,
        limit: usize,
    ) -> BoxFuture<'_, Result<Vec<Delivery>>> {
        Box::pin(async move {
            let (namespace, hold) = (self.namespace.clone(), micros(hold));
            let leased = (self.database()).lease_hooks(namespace, token as i64, hold, count(limit));
            // One that cannot be read must not hold up the rest. It comes back after `hold`.
            let readable = |leased| {
                (self.delivery(leased, token))
                    .inspect_err(|error| tracing::error!(?error, "a webhook cannot be delivered"))
                    .ok()
            };
            Ok(leased.await?.into_iter().filter_map(readable).collect())
        })
    }

    fn settle_hook<'a>(
        &'a self,
        delivery: &'a Delivery,
        progress: Progress,
    ) -> BoxFuture<'a, Result<Option<u64>>> {
        self.database().settle_hook(Settlement {
            task: self.task(&delivery.key),
            id: delivery.hook.id.as_bytes().to_vec(),
            token: delivery.token as i64,
            delivered: progress.delivered.try_into().unwrap_or(i64::MAX),
            waited: micros(progress.waited),
            due_in: micros(progress.due_in),
            release: progress.release,
        })
    }
}

impl SqlStore {
    fn delivery(&self, leased: LeasedHook, token: u64) -> Result<Delivery> {
        let key = encoding::key(&leased.key)?;
        Ok(Delivery {
            hook: seal::open(&self.keys, self.task(&key), leased.hook)?,
            key,
            token,
            delivered: leased.delivered as u64,
            waited: Duration::from_micros(leased.waited as u64),
        })
    }
}
