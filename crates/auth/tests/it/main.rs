//! Tests through the crate's public interface, in one process. Tokens from an issuer, TLS and the
//! bindings are tested in the `a2akit` crate.

mod certificates;
mod choosing;
mod declaring;
mod guarding;
mod guessing;
mod login;
mod oauth;

use std::sync::{Arc, Mutex};

use a2akit_auth::Auth;
use a2akit_core::{
    AgentCard, BoxFuture, Context, Error, ErrorKind, GetTaskRequest, Handler, Payload, Request,
    Response, Result,
};

/// Keeps the context of every call, and refuses one `Authorization` value.
#[derive(Default)]
struct Recorder {
    seen: Mutex<Vec<Context>>,
    refuses: Mutex<String>,
}

impl Recorder {
    fn last(&self) -> Context {
        self.seen.lock().unwrap().last().unwrap().clone()
    }
}

impl Handler for Recorder {
    fn call(&self, _: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        let authorization = context.headers.get("authorization");
        let answer = if authorization.is_some_and(|value| *value == *self.refuses.lock().unwrap()) {
            Err(Error::new(ErrorKind::Unauthenticated, "refused"))
        } else {
            Ok(Payload::Empty.into())
        };
        self.seen.lock().unwrap().push(context);
        Box::pin(std::future::ready(answer))
    }
}

/// A guarded [`Recorder`].
struct Server {
    handler: Arc<dyn Handler>,
    recorder: Arc<Recorder>,
    card: AgentCard,
}

impl Server {
    fn new(auth: Auth) -> Self {
        Self::with_card(auth, AgentCard::new("Ledger", "Reconciles invoices."))
    }

    fn with_card(auth: Auth, mut card: AgentCard) -> Self {
        let recorder = Arc::<Recorder>::default();
        let handler = Arc::new(
            auth.declare(&mut card)
                .unwrap()
                .protect(Arc::clone(&recorder)),
        );
        Self {
            handler,
            recorder,
            card,
        }
    }

    /// The id of the caller that the agent saw, or `""` if it was anonymous.
    async fn answer(&self, request: Request, mut context: Context) -> Result<String> {
        self.handler.admit(&mut context).await?;
        self.handler.call(request, context).await?;
        Ok(self
            .recorder
            .last()
            .caller
            .map(|caller| caller.id.to_string())
            .unwrap_or_default())
    }

    async fn caller(&self, headers: &[(&'static str, &str)]) -> Result<String, ErrorKind> {
        self.answer(get_task(), context(headers))
            .await
            .map_err(|error| error.kind())
    }
}

fn get_task() -> Request {
    Request::GetTask(GetTaskRequest::default())
}

fn context(headers: &[(&'static str, &str)]) -> Context {
    let mut context = Context::default();
    for (name, value) in headers {
        context.headers.append(*name, value.parse().unwrap());
    }
    context
}

fn card_with(json: serde_json::Value) -> AgentCard {
    serde_json::from_value(json).unwrap()
}
