//! The callers of `cargo xtask soak`, which starts the servers. They are a program of their own so
//! that the other tasks need not compile a client.

mod calls;
mod limits;
mod mix;

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::Result;
use bench_harness::Process;
use clap::Parser;
use tokio::runtime::{Builder, Runtime};

use crate::mix::Gauge;

#[derive(Parser)]
enum Job {
    /// Mixed operations on a demo server, whose memory and descriptors are watched.
    Mix {
        operations: u64,
        #[command(flatten)]
        server: Server,
    },
    /// Mixed operations on a server in this process, where its spawned tasks can be counted.
    Embedded { operations: u64 },
    /// Print the name of each trial, and its server's flags.
    Trials,
    /// Try one limit on a fresh demo server.
    Trial {
        name: String,
        #[command(flatten)]
        server: Server,
    },
}

#[derive(clap::Args)]
struct Server {
    port: u16,
    pid: u32,
}

impl Server {
    fn address(&self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, self.port).into()
    }
}

fn main() -> Result<()> {
    let callers = Builder::new_current_thread().enable_all().build()?;
    match Job::parse() {
        Job::Mix { operations, server } => {
            let process = Process::watch(server.pid)?;
            let memory = Gauge::memory(|| Ok(process.bytes("VmRSS")? >> 20));
            let descriptors = Gauge::count("descriptors", || process.descriptors());
            let gauges = vec![memory, descriptors];
            callers.block_on(mix::run(server.address(), operations, gauges))
        }
        Job::Embedded { operations } => {
            let host = Runtime::new()?;
            let address = host.block_on(embed())?;
            let alive = || Ok(host.metrics().num_alive_tasks() as u64);
            let gauges = vec![Gauge::count("spawned tasks", alive)];
            callers.block_on(mix::run(address, operations, gauges))
        }
        Job::Trials => {
            limits::list().for_each(|line| println!("{line}"));
            Ok(())
        }
        Job::Trial { name, server } => {
            let process = Process::watch(server.pid)?;
            callers.block_on(limits::run(&name, server.address(), &process))
        }
    }
}

async fn embed() -> Result<SocketAddr> {
    let usual_report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if panic.payload_as_str() != Some("asked to panic") {
            usual_report(panic);
        }
    }));
    let sender = a2akit::webhooks::sender_allowing(["127.0.0.1"])?;
    let agent = a2akit::demo::builder().webhooks(sender).build()?;
    let serve = a2akit::serve("127.0.0.1:0", agent).shutdown_on(std::future::pending::<()>());
    let server = serve.bind().await?;
    let address = server.local_addr();
    tokio::spawn(server.run());
    Ok(address)
}
