//! Push configs that a 0.3 caller does not name.

use a2akit_core::{
    BoxFuture, Context, Error, ErrorKind, Handler, ListTaskPushNotificationConfigsRequest, Payload,
    Request, Response, Result, TaskId, Version,
};

/// Setting a config without an id replaces the last one that was set so: as in the SDKs, it takes
/// the task's id. Getting one without an id gives the task's first.
pub(super) struct OptionalConfigId<H>(pub(super) H);

impl<H: Handler> OptionalConfigId<H> {
    async fn first_config(&self, task_id: TaskId, context: Context) -> Result<Response> {
        let list = ListTaskPushNotificationConfigsRequest {
            task_id,
            page_size: 1,
            ..Default::default()
        };
        let mut response = self.0.call(Request::ListPushConfigs(list), context).await?;
        let Payload::PushConfigs(page) = response.payload else {
            return Err(Error::internal("the handler answered another operation"));
        };
        let none = || Error::new(ErrorKind::TaskNotFound, "the task has no push config");
        response.payload = Payload::PushConfig(page.configs.into_iter().next().ok_or_else(none)?);
        Ok(response)
    }
}

impl<H: Handler> Handler for OptionalConfigId<H> {
    fn call(&self, request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        match request {
            Request::GetPushConfig(get)
                if get.id.is_empty() && context.version == Version::V0_3 =>
            {
                Box::pin(self.first_config(get.task_id, context))
            }
            Request::CreatePushConfig(mut config)
                if config.id.is_empty() && context.version == Version::V0_3 =>
            {
                config.id = config.task_id.as_str().into();
                self.0.call(Request::CreatePushConfig(config), context)
            }
            request => self.0.call(request, context),
        }
    }

    fn admit<'a>(&'a self, context: &'a mut Context) -> BoxFuture<'a, Result<()>> {
        self.0.admit(context)
    }
}
