//! The agent that makes refunds. In production, `Mount::auth` would let only triage call it.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use a2akit::{Agent, AgentResult, Json, Part, Turn};
use serde::{Deserialize, Serialize};

use crate::say;

const UNATTENDED_LIMIT_EUR: u32 = 100;

#[derive(Serialize, Deserialize)]
pub(crate) struct Refund {
    pub(crate) order: u32,
    pub(crate) eur: u32,
}

/// The orders whose refunds a manager has approved. Nothing that a caller says can add to them.
#[derive(Clone, Default)]
pub(crate) struct Approvals(Arc<Mutex<HashSet<u32>>>);

impl Approvals {
    pub(crate) fn grant(&self, order: u32) {
        self.0.lock().expect("no holder panics").insert(order);
    }

    /// An approval is good for one refund.
    fn take(&self, order: u32) -> bool {
        self.0.lock().expect("no holder panics").remove(&order)
    }
}

pub(crate) struct Billing {
    pub(crate) approvals: Approvals,
}

impl Agent for Billing {
    async fn run(&self, turn: Turn) -> AgentResult {
        let data = turn.message().parts.iter().find_map(Part::as_data);
        let asked = data.map(Json::parse::<Refund>).and_then(Result::ok);
        let refund = turn.checkpoint()?.or(asked);
        let task = turn.start().await?;
        let Some(refund @ Refund { order, eur }) = refund else {
            return Ok(task.reject("Send the refund as data: order and eur."));
        };
        if eur > UNATTENDED_LIMIT_EUR && !self.approvals.take(order) {
            say(
                "Billing",
                &format!("No approval is on file for order {order}."),
            );
            let request = format!("A manager must approve a refund of {eur} EUR.");
            return task.need_auth(request).remember(&refund);
        }
        say("Billing", &format!("Refunding order {order}."));
        task.artifact(format!(
            "{eur} EUR is on its way back. Confirmation R-{order}."
        ))
        .await?;
        Ok(task.complete())
    }
}
