//! The REST binding alone, nested in an axum app: `axum-rest [ADDRESS]`.

use std::net::SocketAddr;
use std::time::Duration;

use a2akit::http::server::CardService;
use a2akit::rest::server::RestService;
use a2akit::{AgentCard, AgentInterface, AgentResult, BoxError, Server, Turn};
use axum::Router;
use axum::extract::{ConnectInfo, Request};
use axum::middleware::map_request;
use axum::routing::get;
use tokio::net::TcpListener;

async fn shout(turn: Turn) -> AgentResult {
    let loud = turn.text().to_uppercase();
    let task = turn.start().await?;
    task.artifact(loud).await?;
    Ok(task.complete())
}

/// Limits on anonymous callers count by this address.
async fn pass_peer_on(ConnectInfo(peer): ConnectInfo<SocketAddr>, mut request: Request) -> Request {
    request.extensions_mut().insert(peer);
    request
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:8080".into());
    let listener = TcpListener::bind(address).await?;
    let url = format!("http://{}", listener.local_addr()?);

    let mut card = AgentCard::new("Shouter", "Says it louder");
    card.supported_interfaces = vec![AgentInterface::new(
        AgentInterface::REST,
        format!("{url}/agent"),
    )];
    let agent = Server::builder(card, shout).build()?;

    let app = Router::new()
        .route("/", get(async || "The rest of the site"))
        .route_service(AgentCard::PATH, CardService::new(agent.card()))
        .nest_service("/agent", RestService::new(agent.clone()))
        .layer(map_request(pass_peer_on));

    println!("{url}");
    axum::serve(
        listener,
        app.into_make_service_with_connect_info::<SocketAddr>(),
    )
    .with_graceful_shutdown(async move {
        tokio::signal::ctrl_c()
            .await
            .expect("signals can be caught");
        // This ends the agent's streams, which axum would wait for.
        agent.shutdown(Duration::from_secs(20)).await;
    })
    .await?;
    Ok(())
}
