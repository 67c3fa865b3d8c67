//! The one declaration from which both the card and its enforcement are made.

use std::collections::BTreeMap;
use std::fmt;
use std::mem::discriminant;

use a2akit_core::{
    AgentCard, Caller, Request, Result, SecurityRequirement, SecurityScheme, StringList,
};

use super::policy::{Policy, Rule, Scheme, TenantRule, Tenants};
use super::{Authenticator, Guard};
use crate::misconfigured;

/// Who may call an agent.
///
/// ```
/// use a2akit_auth::{ApiKey, Auth, MutualTls, Requirement};
/// use a2akit_core::AgentCard;
///
/// let auth = Auth::new()
///     .scheme("key", ApiKey::header("X-API-Key").caller("billing", "its secret"))
///     .scheme("certificate", MutualTls::new())
///     .require(Requirement::of("key").and("certificate"));
///
/// let mut card = AgentCard::new("Ledger", "Reconciles invoices.");
/// let guard = auth.declare(&mut card)?; // and then serve `guard.protect(handler)`
/// assert_eq!(card.security_requirements[0].schemes.len(), 2);
/// # Ok::<(), a2akit_core::Error>(())
/// ```
#[derive(Default)]
pub struct Auth {
    authenticators: Vec<(String, Box<dyn Authenticator>)>,
    requirements: Vec<SecurityRequirement>,
    allows_anonymous: bool,
    checks_skills: bool,
    tenants: Option<Box<TenantRule>>,
    rules: Vec<Box<Rule>>,
}

/// Schemes that a caller must satisfy together, each with the scopes that it must grant.
#[derive(Clone, Debug)]
pub struct Requirement {
    schemes: BTreeMap<String, StringList>,
    last: String,
}

impl Auth {
    /// A declaration with no schemes yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a way to authenticate, under the name that the card gives it.
    #[must_use]
    pub fn scheme(mut self, name: impl Into<String>, authenticator: impl Authenticator) -> Self {
        self.authenticators
            .push((name.into(), Box::new(authenticator)));
        self
    }

    /// Adds a requirement; a caller must meet any one of them. With none here the card's own are
    /// enforced, and if it has none either, any one scheme is enough.
    #[must_use]
    pub fn require(mut self, requirement: Requirement) -> Self {
        self.requirements.push(requirement.into());
        self
    }

    /// Also admits callers with no credentials. Wrong credentials are still refused.
    #[must_use]
    pub fn allow_anonymous(mut self) -> Self {
        self.allows_anonymous = true;
        self
    }

    /// Says which tenants a caller may name. Without it, a call may name a tenant only if that is the
    /// one tenant in the card's interfaces.
    #[must_use]
    pub fn tenants(
        mut self,
        may_use: impl Fn(&Caller, &str) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.tenants = Some(Box::new(may_use));
        self
    }

    /// Adds a rule that sees each admitted request and its [`Context`](a2akit_core::Context), with
    /// the caller in it. Its error is the answer, and is usually
    /// [`PermissionDenied`](a2akit_core::ErrorKind::PermissionDenied).
    #[must_use]
    pub fn authorize(
        mut self,
        rule: impl Fn(&Request, &a2akit_core::Context) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.rules.push(Box::new(rule));
        self
    }

    /// Promises that the agent or a rule calls [`require_skill`](crate::require_skill). A message does
    /// not name its skill, so nothing else can enforce a skill's own requirements.
    #[must_use]
    pub fn agent_checks_skills(mut self) -> Self {
        self.checks_skills = true;
        self
    }

