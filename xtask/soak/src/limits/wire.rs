//! Sending a message that no client would make.

use std::convert::Infallible;
use std::net::SocketAddr;

use anyhow::Result;
use bytes::Bytes;
use futures_util::future::{BoxFuture, OptionFuture};
use futures_util::{FutureExt, StreamExt, stream};
use http::{HeaderMap, HeaderValue, header};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::net::TcpStream;

static SPACES: [u8; 1 << 20] = [b' '; 1 << 20];

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(super) enum Wire {
    JsonRpc,
    Rest,
    Grpc,
    JsonRpc03,
    Grpc03,
}

/// A request to send a message.
#[derive(Default)]
pub(super) struct Post {
    /// The request, in JSON or in protobuf, to suit the wire.
    pub(super) params: Vec<u8>,
    /// Mebibytes of white space that follow it.
    pub(super) padding: usize,
    /// Whether the length is left unsaid.
    pub(super) chunked: bool,
    pub(super) headers: HeaderMap,
    /// What the last mebibyte waits for.
    pub(super) pause: Option<BoxFuture<'static, ()>>,
}

impl Wire {
    pub(super) fn is_grpc(self) -> bool {
        matches!(self, Self::Grpc | Self::Grpc03)
    }

    pub(super) fn is_older(self) -> bool {
        matches!(self, Self::JsonRpc03 | Self::Grpc03)
    }

    /// Gives the statuses, and the start of the reply.
    pub(super) async fn send(self, address: SocketAddr, post: Post) -> Result<String> {
        let padding = std::iter::repeat_n(Bytes::from_static(&SPACES), post.padding);
        let body = self.frame(&post);
        let length = body.len() + (post.padding << 20);
        let (last, mut pause) = (post.padding, post.pause);
        let pieces = stream::iter(std::iter::once(body.into()).chain(padding).enumerate());
        let frames = pieces.then(move |(number, piece)| {
            let pause = OptionFuture::from(pause.take_if(|_| number == last));
            pause.map(|_| Ok::<_, Infallible>(Frame::data(piece)))
        });
        let body = StreamBody::new(frames);

        let mut request = http::Request::new(body);
        *request.method_mut() = http::Method::POST;
        *request.uri_mut() = self.target(address).parse()?;
        *request.headers_mut() = post.headers;
        let headers = request.headers_mut();
        let media_type = ["application/json", "application/grpc"][usize::from(self.is_grpc())];
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
        headers.insert(header::HOST, address.to_string().try_into()?);
        headers.insert(
            "a2a-version",
            if self.is_older() { "0.3" } else { "1.0" }.try_into()?,
        );
        if !post.chunked {
            headers.insert(header::CONTENT_LENGTH, length.into());
        }

        let socket = TokioIo::new(TcpStream::connect(address).await?);
        let (head, mut body) = if self.is_grpc() {
            let (mut sender, connection) = http2::handshake(TokioExecutor::new(), socket).await?;
            tokio::spawn(connection);
            sender.send_request(request).await?.into_parts()
        } else {
            let (mut sender, connection) = http1::handshake(socket).await?;
            tokio::spawn(connection);
            sender.send_request(request).await?.into_parts()
        };
        let (mut headers, mut start) = (head.headers, Vec::new());
        while let Some(frame) = body.frame().await {
            match frame?.into_data() {
                Ok(data) => start.extend(data.iter().take(400 - start.len())),
                Err(frame) => headers.extend(frame.into_trailers().unwrap_or_default()),
            }
        }
        let text = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        let grpc = [text("grpc-status"), text("grpc-message")].map(Option::unwrap_or_default);
        let (status, start) = (head.status.as_u16(), String::from_utf8_lossy(&start));
        Ok(format!(
            "{status} [{}] {} {start}",
            grpc[0],
            grpc[1].replace("%20", " ")
        ))
    }

    fn target(self, address: SocketAddr) -> String {
        match self {
            Self::JsonRpc | Self::JsonRpc03 => "/".to_owned(),
            Self::Rest => "/message:send".to_owned(),
            Self::Grpc => format!("http://{address}/lf.a2a.v1.A2AService/SendMessage"),
            Self::Grpc03 => format!("http://{address}/a2a.v1.A2AService/SendMessage"),
        }
    }

    fn frame(self, post: &Post) -> Vec<u8> {
        let call = |method: &str| {
            let opening = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":"#);
            [opening.as_bytes(), &post.params, b"}"].concat()
        };
        match self {
            Self::JsonRpc => call("SendMessage"),
            Self::JsonRpc03 => call("message/send"),
            Self::Rest => post.params.clone(),
            Self::Grpc | Self::Grpc03 => {
                let length = (post.params.len() + (post.padding << 20)) as u32;
                [&[0][..], &length.to_be_bytes(), &post.params].concat()
            }
        }
    }
}
