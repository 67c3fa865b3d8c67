//! Quantities that must level off.

use std::fmt;
use std::time::Duration;

use anyhow::{Result, ensure};

pub(crate) struct Gauge<'a> {
    name: &'static str,
    read: Box<dyn Fn() -> Result<u64> + 'a>,
    /// What it may gain in the last three rounds, beyond a twentieth.
    slack: u64,
    samples: Vec<u64>,
}

impl<'a> Gauge<'a> {
    pub(crate) fn memory(mebibytes: impl Fn() -> Result<u64> + 'a) -> Self {
        Self {
            slack: 16,
            ..Self::count("MiB resident", mebibytes)
        }
    }

    /// Its slack is for the pools of connections to webhooks and to a database.
    pub(crate) fn count(name: &'static str, read: impl Fn() -> Result<u64> + 'a) -> Self {
        Self {
            name,
            read: Box::new(read),
            slack: 32,
            samples: Vec::new(),
        }
    }

    /// Waits while it falls, since connections take a moment to close.
    pub(super) async fn sample(&mut self) -> Result<()> {
        let (mut least, mut now) = (u64::MAX, (self.read)()?);
        while now < least {
            tokio::time::sleep(Duration::from_millis(200)).await;
            (least, now) = (now, (self.read)()?);
        }
        self.samples.push(least);
        Ok(())
    }

    pub(super) fn check_level(&self) -> Result<()> {
        let (earlier, later) = self.samples.split_at(self.samples.len() - 3);
        let level = earlier.iter().max().copied().unwrap_or_default();
        let most = level + level / 20 + self.slack;
        ensure!(later.last() <= Some(&most), "still growing: {self}");
        Ok(())
    }
}

impl fmt::Display for Gauge<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.samples.last().unwrap_or(&0), self.name)
    }
}
