//! Deciding whom to admit.

use std::sync::Arc;

use a2akit_core::{
    Caller, Context, Error, ErrorKind, Operation, Request, Result, SecurityRequirement,
    SecurityScheme,
};

use super::{Authenticator, unauthenticated};

pub(super) type TenantRule = dyn Fn(&Caller, &str) -> bool + Send + Sync;
pub(super) type Rule = dyn Fn(&Request, &Context) -> Result<()> + Send + Sync;

pub(super) struct Policy {
    pub schemes: Vec<Scheme>,
    /// None of them is empty.
    pub requirements: Vec<SecurityRequirement>,
    pub anonymous: bool,
    pub tenants: Tenants,
    pub rules: Vec<Box<Rule>>,
}

pub(super) enum Tenants {
    ByCaller(Box<TenantRule>),
    /// The one that the card names, which anyone may use; empty if there is no such one.
    Only(String),
}

pub(super) struct Scheme {
    pub name: String,
    pub declared: Option<SecurityScheme>,
    pub authenticator: Box<dyn Authenticator>,
}

/// What each of a policy's schemes made of one request.
#[derive(Clone)]
pub(super) struct Verdicts {
    pub policy: Arc<Policy>,
    by_scheme: Vec<Result<Option<Arc<Caller>>>>,
}

impl Policy {
    pub(super) async fn examine(self: &Arc<Self>, context: &Context) -> Verdicts {
        let mut by_scheme = Vec::with_capacity(self.schemes.len());
        for scheme in &self.schemes {
            by_scheme.push(scheme.authenticator.authenticate(context).await);
        }
        Verdicts {
            policy: Arc::clone(self),
            by_scheme,
        }
    }

    /// The checks that need the request's body.
    pub(super) fn authorize(&self, request: &Request, context: &Context) -> Result<()> {
        let caller = context.caller.as_deref();
        if caller.is_none() && request.operation() == Operation::GetExtendedAgentCard {
            let error = unauthenticated("the extended card needs credentials");
            return Err(self.challenged(error, |_| false));
        }
        let tenant = request.tenant();
        let may_use_tenant = tenant.is_empty()
            || match &self.tenants {
                Tenants::ByCaller(may_use) => caller.is_some_and(|caller| may_use(caller, tenant)),
                Tenants::Only(only) => only == tenant,
            };
        if !may_use_tenant {
            return Err(Error::new(
                ErrorKind::PermissionDenied,
                "the caller may not use this tenant",
            ));
        }
        self.rules
            .iter()
            .try_for_each(|rule| rule(request, context))
    }

    /// Adds a `WWW-Authenticate` value for each way to authenticate.
    fn challenged(&self, mut error: Error, has_failed: impl Fn(usize) -> bool) -> Error {
        for (index, scheme) in self.schemes.iter().enumerate() {
            let challenge = scheme.challenge(has_failed(index));
            if let Some(challenge) = challenge.filter(|new| !error.challenges().contains(new)) {
                error = error.with_challenge(challenge);
            }
        }
        error
    }
}

impl Verdicts {
    /// Who is calling, or `None` for an admitted anonymous caller.
    pub(super) fn caller(&self) -> Result<Option<Arc<Caller>>> {
        let Policy {
            schemes,
            requirements,
            anonymous,
            ..
        } = &*self.policy;
        let counts = |scheme: &Scheme| {
            requirements
                .iter()
                .any(|r| r.schemes.contains_key(&scheme.name) && self.meets(r))
        };
        let named = (schemes.iter().zip(&self.by_scheme))
            .filter_map(|(scheme, verdict)| Some((scheme, verdict.as_ref().ok()?.as_ref()?)))
            .filter(|(scheme, _)| counts(scheme))
            .min_by_key(|(scheme, _)| scheme.breadth());
        match named {
            // The empty id is the anonymous owner's.
            Some((_, caller)) if caller.id.is_empty() => {
                Err(Error::internal("an authenticator gave a caller no id"))
            }
            Some((_, caller)) => Ok(Some(Arc::clone(caller))),
            // Someone who tried and failed must not have their tasks filed with everyone's.
            None if *anonymous && self.by_scheme.iter().all(|v| matches!(v, Ok(None))) => Ok(None),
            None => Err(self.refusal(requirements)),
        }
    }

