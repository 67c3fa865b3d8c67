//! The official Python MCP client uses the demo agent through the bridge.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::Command;

use anyhow::Result;

use super::peer::{self, Peer, Server};
use super::{Report, install};
use crate::shell::Background;

type Transport = fn(host: Command, bridge: Command) -> Result<String>;

pub(super) fn run(report: &mut Report) -> Result<()> {
    let transports: [(&str, Transport); 2] = [("stdio", over_stdio), ("http", over_http)];
    for handshake in ["current", "older"] {
        for (name, transport) in transports {
            let label = format!("python mcp client, {handshake} handshake, {name}");
            if !report.wants(&label) {
                continue;
            }
            let agent = Server::start(Peer::A2akit)?;
            let mut bridge = peer::binary("a2akit");
            bridge.args([
                "mcp",
                "--max-wait",
                "5s",
                "-a",
                &format!("http://{}", agent.address),
            ]);
            let mut host = Command::new(install::python("mcp"));
            host.env("PYTHONPYCACHEPREFIX", install::directory("pycache"));
            host.arg(install::sources("python").join("mcp_host.py"))
                .arg(handshake);
            report.record(&label, transport(host, bridge));
        }
    }
    Ok(())
}

fn over_stdio(mut host: Command, bridge: Command) -> Result<String> {
    peer::finish(host.arg(bridge.get_program()).args(bridge.get_args()))
}

fn over_http(mut host: Command, mut bridge: Command) -> Result<String> {
    let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
    let log = peer::log("mcp-bridge")?;
    bridge.arg(format!("--listen={address}"));
    let _bridge = Background::spawn(bridge.stdout(log.try_clone()?).stderr(log))?;
    peer::wait_for("the bridge", || Ok(TcpStream::connect(address).ok()))?;
    peer::finish(host.arg(format!("http://{address}/mcp")))
}
