//! The eleven operations.

mod list;
mod send;
mod tasks;

use std::sync::Arc;

use a2akit_core::{
    BoxFuture, Context, Error, ErrorKind, Operation, Payload, Request, Response, Result,
};
use a2akit_store::Scope;

pub(crate) use self::list::bad_token;
pub use self::list::check_anonymous_context;
use crate::runtime::Runtime;

/// A call that has passed the checks common to all operations.
struct Call<'a> {
    runtime: &'a Arc<Runtime>,
    scope: Scope,
    context: Context,
}

/// Each operation is boxed by itself, so that none pays for the size of another's future.
pub(crate) fn answer(
    runtime: &Arc<Runtime>,
    request: Request,
    context: Context,
) -> BoxFuture<'_, Result<Response>> {
    let extension_uris = match check(runtime, &request, &context) {
        Ok(active) => active,
        Err(refusal) => return Box::pin(std::future::ready(Err(refusal))),
    };
    let owner = context.caller.as_ref().map_or("", |caller| &caller.id);
    let call = Call {
        runtime,
        scope: Scope::new(request.tenant(), owner),
        context,
    };
    macro_rules! boxed {
        ($payload:expr) => {
            Box::pin(async move {
                Ok(Response {
                    payload: $payload?,
                    extension_uris,
                })
            })
        };
    }
    match request {
        Request::SendMessage(send) => call.send(send, false, extension_uris),
        Request::SendStreamingMessage(send) => call.send(send, true, extension_uris),
        Request::GetTask(get) => boxed!(call.get_task(get).await),
        Request::ListTasks(list) => boxed!(call.list_tasks(list).await),
        Request::CancelTask(cancel) => boxed!(call.cancel_task(cancel).await),
        Request::SubscribeToTask(subscribe) => boxed!(call.subscribe(subscribe).await),
        Request::CreatePushConfig(config) => {
            boxed!(
                runtime
                    .webhooks()?
                    .create(&call.scope, config, &call.context)
                    .await
            )
        }
        Request::GetPushConfig(get) => boxed!(runtime.webhooks()?.get(&call.scope, get).await),
        Request::ListPushConfigs(list) => boxed!(runtime.webhooks()?.list(&call.scope, list).await),
        Request::DeletePushConfig(delete) => {
            boxed!(runtime.webhooks()?.delete(&call.scope, delete).await)
        }
        Request::GetExtendedAgentCard(_) => boxed!(call.extended_card()),
    }
}

/// Gives the extensions that are active for the call.
fn check(runtime: &Runtime, request: &Request, context: &Context) -> Result<Vec<String>> {
    runtime.ledger.check_rate(context)?;
    let (operation, capabilities) = (request.operation(), &runtime.card.capabilities);
    if operation.is_streaming() && capabilities.streaming != Some(true) {
        return Err(unsupported("this agent does not stream"));
    }
    if let Operation::CreatePushConfig
    | Operation::GetPushConfig
    | Operation::ListPushConfigs
    | Operation::DeletePushConfig = operation
    {
        runtime.webhooks()?;
    }
    request.validate()?;

    let mut active = Vec::new();
    for extension in &capabilities.extensions {
        if context.extension_uris().any(|uri| uri == extension.uri) {
            active.push(extension.uri.clone());
        } else if extension.required && operation != Operation::GetExtendedAgentCard {
            let message = format!("this agent requires the extension {}", extension.uri);
            return Err(Error::new(ErrorKind::ExtensionSupportRequired, message));
        }
    }
    Ok(active)
}

impl Call<'_> {
    fn extended_card(&self) -> Result<Payload> {
        let card = &self.runtime.card;
        if card.capabilities.extended_agent_card != Some(true) {
            return Err(unsupported("this agent has no extended card"));
        }
        let Some(extend) = &self.runtime.settings.extend_card else {
            let message = "this agent's extended card is not set up";
            return Err(Error::new(
                ErrorKind::ExtendedAgentCardNotConfigured,
                message,
            ));
        };
        let Some(caller) = &self.context.caller else {
            let message = "the extended card is for authenticated callers";
            return Err(Error::new(ErrorKind::Unauthenticated, message));
        };
        Ok(Payload::Card(Box::new(extend(card.clone(), caller))))
    }
}

fn unsupported(message: impl Into<std::borrow::Cow<'static, str>>) -> Error {
    Error::new(ErrorKind::UnsupportedOperation, message)
}
