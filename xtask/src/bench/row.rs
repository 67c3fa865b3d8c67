//! How a row of the benchmark is described.

use bench_harness::{Binding, Sample, Work};

/// One kind of work, measured for a2akit and for what it is compared with.
#[derive(Clone)]
pub(super) struct Row {
    /// Such as `core/echo/grpc`. The first segment is the row's group.
    pub(super) name: String,
    pub(super) work: Work,
    pub(super) binding: Binding,
    pub(super) setup: Setup,
    pub(super) against: Against,
    pub(super) metric: Metric,
    pub(super) goals: Vec<Goal>,
    pub(super) callers: usize,
    pub(super) callers_per_connection: usize,
    /// Send at half the rate that a2akit can take, instead of as fast as replies come.
    pub(super) half_load: bool,
}

/// How a row's servers are started.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Setup {
    pub(super) store: Store,
    pub(super) topology: Topology,
    pub(super) cores: Cores,
    /// How many tasks are stored before the first round.
    pub(super) seed: usize,
    pub(super) api_key: bool,
    pub(super) webhooks: bool,
    /// The row needs more tasks, streams, parts or bytes than a peer allows by default.
    pub(super) lift_limits: bool,
    /// A peer's queue must hold this many events, or it cuts the stream.
    pub(super) burst: Option<usize>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Store {
    #[default]
    Memory,
    Sqlite,
    Postgres,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Topology {
    #[default]
    Single,
    /// Two servers on one store.
    Replicas,
    /// A gateway, which is what is measured, with its agent on the load's core.
    Proxied,
    /// The same with the MCP bridge.
    Bridged,
}

/// Where a process runs.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Cores {
    #[default]
    Measured,
    Load,
    Both,
}

/// What a2akit is compared with.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Against {
    /// The other libraries' servers.
    Peers,
    /// The same, with a bare server for scale.
    PeersAndFloor,
    /// The other libraries' clients, all calling a2akit's server.
    Clients,
    /// The same call to a2akit in protocol version 1.0.
    Version10,
    /// The same call to a2akit without the gateway or the bridge.
    Direct,
    Nothing,
}

/// The figure by which a row is judged.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Metric {
    Cpu,
    Throughput,
    MedianLatency,
    P99Latency,
    /// Resident memory gained, for each unit.
    Growth,
    /// The most resident memory gained, as a multiple of this many bytes.
    PeakOver(usize),
}

/// What a2akit is meant to reach.
#[derive(Clone)]
pub(super) enum Goal {
    /// This many times better than the best rival.
    Ahead(f64),
    /// At most this many times the rival's cost.
    Within(f64),
    /// At most this figure.
    AtMost(f64),
    /// At most this much above the rival's figure.
    AddsAtMost(f64),
    /// About the cost of the row of this name, which does a smaller job.
    FlatWith(String),
}

impl Row {
    /// A row that compares the servers' CPU time.
    pub(super) fn new(name: impl Into<String>, work: Work) -> Self {
        Self {
            name: name.into(),
            work,
            binding: Binding::JsonRpc,
            setup: Setup::default(),
            against: Against::Peers,
            metric: Metric::Cpu,
            goals: Vec::new(),
            callers: 32,
            callers_per_connection: 1,
            half_load: false,
        }
    }

    pub(super) fn on_each_binding(self) -> [Self; 3] {
        let bindings = [
            (Binding::JsonRpc, "jsonrpc"),
            (Binding::Rest, "rest"),
            (Binding::Grpc, "grpc"),
        ];
        bindings.map(|(binding, label)| {
            let mut row = Self {
                binding,
                name: format!("{}/{label}", self.name),
                ..self.clone()
            };
            for goal in &mut row.goals {
                if let Goal::FlatWith(name) = goal {
                    *name = format!("{name}/{label}");
                }
            }
            row
        })
    }

    pub(super) fn against(self, against: Against) -> Self {
        Self { against, ..self }
    }

    pub(super) fn metric(self, metric: Metric) -> Self {
        Self { metric, ..self }
    }

    pub(super) fn callers(self, callers: usize) -> Self {
        Self { callers, ..self }
    }

    pub(super) fn goal(mut self, goal: Goal) -> Self {
        self.goals.push(goal);
        self
    }

    pub(super) fn setup(mut self, change: impl FnOnce(&mut Setup)) -> Self {
        change(&mut self.setup);
        self
    }

    pub(super) fn group(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    /// What one unit of the row's work is.
    pub(super) fn unit(&self) -> &'static str {
        match self.work {
            Work::Echo(_) | Work::Webhook | Work::Seed(_) => "task",
            Work::Ping | Work::Get => "call",
            Work::List(_) => "page",
            Work::Stream(..) | Work::LoneChunk | Work::ReplicaLag => "chunk",
            Work::Subscribe => "event",
            Work::Artifacts(_) => "artifact",
            Work::Conversation(_) => "turn",
            Work::IdleStreams => "stream",
            Work::VerifyCard => "card",
        }
    }

    /// What the row's figures count.
    pub(super) fn caption(&self) -> String {
        let unit = self.unit();
        match self.metric {
            Metric::Cpu => format!("CPU µs/{unit}"),
            Metric::Throughput => format!("{unit}s/s"),
            Metric::MedianLatency => "median ms".into(),
            Metric::P99Latency => "p99 ms".into(),
            Metric::Growth => format!("KiB/{unit}"),
            Metric::PeakOver(_) => "peak × payload".into(),
        }
    }
}

impl Metric {
    /// The sample's figure, in the unit that [`Row::caption`] names.
    pub(super) fn of(self, sample: &Sample) -> f64 {
        let units = sample.units as f64;
        let gained = |bytes: u64| bytes.saturating_sub(sample.resident_before) as f64;
        match self {
            Self::Cpu => sample.cpu_seconds * 1e6 / units,
            Self::Throughput => units / sample.seconds,
            Self::MedianLatency => sample.p50_seconds * 1e3,
            Self::P99Latency => sample.p99_seconds * 1e3,
            Self::Growth => gained(sample.resident_after) / 1024.0 / units,
            Self::PeakOver(size) => gained(sample.resident_peak) / size as f64,
        }
    }

    /// The figure, turned so that less is better.
    pub(super) fn cost(self, sample: &Sample) -> f64 {
        match self {
            Self::Throughput => self.of(sample).recip(),
            _ => self.of(sample),
        }
    }

    /// Memory can be measured only once in a process, and repeats closely anyway.
    pub(super) fn is_memory(self) -> bool {
        matches!(self, Self::Growth | Self::PeakOver(_))
    }
}
