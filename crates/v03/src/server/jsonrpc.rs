//! 0.3's JSON-RPC methods.

use std::sync::Arc;

use a2akit_core::{
    BoxFuture, Context, Error, ErrorKind, Handler, ListTaskPushNotificationConfigsRequest, Payload,
    Request, Response, Result, TaskId, Version,
};
use a2akit_http::server::Call;
use a2akit_jsonrpc::server::{Dialect, JsonRpcService};
use http::HeaderName;

use crate::calls::{EXTENSIONS_HEADER, METHODS};
use crate::json::Shape;

/// A JSON-RPC endpoint for both versions. The method's name tells them apart.
pub fn jsonrpc(handler: impl Handler) -> JsonRpcService {
    JsonRpcService::new(OptionalConfigId(handler)).with_dialect(Arc::new(Methods))
}

struct Methods;

impl Dialect for Methods {
    fn version(&self) -> Version {
        Version::V0_3
    }

    fn extensions_header(&self) -> HeaderName {
        EXTENSIONS_HEADER
    }

    fn read(&self, method: &str, params: &str) -> Option<Result<Call>> {
        let &(operation, ..) = METHODS.iter().find(|row| row.1 == method)?;
        let encoding = &Shape::Tagged;
        Some((encoding.read_request(operation, params)).map(|request| Call { request, encoding }))
    }
}

/// In 0.3, getting a push config without naming one gives the task's first.
struct OptionalConfigId<H>(H);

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
            request => self.0.call(request, context),
        }
    }

    fn admit<'a>(&'a self, context: &'a mut Context) -> BoxFuture<'a, Result<()>> {
        self.0.admit(context)
    }
}
