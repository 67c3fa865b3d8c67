//! Several agents behind one endpoint.

use std::collections::HashMap;
use std::fmt;

use a2akit_core::{BoxFuture, Context, Error, Handler, Request, Response, Result};

/// Sends each call to the handler of the tenant that it names.
///
/// The tenant can be in a request's body, so a tenant's own [`admit`](Handler::admit) runs only
/// once that has been read. To authenticate before then, wrap the whole `Tenants`.
#[derive(Default)]
pub struct Tenants(HashMap<String, Box<dyn Handler>>);

impl Tenants {
    /// No tenants yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a tenant. The empty name takes the calls that name none.
    pub fn with(mut self, tenant: impl Into<String>, handler: impl Handler) -> Self {
        self.0.insert(tenant.into(), Box::new(handler));
        self
    }
}

impl Handler for Tenants {
    fn call(&self, request: Request, mut context: Context) -> BoxFuture<'_, Result<Response>> {
        Box::pin(async move {
            let unknown = || Error::invalid_field("tenant", "names no agent on this server");
            let handler = self.0.get(request.tenant()).ok_or_else(unknown)?;
            handler.admit(&mut context).await?;
            handler.call(request, context).await
        })
    }
}

impl fmt::Debug for Tenants {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
