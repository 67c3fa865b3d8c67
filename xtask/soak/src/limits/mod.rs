//! Each default limit, just under and far over. The server must refuse at once, stay in proportion,
//! and then work as before.

mod bodies;
mod counts;
mod crowds;
mod replies;
mod waits;
mod wire;

use std::net::SocketAddr;

use a2akit::{AgentInterface, Version};
use anyhow::{Context, Result, ensure};
use bench_harness::Process;
use clap::ValueEnum;

use self::bodies::Shape;
use self::counts::Count;
use self::replies::Reply;
use self::waits::Wait;
use self::wire::Wire;
use crate::calls::{PATIENCE, connect, eventually, task};

/// Three times the memory store.
const MOST_MEBIBYTES: u64 = 768;

#[derive(Clone, Copy)]
enum Trial {
    Body(Shape, Wire),
    Uploads(Wire),
    Reply(Reply, Wire),
    Wait(Wait),
    Count(Count),
}

/// Each trial's name, and then the flags that its server needs.
pub(crate) fn list() -> impl Iterator<Item = String> {
    Trial::all().map(|trial| match trial {
        Trial::Count(Count::Rate) => format!("{} --rate-limit={}", trial.name(), counts::RATE),
        _ => trial.name(),
    })
}

pub(crate) async fn run(name: &str, address: SocketAddr, server: &Process) -> Result<()> {
    let trial = Trial::all().find(|trial| trial.name() == name);
    let trial = trial.context("there is no such trial")?;
    let client = connect(address, AgentInterface::GRPC, Version::V1_0).await?;
    let own = Process::watch(std::process::id())?;
    let (tried, most) = match trial {
        Trial::Body(..) => (server, bodies::MOST_MEBIBYTES),
        Trial::Uploads(_) => (server, crowds::MOST_MEBIBYTES),
        Trial::Reply(..) => (&own, replies::MOST_MEBIBYTES),
        _ => (server, MOST_MEBIBYTES),
    };
    let idle = tried.bytes("VmRSS")?;
    let attempt = async {
        match trial {
            Trial::Body(shape, wire) => shape.try_on(wire, address).await,
            Trial::Uploads(wire) => crowds::uploads(wire, &client, address).await,
            Trial::Reply(reply, wire) => reply.try_on(wire).await,
            Trial::Wait(wait) => wait.try_on(&client, address).await,
            Trial::Count(count) => count.try_on(&client, address).await,
        }
    };
    tokio::time::timeout(3 * PATIENCE, attempt).await??;
    let (seconds, peak) = (tried.cpu_seconds()?, (tried.bytes("VmHWM")? - idle) >> 20);
    println!("  {name:<28}{seconds:>6.2} s of CPU{peak:>6} MiB more at the peak");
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
        fn each<T: ValueEnum + 'static>() -> impl Iterator<Item = T> {
            T::value_variants().iter().cloned()
        }

        let on_wires = |shape: Shape| {
            let wires = each().filter(move |wire| shape.fits(*wire));
            wires.map(move |wire| Self::Body(shape, wire))
        };
        let encodings = [Wire::Rest, Wire::Grpc];
        (each().flat_map(on_wires))
            .chain(encodings.map(Self::Uploads))
            .chain(each().flat_map(move |reply| encodings.map(|wire| Self::Reply(reply, wire))))
            .chain(each().map(Self::Wait))
            .chain(each().map(Self::Count))
    }

    fn name(self) -> String {
        match self {
            Self::Body(shape, wire) => format!("Body/{shape:?}/{wire:?}"),
            Self::Uploads(wire) => format!("Uploads/{wire:?}"),
            Self::Reply(reply, wire) => format!("Reply/{reply:?}/{wire:?}"),
            Self::Wait(wait) => format!("Wait/{wait:?}"),
            Self::Count(count) => format!("Count/{count:?}"),
        }
    }
}
