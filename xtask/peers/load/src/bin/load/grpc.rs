//! Just enough of a gRPC client, straight on HTTP/2.

use anyhow::{Context, Result, bail};
use bench_harness::Job;
use bytes::{Buf, Bytes, BytesMut};
use h2::RecvStream;
use h2::client::SendRequest;
use http::{HeaderMap, HeaderValue, Request, Uri};
use tokio::net::TcpStream;

use crate::call::Method;

/// The flow-control windows of hyper's client, and so of tonic's.
const STREAM_WINDOW: u32 = 2 << 20;
const CONNECTION_WINDOW: u32 = 5 << 20;

/// A frame starts with a compression flag and a 32-bit length.
const PREFIX: usize = 5;

pub struct Connection {
    sender: SendRequest<Bytes>,
    authority: http::uri::Authority,
    headers: HeaderMap,
    response: Option<RecvStream>,
    body: BytesMut,
}

impl Connection {
    pub async fn open(job: &Job, socket: TcpStream) -> Result<Self> {
        let authority = socket.peer_addr()?.to_string().parse()?;
        let (sender, driver) = h2::client::Builder::new()
            .initial_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .handshake(socket)
            .await?;
        tokio::task::spawn_local(driver);
        let mut headers = HeaderMap::new();
        headers.insert("content-type", HeaderValue::from_static("application/grpc"));
        headers.insert("te", HeaderValue::from_static("trailers"));
        headers.insert("a2a-version", HeaderValue::from_static("1.0"));
        if let Some(key) = &job.api_key {
            headers.insert("x-api-key", key.parse()?);
        }
        Ok(Self {
            sender,
            authority,
            headers,
            response: None,
            body: BytesMut::new(),
        })
    }

    /// Another caller's handle on the same socket.
    pub fn share(&self) -> Self {
        Self {
            sender: self.sender.clone(),
            authority: self.authority.clone(),
            headers: self.headers.clone(),
            response: None,
            body: BytesMut::new(),
        }
    }

    pub async fn start(&mut self, method: Method, frame: &[u8]) -> Result<()> {
        let uri = Uri::builder()
            .scheme(http::uri::Scheme::HTTP)
            .authority(self.authority.clone())
            .path_and_query(format!("/lf.a2a.v1.A2AService/{method:?}"));
        let mut request = Request::post(uri.build()?).body(())?;
        *request.headers_mut() = self.headers.clone();
        std::future::poll_fn(|context| self.sender.poll_ready(context)).await?;
        let (response, mut body) = self.sender.send_request(request, false)?;
        body.send_data(Bytes::copy_from_slice(frame), true)?;
        let (head, body) = response.await?.into_parts();
        if head.headers.contains_key("grpc-status") {
            check_status(&head.headers)?;
        }
        self.response = Some(body);
        Ok(())
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        let response = self.response.as_mut().context("no call is in flight")?;
        loop {
            if let Some(mut length) = self.body.get(1..PREFIX) {
                let length = length.get_u32() as usize;
                if self.body.len() >= PREFIX + length {
                    self.body.advance(PREFIX);
                    return Ok(Some(self.body.split_to(length).freeze()));
                }
            }
            let Some(data) = response.data().await.transpose()? else {
                check_status(&response.trailers().await?.unwrap_or_default())?;
                return Ok(None);
            };
            response.flow_control().release_capacity(data.len())?;
            self.body.extend_from_slice(&data);
        }
    }
}

fn check_status(headers: &HeaderMap) -> Result<()> {
    let field = |name| {
        headers
            .get(name)
            .and_then(|value| value.to_str().ok())
            .unwrap_or("none")
    };
    match field("grpc-status") {
        "0" => Ok(()),
        status => bail!(
            "gRPC status {status}: {}",
            field("grpc-message").replace("%20", " ")
        ),
    }
}
