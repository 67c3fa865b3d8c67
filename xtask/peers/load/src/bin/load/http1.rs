//! Just enough of an HTTP/1.1 client: whole bodies and server-sent events on a kept connection.

use anyhow::{Context, Result, bail, ensure};
use bytes::{Buf, Bytes, BytesMut};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

const READ_SIZE: usize = 64 << 10;

pub struct Connection {
    socket: TcpStream,
    /// Read from the socket, and still framed.
    input: BytesMut,
    /// The response's body, as far as it has arrived and has not been returned.
    body: BytesMut,
    /// Bytes left of the body, or of its current chunk.
    remaining: usize,
    more_chunks: bool,
    is_event_stream: bool,
}

impl Connection {
    pub fn new(socket: TcpStream) -> Self {
        Self {
            socket,
            input: BytesMut::new(),
            body: BytesMut::new(),
            remaining: 0,
            more_chunks: false,
            is_event_stream: false,
        }
    }

    pub async fn start(&mut self, request: &[u8]) -> Result<()> {
        self.socket
            .write_all(request)
            .await
            .context("the server refused the request")?;
        let status = loop {
            self.read().await?;
            if let Some(status) = self.take_head()? {
                break status;
            }
        };
        if status != 200 {
            bail!(
                "HTTP {status}: {}",
                excerpt(&self.next().await?.unwrap_or_default())
            );
        }
        Ok(())
    }

    /// The whole body, or the data of its next event, which must be one line.
    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        if !self.is_event_stream {
            while self.extend_body().await? {}
            return Ok((!self.body.is_empty()).then(|| self.body.split().freeze()));
        }
        loop {
            while let Some(end) = memchr::memchr(b'\n', &self.body) {
                if self.body.starts_with(b"data:") {
                    self.body.advance(5);
                    return Ok(Some(self.body.split_to(end - 4).freeze()));
                }
                self.body.advance(end + 1);
            }
            if !self.extend_body().await? {
                return Ok(None);
            }
        }
    }

    /// Takes the response's head, once it is all there, and returns its status.
    fn take_head(&mut self) -> Result<Option<u16>> {
        let mut headers = [httparse::EMPTY_HEADER; 24];
        let mut response = httparse::Response::new(&mut headers);
        let httparse::Status::Complete(length) = response.parse(&self.input)? else {
            return Ok(None);
        };
        for header in response.headers.iter() {
            if header.name.eq_ignore_ascii_case("content-length") {
                self.remaining = str::from_utf8(header.value)?.parse()?;
            } else if header.name.eq_ignore_ascii_case("transfer-encoding") {
                self.more_chunks = true;
            } else if header.name.eq_ignore_ascii_case("content-type") {
                self.is_event_stream = header.value.starts_with(b"text/event-stream");
            }
        }
        let status = response.code;
        self.input.advance(length);
        Ok(status)
    }

    /// Adds to the body, or returns false at its end.
    async fn extend_body(&mut self) -> Result<bool> {
        while self.remaining == 0 {
            if !self.more_chunks {
                return Ok(false);
            }
            let line = self.line().await?;
            // An empty line ends the chunk before.
            if !line.trim_ascii().is_empty() {
                self.remaining = usize::from_str_radix(str::from_utf8(line.trim_ascii())?, 16)?;
                if self.remaining == 0 {
                    self.line().await?;
                    self.more_chunks = false;
                }
            }
        }
        if self.input.is_empty() {
            self.read().await?;
        }
        let length = self.remaining.min(self.input.len());
        self.body.reserve(self.remaining);
        self.body.extend_from_slice(&self.input[..length]);
        self.input.advance(length);
        self.remaining -= length;
        Ok(true)
    }

    async fn line(&mut self) -> Result<BytesMut> {
        loop {
            if let Some(end) = memchr::memchr(b'\n', &self.input) {
                return Ok(self.input.split_to(end + 1));
            }
            self.read().await?;
        }
    }

    async fn read(&mut self) -> Result<()> {
        self.input.reserve(READ_SIZE);
        let length = self.socket.read_buf(&mut self.input).await?;
        ensure!(length > 0, "the server closed the connection");
        Ok(())
    }
}

/// The start of an unexpected reply, for an error message.
pub fn excerpt(reply: &[u8]) -> String {
    String::from_utf8_lossy(reply[..reply.len().min(160)].trim_ascii()).into_owned()
}
