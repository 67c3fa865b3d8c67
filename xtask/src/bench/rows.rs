//! Every row of the benchmark, in the order in which they run.

use bench_harness::{Binding, Filter, Pace, Payload, Work};

use super::row::Goal::{AddsAtMost, Ahead, AtMost, FlatWith, Within};
use super::row::{Against, Cores, Metric, Row, Store, Topology};

/// The rows that take minutes, because they first store a million tasks.
pub(super) const SLOW_GROUP: &str = "million";

const MIB: usize = 1 << 20;
const ECHO: Work = Work::Echo(Payload::Small);
const STORES: [(Store, &str); 2] = [(Store::Sqlite, "sqlite"), (Store::Postgres, "postgres")];

/// Enough tasks for a server to have touched its code and buffers before its memory is measured.
const WARM_UP: usize = 200;

pub(super) fn all() -> Vec<Row> {
    [
        calls(),
        reads(),
        streams(),
        memory(),
        clients(),
        shapes(),
        stores(),
        features(),
        million(),
    ]
    .concat()
}

fn calls() -> Vec<Row> {
    let [jsonrpc, rest, grpc] = Row::new("core/echo", ECHO)
        .against(Against::PeersAndFloor)
        .on_each_binding();
    let echo = [
        jsonrpc.goal(Ahead(3.0)),
        rest.goal(Ahead(3.0)),
        grpc.goal(Ahead(1.6)),
    ];
    let direct_reply = Row::new("core/direct-reply", Work::Ping).goal(Ahead(2.5));
    let file = Row::new("core/file-1mib", Work::Echo(Payload::File(MIB)))
        .against(Against::PeersAndFloor)
        .callers(4)
        .goal(Ahead(2.0));
    [echo, direct_reply.on_each_binding(), file.on_each_binding()].concat()
}

fn reads() -> Vec<Row> {
    let list = |name: String, filter, tasks| {
        let row = Row::new(name, Work::List(filter))
            .callers(4)
            .goal(Ahead(3.0));
        row.setup(|setup| (setup.seed, setup.lift_limits) = (tasks, tasks > 1000))
    };
    let get = Row::new("core/get", Work::Get).setup(|setup| setup.seed = 1000);
    let mut rows = get.goal(Ahead(2.0)).on_each_binding().to_vec();
    rows.extend(list("core/list-1k".into(), Filter::None, 1000).on_each_binding());

    // Filters and the store's size cost the same on every binding, so one stands for all.
    let filters = [
        ("by-context", Filter::Context),
        ("by-status", Filter::Status),
    ];
    rows.extend(filters.map(|(label, filter)| list(format!("core/list-1k/{label}"), filter, 1000)));
    for (label, filter) in [("jsonrpc", Filter::None)].into_iter().chain(filters) {
        let row = list(format!("core/list-100k/{label}"), filter, 100_000);
        rows.push(row.goal(FlatWith(format!("core/list-1k/{label}"))));
    }
    rows
}

fn streams() -> Vec<Row> {
    let flat = || FlatWith("core/chunks-100".into());
    let rows = [
        chunks("core/chunks-100", 100).goal(Ahead(5.0)),
        chunks("core/chunks-1k", 1000).goal(Ahead(5.0)).goal(flat()),
        chunks("core/chunks-100k", 100_000)
            .goal(Ahead(5.0))
            .goal(flat()),
        Row::new("core/lone-chunk", Work::LoneChunk)
            .callers(1)
            .metric(Metric::MedianLatency)
            .goal(AtMost(1.0)),
        Row::new("core/subscribers-200", Work::Subscribe)
            .callers(200)
            .goal(Ahead(1.0)),
    ];
    rows.into_iter().flat_map(Row::on_each_binding).collect()
}

fn memory() -> Vec<Row> {
    let peak = |size: usize| {
        Row::new(
            format!("memory/file-{}mib", size / MIB),
            Work::Echo(Payload::File(size)),
        )
        .callers(1)
        .metric(Metric::PeakOver(size))
        .setup(|setup| (setup.seed, setup.lift_limits) = (WARM_UP, size > MIB))
        .goal(AtMost(4.0))
    };
    let stored = Row::new("memory/stored-task", Work::Seed(50_000))
        .metric(Metric::Growth)
        .setup(|setup| (setup.seed, setup.lift_limits) = (WARM_UP, true))
        .goal(AtMost(1.0));
    let rows = [
        peak(MIB),
        peak(10 * MIB),
        idle_streams("memory/idle-stream").goal(AtMost(19.0)),
    ];
    rows.into_iter()
        .flat_map(Row::on_each_binding)
        .chain([stored])
        .collect()
}

fn clients() -> Vec<Row> {
    let rows = [
        Row::new("client/echo", ECHO).callers(16),
        Row::new("client/chunks-1k", Work::Stream(1000, Pace::Burst)).callers(4),
    ];
    let rows = rows.map(|row| row.against(Against::Clients).goal(Ahead(2.0)));
    rows.into_iter().flat_map(Row::on_each_binding).collect()
}

