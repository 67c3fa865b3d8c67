//! Protocol 0.3, and Agent Cards as people really publish them.
//!
//! With the feature `v03`, `serve` and `connect` speak 0.3 beside 1.0 with nothing more to do.

pub use a2akit_v03::*;

/// As [`connector_with`](crate::connector_with), for 0.3 agents whose REST or gRPC binding is of
/// another [`Flavor`] than the default.
#[cfg(feature = "client")]
pub fn connector_with(http: crate::client::HttpClient, flavor: Flavor) -> crate::client::Connector {
    let connector =
        crate::connect::current_connector(&http).read_cards_with(|card| read_card(card));
    // JSON-RPC is first, and so preferred: on it, every SDK sends files in the same way.
    #[cfg(feature = "jsonrpc")]
    let connector = connector.transport(crate::AgentInterface::JSONRPC, crate::Version::V0_3, {
        let http = http.clone();
        move |interface| client::jsonrpc(&http, &interface.url)
    });
    #[cfg(feature = "rest")]
    let connector = connector.transport(crate::AgentInterface::REST, crate::Version::V0_3, {
        let http = http.clone();
        move |interface| client::rest(&http, &interface.url, flavor)
    });
    #[cfg(feature = "grpc")]
    let connector = connector.transport(crate::AgentInterface::GRPC, crate::Version::V0_3, {
        move |interface| client::grpc(&http, &interface.url, flavor)
    });
    #[cfg(not(any(feature = "rest", feature = "grpc")))]
    let _ = flavor;
    connector
}
