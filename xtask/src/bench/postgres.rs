//! A throwaway PostgreSQL cluster on loopback, made with the programs of Debian's package.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::shell;

const VERSIONS: &str = "/usr/lib/postgresql";

/// A running cluster with default durability, which is stopped when this is dropped.
pub(super) struct Postgres {
    programs: PathBuf,
    directory: PathBuf,
    as_root: bool,
    port: u16,
}

impl Postgres {
    /// Starts a cluster in an empty directory.
    pub(super) fn start(directory: &Path, port: u16) -> Result<Self> {
        let versions = fs::read_dir(VERSIONS).into_iter().flatten().flatten();
        let newest = versions.map(|version| version.path()).max();
        let cluster = Self {
            programs: newest
                .context("install the postgresql package")?
                .join("bin"),
            directory: directory.into(),
            as_root: fs::metadata(directory)?.uid() == 0,
            port,
        };
        if cluster.as_root {
            shell::run(Command::new("chown").arg("postgres").arg(directory))?;
        }
        let init = [
            "--auth=trust",
            "--username=bench",
            "--encoding=UTF8",
            "--locale=C",
            "--no-sync",
        ];
        cluster.run("initdb", &init)?;
        let options = format!("--options=-h 127.0.0.1 -p {port} -k '' -c synchronous_commit=on");
        cluster.run("pg_ctl", &["start", "--wait", "--log=log", &options])?;
        Ok(cluster)
    }

    pub(super) fn url(&self) -> String {
        format!("postgres://bench@127.0.0.1:{}/postgres", self.port)
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Result<()> {
        let program = self.programs.join(program);
        // PostgreSQL refuses to run as root.
        let mut command = Command::new(if self.as_root {
            Path::new("runuser")
        } else {
            &program
        });
        if self.as_root {
            command.args(["-u", "postgres", "--"]).arg(&program);
        }
        command
            .current_dir(&self.directory)
            .arg("--pgdata=data")
            .args(arguments);
        shell::output(&mut command).map(drop)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        if let Err(error) = self.run("pg_ctl", &["stop", "--mode=immediate"]) {
            eprintln!("{error:#}");
        }
    }
}
