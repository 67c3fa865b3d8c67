//! A connector with the bindings that are compiled in.

use crate::client::{CardRef, Connector, HttpClient};
use crate::{Client, Result};

/// Gets an agent's card, and makes a client for it with the default settings.
///
/// ```
/// # #[tokio::main] async fn main() -> a2akit::Result<()> {
/// # let server = a2akit::serve("127.0.0.1:0", a2akit::demo::builder().build()?).bind().await?;
/// # let url = server.url();
/// # tokio::spawn(server.run());
/// let agent = a2akit::connect(url).await?;
/// assert_eq!(agent.send_message("ping").await?.text(), "pong");
/// # Ok(()) }
/// ```
pub async fn connect(card: impl Into<CardRef>) -> Result<Client> {
    connector().connect(card).await
}

/// A connector for every binding and protocol version that is compiled in. Keep one to share
/// connections and cached cards among clients.
///
/// ```
/// # #[tokio::main] async fn main() -> a2akit::Result<()> {
/// # let server = a2akit::serve("127.0.0.1:0", a2akit::demo::builder().build()?).bind().await?;
/// # let url = server.url();
/// # tokio::spawn(server.run());
/// use a2akit::AgentInterface;
///
/// let connector = a2akit::connector().binding(AgentInterface::REST).retries(5);
/// let agent = connector.connect(url).await?;
/// assert_eq!(agent.interface().protocol_binding, AgentInterface::REST);
/// # Ok(()) }
/// ```
pub fn connector() -> Connector {
    connector_with(HttpClient::default())
}

/// As [`connector`], with your own time-outs, size limit and TLS settings.
pub fn connector_with(http: HttpClient) -> Connector {
    std::cfg_select! {
        feature = "v03" => { crate::v03::connector_with(http, Default::default()) }
        _ => { current_connector(&http) }
    }
}

/// A connector for protocol 1.0 alone.
pub(crate) fn current_connector(http: &HttpClient) -> Connector {
    let connector = Connector::new(http.clone());
    #[cfg(feature = "jsonrpc")]
    let connector = connector.transport(crate::AgentInterface::JSONRPC, crate::Version::V1_0, {
        let http = http.clone();
        move |interface| a2akit_jsonrpc::client::JsonRpcClient::new(&http, &interface.url)
    });
    #[cfg(feature = "rest")]
    let connector = connector.transport(crate::AgentInterface::REST, crate::Version::V1_0, {
        let http = http.clone();
        move |interface| a2akit_rest::client::RestClient::new(&http, &interface.url)
    });
    #[cfg(feature = "grpc")]
    let connector = connector.transport(crate::AgentInterface::GRPC, crate::Version::V1_0, {
        let http = http.clone();
        move |interface| a2akit_grpc::GrpcClient::new(&http, &interface.url)
    });
    connector
}
