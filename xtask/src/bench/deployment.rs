//! A contestant's running servers, with their store.

use std::fs::{self, File};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use a2akit_test_postgres::Cluster;
use anyhow::{Result, ensure};
use bench_harness::{Binding, Job, Work};
use tempfile::TempDir;

use super::contestant::{Library, Server};
use super::programs;
use super::row::{Cores, Store, Topology};
use crate::shell::Background;

const API_KEY: &str = "b7e3f1a94c6d4e08a2d5c9f0e1b3a768";
const DEMO: [&str; 2] = ["server", "--demo"];
const START_UP: Duration = Duration::from_secs(30);

/// Everything stops when this is dropped, in the order of the fields.
pub(super) struct Deployment {
    pub(super) server: Server,
    /// The process that is called and measured.
    front: Process,
    /// Its replica, or the agent behind it.
    second: Option<Process>,
    _postgres: Option<Cluster>,
    _directory: TempDir,
    task_ids: Vec<String>,
}

impl Deployment {
    /// Starts the servers, and stores the tasks that their setup asks for.
    pub(super) fn start(server: Server) -> Result<Self> {
        let setup = server.setup;
        // `/tmp` is often in memory, where a commit costs nothing.
        let directory = tempfile::Builder::new()
            .prefix("a2akit-bench-")
            .tempdir_in("/var/tmp")?;
        let postgres = (setup.store == Store::Postgres)
            .then(Cluster::start)
            .transpose()?;
        let mut flags = flags(server);
        if let Some(postgres) = &postgres {
            flags.push(format!("--store={}", postgres.url()));
        } else if setup.store == Store::Sqlite {
            flags.push(format!(
                "--store=sqlite:{}/tasks.db",
                directory.path().display()
            ));
        }

        let start = |role: [&str; 2], cores| {
            Process::start(server.library, role, &flags, cores, directory.path())
        };
        let second = (setup.topology != Topology::Single)
            .then(|| start(DEMO, Cores::Load))
            .transpose()?;
        let front = match &second {
            Some(agent) if setup.topology == Topology::Proxied => start(
                ["server", &format!("--proxy=http://{}", agent.address)],
                setup.cores,
            )?,
            Some(agent) if setup.topology == Topology::Bridged => start(
                ["mcp", &format!("--agent-card=http://{}", agent.address)],
                setup.cores,
            )?,
            _ => start(DEMO, setup.cores)?,
        };
        let mut deployment = Self {
            server,
            front,
            second,
            _postgres: postgres,
            _directory: directory,
            task_ids: Vec::new(),
        };
        if setup.seed > 0 {
            let binding = if server.grpc {
                Binding::Grpc
            } else {
                Binding::JsonRpc
            };
            let mut job = Job::new(Work::Seed(setup.seed), binding);
            // A durable store goes faster the more writes share a commit.
            job.callers = (setup.seed / 1000).clamp(32, 256);
            job.patience += setup.seed as f64 / 1000.0;
            deployment.direct(&mut job);
            deployment.task_ids = programs::run_job(None, &job)?.task_ids;
        }
        Ok(deployment)
    }

    /// Makes the job call and measure this deployment.
    pub(super) fn direct(&self, job: &mut Job) {
        job.address = self.front.address;
        job.replica = self.second.as_ref().map(|second| second.address);
        job.pid = Some(self.front.child.0.id());
        job.api_key = self.server.setup.api_key.then(|| API_KEY.into());
        job.task_ids.clone_from(&self.task_ids);
    }
}

struct Process {
    child: Background,
    address: SocketAddr,
}

impl Process {
    /// Starts a server and waits until it listens. Only a2akit has a choice of `role`.
    fn start(
        library: Library,
        role: [&str; 2],
        flags: &[String],
        cores: Cores,
        directory: &Path,
    ) -> Result<Self> {
        let address = free_address()?;
        let log = directory.join(format!("{}.log", address.port()));
        let mut command = programs::pinned(programs::server(library), cores);
        if library == Library::A2akit {
            command.args(role);
        }
        command
            .arg(format!("--listen={address}"))
            .args(flags)
            .stdout(Stdio::null())
            .stderr(File::create(&log)?);
        let mut child = Background::spawn(&mut command)?;

        let start = Instant::now();
        while TcpStream::connect(address).is_err() {
            let starting = child.0.try_wait()?.is_none() && start.elapsed() < START_UP;
            ensure!(
                starting,
                "did not start: {}",
                fs::read_to_string(&log)?.lines().next().unwrap_or_default()
            );
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(Self { child, address })
    }
}

fn flags(
    Server {
        library,
        grpc,
        setup,
    }: Server,
) -> Vec<String> {
    let mut flags = Vec::new();
    flags.extend(setup.api_key.then(|| format!("--caller=bench={API_KEY}")));
    flags.extend(setup.webhooks.then(|| "--allow-private-webhooks".into()));
    if library != Library::A2akit {
        flags.extend(grpc.then(|| "--grpc".into()));
        flags.extend(setup.lift_limits.then(|| "--lift-limits".into()));
        flags.extend(setup.burst.map(|events| format!("--burst={events}")));
    }
    flags
}

fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?)
}
