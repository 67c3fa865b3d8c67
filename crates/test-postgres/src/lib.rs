//! A throwaway PostgreSQL cluster on loopback, made with the programs of Debian's package.

use std::fs;
use std::io::Write;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

const VERSIONS: &str = "/usr/lib/postgresql";

/// A running cluster with default durability, which is stopped and deleted when this is dropped.
#[derive(Debug)]
pub struct Cluster {
    programs: PathBuf,
    directory: TempDir,
    /// PostgreSQL refuses to run as root, so root runs it as `postgres`.
    as_root: bool,
    password: String,
    port: u16,
}

impl Cluster {
    /// Makes and starts a cluster.
    pub fn start() -> Result<Self> {
        let versions = fs::read_dir(VERSIONS).into_iter().flatten().flatten();
        let programs = versions.map(|version| version.path().join("bin"));
        let newest = programs.filter(|bin| bin.join("initdb").exists()).max();
        let cluster = Self {
            programs: newest.context("install Debian's postgresql package")?,
            // `/tmp` is often in memory, where a commit costs nothing.
            directory: TempDir::with_prefix_in("a2akit-postgres-", "/var/tmp")?,
            as_root: output(Command::new("id").arg("-u"))? == "0",
            password: format!("{:x}", fastrand::u128(..)),
            port: free_port()?,
        };
        cluster.hand_over(cluster.directory.path())?;
        cluster.write("password", &cluster.password)?;
        let init = "--auth=password --username=postgres --pwfile=password --encoding=UTF8 \
                    --locale=C --no-sync --pgdata=data";
        output(cluster.program("initdb").args(init.split_whitespace()))?;
        let port = cluster.port;
        cluster.configure(&format!(
            "listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = ''"
        ))?;
        cluster.resume()?;
        Ok(cluster)
    }

    /// The superuser's URL for the database `postgres`.
    pub fn url(&self) -> String {
        self.url_of("postgres")
    }

    /// Makes an empty database, and gives the superuser's URL for it.
    pub fn create_database(&self) -> Result<String> {
        let name = format!("test_{:x}", fastrand::u64(..));
        self.psql(&self.url(), &format!("CREATE DATABASE {name}"))?;
        Ok(self.url_of(&name))
    }

    /// Runs a script in a database, and gives the values that it selects.
    pub fn psql(&self, url: &str, script: &str) -> Result<String> {
        let script = self.write(&format!("{:x}.sql", fastrand::u64(..)), script)?;
        let flags = ["-XqAt", "--set=ON_ERROR_STOP=1", "--dbname", url, "--file"];
        output(self.program("psql").args(flags).arg(script))
    }

    /// Ends the server at once, as a crash would.
    pub fn halt(&self) -> Result<()> {
        self.control(&["stop", "--mode=immediate"])
    }

    /// Starts a halted server, and waits until it has recovered.
    pub fn resume(&self) -> Result<()> {
        self.control(&["start", "--log=log"]).with_context(|| {
            fs::read_to_string(self.directory.path().join("log")).unwrap_or_default()
        })
    }

    /// Adds lines to `postgresql.conf`, for the next start.
    pub fn configure(&self, lines: &str) -> Result<()> {
        let path = self.directory.path().join("data/postgresql.conf");
        let mut file = fs::File::options().append(true).open(path)?;
        Ok(writeln!(file, "{lines}")?)
    }

    /// Writes a file that only the server's user can read, and gives its path.
    pub fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.directory.path().join(name);
        let mut file = tempfile::NamedTempFile::new_in(&self.directory)?;
        file.write_all(text.as_bytes())?;
        file.persist(&path)?;
        self.hand_over(&path)?;
        Ok(path)
    }

    fn url_of(&self, database: &str) -> String {
        let Self { password, port, .. } = self;
        format!("postgres://postgres:{password}@127.0.0.1:{port}/{database}")
    }

    fn hand_over(&self, path: &Path) -> Result<()> {
        if self.as_root {
            output(Command::new("chown").arg("postgres").arg(path))?;
        }
        Ok(())
    }

    fn control(&self, arguments: &[&str]) -> Result<()> {
        let mut command = self.program("pg_ctl");
        output(command.args(["--pgdata=data", "--wait"]).args(arguments)).map(drop)
    }

    fn program(&self, name: &str) -> Command {
        let program = self.programs.join(name);
        let mut command = Command::new(&program);
        if self.as_root {
            command = Command::new("runuser");
            command.args(["-u", "postgres", "--"]).arg(program);
        }
        command.current_dir(&self.directory);
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // It fails if the server is already halted.
        let _ = self.halt();
    }
}

/// A loopback port that nothing listens on. It is below those that Linux gives to outgoing
/// connections, so it stays free while its server restarts.
pub fn free_port() -> Result<u16> {
    let mut ports = std::iter::repeat_with(|| fastrand::u16(10_000..32_000)).take(100);
    let is_free = |port: &u16| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok();
    ports.find(is_free).context("no port is free")
}

fn output(command: &mut Command) -> Result<String> {
    let output = (command.output()).with_context(|| format!("cannot start {command:?}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed: {complaint}");
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}
