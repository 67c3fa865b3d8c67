//! Enforcing a declaration around a handler.

use std::fmt;
use std::sync::Arc;

use a2akit_core::{
    AgentSkill, BoxFuture, Context, Error, ErrorKind, Handler, Request, Response, Result,
};

use super::policy::{Policy, Verdicts};

/// Enforces what [`Auth::declare`](crate::Auth::declare) wrote into a card.
#[derive(Clone)]
#[must_use = "nothing is enforced until a handler is protected"]
pub struct Guard(Arc<Policy>);

/// A handler that only admitted callers reach.
#[derive(Clone, Debug)]
pub struct Guarded<H> {
    guard: Guard,
    inner: H,
}

/// Refuses unless the request met one of `skill`'s own requirements, if it has any.
///
/// `extensions` are those of the request's [`Context`]. Return the error before starting a task, and
/// the caller gets it as a 401 or 403.
pub fn require_skill(skill: &AgentSkill, extensions: &http::Extensions) -> Result<()> {
    let requirements = &skill.security_requirements;
    match extensions.get::<Verdicts>() {
        _ if requirements.is_empty() => Ok(()),
        Some(verdicts)
            if requirements
                .iter()
                .any(|requirement| verdicts.meets(requirement)) =>
        {
            Ok(())
        }
        Some(verdicts) => Err(verdicts.refusal(requirements)),
        None => Err(Error::new(
            ErrorKind::Unauthenticated,
            "the skill needs credentials",
        )),
    }
}

impl Guard {
    /// Puts the guard in front of `handler`.
    pub fn protect<H: Handler>(&self, handler: H) -> Guarded<H> {
        Guarded {
            guard: self.clone(),
            inner: handler,
        }
    }

    pub(super) fn new(policy: Policy) -> Self {
        Self(Arc::new(policy))
    }

    async fn authenticate(&self, context: &mut Context) -> Result<()> {
        let verdicts = self.0.examine(context).await;
        let caller = verdicts
            .caller()
            .inspect_err(|error| log_refusal(error, context))?;
        // An anonymous request keeps the caller that the host's own middleware may have set.
        context.caller = caller.or(context.caller.take());
        context.extensions.insert(verdicts);
        Ok(())
    }

    fn has_admitted(&self, context: &Context) -> bool {
        context
            .extensions
            .get::<Verdicts>()
            .is_some_and(|v| Arc::ptr_eq(&v.policy, &self.0))
    }
}

impl fmt::Debug for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Guard")
            .field("requirements", &self.0.requirements)
            .finish_non_exhaustive()
    }
}

impl<H: Handler> Guarded<H> {
    fn call_admitted(&self, request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        match self.guard.0.authorize(&request, &context) {
            Ok(()) => self.inner.call(request, context),
            Err(error) => {
                log_refusal(&error, &context);
                Box::pin(std::future::ready(Err(error)))
            }
        }
    }
}

impl<H: Handler> Handler for Guarded<H> {
    fn admit<'a>(&'a self, context: &'a mut Context) -> BoxFuture<'a, Result<()>> {
        Box::pin(async {
            self.guard.authenticate(context).await?;
            self.inner.admit(context).await
        })
    }

    /// Authenticates the request itself if nothing ran [`admit`](Handler::admit) on it.
    fn call(&self, request: Request, mut context: Context) -> BoxFuture<'_, Result<Response>> {
        if self.guard.has_admitted(&context) {
            return self.call_admitted(request, context);
        }
        Box::pin(async move {
            self.guard.authenticate(&mut context).await?;
            self.call_admitted(request, context).await
        })
    }
}

fn log_refusal(error: &Error, context: &Context) {
    let caller = context.caller.as_ref().map(|caller| &*caller.id);
    tracing::info!(peer = ?context.peer, ?caller, ?error, "refused a call");
}
