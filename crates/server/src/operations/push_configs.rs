//! Managing a task's webhooks.

use a2akit_core::{
    DeleteTaskPushNotificationConfigRequest, Error, ErrorKind,
    GetTaskPushNotificationConfigRequest, ListTaskPushNotificationConfigsRequest,
    ListTaskPushNotificationConfigsResponse, Payload, PushConfigId, Result, TaskId,
    TaskPushNotificationConfig,
};
use a2akit_store::{Hook, HookAdded};

use super::Call;
use super::list::bad_token;
use crate::runtime::Runtime;
use crate::webhooks::{Target, Webhooks};

/// A page token is this, then the id of the last config on its page.
const TOKEN_PREFIX: &str = "after:";

pub(super) fn webhooks(runtime: &Runtime) -> Result<&Webhooks> {
    runtime.webhooks.as_ref().ok_or_else(|| {
        let message = "this agent does not send push notifications";
        Error::new(ErrorKind::PushNotificationNotSupported, message)
    })
}

impl Call<'_> {
    pub(super) async fn create_push_config(
        &self,
        mut config: TaskPushNotificationConfig,
    ) -> Result<Payload> {
        let key = self.scope.key(&config.task_id);
        let hook = self.hook(&mut config, &key.id, "")?;
        let ledger = &self.runtime.ledger;
        let permit = ledger.acquire_hook(&key, &hook.id, &self.context)?;
        let most = self.runtime.settings.limits.push_configs_per_task;
        match self.runtime.store.put_hook(&key, &hook, most).await? {
            HookAdded::Done => webhooks(self.runtime)?.configs_changed(),
            HookAdded::NoTask => return Err(Error::task_not_found(&key.id)),
            HookAdded::TooMany => return Err(self.too_many_hooks()),
        }
        if let Some(permit) = permit {
            // In this order, so that a task which ends meanwhile cannot keep the permit.
            ledger.hold_hook(key.clone(), hook.id, permit);
            let _tidied_later = self.runtime.release_if_ended(&key).await;
        }
        Ok(Payload::PushConfig(config))
    }

    pub(super) async fn get_push_config(
        &self,
        get: GetTaskPushNotificationConfigRequest,
    ) -> Result<Payload> {
        let hooks = self.hooks(&get.task_id).await?;
        let Some(hook) = hooks.iter().find(|hook| hook.id == get.id) else {
            let message = "the task has no such push notification config";
            return Err(Error::new(ErrorKind::TaskNotFound, message));
        };
        Ok(Payload::PushConfig(Target::read(hook)?.config))
    }

    pub(super) async fn list_push_configs(
        &self,
        list: ListTaskPushNotificationConfigsRequest,
    ) -> Result<Payload> {
        let after = match list.page_token.as_str() {
            "" => "",
            token => token.strip_prefix(TOKEN_PREFIX).ok_or_else(bad_token)?,
        };
        let mut hooks = self.hooks(&list.task_id).await?;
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

    pub(super) async fn delete_push_config(
        &self,
        delete: DeleteTaskPushNotificationConfigRequest,
    ) -> Result<Payload> {
        let key = self.scope.key(delete.task_id);
        if !self.runtime.store.remove_hook(&key, &delete.id).await? {
            return Err(Error::task_not_found(&key.id));
        }
        self.runtime.ledger.release_hook(&key, &delete.id);
        webhooks(self.runtime)?.configs_changed();
        Ok(Payload::Empty)
    }

    /// Completes and checks a config, which is at `path` in the request.
    pub(super) fn hook(
        &self,
        config: &mut TaskPushNotificationConfig,
        task_id: &TaskId,
        path: &str,
    ) -> Result<Hook> {
        config.tenant = self.scope.tenant().to_owned();
        config.task_id = task_id.clone();
        if config.id.is_empty() {
            config.id = PushConfigId::random();
        }
        let target = Target::new(config.clone(), &self.context);
        webhooks(self.runtime)?.check(&target, path)?;
        Ok(target.write())
    }

    pub(super) async fn hooks(&self, task_id: &TaskId) -> Result<Vec<Hook>> {
        let hooks = self.runtime.store.hooks(&self.scope.key(task_id)).await?;
        hooks.ok_or_else(|| Error::task_not_found(task_id))
    }

    /// The id of the task's webhook with this URL; empty if there is none.
    pub(super) async fn id_of_hook_at(&self, url: &str, task_id: &TaskId) -> Result<PushConfigId> {
        for hook in self.hooks(task_id).await? {
            if Target::read(&hook)?.config.url == url {
                return Ok(hook.id);
            }
        }
        Ok(PushConfigId::default())
    }

    pub(super) fn too_many_hooks(&self) -> Error {
        let most = self.runtime.settings.limits.push_configs_per_task;
        let message = format!("a task may have at most {most} push notification configs");
        Error::new(ErrorKind::ResourceExhausted, message)
    }
}
