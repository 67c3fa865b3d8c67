//! Choosing among a card's interfaces.

use std::cmp::Reverse;
use std::sync::Arc;

use a2akit_core::{AgentCard, AgentInterface, Error, ErrorKind, Handler, Origin, Result, Version};
use http::Uri;

use crate::Route;
use crate::card::origin_of;
use crate::connector::Access;
use crate::dispatch::Channel;

/// Each one that is unreachable can cost a connect time-out, and a stranger writes the list.
const MAX_CHANNELS: usize = 8;

type Open = Arc<dyn Fn(&AgentInterface) -> Result<Arc<dyn Handler>> + Send + Sync>;
type Wrap = Arc<dyn Fn(Arc<dyn Handler>, &Route<'_>) -> Result<Arc<dyn Handler>> + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Negotiator {
    pub(crate) transports: Vec<Transport>,
    pub(crate) wrappers: Vec<Wrap>,
    pub(crate) binding: Option<String>,
    pub(crate) version: Option<Version>,
}

#[derive(Clone)]
pub(crate) struct Transport {
    pub(crate) binding: String,
    pub(crate) version: Version,
    pub(crate) open: Open,
}

impl Negotiator {
    /// The usable interfaces of the highest version that has any, best first. Older versions are
    /// left out, so that an outage cannot turn into a downgrade.
    pub(crate) fn channels(
        &self,
        card: &AgentCard,
        card_url: Option<&Uri>,
        access: &Access,
    ) -> Result<Vec<Channel>> {
        let mut offers: Vec<_> = (card.supported_interfaces.iter())
            .filter_map(|interface| Some((self.transport_for(interface)?, interface)))
            .collect();
        offers.sort_by_key(|((place, transport), _)| {
            let preference = (transport.version < Version::V1_0).then_some(*place);
            (Reverse(transport.version), preference)
        });
        let mut refusal = None;
        for generation in offers.chunk_by(|a, b| a.0.1.version == b.0.1.version) {
            let opened = generation.iter().filter_map(|((_, transport), interface)| {
                let route = Route {
                    card,
                    card_url,
                    interface,
                };
                let channel = self.open(transport, &route, access);
                channel
                    .map_err(|error| _ = refusal.get_or_insert(error))
                    .ok()
            });
            let channels: Vec<_> = opened.take(MAX_CHANNELS).collect();
            if !channels.is_empty() {
                return Ok(channels);
            }
        }
        Err(refusal.unwrap_or_else(|| self.mismatch(card)).unsent())
    }

    fn transport_for(&self, interface: &AgentInterface) -> Option<(usize, &Transport)> {
        let version = match interface.protocol_version.as_str() {
            "" => Version::V1_0,
            stated => match stated.parse().ok()? {
                // The two have the same methods, and 0.3 only adds to their messages.
                Version { major: 0, minor: 2 } => Version::V0_3,
                version => version,
            },
        };
        self.usable().enumerate().find(|(_, transport)| {
            transport.version == version && transport.speaks(&interface.protocol_binding)
        })
    }

    fn usable(&self) -> impl Iterator<Item = &Transport> {
        self.transports.iter().filter(|transport| {
            (self.binding.as_ref()).is_none_or(|pinned| transport.speaks(pinned))
                && (self.version).is_none_or(|pinned| transport.version == pinned)
        })
    }

    fn open(&self, transport: &Transport, route: &Route<'_>, access: &Access) -> Result<Channel> {
        let origin: Origin = route.interface.url.trim().parse().map_err(|error| {
            let message = format!("the card's {} interface: {error}", transport.binding);
            Error::new(ErrorKind::InvalidAgentResponse, message)
        })?;
        let home = route.card_url.map(origin_of).transpose()?;
        access.admit(&origin, home.as_ref())?;
        let bare = (transport.open)(route.interface)?;
        Ok(Channel {
            interface: route.interface.clone(),
            handler: (self.wrappers.iter()).try_fold(bare, |inner, wrap| wrap(inner, route))?,
            takes_headers: access.shares_headers(&origin, home.as_ref()),
            takes_baggage: access.baggage_for.contains(&origin),
        })
    }

    fn mismatch(&self, card: &AgentCard) -> Error {
        let interfaces = &card.supported_interfaces;
        if interfaces.is_empty() {
            return Error::new(
                ErrorKind::InvalidAgentResponse,
                "the card names no endpoint",
            );
        }
        let shares_binding = (self.transports.iter())
            .filter(|known| (self.binding.as_ref()).is_none_or(|pinned| known.speaks(pinned)))
            .any(|known| (interfaces.iter()).any(|offer| known.speaks(&offer.protocol_binding)));
        let kind = match shares_binding {
            true => ErrorKind::VersionNotSupported,
            false => ErrorKind::UnsupportedOperation,
        };
        let offered = (interfaces.iter().take(MAX_CHANNELS)).map(|offer| {
            format!(
                "{:.40} {:.10}",
                offer.protocol_binding, offer.protocol_version
            )
        });
        let spoken = (self.usable()).map(|known| format!("{} {}", known.binding, known.version));
        let (offered, spoken) = (listed(offered), listed(spoken));
        let message = format!("the agent offers {offered}; this client can use {spoken}");
        Error::new(kind, message)
    }
}

impl Transport {
    fn speaks(&self, binding: &str) -> bool {
        self.binding.eq_ignore_ascii_case(binding)
    }
}

fn listed(items: impl Iterator<Item = String>) -> String {
    (items.reduce(|list, item| format!("{list}, {item}")))
        .unwrap_or_else(|| "none of what it was asked to".to_owned())
}
