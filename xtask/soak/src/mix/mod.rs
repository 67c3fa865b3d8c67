//! Rounds of mixed operations. After each the server must come to rest, and is then measured.

mod caller;
mod gauge;
mod receivers;

use std::cell::Cell;
use std::net::SocketAddr;
use std::time::Instant;

use a2akit::{AgentInterface, Client, ErrorKind, ListTasksRequest, TaskState, Version};
use anyhow::{Context, Result, ensure};
use futures_util::future::{try_join, try_join_all};

use self::caller::Caller;
pub(crate) use self::gauge::Gauge;
use self::receivers::Receivers;
use crate::calls::{connect, eventually, task};

const ROUNDS: u64 = 10;
const CALLERS: u64 = 36;
const BINDINGS: [&str; 3] = [
    AgentInterface::JSONRPC,
    AgentInterface::REST,
    AgentInterface::GRPC,
];

/// What the callers share.
struct Soak {
    address: SocketAddr,
    receivers: Receivers,
    operations: Cell<u64>,
    events: Cell<u64>,
}

pub(crate) async fn run(
    address: SocketAddr,
    operations: u64,
    mut gauges: Vec<Gauge<'_>>,
) -> Result<()> {
    let soak = Soak {
        address,
        receivers: Receivers::start()?,
        operations: 0.into(),
        events: 0.into(),
    };
    let witness = connect(address, AgentInterface::REST, Version::V1_0).await?;
    let oldest = task(&witness, "the oldest task").await?.id;
    let (began, mut delivered, mut full_since) = (Instant::now(), 0, None);
    for round in 0..ROUNDS {
        soak.round(round, operations * (round + 1) / ROUNDS).await?;
        eventually(async || check_at_rest(&witness).await).await?;
        delivered += soak.receivers.settle(&witness).await?;
        let dropped = witness.get_task(&oldest).await.err();
        if dropped.is_some_and(|error| error.kind() == ErrorKind::TaskNotFound) {
            full_since.get_or_insert(round);
        }
        for gauge in &mut gauges {
            gauge.sample().await?;
        }
        let readings: Vec<_> = gauges.iter().map(Gauge::to_string).collect();
        let (done, readings) = (soak.operations.get(), readings.join(", "));
        println!("  after {done} operations: {readings}");
    }
    let (operations, events) = (soak.operations.get(), soak.events.get());
    let seconds = began.elapsed().as_secs();
    println!(
        "  {operations} operations in {seconds} s; {events} events and {delivered} webhooks whole"
    );
    if let Some(round) = full_since {
        println!("  the store has been full since round {}", round + 1);
    }
    gauges.iter().try_for_each(Gauge::check_level)
}

impl Soak {
    /// The clients are new in each round, so that their connections come and go.
    async fn round(&self, round: u64, goal: u64) -> Result<()> {
        let mut clients = Vec::new();
        for version in [Version::V1_0, Version::V0_3] {
            for binding in BINDINGS {
                clients.push((connect(self.address, binding, version).await?, version));
            }
        }
        let caller = |number: u64| {
            let (client, version) = &clients[number as usize % clients.len()];
            Caller::new(self, client, *version, number)
        };
        let callers = (0..CALLERS).map(|number| caller(round * CALLERS + number).run(goal));
        let slow = caller(round);
        let stalled = async { slow.stall().await.context("a stalled reader") };
        try_join(try_join_all(callers), stalled).await.map(drop)
    }
}

async fn check_at_rest(witness: &Client) -> Result<()> {
    use TaskState::{AuthRequired, InputRequired, Submitted, Working};
    for state in [Submitted, Working, InputRequired, AuthRequired] {
        let list = ListTasksRequest {
            status: Some(state),
            page_size: Some(1),
            ..Default::default()
        };
        let page = witness.list_tasks(list).await?;
        ensure!(page.total_size == 0, "tasks are stuck: {page:?}");
    }
    Ok(())
}
