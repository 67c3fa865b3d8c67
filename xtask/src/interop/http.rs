//! Just enough HTTP to receive webhooks and to read a task or a card without any A2A client.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};

use anyhow::{Context, Result};
use serde_json::Value;

use super::peer::{PATIENCE, Version, wait_for};

/// A request or a response with a JSON body.
pub(crate) struct Received {
    head: String,
    pub(crate) body: Value,
}

/// A webhook's endpoint on loopback.
pub(super) struct Webhook(TcpListener);

impl Webhook {
    pub(super) fn bind() -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        Ok(Self(listener))
    }

    pub(super) fn url(&self) -> Result<String> {
        Ok(format!("http://{}/hook", self.0.local_addr()?))
    }

    /// Waits for one delivery and acknowledges it.
    pub(super) fn receive(&self) -> Result<Received> {
        let (mut stream, _) = wait_for("a webhook delivery", || match self.0.accept() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
            accepted => Ok(Some(accepted?)),
        })?;
        stream.set_nonblocking(false)?;
        let request = Received::read(&stream)?;
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")?;
        Ok(request)
    }
}

/// Posts a JSON-RPC request to the root of a server.
pub(super) fn post(address: SocketAddr, version: Version, body: &Value) -> Result<Value> {
    let (version, body) = (version.as_str(), body.to_string());
    let request = format!(
        "POST / HTTP/1.1\r\nHost: {address}\r\nA2A-Version: {version}\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    exchange(address, &request)
}

/// Gets a server's card.
pub(super) fn card(address: SocketAddr) -> Result<Value> {
    let request = format!("GET /.well-known/agent-card.json HTTP/1.1\r\nHost: {address}\r\n\r\n");
    exchange(address, &request)
}

fn exchange(address: SocketAddr, request: &str) -> Result<Value> {
    let mut stream = TcpStream::connect(address)?;
    stream.write_all(request.as_bytes())?;
    Ok(Received::read(&stream)?.body)
}

impl Received {
    pub(super) fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(':'));
        let (_, value) = headers.find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        Some(value.trim())
    }

    pub(crate) fn read(stream: &TcpStream) -> Result<Self> {
        stream.set_read_timeout(Some(PATIENCE))?;
        let mut reader = BufReader::new(stream);
        let mut received = Self {
            head: String::new(),
            body: Value::Null,
        };
        while reader.read_line(&mut received.head)? > "\r\n".len() {}
        let length = received.header("content-length");
        let length = length.context("no Content-Length")?.parse()?;
        received.body = serde_json::from_reader(reader.take(length))?;
        Ok(received)
    }
}
