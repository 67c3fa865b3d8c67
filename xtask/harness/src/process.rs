//! The CPU time and memory of a process, from Linux's `/proc`.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

/// A process whose CPU time is counted from when this was made.
#[derive(Debug)]
pub struct Process {
    directory: PathBuf,
    start: HashMap<PathBuf, u64>,
}

impl Process {
    /// Starts counting.
    pub fn watch(pid: u32) -> Result<Self> {
        let mut process = Self {
            directory: format!("/proc/{pid}").into(),
            start: HashMap::new(),
        };
        process.start = process.thread_nanoseconds()?;
        Ok(process)
    }

    /// The time of the threads that are still alive.
    pub fn cpu_seconds(&self) -> Result<f64> {
        let threads = self.thread_nanoseconds()?.into_iter();
        let spent = threads.map(|(thread, now)| now - self.start.get(&thread).unwrap_or(&0));
        Ok(spent.sum::<u64>() as f64 / 1e9)
    }

    /// A size from the process's `status` file, such as `VmRSS`.
    pub fn bytes(&self, field: &str) -> Result<u64> {
        let status = fs::read_to_string(self.directory.join("status"))?;
        let line = status.lines().find(|line| line.starts_with(field));
        let kibibytes = line.and_then(|line| line.split_whitespace().nth(1));
        Ok(kibibytes.context("the process ended")?.parse::<u64>()? * 1024)
    }

    /// How many files and sockets it has open.
    pub fn descriptors(&self) -> Result<u64> {
        Ok(fs::read_dir(self.directory.join("fd"))?.count() as u64)
    }

    /// Reads `schedstat`, because `stat` counts in steps of 10 ms, too coarse for a short round.
    fn thread_nanoseconds(&self) -> Result<HashMap<PathBuf, u64>> {
        let threads = fs::read_dir(self.directory.join("task")).context("the process ended")?;
        let times = threads.flatten().filter_map(|thread| {
            // A thread may have ended since it was listed.
            let text = fs::read_to_string(thread.path().join("schedstat")).ok()?;
            Some((thread.path(), text.split(' ').next()?.parse().ok()?))
        });
        Ok(times.collect())
    }
}
