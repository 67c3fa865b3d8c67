//! What the peers' servers share: the command line and the demo agent's behaviours.

use std::net::SocketAddr;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket};

/// The options of `a2akit server` that the benchmark uses, and a few for the peers alone.
#[derive(clap::Parser)]
pub struct Options {
    #[arg(long)]
    pub listen: SocketAddr,
    /// `memory`, `sqlite:PATH` or `postgres://…`.
    #[arg(long, default_value = "memory")]
    pub store: String,
    /// Require `X-API-Key`.
    #[arg(long, value_name = "NAME=KEY")]
    caller: Option<String>,
    #[arg(long)]
    pub allow_private_webhooks: bool,
    /// Serve gRPC instead of JSON-RPC and REST.
    #[arg(long)]
    pub grpc: bool,
    /// Lift the caps on tasks, streams, parts and message size.
    #[arg(long)]
    pub lift_limits: bool,
    /// Make room for a burst of this many events.
    #[arg(long)]
    pub burst: Option<usize>,
}

impl Options {
    /// The caller's name and key.
    pub fn caller(&self) -> Option<(&str, &str)> {
        self.caller.as_ref()?.split_once('=')
    }

    pub fn listener(&self) -> std::io::Result<TcpListener> {
        let socket = TcpSocket::new_v4()?;
        // Accepted connections inherit this, whichever library accepts them.
        socket.set_nodelay(true)?;
        socket.set_reuseaddr(true)?;
        socket.bind(self.listen)?;
        socket.listen(1024)
    }
}

/// The size limit of a message under `--lift-limits`, which is a2akit's default.
pub const LIFTED_MESSAGE_SIZE: usize = 32 << 20;

/// What the demo agent does with a message.
pub enum Behaviour {
    Ping,
    Stream(usize, Option<Duration>),
    Artifacts(usize),
    Sleep(Duration),
    Ask,
    Reject,
    Echo,
}

impl Behaviour {
    /// Chooses by the text of the message's first part.
    pub fn of(text: Option<&str>) -> Self {
        let mut words = text.unwrap_or_default().splitn(3, ' ');
        let command = words.next();
        let mut number = || words.next()?.parse::<usize>().ok();
        let milliseconds = |count| Duration::from_millis(count as u64);
        match (command, number()) {
            (Some("ping"), None) => Self::Ping,
            (Some("ask"), None) => Self::Ask,
            (Some("reject"), None) => Self::Reject,
            (Some("stream"), Some(count)) => Self::Stream(count, number().map(milliseconds)),
            (Some("artifacts"), Some(count)) => Self::Artifacts(count),
            (Some("sleep"), Some(time)) => Self::Sleep(milliseconds(time)),
            _ => Self::Echo,
        }
    }
}

/// The question of [`Behaviour::Ask`].
pub const QUESTION: &str = "What should I echo?";

/// Waits between two chunks: not at all in a burst, and by yielding for a gap of zero.
pub async fn pause(gap: Option<Duration>) {
    match gap {
        None => {}
        Some(Duration::ZERO) => tokio::task::yield_now().await,
        Some(gap) => tokio::time::sleep(gap).await,
    }
}