    /// Writes the schemes and requirements into `card`, and gives the guard that enforces them.
    ///
    /// It fails if the card already demands something that this declaration would not enforce.
    pub fn declare(self, card: &mut AgentCard) -> Result<Guard> {
        let mut schemes = Vec::<Scheme>::new();
        for (name, authenticator) in self.authenticators {
            if schemes.iter().any(|scheme| scheme.name == name) {
                return Err(misconfigured(format!(
                    "the scheme {name:?} is declared twice"
                )));
            }
            let declared = authenticator.scheme().map_err(|error| {
                misconfigured(format!("the scheme {name:?} cannot be used: {error}"))
            })?;
            schemes.push(Scheme {
                name,
                declared,
                authenticator,
            });
        }
        check_names(card, &self.requirements, &schemes)?;

        let (mut requirements, anonymous) =
            choose_requirements(self.requirements, self.allows_anonymous, card)?;
        if requirements.is_empty() {
            requirements = schemes
                .iter()
                .map(|s| Requirement::of(&s.name).into())
                .collect();
        }
        if requirements.is_empty() && !anonymous {
            return Err(misconfigured(
                "nobody could call: add a scheme, or call allow_anonymous",
            ));
        }
        let published = published_requirements(&requirements, anonymous, &schemes);
        if !self.checks_skills {
            check_skills(card, &published)?;
        }
        card.security_schemes = published_schemes(card, &schemes)?;
        card.security_requirements = published;

        let tenants = self
            .tenants
            .map_or_else(|| Tenants::Only(only_tenant(card)), Tenants::ByCaller);
        Ok(Guard::new(Policy {
            schemes,
            requirements,
            anonymous,
            tenants,
            rules: self.rules,
        }))
    }
}

impl fmt::Debug for Auth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.authenticators.iter().map(|(name, _)| name).collect();
        (f.debug_struct("Auth")
            .field("schemes", &names)
            .field("requirements", &self.requirements))
        .finish_non_exhaustive()
    }
}

impl Requirement {
    /// Requires the scheme with this name.
    pub fn of(scheme: impl Into<String>) -> Self {
        Self {
            schemes: BTreeMap::new(),
            last: String::new(),
        }
        .and(scheme)
    }

    /// Requires another scheme as well.
    #[must_use]
    pub fn and(mut self, scheme: impl Into<String>) -> Self {
        self.last = scheme.into();
        self.schemes.entry(self.last.clone()).or_default();
        self
    }

    /// Requires the scheme named last to grant all of these scopes.
    #[must_use]
    pub fn with_scopes(mut self, scopes: impl IntoIterator<Item: Into<String>>) -> Self {
        let needed = self.schemes.entry(self.last.clone()).or_default();
        needed.list.extend(scopes.into_iter().map(Into::into));
        self
    }
}

impl From<Requirement> for SecurityRequirement {
    fn from(requirement: Requirement) -> Self {
        Self {
            schemes: requirement.schemes,
        }
    }
}

/// Every scheme that anything names needs an authenticator, and a token's scopes must be ones that a
/// token can have (RFC 6749 §3.3).
fn check_names(card: &AgentCard, own: &[SecurityRequirement], schemes: &[Scheme]) -> Result<()> {
    let of_skills = (card.skills.iter()).flat_map(|skill| &skill.security_requirements);
    let requirements = own
        .iter()
        .chain(&card.security_requirements)
        .chain(of_skills);
    let named = requirements
        .flat_map(|requirement| &requirement.schemes)
        .map(|(name, scopes)| (name, &scopes.list[..]))
        .chain(card.security_schemes.keys().map(|name| (name, &[][..])));
    for (name, scopes) in named {
        let Some(scheme) = schemes.iter().find(|scheme| scheme.name == *name) else {
            return Err(misconfigured(format!(
                "nothing enforces the scheme {name:?}: add it with Auth::scheme"
            )));
        };
        if let Some(scope) = scopes
            .iter()
            .find(|scope| scheme.is_bearer() && !is_scope(scope))
        {
            return Err(misconfigured(format!(
                "no token can have the scope {scope:?}: list each scope by itself, in ASCII with \
                 no space, quote or backslash"
            )));
        }
    }
    Ok(())
}

fn is_scope(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\');
    !text.is_empty() && text.bytes().all(is_allowed)
}

