//! Each default limit, just under and far over. The server must refuse at once, stay in proportion,
//! and then work as before.

mod bodies;
mod counts;
mod wire;

use std::net::SocketAddr;

use a2akit::{AgentInterface, Version};
use anyhow::{Context, Result, ensure};
use bench_harness::Process;
use clap::ValueEnum;

use self::bodies::Shape;
use self::counts::Count;
use self::wire::Wire;
use crate::calls::{PATIENCE, connect, eventually, task};

#[derive(Clone, Copy)]
enum Trial {
    Body(Shape, Wire),
    Count(Count),
}

pub(crate) fn names() -> impl Iterator<Item = String> {
    Trial::all().map(Trial::name)
}

pub(crate) async fn run(name: &str, address: SocketAddr, server: &Process) -> Result<()> {
    let trial = Trial::all().find(|trial| trial.name() == name);
    let trial = trial.context("there is no such trial")?;
    let client = connect(address, AgentInterface::GRPC, Version::V1_0).await?;
    let idle = server.bytes("VmRSS")?;
    let attempt = async {
        match trial {
            Trial::Body(shape, wire) => shape.try_on(wire, address).await,
            Trial::Count(count) => count.try_on(&client, address).await,
        }
    };
    tokio::time::timeout(3 * PATIENCE, attempt).await??;
    let (seconds, peak) = (server.cpu_seconds()?, (server.bytes("VmHWM")? - idle) >> 20);
    println!("  {name:<28}{seconds:>6.2} s of CPU{peak:>6} MiB more at the peak");
    let most = match trial {
        Trial::Body(..) => bodies::MOST_MEBIBYTES,
        Trial::Count(_) => counts::MOST_MEBIBYTES,
    };
    ensure!(peak <= most, "that is over {most} MiB");
    eventually(async || {
        let echo = task(&client, "still there").await?;
        ensure!(echo.text() == "still there", "no recovery: {echo:?}");
        Ok(())
    })
    .await
}

impl Trial {
    fn all() -> impl Iterator<Item = Self> {
        let on_wires = |shape: &'static Shape| {
            let wires = Wire::value_variants().iter();
            (wires.filter(|wire| shape.fits(**wire))).map(|wire| Self::Body(*shape, *wire))
        };
        let counts = Count::value_variants().iter().copied().map(Self::Count);
        Shape::value_variants()
            .iter()
            .flat_map(on_wires)
            .chain(counts)
    }

    fn name(self) -> String {
        match self {
            Self::Body(shape, wire) => format!("{shape:?}/{wire:?}"),
            Self::Count(count) => format!("{count:?}"),
        }
    }
}
