//! One caller's connection, on any binding.

use std::net::SocketAddr;

use anyhow::{Context, Result, bail};
use bench_harness::{Binding, Job};
use bytes::Bytes;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::net::TcpStream;

use crate::call::Call;
use crate::reply::{Event, Task, ToolResult};
use crate::{grpc, http1};

/// Carries one call at a time.
pub struct Connection {
    pub binding: Binding,
    transport: Transport,
}

enum Transport {
    Http1(http1::Connection),
    Grpc(grpc::Connection),
}

impl Connection {
    /// Opens a connection for each of the job's callers.
    pub async fn open_all(job: &Job) -> Result<Vec<Self>> {
        let mut all: Vec<Self> = Vec::new();
        for index in 0..job.callers {
            let connection = match all.last().map(|last| &last.transport) {
                Some(Transport::Grpc(last)) if index % job.callers_per_connection > 0 => Self {
                    binding: job.binding,
                    transport: Transport::Grpc(last.share()),
                },
                _ => Self::open(job, job.address).await?,
            };
            all.push(connection);
            // A server's full queue of new connections would cost a second.
            if index % 64 == 63 {
                tokio::time::sleep(std::time::Duration::from_millis(2)).await;
            }
        }
        Ok(all)
    }

    pub async fn open(job: &Job, address: SocketAddr) -> Result<Self> {
        let socket = TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        let transport = match job.binding {
            Binding::Grpc => Transport::Grpc(grpc::Connection::open(job, socket).await?),
            _ => Transport::Http1(http1::Connection::new(socket)),
        };
        Ok(Self {
            binding: job.binding,
            transport,
        })
    }

    /// Sends a message, and returns the task that answers it.
    pub async fn send(&mut self, call: &mut Call) -> Result<Task> {
        if self.binding == Binding::JsonRpc03 {
            return self.unary(call).await;
        }
        if self.binding == Binding::Mcp {
            return self.unary(call).await.map(ToolResult::into_task);
        }
        self.unary::<Event>(call)
            .await?
            .task
            .context("the reply is not a task")
    }

    pub async fn unary<R: Reply>(&mut self, call: &mut Call) -> Result<R> {
        self.start(call).await?;
        let reply = self.next().await?.context("the reply is empty")?;
        if self.next().await?.is_some() {
            bail!("a call got two replies");
        }
        self.decode(reply)
    }

    /// Sends a request, and waits for the head of a successful response.
    pub async fn start(&mut self, call: &mut Call) -> Result<()> {
        let method = call.method;
        let request = call.next_bytes()?;
        match &mut self.transport {
            Transport::Http1(connection) => connection.start(request).await,
            Transport::Grpc(connection) => connection.start(method, request).await,
        }
    }

    /// The next message of the response: its only one, or an event of a stream.
    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        match &mut self.transport {
            Transport::Http1(connection) => connection.next().await,
            Transport::Grpc(connection) => connection.next().await,
        }
    }

    pub fn decode<R: Reply>(&self, message: Bytes) -> Result<R> {
        #[derive(Deserialize)]
        struct Success<R> {
            result: R,
        }
        let decoded = match self.binding {
            Binding::Grpc => return Ok(R::decode(message)?),
            Binding::Rest => serde_json::from_slice(&message),
            Binding::JsonRpc | Binding::JsonRpc03 | Binding::Mcp => {
                serde_json::from_slice(&message).map(|success: Success<R>| success.result)
            }
        };
        decoded.ok().with_context(|| http1::excerpt(&message))
    }
}

/// A message that can be read from both protobuf and JSON.
pub trait Reply: prost::Message + Default + DeserializeOwned {}

impl<R: prost::Message + Default + DeserializeOwned> Reply for R {}
