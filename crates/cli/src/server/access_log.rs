//! A gateway's access log on stdout.

use std::io::Write;
use std::sync::Once;

use a2akit_gateway::GatewayBuilder;

use crate::output::spool::Spool;

/// Has the gateway log its calls, if there is a spool for them.
pub(super) fn add(gateway: GatewayBuilder, spool: Option<&Spool>) -> GatewayBuilder {
    let Some(writer) = spool.map(Spool::writer) else {
        return gateway;
    };
    let (lost, warned) = (writer.error_counter(), Once::new());
    gateway.access_log(move |access| {
        let _ = writer.clone().write_all(format!("{access}\n").as_bytes());
        if lost.dropped_lines() > 0 {
            warned.call_once(|| tracing::warn!("stdout is too slow: the access log has gaps"));
        }
    })
}

pub(super) fn spool() -> Spool {
    Spool::new(std::io::stdout())
}
