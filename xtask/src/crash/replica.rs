//! A server process, and calls to it that never retry or reconnect.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use a2akit_test_postgres::free_port;
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::shell::Background;

const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct Replica {
    pub(crate) address: SocketAddr,
    command: Command,
    log: PathBuf,
    process: Option<Background>,
}

impl Replica {
    pub(crate) fn start(
        program: &Path,
        store: &str,
        flags: &[&str],
        directory: &Path,
    ) -> Result<Self> {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, free_port()?));
        let log = directory.join(format!("{}.log", address.port()));
        let mut command = Command::new(program);
        command
            .args(["server", "--demo", "--allow-webhooks-to=127.0.0.1"])
            .arg(format!("--listen={address}"))
            .args(flags)
            .env("A2AKIT_STORE", store)
            .env_remove("RUST_BACKTRACE")
            .stdout(Stdio::piped())
            .stderr(File::create(&log)?);
        let mut replica = Self {
            address,
            command,
            log,
            process: None,
        };
        replica.revive()?;
        Ok(replica)
    }

    pub(crate) fn pid(&self) -> Result<u32> {
        Ok(self.process.as_ref().context("it is dead")?.0.id())
    }

    /// With SIGKILL.
    pub(crate) fn kill(&mut self) -> Result<()> {
        let mut process = self.process.take().context("it is already dead")?;
        let ended = process.0.try_wait()?.is_some();
        ensure!(!ended, "a server ended by itself:\n{}", self.last_words());
        Ok(())
    }

    pub(super) fn revive(&mut self) -> Result<()> {
        let process = self.process.insert(Background::spawn(&mut self.command)?);
        let output = process.0.stdout.take().context("no standard output")?;
        let listens = BufReader::new(output).lines().next().is_some();
        ensure!(listens, "a server did not start:\n{}", self.last_words());
        Ok(())
    }

    pub(super) fn last_words(&self) -> String {
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(10)..].join("\n")
    }
}

/// The results of a JSON-RPC call as they arrive, up to the first that is an error or is cut short.
pub(super) fn call(
    address: SocketAddr,
    method: &str,
    params: Value,
) -> Result<impl Iterator<Item = Value> + use<>> {
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string();
    // In HTTP/1.0 a stream comes without chunk marks.
    let request = format!(
        "POST / HTTP/1.0\r\nHost: {address}\r\nA2A-Version: 1.0\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    let mut stream = TcpStream::connect(address)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.write_all(request.as_bytes())?;
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let result = |line: String| {
        let mut reply: Value = serde_json::from_str(line.trim_start_matches("data:")).ok()?;
        reply.get_mut("result").map(Value::take)
    };
    let is_json = |line: &String| line.starts_with('{') || line.starts_with("data:");
    Ok(lines.filter(is_json).map_while(result))
}
