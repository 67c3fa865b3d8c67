//! Runs the callers of a job and measures them.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tokio::sync::Semaphore;
use tokio::task::{JoinSet, LocalSet};
use tokio::time::{sleep, timeout};

use crate::process::Process;
use crate::{Job, Sample};

/// How often to look whether the measured process has used up [`Job::patience`].
const PATIENCE_CHECK: Duration = Duration::from_millis(250);

/// How much longer than its patience a job may take on the clock, as when it waits for a disk.
const CLOCK_ALLOWANCE: f64 = 10.0;

/// The calls that may start, in a job with a rate.
static TURNS: Semaphore = Semaphore::const_new(0);

/// What one caller did.
#[derive(Debug, Default)]
pub struct Tally {
    /// Verified units of work.
    pub units: u64,
    /// How long each call took.
    pub latencies: Vec<Duration>,
    /// Tasks for [`Sample::task_ids`].
    pub task_ids: Vec<String>,
}

/// Reads a job from standard input, runs it on this thread, and prints its sample or its error.
pub fn answer_job(run: impl AsyncFnOnce(&'static Job) -> Result<Sample>) -> Result<()> {
    let job = Box::leak(Box::new(serde_json::from_reader(std::io::stdin())?));
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let answer = LocalSet::new().block_on(&runtime, run(job));
    let answer = answer.map_err(|error| format!("{error:#}"));
    println!("{}", serde_json::to_string(&answer)?);
    Ok(())
}

/// Runs the callers together. One failed call fails the round.
pub async fn measure<F>(job: &Job, callers: impl IntoIterator<Item = F>) -> Result<Sample>
where
    F: Future<Output = Result<Tally>> + 'static,
{
    let mut running = JoinSet::new();
    for caller in callers {
        running.spawn_local(caller);
    }
    let process = Process::watch(job.pid.unwrap_or_else(std::process::id))?;
    let resident_before = process.bytes("VmRSS")?;
    let start = Instant::now();
    if let Some(rate) = job.rate {
        std::thread::spawn(move || give_turns(start, rate));
    }
    let check_patience = || {
        let spent = start.elapsed().as_secs_f64() / CLOCK_ALLOWANCE;
        let patience = job.patience;
        let in_time = process.cpu_seconds()?.max(spent) < patience;
        ensure!(in_time, "unfinished after {patience} s or more");
        Ok(())
    };

    let mut total = Tally::default();
    while !running.is_empty() {
        match timeout(PATIENCE_CHECK, running.join_next()).await {
            Ok(Some(tally)) => total.add(tally??),
            _ => check_patience()?,
        }
    }
    let seconds = start.elapsed().as_secs_f64();
    ensure!(total.units > 0, "no work was done");

    // Work that a server puts off until after its replies is still its cost.
    let mut cpu_seconds = process.cpu_seconds()?;
    while job.pid.is_some() {
        sleep(Duration::from_millis(10)).await;
        let before = std::mem::replace(&mut cpu_seconds, process.cpu_seconds()?);
        if cpu_seconds - before < 0.000_5 {
            break;
        }
        check_patience()?;
    }

    total.latencies.sort_unstable();
    Ok(Sample {
        units: total.units,
        seconds,
        cpu_seconds,
        p50_seconds: percentile(&total.latencies, 50),
        p99_seconds: percentile(&total.latencies, 99),
        resident_before,
        resident_after: process.bytes("VmRSS")?,
        resident_peak: process.bytes("VmHWM")?,
        task_ids: total.task_ids,
    })
}

/// Repeats a call, which returns its units of work, for as long as the job says.
pub async fn repeat(job: &Job, mut call: impl AsyncFnMut() -> Result<usize>) -> Result<Tally> {
    let start = Instant::now();
    let mut tally = Tally::default();
    loop {
        if job.rate.is_some() {
            TURNS.acquire().await?.forget();
        }
        let sent = Instant::now();
        tally.units += call().await? as u64;
        let answered = Instant::now();
        tally.latencies.push(answered - sent);
        if (answered - start).as_secs_f64() >= job.seconds {
            return Ok(tally);
        }
    }
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.units += other.units;
        self.latencies.extend(other.latencies);
        self.task_ids.extend(other.task_ids);
    }
}

/// Has a thread of its own, because Tokio's timers would start a millisecond's calls all at once.
fn give_turns(start: Instant, rate: f64) {
    for turn in 0_u32.. {
        let due = Duration::from_secs_f64(f64::from(turn) / rate);
        std::thread::sleep(due.saturating_sub(start.elapsed()));
        TURNS.add_permits(1);
    }
}

fn percentile(sorted: &[Duration], percent: usize) -> f64 {
    let latency = sorted.get(sorted.len() * percent / 100);
    latency.map_or(0.0, Duration::as_secs_f64)
}
