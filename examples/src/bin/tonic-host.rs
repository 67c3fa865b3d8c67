//! The gRPC binding added to a tonic server that has other services, and an interceptor of its
//! own: `tonic-host [ADDRESS]`.

use std::time::Duration;

use a2akit::{AgentCard, AgentResult, BoxError, Server, Turn, grpc};
use tonic::service::interceptor::InterceptedService;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Status};

/// What the host's interceptor finds out about a call.
#[derive(Clone)]
struct Region(String);

fn require_region(mut request: Request<()>) -> Result<Request<()>, Status> {
    let region = (request.metadata().get("x-region"))
        .and_then(|name| name.to_str().ok())
        .map(|name| Region(name.to_owned()))
        .ok_or_else(|| Status::invalid_argument("x-region is missing"))?;
    request.extensions_mut().insert(region);
    // Limits on anonymous callers count by this address.
    if let Some(peer) = request.remote_addr() {
        request.extensions_mut().insert(peer);
    }
    Ok(request)
}

async fn greet(turn: Turn) -> AgentResult {
    let Region(region) = turn.context().extensions.get().ok_or("no region")?;
    let greeting = format!("Hello, {}, from {region}!", turn.text());
    Ok(turn.reply(greeting))
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:50051".into());
    let incoming = TcpIncoming::bind(address.parse()?)?.with_nodelay(Some(true));

    let agent = Server::builder(AgentCard::new("Greeter", "Says hello"), greet).build()?;
    let a2a = InterceptedService::new(grpc::Service::new(agent.clone()), require_region);

    let (health, health_service) = tonic_health::server::health_reporter();
    health.set_serving::<grpc::Service>().await;
    let reflection = tonic_reflection::server::Builder::configure()
        .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        .build_v1()?;

    println!("http://{}", incoming.local_addr()?);
    tonic::transport::Server::builder()
        .add_service(health_service)
        .add_service(reflection)
        .add_service(a2a)
        .serve_with_incoming_shutdown(incoming, async {
            tokio::signal::ctrl_c()
                .await
                .expect("signals can be caught");
            // This ends the agent's streams, which tonic would wait for.
            agent.shutdown(Duration::from_secs(20)).await;
        })
        .await?;
    Ok(())
}
