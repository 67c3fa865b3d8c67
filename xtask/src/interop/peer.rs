//! The implementations that take part, and how to start their programs.

use std::fmt;
use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use super::install;
use crate::shell::{self, Background};

/// The longest that any one step may take. Python starts slowly on a busy machine.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Peer {
    A2akit,
    /// Our gateway in front of our demo agent. It is only ever the server.
    Gateway,
    Sdk(Sdk),
}

/// An official SDK's release line.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Sdk {
    language: Language,
    pub(super) version: Version,
}

#[derive(Clone, Copy, PartialEq)]
enum Language {
    Python,
    JavaScript,
}

/// A version of the protocol.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Version {
    V1,
    V03,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Binding {
    JsonRpc,
    Rest,
    Grpc,
}

/// A demo agent on loopback, with its card and JSON-RPC at `address`.
pub(super) struct Server {
    pub(super) peer: Peer,
    pub(super) address: SocketAddr,
    _process: Background,
    _upstream: Option<Box<Self>>,
}

impl Server {
    pub(super) fn start(peer: Peer) -> Result<Self> {
        let ours = |agent: &str| Self::ours(peer, &[agent]);
        match peer {
            Peer::A2akit => ours("--demo"),
            Peer::Gateway => {
                let agent = Self::start(Peer::A2akit)?;
                let mut gateway = ours(&format!("--proxy=http://{}", agent.address))?;
                gateway._upstream = Some(agent.into());
                Ok(gateway)
            }
            Peer::Sdk(sdk) => Self::launch(peer, sdk.role("server"), |at| at.port().to_string()),
        }
    }

    /// Starts `a2akit server` with these arguments.
    pub(super) fn ours(peer: Peer, arguments: &[&str]) -> Result<Self> {
        let mut command = binary("a2akit");
        command
            .args(["server", "--allow-private-webhooks"])
            .args(arguments);
        Self::launch(peer, command, |address| format!("--listen={address}"))
    }

    fn launch(
        peer: Peer,
        mut command: Command,
        argument: fn(SocketAddr) -> String,
    ) -> Result<Self> {
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        command.arg(argument(address));
        let output = log(&format!("{peer}-server"))?;
        let mut process = Background::spawn(command.stdout(output.try_clone()?).stderr(output))?;
        wait_for(&format!("the {peer} server"), || {
            if let Some(status) = process.0.try_wait()? {
                bail!("{command:?} ended with {status}");
            }
            Ok(TcpStream::connect(address).ok())
        })?;
        Ok(Self {
            peer,
            address,
            _process: process,
            _upstream: None,
        })
    }
}

impl Peer {
    /// The flavor of 0.3 that a2akit's client is set to for this server.
    pub(super) fn flavor(self) -> &'static str {
        match self {
            Self::Sdk(Sdk::JS_03) => "javascript",
            _ => "python",
        }
    }
}

impl Sdk {
    pub(super) const PYTHON: Self = Self::new(Language::Python, Version::V1);
    pub(super) const PYTHON_03: Self = Self::new(Language::Python, Version::V03);
    pub(super) const JS: Self = Self::new(Language::JavaScript, Version::V1);
    pub(super) const JS_03: Self = Self::new(Language::JavaScript, Version::V03);
    pub(super) const ALL: [Self; 4] = [Self::PYTHON, Self::JS, Self::PYTHON_03, Self::JS_03];

    const fn new(language: Language, version: Version) -> Self {
        Self { language, version }
    }

    /// This version's `client` or `server` script.
    pub(super) fn role(self, role: &str) -> Command {
        self.script(&match self.version {
            Version::V1 => format!("v1_{role}"),
            Version::V03 => format!("v03_{role}"),
        })
    }

    pub(super) fn script(self, name: &str) -> Command {
        let mut command;
        match self.language {
            Language::Python => {
                command = Command::new(install::python(self.version.as_str()));
                command.env("PYTHONPYCACHEPREFIX", install::directory("pycache"));
                command.arg(install::sources("python").join(format!("{name}.py")));
            }
            Language::JavaScript => {
                command = Command::new("node");
                command.arg(install::directory("js").join(format!("dist/{name}.js")));
            }
        }
        command.current_dir(shell::root());
        command
    }
}

impl Version {
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::V1 => "1.0",
            Self::V03 => "0.3",
        }
    }
}

impl Binding {
    pub(super) const ALL: [Self; 3] = [Self::JsonRpc, Self::Rest, Self::Grpc];

    pub(super) fn name_in_cards(self) -> &'static str {
        match self {
            Self::JsonRpc => "JSONRPC",
            Self::Rest => "HTTP+JSON",
            Self::Grpc => "GRPC",
        }
    }
}

/// One of the workspace's own programs.
pub(super) fn binary(name: &str) -> Command {
    Command::new(shell::target().join("debug").join(name))
}

pub(super) fn log(name: &str) -> Result<File> {
    Ok(File::create(install::directory("logs").join(name))?)
}

/// Runs a short command in bounded time. Gives its output, or fails with its complaint.
pub(super) fn finish(command: &mut Command) -> Result<String> {
    let read = |name| fs::read_to_string(install::directory("logs").join(name));
    let mut process = Background::spawn(command.stdout(log("stdout")?).stderr(log("stderr")?))?;
    let status = wait_for(&format!("{command:?}"), || Ok(process.0.try_wait()?))?;
    ensure!(status.success(), "{status}: {}", read("stderr")?);
    Ok(read("stdout")?)
}

/// Polls until there is a value, for at most [`PATIENCE`].
pub(super) fn wait_for<T>(what: &str, mut poll: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let start = Instant::now();
    loop {
        if let Some(value) = poll()? {
            return Ok(value);
        }
        ensure!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::A2akit => f.write_str("a2akit"),
            Self::Gateway => f.write_str("gateway"),
            Self::Sdk(sdk) => sdk.fmt(f),
        }
    }
}

impl fmt::Display for Sdk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let language = match self.language {
            Language::Python => "python",
            Language::JavaScript => "js",
        };
        write!(f, "{language}-{}", self.version.as_str())
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::JsonRpc => "jsonrpc",
            Self::Rest => "rest",
            Self::Grpc => "grpc",
        })
    }
}
