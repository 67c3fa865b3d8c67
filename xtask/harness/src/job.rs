//! One round of work, and what it measured.

use std::net::{Ipv4Addr, SocketAddr};

use serde::{Deserialize, Serialize};

use crate::Payload;

/// One round of work against one server.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    /// What to do.
    pub work: Work,
    /// How to reach the server.
    pub binding: Binding,
    /// Where the server listens.
    pub address: SocketAddr,
    /// A second server on the same store.
    pub replica: Option<SocketAddr>,
    /// The process to measure, if not the one that runs the job.
    pub pid: Option<u32>,
    /// How many calls are in flight.
    pub callers: usize,
    /// How many callers share a gRPC connection of the load generator.
    pub callers_per_connection: usize,
    /// For how long callers start new calls. Each makes at least one.
    pub seconds: f64,
    /// The CPU seconds after which the measured process is given up on.
    pub patience: f64,
    /// Calls a second over all callers, if not as many as the server takes.
    pub rate: Option<f64>,
    /// The value of `X-API-Key`.
    pub api_key: Option<String>,
    /// Completed tasks that the server holds.
    pub task_ids: Vec<String>,
}

impl Job {
    /// One call by one caller, to no server yet.
    pub fn new(work: Work, binding: Binding) -> Self {
        Self {
            work,
            binding,
            address: (Ipv4Addr::LOCALHOST, 0).into(),
            replica: None,
            pid: None,
            callers: 1,
            callers_per_connection: 1,
            seconds: 0.0,
            patience: 3.0,
            rate: None,
            api_key: None,
            task_ids: Vec::new(),
        }
    }
}

/// A way to speak A2A.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Binding {
    /// JSON-RPC.
    JsonRpc,
    /// HTTP+JSON.
    Rest,
    /// gRPC.
    Grpc,
    /// JSON-RPC in protocol version 0.3.
    JsonRpc03,
    /// A tool call in MCP 2026-07-28, through the bridge.
    Mcp,
}

/// What the callers of a [`Job`] do.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Work {
    /// Send a message and wait for the task that echoes it.
    Echo(Payload),
    /// Send a message that gets a direct reply.
    Ping,
    /// Get a stored task.
    Get,
    /// List a page of 50 tasks.
    List(Filter),
    /// Read a stream of this many chunks.
    Stream(usize, Pace),
    /// Time the first chunk of a stream whose next chunk comes much later.
    LoneChunk,
    /// Follow one task, every caller as a subscriber.
    Subscribe,
    /// Wait for a task that makes this many artifacts.
    Artifacts(usize),
    /// Take a task through this many turns.
    Conversation(usize),
    /// Send an echo with a webhook, and wait to be notified that it completed.
    Webhook,
    /// Time how much later a chunk arrives from the replica than from the server that made it.
    ReplicaLag,
    /// Leave one stream open for each caller.
    IdleStreams,
    /// Store this many tasks.
    Seed(usize),
    /// Parse a card and verify its ES256 signature.
    VerifyCard,
}

/// Which tasks to list. A filter matches only the 100 oldest, so that a scan shows.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Filter {
    /// Every task.
    None,
    /// The tasks of one context.
    Context,
    /// The tasks in one state.
    Status,
}

/// What an agent does between chunks.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Pace {
    /// Nothing.
    Burst,
    /// It yields to the scheduler.
    Yielding,
    /// It sleeps for this many milliseconds.
    Every(u64),
}

/// What one round measured. CPU and memory are those of [`Job::pid`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sample {
    /// Verified units of work, such as calls or chunks.
    pub units: u64,
    /// Time on the clock.
    pub seconds: f64,
    /// User and system time.
    pub cpu_seconds: f64,
    /// The median latency of a call.
    pub p50_seconds: f64,
    /// The 99th percentile of that latency.
    pub p99_seconds: f64,
    /// Resident bytes before the round.
    pub resident_before: u64,
    /// Resident bytes after it.
    pub resident_after: u64,
    /// The most resident bytes so far.
    pub resident_peak: u64,
    /// Some of the tasks that [`Work::Seed`] stored, evenly spread.
    pub task_ids: Vec<String>,
}
