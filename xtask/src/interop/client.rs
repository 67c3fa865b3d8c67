//! Drives one implementation's client, which runs as a process of its own.
//!
//! The process reads a line `{"method", "params"}`, makes that call through its library's typed
//! client, and writes a line: `{"results": [..]}`, with one entry for each event of a stream, or
//! `{"error", "message"}`, where `error` is the library's name for it. Methods have their 1.0
//! names. The 0.3 SDKs take and give 0.3 objects; all others, 1.0 objects.

use std::fmt;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::peer::{self, Binding, PATIENCE, Peer, Server, Version};
use super::v03;
use crate::shell::Background;

/// A client connected to `server`. Its methods take and give 1.0 objects.
pub(super) struct Client<'a> {
    pub(super) peer: Peer,
    pub(super) server: &'a Server,
    pub(super) binding: Binding,
    pub(super) version: Version,
    process: Background,
    replies: Receiver<String>,
}

/// An error that the client's library raised.
#[derive(Debug)]
pub(super) struct Raised {
    pub(super) name: String,
    message: String,
}

impl<'a> Client<'a> {
    pub(super) fn start(
        peer: Peer,
        server: &'a Server,
        binding: Binding,
        version: Version,
    ) -> Result<Self> {
        let mut command = match peer {
            Peer::A2akit | Peer::Gateway => peer::binary("interop-client"),
            Peer::Sdk(sdk) => sdk.role("client"),
        };
        command.arg(format!("http://{}", server.address));
        command.arg(binding.name_in_cards());
        if peer == Peer::A2akit {
            command.arg(server.peer.flavor());
        }
        let log = peer::log(&format!("{peer}-on-{}-{binding}", server.peer))?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = Background::spawn(command.stderr(log))?;

        let stdout = process.0.stdout.take().expect("stdout is piped");
        let (sender, replies) = mpsc::channel();
        thread::spawn(move || {
            let mut lines = BufReader::new(stdout).lines().map_while(Result::ok);
            lines.try_for_each(|line| sender.send(line))
        });
        Ok(Self {
            peer,
            server,
            binding,
            version,
            process,
            replies,
        })
    }

    /// Makes a call that has one result.
    pub(super) fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        match <[Value; 1]>::try_from(self.stream(method, params)?) {
            Ok([result]) => Ok(result),
            Err(results) => bail!("{method} gave {} results", results.len()),
        }
    }

    /// Makes a call and reads its stream to the end.
    pub(super) fn stream(&mut self, method: &str, mut params: Value) -> Result<Vec<Value>> {
        let translate = self.version == Version::V03 && self.peer != Peer::A2akit;
        if translate {
            params = v03::params(method, params);
        }
        let stdin = self.process.0.stdin.as_mut().expect("stdin is piped");
        let line = format!("{}\n", json!({"method": method, "params": params}));
        (stdin.write_all(line.as_bytes())).context("the client has ended")?;

        let reply = self.replies.recv_timeout(PATIENCE).inspect_err(|_| {
            // A late reply must not be taken for the next call's. The kill can only fail
            // if the process has ended.
            let _ = self.process.0.kill();
        });
        let mut reply: Value = serde_json::from_str(&reply.context("the client gave no reply")?)?;
        let Value::Array(results) = reply["results"].take() else {
            let text = |key| reply[key].as_str().unwrap_or_default().to_owned();
            let (name, message) = (text("error"), text("message"));
            return Err(Raised { name, message }).context(method.to_owned());
        };
        Ok(match translate {
            true => results
                .into_iter()
                .map(|r| v03::result(method, r))
                .collect(),
            false => results,
        })
    }
}

impl fmt::Display for Raised {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {:.300}", self.name, self.message.replace('\n', " "))
    }
}

impl std::error::Error for Raised {}