/// The requirements that name a scheme, and whether callers may also be anonymous.
fn choose_requirements(
    own: Vec<SecurityRequirement>,
    allows_anonymous: bool,
    card: &AgentCard,
) -> Result<(Vec<SecurityRequirement>, bool)> {
    let (open, named): (Vec<_>, Vec<_>) = card
        .security_requirements
        .iter()
        .cloned()
        .partition(|r| r.schemes.is_empty());
    if card.security_requirements.is_empty() {
        return Ok((own, allows_anonymous));
    }
    // An empty requirement is also what a mistyped one is read as, so it alone opens nothing.
    if open.is_empty() == allows_anonymous {
        return Err(misconfigured(
            "a card's requirements have an empty one if, and only if, allow_anonymous is called",
        ));
    }
    if !own.is_empty() && own != named {
        return Err(misconfigured(
            "the card's requirements differ from those of Auth::require: state them in one place",
        ));
    }
    Ok((named, allows_anonymous))
}

fn published_requirements(
    requirements: &[SecurityRequirement],
    anonymous: bool,
    schemes: &[Scheme],
) -> Vec<SecurityRequirement> {
    let is_published = |name: &str| {
        schemes
            .iter()
            .any(|s| s.name == name && s.declared.is_some())
    };
    let mut published = requirements.to_vec();
    for requirement in &mut published {
        requirement.schemes.retain(|name, _| is_published(name));
    }
    published.extend(anonymous.then(SecurityRequirement::default));
    if published
        .iter()
        .all(|requirement| requirement.schemes.is_empty())
    {
        published.clear();
    }
    published
}

/// A scheme that the card already has keeps its description.
fn published_schemes(
    card: &AgentCard,
    schemes: &[Scheme],
) -> Result<BTreeMap<String, SecurityScheme>> {
    let mut published = BTreeMap::new();
    for Scheme { name, declared, .. } in schemes {
        let (mut declared, mut written) =
            (declared.clone(), card.security_schemes.get(name).cloned());
        if written.is_some()
            && written.as_ref().map(discriminant) != declared.as_ref().map(discriminant)
        {
            let message =
                format!("the card's scheme {name:?} is of another kind than its authenticator");
            return Err(misconfigured(message));
        }
        if let (Some(kept), Some(text)) = (description(&mut declared), description(&mut written)) {
            *kept = std::mem::take(text);
        }
        published.extend(declared.map(|scheme| (name.clone(), scheme)));
    }
    Ok(published)
}

fn description(scheme: &mut Option<SecurityScheme>) -> Option<&mut String> {
    match scheme.as_mut()? {
        SecurityScheme::ApiKey(scheme) => Some(&mut scheme.description),
        SecurityScheme::Http(scheme) => Some(&mut scheme.description),
        SecurityScheme::OAuth2(scheme) => Some(&mut scheme.description),
        SecurityScheme::OpenIdConnect(scheme) => Some(&mut scheme.description),
        SecurityScheme::MutualTls(scheme) => Some(&mut scheme.description),
        SecurityScheme::Unknown => None,
    }
}

fn check_skills(card: &AgentCard, of_card: &[SecurityRequirement]) -> Result<()> {
    let asks_more = |own: &[SecurityRequirement]| !own.is_empty() && own != of_card;
    let skill = card
        .skills
        .iter()
        .find(|skill| asks_more(&skill.security_requirements));
    skill.map_or(Ok(()), |skill| {
        Err(misconfigured(format!(
            "nothing enforces the requirements of the skill {:?}: call require_skill where the \
             agent picks it, and say so with Auth::agent_checks_skills",
            skill.id
        )))
    })
}

fn only_tenant(card: &AgentCard) -> String {
    let mut tenants = card
        .supported_interfaces
        .iter()
        .map(|i| &i.tenant)
        .filter(|t| !t.is_empty());
    let first = tenants.next();
    first
        .filter(|first| tenants.all(|other| other == *first))
        .cloned()
        .unwrap_or_default()
}
