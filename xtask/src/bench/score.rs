//! What a row measured, and whether that meets its goals.

use bench_harness::Sample;

use super::contestant::{Contestant, Role};
use super::row::{Goal, Metric, Row};

/// A cost is flat if it grows by no more than this over a job a thousand times the size.
const FLAT: f64 = 1.5;

pub(super) struct Score {
    pub(super) row: Row,
    pub(super) entries: Vec<Entry>,
}

/// One contestant's rounds.
pub(super) struct Entry {
    pub(super) label: &'static str,
    pub(super) role: Role,
    pub(super) samples: Vec<Sample>,
    /// Why the last round failed. The earlier ones still count for a peer, in its favour.
    pub(super) failure: Option<String>,
    metric: Metric,
}

impl Score {
    pub(super) fn ours(&self) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.role == Role::Ours)
    }

    pub(super) fn ours_failed(&self) -> bool {
        let mut ours = self
            .entries
            .iter()
            .filter(|entry| matches!(entry.role, Role::Ours | Role::Baseline));
        ours.any(|entry| entry.failure.is_some())
    }

    pub(super) fn best_rival(&self) -> Option<&Entry> {
        let rivals = self
            .entries
            .iter()
            .filter(|entry| matches!(entry.role, Role::Peer | Role::Baseline));
        let costs = rivals.filter_map(|entry| Some((entry.cost()?, entry)));
        costs
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, entry)| entry)
    }

    /// How many times better a2akit is than its best rival.
    pub(super) fn lead(&self) -> Option<f64> {
        Some(self.best_rival()?.cost()? / self.ours()?.cost()?)
    }

    /// Whether the goal is met, if this run measured what it takes to say.
    pub(super) fn meets(&self, goal: &Goal, run: &[Self]) -> Option<bool> {
        let ours = self.ours()?;
        if ours.failure.is_some() {
            return Some(false);
        }
        Some(match goal {
            Goal::Ahead(times) => self.lead()? >= *times,
            Goal::Within(times) => self.lead()?.recip() <= *times,
            Goal::AtMost(figure) => ours.figure()? <= *figure,
            Goal::AddsAtMost(figure) => ours.figure()? - self.best_rival()?.figure()? <= *figure,
            Goal::FlatWith(name) => {
                let smaller = run.iter().find(|score| score.row.name == *name)?;
                ours.cost()? <= FLAT * smaller.ours()?.cost()?
            }
        })
    }
}

impl Entry {
    pub(super) fn new(contestant: &Contestant, metric: Metric) -> Self {
        Self {
            label: contestant.label,
            role: contestant.role,
            samples: Vec::new(),
            failure: None,
            metric,
        }
    }

    /// The round with the median cost.
    pub(super) fn median(&self) -> Option<&Sample> {
        if self.failure.is_some() && self.role != Role::Peer {
            return None;
        }
        let mut samples: Vec<_> = self.samples.iter().collect();
        samples.sort_by(|a, b| self.metric.cost(a).total_cmp(&self.metric.cost(b)));
        samples.get(samples.len().saturating_sub(1) / 2).copied()
    }

    pub(super) fn figure(&self) -> Option<f64> {
        self.median().map(|sample| self.metric.of(sample))
    }

    pub(super) fn cost(&self) -> Option<f64> {
        self.median().map(|sample| self.metric.cost(sample))
    }
}
