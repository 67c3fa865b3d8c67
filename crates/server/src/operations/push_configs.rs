//! Keeping a caller's account of webhooks as they are added and removed.

use a2akit_core::{
    DeleteTaskPushNotificationConfigRequest, Payload, Result, TaskPushNotificationConfig,
};

use super::Call;

impl Call<'_> {
    pub(super) async fn create_push_config(
        &self,
        mut config: TaskPushNotificationConfig,
    ) -> Result<Payload> {
        let (webhooks, ledger) = (self.runtime.webhooks()?, &self.runtime.ledger);
        let key = self.scope.key(&config.task_id);
        let hook = webhooks.new_hook(&mut config, &key, &self.context)?;
        let permit = ledger.acquire_hook(&key, &hook.id, &self.context)?;
        webhooks.put(&key, &hook).await?;
        if let Some(permit) = permit {
            // In this order, so that a task which ends meanwhile cannot keep the permit.
            ledger.hold_hook(key.clone(), hook.id, permit);
            let _tidied_later = self.runtime.release_if_ended(&key).await;
        }
        Ok(Payload::PushConfig(config))
    }

    pub(super) async fn delete_push_config(
        &self,
        delete: DeleteTaskPushNotificationConfigRequest,
    ) -> Result<Payload> {
        let (key, id) = (self.scope.key(&delete.task_id), delete.id.clone());
        let deleted = self.runtime.webhooks()?.delete(&self.scope, delete).await?;
        self.runtime.ledger.release_hook(&key, &id);
        Ok(deleted)
    }
}
