//! Runs a row's contestants in turn.

use anyhow::Result;
use bench_harness::{Job, Sample, Work};

use super::contestant::{Contestant, Role};
use super::deployment::Deployment;
use super::programs;
use super::row::{Metric, Row};
use super::score::{Entry, Score};

/// Thousands of calls, and yet short enough for a hundred rows.
const ROUND_SECONDS: f64 = 0.25;

/// A peer that costs this many times the best peer's figure is not measured again.
const FAR_BEHIND: f64 = 3.0;

pub(super) struct Runner {
    rounds: usize,
    /// Servers stay up while rows only read from them, because storing tasks is slow.
    running: Vec<Deployment>,
}

impl Runner {
    pub(super) fn new(rounds: usize) -> Self {
        Self {
            rounds,
            running: Vec::new(),
        }
    }

    pub(super) fn run(&mut self, row: Row, contestants: Vec<Contestant>) -> Score {
        let only_reads = matches!(row.work, Work::Get | Work::List(_));
        self.running.retain(|running| {
            only_reads
                && contestants
                    .iter()
                    .any(|contestant| contestant.server == Some(running.server))
        });
        let entries = contestants
            .iter()
            .map(|contestant| Entry::new(contestant, row.metric));
        let mut score = Score {
            entries: entries.collect(),
            row,
        };
        let rounds = if score.row.metric.is_memory() {
            1
        } else {
            self.rounds
        };
        let mut rate = None;
        for _ in 0..rounds {
            for (index, contestant) in contestants.iter().enumerate() {
                if !is_worth_a_round(&score, &score.entries[index]) {
                    continue;
                }
                match self.round(&score.row, contestant, &mut rate) {
                    Ok(sample) => score.entries[index].samples.push(sample),
                    Err(error) => {
                        score.entries[index].failure = Some(format!("{error:#}"));
                        // It may still be busy, on the core that the next contestant needs.
                        self.running
                            .retain(|running| Some(running.server) != contestant.server);
                    }
                }
            }
        }
        score
    }

    /// The first round of a row at half load finds the `rate` that all its rounds use.
    fn round(
        &mut self,
        row: &Row,
        contestant: &Contestant,
        rate: &mut Option<f64>,
    ) -> Result<Sample> {
        let mut job = Job::new(row.work, contestant.binding);
        job.callers = row.callers;
        job.callers_per_connection = row.callers_per_connection;
        if row.metric.is_memory() {
            job.patience *= 5.0;
        } else {
            job.seconds = ROUND_SECONDS;
        }
        if let Some(server) = contestant.server {
            match self.running.iter().find(|running| running.server == server) {
                Some(running) => running.direct(&mut job),
                None => self
                    .running
                    .push_mut(Deployment::start(server)?)
                    .direct(&mut job),
            }
        }
        if contestant.client.is_some() {
            job.pid = None;
        }
        if row.half_load && rate.is_none() {
            *rate = Some(Metric::Throughput.of(&programs::run_job(None, &job)?) / 2.0);
        }
        job.rate = *rate;
        programs::run_job(contestant.client, &job)
    }
}

fn is_worth_a_round(score: &Score, entry: &Entry) -> bool {
    let best = score.best_rival().and_then(Entry::cost);
    let far_behind = entry
        .cost()
        .zip(best)
        .is_some_and(|(cost, best)| cost > FAR_BEHIND * best);
    entry.failure.is_none() && !(entry.role == Role::Peer && far_behind)
}
