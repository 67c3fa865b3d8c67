//! The framing of stdio, with an answer for every request.
//!
//! `rmcp` drops a line that `serde_json` refuses. Some such lines are valid JSON: half of a
//! surrogate pair in a text that was cut, a number out of range, deep nesting. Their host would
//! wait for ever.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use a2akit_core::DEFAULT_MAX_MESSAGE_BYTES;
use rmcp::model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::mpsc;

pub(crate) struct Pipes<R: AsyncRead + Unpin, W: AsyncWrite> {
    lines: AsyncRwTransport<RoleServer, Watched<R>, W>,
    refusals: mpsc::UnboundedReceiver<ServerJsonRpcMessage>,
}

/// Input that passes unchanged, and is looked at line by line.
struct Watched<R> {
    input: R,
    line: Vec<u8>,
    refuse: mpsc::UnboundedSender<ServerJsonRpcMessage>,
}

/// Reading this only skips over the rest, which takes any valid JSON.
#[derive(Deserialize)]
struct RequestHead {
    id: RequestId,
    #[serde(rename = "method")]
    _method: IgnoredAny,
}

impl<R, W> Pipes<R, W>
where
    R: AsyncRead + Send + Unpin + 'static,
    W: AsyncWrite + Send + Unpin + 'static,
{
    pub(crate) fn new(input: R, output: W) -> Self {
        let (refuse, refusals) = mpsc::unbounded_channel();
        let watched = Watched {
            input,
            line: Vec::new(),
            refuse,
        };
        let lines = AsyncRwTransport::new_server(watched, output)
            .with_max_line_length(DEFAULT_MAX_MESSAGE_BYTES);
        Self { lines, refusals }
    }
}

impl<R, W> Transport<RoleServer> for Pipes<R, W>
where
    R: AsyncRead + Send + Unpin + 'static,
    W: AsyncWrite + Send + Unpin + 'static,
{
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.lines.send(message)
    }

    /// Cancel-safe, as `rmcp` requires.
    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let refusal = tokio::select! {
                biased;
                Some(refusal) = self.refusals.recv() => refusal,
                message = self.lines.receive() => return message,
            };
            tokio::spawn(self.lines.send(refusal));
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.lines.close().await
    }
}

impl<R: AsyncRead + Unpin> AsyncRead for Watched<R> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let (this, start) = (self.get_mut(), buffer.filled().len());
        ready!(Pin::new(&mut this.input).poll_read(cx, buffer))?;
        for piece in buffer.filled()[start..].split_inclusive(|byte| *byte == b'\n') {
            if this.line.len() <= DEFAULT_MAX_MESSAGE_BYTES {
                this.line.extend_from_slice(piece);
            }
            if piece.ends_with(b"\n")
                && let Some(refusal) = refusal(&std::mem::take(&mut this.line))
            {
                let _ = this.refuse.send(refusal);
            }
        }
        Poll::Ready(Ok(()))
    }
}

/// `rmcp` itself answers a request that is too long.
fn refusal(line: &[u8]) -> Option<ServerJsonRpcMessage> {
    if line.len() > DEFAULT_MAX_MESSAGE_BYTES {
        return None;
    }
    let cause = serde_json::from_slice::<serde_json::Value>(line).err()?;
    let RequestHead { id, .. } = serde_json::from_slice(line).ok()?;
    let error = ErrorData::parse_error(format!("the request cannot be read: {cause}"), None);
    Some(ServerJsonRpcMessage::error(error, Some(id)))
}