/// Work that nothing was tuned on, through the server and through the client.
fn shapes() -> Vec<Row> {
    let shapes = [
        ("data", Work::Echo(Payload::Data)),
        ("metadata", Work::Echo(Payload::Metadata)),
        ("non-ascii", Work::Echo(Payload::NonAscii)),
        ("turns-200", Work::Conversation(200)),
        ("artifacts-1k", Work::Artifacts(1000)),
        ("yielding-1k", Work::Stream(1000, Pace::Yielding)),
    ];
    let server = shapes.map(|(name, work)| Row::new(format!("shapes/{name}"), work).callers(2));
    let load = [
        Row::new("shapes/connections-1k", ECHO).callers(1000),
        Row::new("shapes/two-threads", ECHO).setup(|setup| setup.cores = Cores::Both),
    ];
    let client = shapes.map(|(name, work)| {
        Row::new(format!("shapes/client/{name}"), work)
            .callers(2)
            .against(Against::Clients)
    });
    let multiplexed = Row {
        binding: Binding::Grpc,
        callers_per_connection: 32,
        ..Row::new("shapes/multiplexed/grpc", ECHO).against(Against::PeersAndFloor)
    };
    let rows = server
        .into_iter()
        .chain(load)
        .chain(client)
        .flat_map(Row::on_each_binding);
    rows.chain([multiplexed])
        .map(|row| row.goal(Ahead(1.0)))
        .collect()
}

fn stores() -> Vec<Row> {
    let durable = STORES.into_iter().flat_map(|(store, label)| {
        let name = |work| format!("stores/{label}/{work}");
        let rows = [
            Row::new(name("echo"), ECHO).goal(Ahead(2.0)),
            chunks(name("chunks-1k"), 1000).callers(1).goal(Ahead(10.0)),
            chunks(name("chunks-100k"), 100_000).goal(FlatWith(name("chunks-1k"))),
        ];
        rows.map(|row| {
            row.metric(Metric::Throughput)
                .setup(|setup| setup.store = store)
        })
    });
    let replicas = Row::new("stores/postgres/replica-lag", Work::ReplicaLag)
        .callers(2)
        .against(Against::Nothing)
        .metric(Metric::P99Latency)
        .setup(|setup| (setup.store, setup.topology) = (Store::Postgres, Topology::Replicas))
        .goal(AtMost(20.0));
    durable.chain([replicas]).collect()
}

fn features() -> Vec<Row> {
    let proxied = |row: Row| {
        row.against(Against::Direct)
            .setup(|s| s.topology = Topology::Proxied)
    };
    let latency = Row::new("features/proxy/half-load", ECHO).metric(Metric::P99Latency);
    let old_version = Row::new("features/version-0.3", ECHO).against(Against::Version10);
    vec![
        Row::new("features/api-key", ECHO)
            .setup(|setup| setup.api_key = true)
            .goal(Ahead(2.0)),
        Row::new("features/webhook", Work::Webhook)
            .setup(|s| s.webhooks = true)
            .goal(Ahead(2.0)),
        Row::new("features/verify-card", Work::VerifyCard)
            .against(Against::Clients)
            .goal(Ahead(1.0)),
        Row {
            binding: Binding::JsonRpc03,
            ..old_version
        }
        .goal(Within(1.3)),
        proxied(Row::new("features/proxy/echo", ECHO)).goal(Within(2.5)),
        proxied(Row {
            half_load: true,
            ..latency
        })
        .goal(AddsAtMost(1.0)),
        proxied(idle_streams("features/proxy/idle-stream")),
        Row {
            binding: Binding::Mcp,
            ..Row::new("features/mcp/echo", ECHO).against(Against::Direct)
        }
        .setup(|setup| setup.topology = Topology::Bridged),
    ]
}

/// Reads from a durable store of a million tasks, beside the same reads from a small one.
fn million() -> Vec<Row> {
    let reads = [
        ("get", Work::Get),
        ("list", Work::List(Filter::None)),
        ("list-by-context", Work::List(Filter::Context)),
        ("list-by-status", Work::List(Filter::Status)),
    ];
    let rows = STORES.into_iter().flat_map(|(store, label)| {
        let name = |read, size| format!("{SLOW_GROUP}/{label}/{read}-{size}");
        let row = |name, work, tasks| {
            let row = Row::new(name, work).callers(4).metric(Metric::Throughput);
            row.against(Against::Nothing)
                .setup(|setup| (setup.store, setup.seed) = (store, tasks))
        };
        let small = reads.map(|(read, work)| row(name(read, "1k"), work, 1000));
        let large = reads.map(|(read, work)| {
            row(name(read, "1m"), work, 1_000_000).goal(FlatWith(name(read, "1k")))
        });
        [small, large].concat()
    });
    rows.collect()
}

/// Streams of `count` chunks that the agent makes as fast as it can.
fn chunks(name: impl Into<String>, count: usize) -> Row {
    let long = count > 1000;
    Row::new(name, Work::Stream(count, Pace::Burst))
        .callers(if long { 1 } else { 4 })
        .setup(|setup| (setup.lift_limits, setup.burst) = (long, long.then_some(count)))
}

fn idle_streams(name: &str) -> Row {
    Row::new(name, Work::IdleStreams)
        .callers(5000)
        .metric(Metric::Growth)
        .setup(|setup| (setup.seed, setup.lift_limits) = (WARM_UP, true))
}
