//! Managing a task's webhooks.

use std::time::Duration;

use a2akit_core::{
    Context, DeleteTaskPushNotificationConfigRequest, Error, ErrorKind,
    GetTaskPushNotificationConfigRequest, ListTaskPushNotificationConfigsRequest,
    ListTaskPushNotificationConfigsResponse, Payload, PushConfigId, Result,
    TaskPushNotificationConfig,
};
use a2akit_store::{Hook, HookAdded, Key, Scope};

use super::{Target, Webhooks};
use crate::ledger::Client;
use crate::operations::bad_token;
use crate::sync::lock;

/// A page token is this, then the id of the last config on its page.
const TOKEN_PREFIX: &str = "after:";

/// Where a config that comes with a message is in its request.
const INLINE: &str = "configuration.taskPushNotificationConfig.";

impl Webhooks {
    /// The answer of a server that has no webhooks.
    pub fn not_supported() -> Error {
        let message = "this agent does not send push notifications";
        Error::new(ErrorKind::PushNotificationNotSupported, message)
    }

    /// Adds a config to a stored task, and gives it back as completed.
    pub(crate) async fn create(
        &self,
        scope: &Scope,
        mut config: TaskPushNotificationConfig,
        context: &Context,
    ) -> Result<Payload> {
        let key = scope.key(&config.task_id);
        let hook = self.new_hook(&mut config, &key, context)?;
        self.put(&key, &hook).await?;
        Ok(Payload::PushConfig(config))
    }

    /// Completes and checks a config that is to be [put](Self::put).
    pub fn new_hook(
        &self,
        config: &mut TaskPushNotificationConfig,
        key: &Key,
        context: &Context,
    ) -> Result<Hook> {
        self.hook(config, key, "", context)
    }

    /// Adds a webhook to a stored task.
    pub async fn put(&self, key: &Key, hook: &Hook) -> Result<()> {
        match self.store.put_hook(key, hook, self.most_configs).await? {
            HookAdded::Done => self.config_changed(key, &hook.id),
            HookAdded::NoTask => return Err(Error::task_not_found(&key.id)),
            HookAdded::TooMany => return Err(self.too_many_hooks()),
        }
        Ok(())
    }

    /// Gets one of a task's configs.
    pub async fn get(
        &self,
        scope: &Scope,
        get: GetTaskPushNotificationConfigRequest,
    ) -> Result<Payload> {
        let hooks = self.hooks(&scope.key(get.task_id)).await?;
        let Some(hook) = hooks.iter().find(|hook| hook.id == get.id) else {
            let message = "the task has no such push notification config";
            return Err(Error::new(ErrorKind::TaskNotFound, message));
        };
        Ok(Payload::PushConfig(Target::read(hook)?.config))
    }

    /// Gets a page of a task's configs.
    pub async fn list(
        &self,
        scope: &Scope,
        list: ListTaskPushNotificationConfigsRequest,
    ) -> Result<Payload> {
        let after = match list.page_token.as_str() {
            "" => "",
            token => token.strip_prefix(TOKEN_PREFIX).ok_or_else(bad_token)?,
        };
        let mut hooks = self.hooks(&scope.key(list.task_id)).await?;
        hooks.retain(|hook| hook.id.as_str() > after);
        let mut next_page_token = String::new();
        if (1..hooks.len()).contains(&(list.page_size as usize)) {
            hooks.truncate(list.page_size as usize);
            next_page_token = format!("{TOKEN_PREFIX}{}", hooks[hooks.len() - 1].id);
        }
        let configs = hooks.iter().map(|hook| Ok(Target::read(hook)?.config));
        Ok(Payload::PushConfigs(
            ListTaskPushNotificationConfigsResponse {
                configs: configs.collect::<Result<_>>()?,
                next_page_token,
            },
        ))
    }

    /// Removes a config, if the task has it.
    pub async fn delete(
        &self,
        scope: &Scope,
        delete: DeleteTaskPushNotificationConfigRequest,
    ) -> Result<Payload> {
        let key = scope.key(delete.task_id);
        if !self.store.remove_hook(&key, &delete.id).await? {
            return Err(Error::task_not_found(&key.id));
        }
        self.config_changed(&key, &delete.id);
        Ok(Payload::Empty)
    }

    /// Completes and checks a config that came with a message, for the task's next commit.
    pub fn inline_hook(
        &self,
        mut config: TaskPushNotificationConfig,
        key: &Key,
        context: &Context,
    ) -> Result<Hook> {
        self.hook(&mut config, key, INLINE, context)
    }

    /// Gives a config without an id that of the stored task's webhook with the same URL. Clients
    /// repeat their webhook in every message, and it must not be posted to twice.
    pub async fn identify(&self, config: &mut TaskPushNotificationConfig, key: &Key) -> Result<()> {
        for hook in self.hooks(key).await? {
            if config.id.is_empty() && Target::read(&hook)?.config.url == config.url {
                config.id = hook.id;
            }
        }
        Ok(())
    }

    /// Refuses a webhook for which a stored task has no room.
    pub async fn check_room(&self, key: &Key, hook: &Hook) -> Result<()> {
        let hooks = self.hooks(key).await?;
        let others = hooks.iter().filter(|known| known.id != hook.id);
        if others.count() >= self.most_configs {
            return Err(self.too_many_hooks());
        }
        Ok(())
    }

    /// Refuses a config that could never be delivered. It is at `path` in the request.
    fn hook(
        &self,
        config: &mut TaskPushNotificationConfig,
        key: &Key,
        path: &str,
        context: &Context,
    ) -> Result<Hook> {
        self.check_failing(&Client::of(context))?;
        config.tenant = key.scope.tenant().to_owned();
        config.task_id = key.id.clone();
        if config.id.is_empty() {
            config.id = PushConfigId::random();
        }
        let target = Target::new(config.clone(), context);
        target.whole_task_writer()?;
        (self.fetch.permits(target.request(path)?.uri()))
            .map_err(|refusal| Error::invalid_field(format!("{path}url"), refusal.message()))?;
        Ok(target.write())
    }

    fn check_failing(&self, caller: &Client) -> Result<()> {
        let most = self.most_failing;
        if lock(&self.failing).count(caller) < most {
            return Ok(());
        }
        let message = format!("a caller with {most} webhooks that are failing may add no more");
        let refusal = Error::new(ErrorKind::ResourceExhausted, message);
        Err(refusal.with_retry_after(Duration::from_secs(5)))
    }

    async fn hooks(&self, key: &Key) -> Result<Vec<Hook>> {
        let hooks = self.store.hooks(key).await?;
        hooks.ok_or_else(|| Error::task_not_found(&key.id))
    }

    fn too_many_hooks(&self) -> Error {
        let most = self.most_configs;
        let message = format!("a task may have at most {most} push notification configs");
        Error::new(ErrorKind::ResourceExhausted, message)
    }
}
