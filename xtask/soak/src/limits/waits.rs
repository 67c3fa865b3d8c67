//! The time-outs, at their real lengths.

use std::net::SocketAddr;

use a2akit::http::server::BodyLimits;
use a2akit::serve::ConnectionLimits;
use a2akit::{Client, TaskId};
use anyhow::{Result, ensure};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::sleep;

use crate::calls::task;

/// More than a connection's buffers take.
pub(super) const LARGE_REPLY: usize = 24 << 20;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(super) enum Wait {
    Head,
    Body,
    Idle,
    Reader,
}

impl Wait {
    /// One caller goes on just in time, and many others too late.
    pub(super) async fn try_on(self, client: &Client, address: SocketAddr) -> Result<()> {
        const LAST: &str = "Connection: close\r\n\r\n";
        let (limits, unknown) = (ConnectionLimits::default(), get(address, "none"));
        let (limit, opening, rest) = match self {
            Self::Head => (limits.header_timeout, unknown, LAST.to_owned()),
            Self::Body => {
                let head = unknown.replace("GET /tasks/none", "POST /tasks/none:cancel");
                let fields = "Content-Type: application/json\r\nContent-Length: 2\r\n";
                let opening = head + fields + LAST + "{";
                (BodyLimits::default().timeout, opening, "}".to_owned())
            }
            Self::Idle => (
                limits.idle_timeout,
                unknown.clone() + "\r\n",
                unknown + LAST,
            ),
            Self::Reader => {
                let request = get(address, &large_task(client).await?) + LAST;
                (limits.stall_timeout, request, String::new())
            }
        };
        let is_served = async |mut socket: TcpStream| {
            let _may_be_closed = socket.write_all(rest.as_bytes()).await;
            let reply = read_rest(socket).await;
            let answers = || {
                String::from_utf8_lossy(&reply)
                    .matches("HTTP/1.1 404")
                    .count()
            };
            match self {
                Self::Head | Self::Body => answers() == 1,
                Self::Idle => answers() == 2,
                Self::Reader => reply.len() > LARGE_REPLY,
            }
        };
        let mut late = Vec::new();
        for _ in 0..if self == Self::Reader { 16 } else { 2000 } {
            late.push(dial(address, &opening).await?);
        }
        let in_time = dial(address, &opening).await?;
        sleep(limit.mul_f64(0.9)).await;
        ensure!(is_served(in_time).await, "it was cut early");
        // A time-out may fire up to half its length late.
        sleep(limit.mul_f64(0.7)).await;
        for socket in late {
            ensure!(!is_served(socket).await, "it was still served");
        }
        Ok(())
    }
}

/// A task whose JSON is just over [`LARGE_REPLY`].
pub(super) async fn large_task(client: &Client) -> Result<TaskId> {
    Ok(task(client, "x".repeat(LARGE_REPLY / 2)).await?.id)
}

/// The head of a request for a task, without its last line.
pub(super) fn get(address: SocketAddr, id: &str) -> String {
    format!("GET /tasks/{id} HTTP/1.1\r\nHost: {address}\r\nA2A-Version: 1.0\r\n")
}

pub(super) async fn dial(address: SocketAddr, text: &str) -> Result<TcpStream> {
    let mut socket = TcpStream::connect(address).await?;
    socket.write_all(text.as_bytes()).await?;
    Ok(socket)
}

pub(super) async fn read_rest(mut socket: TcpStream) -> Vec<u8> {
    let mut rest = Vec::new();
    let _closed_or_reset = socket.read_to_end(&mut rest).await;
    rest
}
