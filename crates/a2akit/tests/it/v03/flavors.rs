//! Files on REST and gRPC, where the SDKs disagree, arrive intact or not at all.

use a2akit::v03::Flavor;
use a2akit::{
    AgentInterface, AgentResult, Artifact, Client, Error, ErrorKind, Part, Server, Turn, Version,
    demo,
};
use futures_util::StreamExt;
use http::{HeaderName, HeaderValue};

use super::support::{Running, Way, demo_agent, on_loopback, send};

const BINDINGS: [&str; 2] = [AgentInterface::REST, AgentInterface::GRPC];

/// It is also base64 text, so a mismatch would go unnoticed.
fn file() -> Part {
    Part::raw(b"test".to_vec())
}

async fn caller(server: &Running, way: Way, header: (&'static str, &'static str)) -> Client {
    let connector = a2akit::v03::connector_with(Default::default(), way.1);
    let connector = connector.binding(way.0).version(Version::V0_3).header(
        HeaderName::from_static(header.0),
        HeaderValue::from_static(header.1),
    );
    connector.connect(&*server.url).await.unwrap()
}

#[track_caller]
fn assert_names_the_setting(error: &Error) {
    assert_eq!(error.kind(), ErrorKind::ContentTypeNotSupported, "{error}");
    assert!(error.message().contains("flavor"), "{error}");
}

#[tokio::test]
async fn a_file_in_the_other_flavor_is_an_error_that_names_the_setting() {
    let server = Running::start(demo_agent().v03_flavor(Flavor::Python)).await;
    for binding in BINDINGS {
        let way = Way(binding, Flavor::JavaScript);
        let client = way.connect(&server, Version::V0_3).await;
        for file in [&b"\xff\0"[..], b"Hi", b"hello_world!"] {
            let sent = client.send_message(Part::raw(file.to_vec())).await;
            let error = sent.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidParams);
            assert!(error.message().contains("JavaScript"), "{error}");
        }
    }
}

#[tokio::test]
async fn a_caller_is_served_in_the_flavor_that_its_headers_show_unless_one_is_set() {
    let by_default = Running::start(demo_agent()).await;
    let as_set = Running::start(demo_agent().v03_flavor(Flavor::Python)).await;
    let named = |name| ("user-agent", name);
    for (server, flavor, header) in [
        (&by_default, Flavor::JavaScript, named("node")),
        (&by_default, Flavor::JavaScript, named("a/2 grpc-node-js/1")),
        (&by_default, Flavor::JavaScript, ("sec-fetch-mode", "cors")),
        (&by_default, Flavor::Python, named("python-httpx/0.28.1")),
        (&by_default, Flavor::Python, named("grpc-python-asyncio/1")),
        (&as_set, Flavor::Python, named("node")),
    ] {
        let current = a2akit::connect(&*server.url).await.unwrap();
        for binding in BINDINGS {
            let older = caller(server, Way(binding, flavor), header).await;
            let echoed = send(&older, file()).await;
            let held = current.get_task(&echoed.id).await.unwrap();
            assert_eq!(echoed.artifacts[0].parts, [file()], "{binding} {header:?}");
            assert_eq!(held.artifacts[0].parts, [file()], "{binding} {header:?}");
        }
    }
}

/// Gives a file in the place that the message names.
async fn filer(turn: Turn) -> AgentResult {
    let place = turn.text();
    if place == "reply" {
        return Ok(turn.reply(file()));
    }
    let task = turn.start().await?;
    match &*place {
        "status" => return Ok(task.ask(file())),
        "artifact" => task.artifact(Artifact::from(file())).await?,
        _ => task.artifact("no file").await?,
    };
    Ok(task.complete())
}

#[tokio::test]
async fn no_file_passes_while_either_side_does_not_know_the_flavor() {
    let sides = [
        (Flavor::Auto, Flavor::JavaScript),
        (Flavor::Auto, Flavor::Python),
        (Flavor::JavaScript, Flavor::Auto),
        (Flavor::Python, Flavor::Auto),
    ];
    for (served, called) in sides {
        let agent = Server::builder(demo::card(), filer).build().unwrap();
        let server = Running::start(on_loopback(agent).v03_flavor(served)).await;
        let current = a2akit::connect(&*server.url).await.unwrap();
        let in_history = send(&current, file()).await.id;
        for binding in BINDINGS {
            let header = ("user-agent", "Mozilla/5.0");
            let older = caller(&server, Way(binding, called), header).await;
            assert_eq!(send(&older, "text").await.text(), "no file");

            let error = older.send_message(file()).await.unwrap_err();
            assert_names_the_setting(&error);
            assert_eq!(error.is_unsent(), called == Flavor::Auto);
            let error = older.get_task(&in_history).await.unwrap_err();
            assert_names_the_setting(&error);
            assert!(error.message().contains(in_history.as_str()), "{error}");

            for place in ["reply", "status", "artifact"] {
                assert_names_the_setting(&older.send_message(place).await.unwrap_err());
                assert_names_the_setting(&older.delegate(place).await.unwrap_err());
                let last = match older.send_streaming_message(place).await {
                    Ok(events) => events.collect::<Vec<_>>().await.pop().unwrap(),
                    Err(error) => Err(error),
                };
                assert_names_the_setting(&last.unwrap_err());
            }
        }
    }
}
