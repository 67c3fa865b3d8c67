//! The client's limits, against an agent in this process whose replies grow as they are read.

use std::convert::Infallible;
use std::future::{pending, ready};

use a2akit::{
    AgentCard, AgentInterface, Agents, DEFAULT_MAX_MESSAGE_BYTES, ErrorKind, Limits, Part,
};
use anyhow::{Result, ensure};
use bytes::Bytes;
use futures_util::stream;
use http::{HeaderMap, HeaderName, HeaderValue, Response};
use http_body_util::StreamBody;
use hyper::body::Frame;

use super::bodies::field;
use super::wire::Wire;

pub(super) const MOST_MEBIBYTES: u64 = 1024;
/// The largest reply, less its envelope.
const ROOM: usize = DEFAULT_MAX_MESSAGE_BYTES - 400;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(super) enum Reply {
    /// A streamed text in very many parts, which must be read.
    Words,
    /// Empty messages.
    Empty,
    /// Tiny data parts, each with allocations of its own.
    Data,
    /// Extensions of one letter.
    Letters,
    /// A stream that never ends.
    Endless,
}

impl Reply {
    pub(super) async fn try_on(self, wire: Wire) -> Result<()> {
        let (binding, path, media_type) = match (wire.is_grpc(), self == Self::Endless) {
            (true, false) => (
                AgentInterface::GRPC,
                "/lf.a2a.v1.A2AService/GetTask",
                "application/grpc",
            ),
            (true, true) => (
                AgentInterface::GRPC,
                "/lf.a2a.v1.A2AService/SendStreamingMessage",
                "application/grpc",
            ),
            (false, false) => (AgentInterface::REST, "/tasks/t", "application/json"),
            (false, true) => (AgentInterface::REST, "/message:stream", "text/event-stream"),
        };
        let body = Bytes::from(if wire.is_grpc() {
            self.protobuf()
        } else {
            self.json()
        });
        let times = if self == Self::Endless { usize::MAX } else { 1 };
        let answer = move |_| {
            let ok = (HeaderName::from_static("grpc-status"), HeaderValue::from(0));
            let data = std::iter::repeat_n(body.clone(), times).map(Frame::data);
            let frames = data.chain([Frame::trailers(HeaderMap::from_iter([ok]))]);
            let mut reply = Response::new(StreamBody::new(stream::iter(
                frames.map(Ok::<_, Infallible>),
            )));
            (reply.headers_mut()).insert("content-type", HeaderValue::from_static(media_type));
            ready(reply)
        };
        let serve = a2akit::serve("127.0.0.1:0", Agents::new()).route(path, answer);
        let agent = serve.shutdown_on(pending::<()>()).bind().await?;
        let mut card = AgentCard::new("Wordy", "Says too much");
        card.capabilities.streaming = Some(true);
        card.supported_interfaces = vec![AgentInterface::new(binding, agent.url())];
        tokio::spawn(agent.run());

        let client = a2akit::connector().retries(0).connect(card).await?;
        let failure = match self {
            Self::Endless => client
                .send_streaming_message("hi")
                .await?
                .finish()
                .await
                .err(),
            _ => client.get_task("t").await.err(),
        };
        let is_right = match (self, &failure) {
            (Self::Endless, Some(error)) => error.kind() == ErrorKind::PayloadTooLarge,
            (Self::Words | Self::Data | Self::Letters, None) => true,
            (Self::Empty | Self::Data | Self::Letters, Some(error)) => {
                error.message().contains("near-empty items")
            }
            _ => false,
        };
        ensure!(is_right, "it gave {failure:?}");
        Ok(())
    }

    fn json(self) -> Vec<u8> {
        let many = |item: &str| format!("{item},").repeat(ROOM / (item.len() + 1)) + item;
        let artifact = |list, item| format!(r#""artifacts":[{{"{list}":[{}]}}]"#, many(item));
        let member = match self {
            Self::Words => artifact("parts", r#"{"text":"word"}"#),
            Self::Empty => format!(r#""history":[{}]"#, many("{}")),
            Self::Data => artifact("parts", r#"{"data":0}"#),
            Self::Letters => artifact("extensions", r#""a""#),
            Self::Endless => {
                let chunk = format!(r#"{{"parts":[{{"text":"{}"}}]}}"#, "x".repeat(60_000));
                let update = format!(r#"{{"taskId":"t","append":true,"artifact":{chunk}}}"#);
                return format!("data: {{\"artifactUpdate\":{update}}}\n\n").into();
            }
        };
        format!(r#"{{"id":"t","contextId":"c",{member}}}"#).into()
    }

    fn protobuf(self) -> Vec<u8> {
        let many = |item: Vec<u8>| item.repeat(ROOM / item.len());
        let most_parts = Limits::default().task_bytes / size_of::<Part>();
        let task = |member| [field(1, b"t"), field(2, b"c"), member].concat();
        let message = match self {
            Self::Words => task(field(4, &field(4, &field(1, b"a")).repeat(most_parts))),
            Self::Empty => task(many(field(5, b""))),
            Self::Data => task(field(4, &many(field(4, &field(4, &[1 << 3, 0]))))),
            Self::Letters => task(field(4, &many(field(6, b"a")))),
            Self::Endless => {
                let (chunk, append) = (field(4, &field(1, &[b'x'; 60_000])), vec![4 << 3, 1]);
                field(4, &[field(1, b"t"), field(3, &chunk), append].concat())
            }
        };
        [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat()
    }
}
