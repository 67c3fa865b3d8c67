//! Agents inside other people's servers.

use a2akit::client::HttpClient;
use a2akit::{AgentCard, AgentInterface, ErrorKind, Fetch};
use axum::http::{HeaderName, HeaderValue, Request};
use tonic::codegen::tokio_stream;
use tonic::transport::Endpoint;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;
use tonic_reflection::pb::v1::ServerReflectionRequest;
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;

use crate::process::Serving;

#[tokio::test]
async fn rest_is_nested_in_an_axum_app() {
    let app = Serving::start(env!("CARGO_BIN_EXE_axum-rest"));
    let agent = a2akit::connect(&*app.url).await.unwrap();
    assert_eq!(agent.interface().protocol_binding, AgentInterface::REST);
    assert_eq!(agent.send_message("hi").await.unwrap().text(), "HI");
    assert_eq!(agent.delegate("streamed").await.unwrap().text(), "STREAMED");

    let home = Request::get(&app.url).body(Default::default()).unwrap();
    let page = HttpClient::default().fetch(home).await.unwrap();
    assert_eq!(page.body(), "The rest of the site");
}

#[tokio::test]
async fn grpc_joins_a_tonic_server_behind_its_interceptor() {
    let host = Serving::start(env!("CARGO_BIN_EXE_tonic-host"));
    let mut card = AgentCard::new("Greeter", "Says hello");
    card.supported_interfaces = vec![AgentInterface::new(AgentInterface::GRPC, &host.url)];
    let agent = a2akit::connect(card).await.unwrap();
    let refusal = agent.send_message("Ada").await.unwrap_err();
    assert_eq!(
        (refusal.kind(), refusal.message()),
        (ErrorKind::InvalidParams, "x-region is missing")
    );
    let agent = agent.with_header(
        HeaderName::from_static("x-region"),
        HeaderValue::from_static("Oslo"),
    );
    assert_eq!(
        agent.send_message("Ada").await.unwrap().text(),
        "Hello, Ada, from Oslo!"
    );

    let channel = Endpoint::new(host.url.clone())
        .unwrap()
        .connect()
        .await
        .unwrap();
    let service = "lf.a2a.v1.A2AService".to_owned();
    let health = HealthClient::new(channel.clone())
        .check(HealthCheckRequest { service })
        .await;
    assert_eq!(health.unwrap().get_ref().status(), ServingStatus::Serving);

    let question = tokio_stream::once(ServerReflectionRequest {
        host: String::new(),
        message_request: Some(MessageRequest::ListServices(String::new())),
    });
    let answers = ServerReflectionClient::new(channel)
        .server_reflection_info(question)
        .await;
    let services = answers.unwrap().into_inner().message().await.unwrap();
    assert!(format!("{services:?}").contains("grpc.health.v1.Health"));
}
