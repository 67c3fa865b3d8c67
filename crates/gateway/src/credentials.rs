//! Calling an agent with the gateway's credentials, where the operator meant and nowhere else.

use std::collections::HashMap;
use std::sync::Arc;

use a2akit::auth::{Credential, Credentials, OAuthClient};
use a2akit::client::Connector;
use a2akit::{
    AgentCard, AgentInterface, BoxFuture, Context, Error, ErrorKind, Handler, Origin, Request,
    Response, Result,
};
use parking_lot::Mutex;

use crate::upstream::Identity;
use crate::{Upstream, misconfigured};

/// Past this many, the exchanged tokens are forgotten, and got again as they are needed.
const KEPT_TOKENS: usize = 10_000;

/// A caller's bearer token, among the extensions of the call that is to exchange it.
#[derive(Clone)]
pub(crate) struct SubjectToken(pub(crate) String);

struct Exchange {
    inner: Arc<dyn Handler>,
    client: OAuthClient,
    card: AgentCard,
    interface: AgentInterface,
    by_token: Mutex<HashMap<String, Arc<dyn Handler>>>,
}

pub(crate) fn attach(connector: Connector, upstream: &Upstream) -> Connector {
    let (identity, origins) = (upstream.identity.clone(), upstream.origins.clone());
    let has_secrets = upstream.has_credential() || !upstream.forwarded.is_empty();
    connector.wrap(move |inner, route| {
        let origin: Origin = route.interface.url.parse()?;
        let home = (route.card_url).map(|url| url.to_string().parse::<Origin>());
        if let Some(home) = home.transpose()?.filter(|_| !origins.contains(&origin)) {
            check_destination(&origin, &home, has_secrets)?;
        }
        match &identity {
            Identity::Nobody => Ok(inner),
            Identity::Own(own) => present(own.clone(), inner, route.card, route.interface),
            Identity::Exchanged(client) => Ok(Arc::new(Exchange {
                inner,
                client: client.clone(),
                card: route.card.clone(),
                interface: route.interface.clone(),
                by_token: Mutex::default(),
            })),
        }
    })
}

/// A stranger's card must not turn the gateway on a host that only the gateway can reach.
fn check_destination(origin: &Origin, home: &Origin, has_secrets: bool) -> Result<()> {
    let is_same_host = origin.host() == home.host() || (origin.is_loopback() && home.is_loopback());
    let kept_back = match is_same_host {
        false => "calls",
        true if has_secrets && origin != home => "credentials and forwarded headers",
        true => return Ok(()),
    };
    Err(misconfigured(format!(
        "the card names {origin}, where {kept_back} may not go: if that is meant, share them with \
         it (`origins`, or --share-with)"
    )))
}

impl Exchange {
    fn on_behalf_of(&self, context: &mut Context) -> Result<Arc<dyn Handler>> {
        let Some(SubjectToken(token)) = context.extensions.remove() else {
            let message = "this agent is for callers with a bearer token";
            return Err(Error::new(ErrorKind::Unauthenticated, message).unsent());
        };
        let mut by_token = self.by_token.lock();
        if let Some(known) = by_token.get(&token) {
            return Ok(known.clone());
        }
        if by_token.len() >= KEPT_TOKENS {
            by_token.clear();
        }
        let credential = Credential::on_behalf_of(&self.client, &token);
        let handler = present(credential, self.inner.clone(), &self.card, &self.interface)?;
        by_token.insert(token, handler.clone());
        Ok(handler)
    }
}

impl Handler for Exchange {
    fn call(&self, request: Request, mut context: Context) -> BoxFuture<'_, Result<Response>> {
        Box::pin(async {
            self.on_behalf_of(&mut context)?
                .call(request, context)
                .await
        })
    }
}

fn present(
    credential: Credential,
    inner: Arc<dyn Handler>,
    card: &AgentCard,
    interface: &AgentInterface,
) -> Result<Arc<dyn Handler>> {
    let origin = interface.url.parse::<Origin>()?.to_string();
    (Credentials::new().with(&origin, credential)?).present(inner, card, interface)
}
