//! Keeping what a card demands and what is enforced the same.

use a2akit_core::{AgentCard, Error, Result};

use super::{Mount, misconfigured};

/// Who checks an agent's callers.
#[derive(Default)]
pub(super) enum Security {
    #[default]
    Nobody,
    Elsewhere,
    /// Waits for the agent's name, which is the tenant that its callers may use.
    #[cfg(feature = "auth")]
    Declared(Box<a2akit_auth::Auth>),
    #[cfg(feature = "auth")]
    Enforced,
    Mistaken(Error),
}

impl Mount {
    /// Writes the schemes and requirements of `auth` into the card and the extended card, and
    /// enforces them on every binding. A mistake in it fails at start-up.
    #[cfg(feature = "auth")]
    pub fn auth(mut self, auth: a2akit_auth::Auth) -> Self {
        self.security = match self.security {
            Security::Nobody | Security::Elsewhere => Security::Declared(Box::new(auth)),
            _ => Security::Mistaken(misconfigured(
                "Mount::auth is called twice: put all schemes in one Auth",
            )),
        };
        self
    }

    /// Promises that something else enforces what the card demands: a proxy in front, or the
    /// handler itself. Unless that also sets [`Context::caller`](crate::Context::caller), all
    /// callers are one anonymous owner.
    pub fn authenticated_elsewhere(mut self) -> Self {
        if let Security::Nobody = self.security {
            self.security = Security::Elsewhere;
        }
        self
    }

    /// Signs the card and the extended card as they are served, with their interfaces and schemes.
    ///
    /// A signed card names the public URL or the bound address, never a host from a request.
    #[cfg(feature = "jws")]
    pub fn sign(self, signer: impl Into<a2akit_jws::Signer>) -> Self {
        let signer = signer.into();
        self.sign_with(move |card| {
            (signer.sign(card)).map_err(|error| misconfigured(error.to_string()))
        })
    }

    /// Puts the declaration into force for the agent of this name.
    pub(super) fn secured(mut self, name: &str) -> Self {
        self.security = match std::mem::take(&mut self.security) {
            #[cfg(feature = "auth")]
            Security::Declared(auth) => self.enforce(*auth, name),
            Security::Nobody if demands_credentials(&self.card) => unenforced(name, &self.card),
            settled => settled,
        };
        // Outside the guard, so that its refusals are counted.
        let label = self.label.as_ref().unwrap_or(&self.card.name);
        self.handler = std::sync::Arc::new(a2akit_server::Observed::new(label, self.handler));
        self
    }

    pub(super) fn check_security(&self) -> Result<()> {
        match &self.security {
            Security::Mistaken(error) => Err(error.clone()),
            _ => Ok(()),
        }
    }

    /// The handler makes its extended card from a card that it had before the declaration.
    pub(super) fn declare_security(&self, extended: &mut AgentCard) {
        #[cfg(feature = "auth")]
        if let Security::Enforced = self.security {
            (extended.security_schemes).clone_from(&self.card.security_schemes);
            (extended.security_requirements).clone_from(&self.card.security_requirements);
        }
        #[cfg(not(feature = "auth"))]
        let _ = extended;
    }

    #[cfg(feature = "auth")]
    fn enforce(&mut self, auth: a2akit_auth::Auth, name: &str) -> Security {
        // The real interfaces come later. All that a declaration reads from them is the tenant.
        self.card.supported_interfaces = vec![a2akit_core::AgentInterface {
            tenant: name.to_owned(),
            ..Default::default()
        }];
        match auth.declare(&mut self.card) {
            Ok(guard) => {
                self.handler = std::sync::Arc::new(guard.protect(self.handler.clone()));
                Security::Enforced
            }
            Err(error) => Security::Mistaken(error),
        }
    }
}

/// A scheme alone counts, since readers take it for a demand.
fn demands_credentials(card: &AgentCard) -> bool {
    let of_skills = (card.skills.iter()).flat_map(|skill| &skill.security_requirements);
    let mut requirements = card.security_requirements.iter().chain(of_skills);
    !card.security_schemes.is_empty() || requirements.any(|it| !it.schemes.is_empty())
}

fn unenforced(name: &str, card: &AgentCard) -> Security {
    let agent = if name.is_empty() { &card.name } else { name };
    Security::Mistaken(misconfigured(format!(
        "the card of {agent:?} asks for credentials, and nothing checks them: call Mount::auth \
         (with the a2akit feature auth), or Mount::authenticated_elsewhere"
    )))
}
