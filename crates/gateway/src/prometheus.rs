//! Metrics in the Prometheus text format.

use std::sync::OnceLock;

use a2akit::Result;
use metrics::{describe_counter, describe_gauge};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};

use crate::misconfigured;

/// In seconds: from a read of a task nearby to a long turn.
const BUCKETS: [f64; 12] = [
    0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 2.5, 10.0, 60.0, 300.0,
];

/// The process's metrics, for [`GatewayBuilder::metrics`](crate::GatewayBuilder::metrics).
#[derive(Clone, Debug)]
pub struct Prometheus(PrometheusHandle);

impl Prometheus {
    /// Becomes the process's [`metrics`] recorder, unless it already is. Call it before a gateway
    /// starts.
    pub fn install() -> Result<Self> {
        static INSTALLED: OnceLock<Result<Prometheus>> = OnceLock::new();
        let install = || {
            let handle = (PrometheusBuilder::new().set_buckets(&BUCKETS))
                .and_then(PrometheusBuilder::install_recorder)
                .map_err(|cause| misconfigured(format!("cannot record metrics: {cause}")))?;
            describe();
            Ok(Self(handle))
        };
        INSTALLED.get_or_init(install).clone()
    }

    pub(crate) fn render(&self) -> String {
        self.0.render()
    }

    pub(crate) fn tidy(&self) {
        self.0.run_upkeep();
    }
}

fn describe() {
    describe_gauge!("a2a_gateway_agent_admitted", "1 while the agent is served");
    describe_counter!("a2a_gateway_card_checks_total", "Checks of agents' cards");
    describe_counter!(
        "a2a_gateway_upstream_failures_total",
        "Calls and streams that failed between the gateway and an agent"
    );
    describe_gauge!(
        "a2a_gateway_followed_tasks",
        "Tasks that this process follows for their webhooks"
    );
}
