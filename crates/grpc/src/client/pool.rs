//! Our own HTTP/2 connections.
//!
//! A call writes its frames into the connection and is woken by the reply. hyper's client would
//! put two channels and a spawned task in between.

use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};

use a2akit_core::{BoxFuture, Result};
use a2akit_http::client::HttpClient;
use bytes::Bytes;
use h2::client::{ResponseFuture, SendRequest};
use h2::{Reason, RecvStream};
use http::Uri;
use http_body::Frame;
use tokio::sync::OnceCell;
use tonic::body::Body;

use super::Transport;
use super::status::broken;

/// The least that RFC 9113 advises a server to allow, assumed until it has said what it allows.
const ASSUMED_STREAMS: usize = 100;
/// How far a server may run ahead of one call's reader.
const STREAM_WINDOW: u32 = 1 << 20;
/// So large that streams whose readers have stalled do not hold up the others.
const CONNECTION_WINDOW: u32 = 1 << 30;
const MAX_FRAME_BYTES: u32 = 128 << 10;
const MAX_METADATA_BYTES: u32 = 64 << 10;

/// Each open call holds a clone. Calls that arrive during the dial share its outcome.
type Connection = Arc<OnceCell<Result<SendRequest<Bytes>>>>;

/// One connection, and more only while the server's limit on streams is reached.
pub(super) struct Pool {
    http: HttpClient,
    origin: Uri,
    connections: Mutex<Vec<Connection>>,
}

impl Pool {
    pub(super) fn new(http: HttpClient, origin: Uri) -> Self {
        Self {
            http,
            origin,
            connections: Mutex::default(),
        }
    }

    async fn ready_sender(&self) -> Result<(SendRequest<Bytes>, Connection)> {
        loop {
            let connection = self.with_room();
            let reused = connection.initialized();
            let dialed = connection.get_or_init(|| Box::pin(self.dial())).await;
            match dialed.clone()?.ready().await {
                Ok(sender) => return Ok((sender, connection)),
                Err(cause) => {
                    (self.connections()).retain(|other| !Arc::ptr_eq(other, &connection));
                    if !reused {
                        return Err(broken(cause).unsent());
                    }
                }
            }
        }
    }

    fn with_room(&self) -> Connection {
        let mut connections = self.connections();
        connections.retain(|connection| !matches!(connection.get(), Some(Err(_))));
        let has_room = |connection: &&Connection| {
            let limit = match connection.get() {
                Some(Ok(sender)) => sender.current_max_send_streams(),
                _ => ASSUMED_STREAMS,
            };
            let open_calls = Arc::strong_count(connection) - 1;
            open_calls < limit.max(1)
        };
        match connections.iter().find(has_room) {
            Some(connection) => connection.clone(),
            None => connections.push_mut(Connection::default()).clone(),
        }
    }

    async fn dial(&self) -> Result<SendRequest<Bytes>> {
        let socket = self.http.dial_http2(&self.origin).await?;
        let handshake = h2::client::Builder::new()
            .enable_push(false)
            .initial_max_send_streams(ASSUMED_STREAMS)
            .initial_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_frame_size(MAX_FRAME_BYTES)
            .max_header_list_size(MAX_METADATA_BYTES)
            .handshake(socket);
        let (sender, driver) = handshake.await.map_err(|cause| broken(cause).unsent())?;
        // It ends with the last sender and stream, and its error reaches each open call.
        tokio::spawn(driver);
        Ok(sender)
    }

    fn connections(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.connections
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl Transport for Pool {
    fn send(&self, request: http::Request<Bytes>) -> BoxFuture<'_, Result<http::Response<Body>>> {
        Box::pin(async move {
            let (sender, connection) = self.ready_sender().await?;
            let response = start(sender, request)?.await.map_err(|cause| {
                // RFC 9113, section 8.7: the server has not acted on these.
                let untouched = cause.is_remote()
                    && match cause.reason() {
                        Some(Reason::NO_ERROR) => cause.is_go_away(),
                        reason => reason == Some(Reason::REFUSED_STREAM),
                    };
                let error = broken(cause);
                if untouched { error.unsent() } else { error }
            })?;
            Ok(response.map(|stream| {
                Body::new(Incoming {
                    stream,
                    _connection: connection,
                })
            }))
        })
    }

    /// Open calls keep their connections. New calls get new ones.
    fn suspect(&self) {
        self.connections().clear();
    }
}

fn start(mut sender: SendRequest<Bytes>, request: http::Request<Bytes>) -> Result<ResponseFuture> {
    let (head, message) = request.into_parts();
    let sent = sender.send_request(http::Request::from_parts(head, ()), false);
    let (response, mut body) = sent.map_err(|cause| broken(cause).unsent())?;
    // This fails if the server has already refused the call, and then the response says why.
    let _ = body.send_data(message, true);
    Ok(response)
}

struct Incoming {
    stream: RecvStream,
    _connection: Connection,
}

impl http_body::Body for Incoming {
    type Data = Bytes;
    type Error = h2::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, h2::Error>>> {
        if let Some(data) = ready!(self.stream.poll_data(cx)?) {
            self.stream.flow_control().release_capacity(data.len())?;
            return Poll::Ready(Some(Ok(Frame::data(data))));
        }
        let trailers = ready!(self.stream.poll_trailers(cx))?;
        Poll::Ready(trailers.map(|trailers| Ok(Frame::trailers(trailers))))
    }
}
