//! Finding the agent that a call is for.

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{
    BoxFuture, Context, Error, ErrorKind, Handler, MAX_ID_BYTES, Operation, Payload, Request,
    Response, Result,
};
use tokio::task::JoinSet;

use super::publisher::Publisher;
use super::{Agents, Mount};

/// All the agents of a server, as one handler.
pub(super) struct Directory {
    agents: Agents,
    /// Set if there can only ever be this agent. Then a call takes no lock and no allocation here.
    sole: Option<Arc<Mount>>,
    pub(super) publisher: Publisher,
}

/// An agent, under its name.
#[derive(Clone)]
pub(super) struct Entry {
    pub(super) name: String,
    pub(super) mount: Arc<Mount>,
}

impl Directory {
    /// Fails if a card cannot be published.
    pub(super) fn new(agents: Agents, publisher: Publisher) -> Result<Self> {
        let table = agents.read().clone();
        for (name, mount) in table {
            mount.check_security()?;
            publisher.card(&Entry { name, mount }, None)?;
        }
        Ok(Self {
            sole: agents.sole(),
            agents,
            publisher,
        })
    }

    /// The agent with exactly this name.
    pub(super) fn named(&self, name: &str) -> Option<Entry> {
        let mount = self.agents.read().get(name)?.clone();
        let name = name.to_owned();
        Some(Entry { name, mount })
    }

    /// The agent with the longest name that `path` is under, other than the one at the root.
    pub(super) fn at(&self, path: &str) -> Option<Entry> {
        if self.sole.is_some() {
            return None;
        }
        let path = path.strip_prefix('/')?;
        let ends = path.match_indices('/').map(|(end, _)| end);
        (ends.chain([path.len()]).rev())
            .filter(|end| (1..=MAX_ID_BYTES).contains(end))
            .find_map(|end| self.named(&path[..end]))
    }

    pub(super) async fn shut_down(&self, grace: Duration) {
        let table = self.agents.read().clone();
        let hooks = table.values().filter_map(|mount| mount.shut_down.as_ref());
        let mut draining: JoinSet<()> = hooks.map(|shut_down| shut_down(grace)).collect();
        while draining.join_next().await.is_some() {}
    }

    /// Where a tenant in the body may yet choose the agent, admission waits for the call.
    async fn admit_by_path(&self, context: &mut Context) -> Result<()> {
        let has_tenants = || self.agents.read().keys().any(|name| !name.is_empty());
        let entry = match self.at(context.uri.path()) {
            Some(entry) => entry,
            None if has_tenants() => return Ok(()),
            None => self.named("").ok_or_else(no_agent)?,
        };
        entry.mount.handler.admit(context).await?;
        // The table may change before the call, which must go to the agent that admitted it.
        context.extensions.insert(entry);
        Ok(())
    }

    async fn route(&self, mut request: Request, mut context: Context) -> Result<Response> {
        let entry = match context.extensions.remove::<Entry>() {
            Some(admitted) => admitted,
            None => {
                let by_tenant = self.named(request.tenant()).or_else(|| self.named(""));
                let entry = by_tenant.ok_or_else(no_agent)?;
                if self.sole.is_none() {
                    entry.mount.handler.admit(&mut context).await?;
                }
                entry
            }
        };
        if !entry.name.is_empty() {
            if !request.tenant().is_empty() && request.tenant() != entry.name {
                let problem = format!("must be empty or {:?} at this URL", entry.name);
                return Err(Error::invalid_field("tenant", problem));
            }
            request.tenant_mut().clone_from(&entry.name);
        }
        let card_url = match request.operation() {
            Operation::GetExtendedAgentCard => {
                let head = (&context.uri, &context.headers);
                Some(self.publisher.root_url(&entry.mount, Some(head))?)
            }
            _ => None,
        };
        let mut response = entry.mount.handler.call(request, context).await?;
        if let (Some(url), Payload::Card(card)) = (card_url, &mut response.payload) {
            entry.mount.declare_security(card);
            self.publisher.finish(card, &entry, &url)?;
        }
        Ok(response)
    }
}

impl Handler for Directory {
    fn call(&self, request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        match &self.sole {
            Some(mount) if request.operation() != Operation::GetExtendedAgentCard => {
                mount.handler.call(request, context)
            }
            _ => Box::pin(self.route(request, context)),
        }
    }

    fn admit<'a>(&'a self, context: &'a mut Context) -> BoxFuture<'a, Result<()>> {
        match &self.sole {
            Some(mount) => mount.handler.admit(context),
            None => Box::pin(self.admit_by_path(context)),
        }
    }
}

pub(super) fn no_agent() -> Error {
    Error::new(
        ErrorKind::MethodNotFound,
        "there is no agent at this path or for this tenant",
    )
}
