//! The metrics, and the one place that hands them to the `metrics` crate.

use std::sync::Arc;
use std::time::Instant;

use a2akit_core::Result;

macro_rules! metrics {
    ($($variant:ident: $kind:ident, $name:literal, $help:literal;)*) => {
        #[derive(Clone, Copy)]
        pub(crate) enum Metric {
            $($variant,)*
        }

        #[cfg(feature = "metrics")]
        fn describe() {
            $(metrics::$kind!($name, $help);)*
        }

        #[cfg(feature = "metrics")]
        fn name(metric: Metric) -> &'static str {
            match metric { $(Metric::$variant => $name,)* }
        }
    };
}

metrics! {
    Requests: describe_counter, "a2a_requests_total", "Calls answered";
    RequestTime: describe_histogram, "a2a_request_duration_seconds", "Time to a call's answer, or to the start of its stream";
    ActiveTurns: describe_gauge, "a2a_turns_active", "Turns running in this process";
    Turns: describe_counter, "a2a_turns_total", "Turns ended";
    TurnTime: describe_histogram, "a2a_turn_duration_seconds", "Time that a turn ran";
    ActiveStreams: describe_gauge, "a2a_streams_active", "Streams open";
    StreamEvents: describe_counter, "a2a_stream_events_total", "Events sent on streams";
    Posts: describe_counter, "a2a_webhook_posts_total", "Attempts to post to a webhook";
    PostTime: describe_histogram, "a2a_webhook_post_duration_seconds", "Time that a post took";
    DroppedBacklogs: describe_counter, "a2a_webhook_backlogs_dropped_total", "Times that a webhook's undelivered events were given up";
    StoreOperations: describe_counter, "a2a_store_operations_total", "Calls to the store";
    StoreTime: describe_histogram, "a2a_store_operation_duration_seconds", "Time that a call to the store took";
}

/// Values are static, so no caller can add to a metric's series.
type Labels<'a> = &'a [(&'static str, &'static str)];

/// One agent's metrics. Each has the agent's name as a label.
#[derive(Clone, Debug)]
pub struct Meter {
    agent: Arc<str>,
}

/// Counts and times one piece of work when dropped, whether or not it was finished.
pub(super) struct Stopwatch {
    meter: Meter,
    count: Metric,
    time: Metric,
    operation: Option<&'static str>,
    outcome: &'static str,
    began: Instant,
}

impl Meter {
    /// The metrics of the agent with this name.
    pub fn new(agent: &str) -> Self {
        #[cfg(feature = "metrics")]
        describe();
        Self {
            agent: agent.into(),
        }
    }

    pub(super) fn agent(&self) -> &str {
        &self.agent
    }

    /// `None` if nothing is recording.
    pub(super) fn start(
        &self,
        count: Metric,
        time: Metric,
        operation: Option<&'static str>,
    ) -> Option<Stopwatch> {
        is_recording().then(|| Stopwatch {
            meter: self.clone(),
            count,
            time,
            operation,
            outcome: "ABANDONED",
            began: Instant::now(),
        })
    }

    pub(crate) fn count(&self, metric: Metric, labels: Labels<'_>) {
        self.counter(metric, labels)();
    }
}

impl Stopwatch {
    pub(super) fn meter(&self) -> &Meter {
        &self.meter
    }

    pub(super) fn end_as(&mut self, outcome: &'static str) {
        self.outcome = outcome;
    }

    pub(super) fn note<T>(&mut self, result: &Result<T>) {
        self.outcome = (result.as_ref()).map_or_else(|error| error.kind().reason(), |_| "OK");
    }
}

impl Drop for Stopwatch {
    fn drop(&mut self) {
        let operation = self.operation.map(|operation| ("operation", operation));
        let labels: Vec<_> = (operation.into_iter().chain([("outcome", self.outcome)])).collect();
        self.meter.count(self.count, &labels);
        self.meter.time(self.time, operation.as_slice(), self.began);
    }
}

std::cfg_select! {
    feature = "metrics" => {
        /// The crate cannot be asked whether a recorder is installed, but its stand-in has no size.
        pub(super) fn is_recording() -> bool {
            metrics::with_recorder(|recorder| size_of_val(recorder) > 0)
        }

        impl Meter {
            /// Looks a counter up once, for many increments.
            pub(super) fn counter(
                &self,
                metric: Metric,
                labels: Labels<'_>,
            ) -> impl Fn() + Send + Unpin + use<> {
                let counter = metrics::counter!(name(metric), self.labels(labels));
                move || counter.increment(1)
            }

            pub(super) fn shift(&self, metric: Metric, by: f64) {
                metrics::gauge!(name(metric), self.labels(&[])).increment(by);
            }

            fn time(&self, metric: Metric, labels: Labels<'_>, began: Instant) {
                metrics::histogram!(name(metric), self.labels(labels)).record(began.elapsed());
            }

            fn labels(&self, others: Labels<'_>) -> Vec<metrics::Label> {
                let others = others.iter().map(|(key, value)| metrics::Label::new(*key, *value));
                let agent = metrics::Label::new("agent", self.agent.clone());
                [agent].into_iter().chain(others).collect()
            }
        }
    }
    _ => {
        pub(super) fn is_recording() -> bool {
            false
        }

        impl Meter {
            pub(super) fn counter(
                &self,
                _: Metric,
                _: Labels<'_>,
            ) -> impl Fn() + Send + Unpin + use<> {
                || {}
            }

            pub(super) fn shift(&self, _: Metric, _: f64) {}

            fn time(&self, _: Metric, _: Labels<'_>, _: Instant) {}
        }
    }
}
