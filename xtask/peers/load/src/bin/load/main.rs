//! The load generator: runs one job against a server, and checks every reply.
//!
//! It speaks the wire formats itself, so that it costs less than the servers that it measures.

mod call;
mod connection;
mod grpc;
mod http1;
mod reply;
mod streams;
mod unary;
mod webhook;

use anyhow::{Result, bail};
use bench_harness::{Job, Sample, Work};

use crate::connection::Connection;

fn main() -> Result<()> {
    bench_harness::answer_job(run)
}

async fn run(job: &'static Job) -> Result<Sample> {
    let connect = || Connection::open_all(job);
    match job.work {
        Work::Echo(payload) => unary::echo(job, connect().await?, payload).await,
        Work::Ping => unary::ping(job, connect().await?).await,
        Work::Get => unary::get(job, connect().await?).await,
        Work::List(filter) => unary::list(job, connect().await?, filter).await,
        Work::Artifacts(count) => unary::artifacts(job, connect().await?, count).await,
        Work::Conversation(turns) => unary::conversation(job, connect().await?, turns).await,
        Work::Seed(count) => unary::seed(job, connect().await?, count).await,
        Work::Webhook => webhook::notified_echo(job, connect().await?).await,
        Work::Stream(count, pace) => streams::stream(job, connect().await?, count, pace).await,
        Work::LoneChunk => streams::lone_chunk(job, connect().await?).await,
        Work::Subscribe => streams::subscribe(job, connect().await?).await,
        Work::ReplicaLag => streams::replica_lag(job, connect().await?).await,
        Work::IdleStreams => streams::idle(job).await,
        Work::VerifyCard => bail!("verifying a card is a client's work"),
    }
}

/// Measures one caller on each connection. Each is given its index.
async fn measure_each<F>(
    job: &Job,
    connections: Vec<Connection>,
    mut caller: impl FnMut(usize, Connection) -> F,
) -> Result<Sample>
where
    F: Future<Output = Result<bench_harness::Tally>> + 'static,
{
    let callers = connections.into_iter().enumerate();
    bench_harness::measure(
        job,
        callers.map(|(index, connection)| caller(index, connection)),
    )
    .await
}