    pub(super) fn meets(&self, requirement: &SecurityRequirement) -> bool {
        requirement.schemes.iter().all(|(name, scopes)| {
            self.accepted(name)
                .is_some_and(|by| scopes.list.iter().all(|s| by.scopes.contains(s)))
        })
    }

    /// Why none of the requirements is met.
    pub(super) fn refusal(&self, requirements: &[SecurityRequirement]) -> Error {
        let failures = || {
            self.by_scheme
                .iter()
                .filter_map(|verdict| verdict.as_ref().err())
        };
        if let Some(outage) = failures().find(|error| error.kind() != ErrorKind::Unauthenticated) {
            return outage.clone();
        }
        let lacks_only_scopes =
            |r: &&SecurityRequirement| r.schemes.keys().all(|name| self.accepted(name).is_some());
        if let Some(requirement) = requirements.iter().find(lacks_only_scopes) {
            return self.lacking_scopes(requirement);
        }
        let error = failures().next_back().cloned().unwrap_or_else(|| {
            let any_of = crate::describe(requirements);
            Error::new(
                ErrorKind::Unauthenticated,
                format!("credentials are required: {any_of}"),
            )
        });
        self.policy
            .challenged(error, |index| self.by_scheme[index].is_err())
    }

    fn lacking_scopes(&self, requirement: &SecurityRequirement) -> Error {
        let scopes = requirement
            .schemes
            .values()
            .flat_map(|scopes| scopes.list.iter().cloned());
        let scopes = Vec::from_iter(scopes).join(" ");
        let error = Error::new(
            ErrorKind::PermissionDenied,
            format!("the scopes required are: {scopes}"),
        );
        let is_bearer = |s: &Scheme| s.is_bearer() && requirement.schemes.contains_key(&s.name);
        if self.policy.schemes.iter().any(is_bearer) {
            return error.with_challenge(format!(
                "Bearer error=\"insufficient_scope\", scope={scopes:?}"
            ));
        }
        error
    }

    fn accepted(&self, scheme: &str) -> Option<&Caller> {
        let index = self
            .policy
            .schemes
            .iter()
            .position(|known| known.name == scheme)?;
        self.by_scheme[index].as_ref().ok()?.as_deref()
    }
}

impl Scheme {
    /// Of several credentials the narrowest names the caller: many users' tokens can come with one
    /// service's key or certificate, and those users must not share their tasks.
    fn breadth(&self) -> u8 {
        match self.declared {
            Some(SecurityScheme::OAuth2(_) | SecurityScheme::OpenIdConnect(_)) => 0,
            Some(SecurityScheme::Http(_)) => 1,
            Some(SecurityScheme::ApiKey(_)) => 2,
            Some(SecurityScheme::MutualTls(_) | SecurityScheme::Unknown) | None => 3,
        }
    }

    pub(super) fn is_bearer(&self) -> bool {
        match &self.declared {
            Some(SecurityScheme::OAuth2(_) | SecurityScheme::OpenIdConnect(_)) => true,
            Some(SecurityScheme::Http(http)) => http.scheme.eq_ignore_ascii_case("bearer"),
            _ => false,
        }
    }

    fn challenge(&self, has_failed: bool) -> Option<String> {
        if self.is_bearer() {
            let error = if has_failed {
                ", error=\"invalid_token\""
            } else {
                ""
            };
            return Some(format!("Bearer realm=\"a2a\"{error}"));
        }
        match self.declared.as_ref()? {
            SecurityScheme::Http(http) => Some(format!("{} realm=\"a2a\"", http.scheme)),
            SecurityScheme::ApiKey(key) => {
                Some(format!("ApiKey in={:?}, name={:?}", key.location, key.name))
            }
            _ => None,
        }
    }
}
