//! Choosing, from a card, which credentials to present and where.

use a2akit_core::{
    AgentCard, AgentInterface, ApiKeySecurityScheme, Error, ErrorKind, Origin, Result,
    SecurityRequirement, SecurityScheme,
};
use http::HeaderName;
use http::header::{AUTHORIZATION, CONNECTION, CONTENT_LENGTH, HOST, TRANSFER_ENCODING};

use super::credential::{Credential, Secret};

/// A card must not get to choose how a request is framed or routed.
const FRAMING: [HeaderName; 4] = [CONNECTION, CONTENT_LENGTH, HOST, TRANSFER_ENCODING];

pub(super) struct Chosen<'a> {
    pub credential: &'a Credential,
    pub place: Place<'a>,
    /// The scopes that the card asks for.
    pub scopes: &'a [String],
}

#[derive(PartialEq)]
pub(super) enum Place<'a> {
    Header(HeaderName),
    Query(&'a str),
    Cookie(&'a str),
}

/// Meets one requirement, and adds the credentials for schemes that no requirement names. Those are
/// for skills, or their requirement is one that a signature left out.
pub(super) fn choose<'a>(
    held: &[&'a Credential],
    card: &'a AgentCard,
    interface: &AgentInterface,
    origin: &Origin,
) -> Result<Vec<Chosen<'a>>> {
    let chooser = Chooser {
        held,
        card,
        has_query: interface.protocol_binding != AgentInterface::GRPC,
    };
    let requirements = &card.security_requirements;
    // First what is known to be met, then what also needs a certificate, and last going without.
    let met = requirements.iter().filter_map(|requirement| {
        let chosen = chooser.meet(requirement)?;
        Some((
            (chosen.is_empty(), chosen.len() < requirement.schemes.len()),
            chosen,
        ))
    });
    let mut chosen = match met.min_by_key(|(rank, _)| *rank) {
        Some((_, chosen)) => chosen,
        None if requirements.is_empty() => Vec::new(),
        None => return Err(unmet(requirements, origin)),
    };
    for (name, scheme) in &card.security_schemes {
        if !requirements
            .iter()
            .any(|requirement| requirement.schemes.contains_key(name))
        {
            chosen.extend(chooser.find(name, Some(scheme), &[], &chosen));
        }
    }
    if card.security_schemes.is_empty() {
        chosen.extend(chooser.find("", None, &[], &chosen));
    }
    Ok(chosen)
}

struct Chooser<'a, 'h> {
    held: &'h [&'a Credential],
    card: &'a AgentCard,
    has_query: bool,
}

impl<'a> Chooser<'a, '_> {
    fn meet(&self, requirement: &'a SecurityRequirement) -> Option<Vec<Chosen<'a>>> {
        let mut chosen = Vec::new();
        for (name, scopes) in &requirement.schemes {
            let scheme = self.card.security_schemes.get(name);
            if !matches!(scheme, Some(SecurityScheme::MutualTls(_))) {
                chosen.push(self.find(name, scheme, &scopes.list, &chosen)?);
            }
        }
        Some(chosen)
    }

    /// A credential for the scheme that is not taken, in a place that is not taken.
    fn find(
        &self,
        name: &str,
        scheme: Option<&'a SecurityScheme>,
        scopes: &'a [String],
        taken: &[Chosen<'a>],
    ) -> Option<Chosen<'a>> {
        let for_this = self
            .held
            .iter()
            .filter(|held| held.scheme.as_deref() == Some(name));
        let for_any = self.held.iter().filter(|held| held.scheme.is_none());
        for_this.chain(for_any).find_map(|&credential| {
            let place = self.place(&credential.secret, scheme)?;
            let clashes = |other: &Chosen<'_>| {
                other.place == place || std::ptr::eq(other.credential, credential)
            };
            (!taken.iter().any(clashes)).then_some(Chosen {
                credential,
                place,
                scopes,
            })
        })
    }

    /// Where the secret goes, if it is of the scheme's kind. A card may lack the scheme, as when its
    /// signature left it out, and then only what has a standard place can be sent.
    fn place(&self, secret: &Secret, scheme: Option<&'a SecurityScheme>) -> Option<Place<'a>> {
        let fits = match (secret, scheme) {
            (Secret::ApiKey(_), Some(SecurityScheme::ApiKey(key))) => return self.key_place(key),
            (Secret::ApiKey(_), _) => false,
            (_, None) => true,
            (Secret::Basic(_), Some(SecurityScheme::Http(http))) => {
                http.scheme.eq_ignore_ascii_case("basic")
            }
            (Secret::Basic(_), _) => false,
            (_, Some(SecurityScheme::Http(http))) => http.scheme.eq_ignore_ascii_case("bearer"),
            (_, Some(scheme)) => matches!(
                scheme,
                SecurityScheme::OAuth2(_) | SecurityScheme::OpenIdConnect(_)
            ),
        };
        fits.then_some(Place::Header(AUTHORIZATION))
    }

    fn key_place(&self, key: &'a ApiKeySecurityScheme) -> Option<Place<'a>> {
        let token = key.name.parse::<HeaderName>().ok();
        match &*key.location.to_ascii_lowercase() {
            "header" => token
                .filter(|name| !FRAMING.contains(name))
                .map(Place::Header),
            "cookie" => token.map(|_| Place::Cookie(&key.name)),
            "query" if self.has_query => Some(Place::Query(&key.name)),
            _ => None,
        }
    }
}

fn unmet(requirements: &[SecurityRequirement], origin: &Origin) -> Error {
    let needs = crate::describe(requirements);
    let message = format!("no credentials for {origin} meet the card's requirements: {needs}");
    Error::new(ErrorKind::Unauthenticated, message).unsent()
}
