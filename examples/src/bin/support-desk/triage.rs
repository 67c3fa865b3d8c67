//! The agent that customers talk to: MCP to its tools, A2A to the other agent.

use a2akit::{Agent, AgentResult, Json, Part, Turn};

use crate::billing::Refund;
use crate::orders::Orders;
use crate::say;

pub(crate) struct Triage {
    pub(crate) orders: Orders,
    /// The URL of the billing agent.
    pub(crate) billing: String,
}

impl Agent for Triage {
    async fn run(&self, turn: Turn) -> AgentResult {
        if turn.answers_delegate() {
            let (task, reply) = turn.answer_delegate().await?;
            return task.relay(reply).await;
        }
        // A model call goes here: what does the customer want, and for which order?
        let number = (turn.text().split_whitespace()).find_map(|word| word.parse().ok());
        let Some(number) = number else {
            return Ok(turn.reply("Please write again with your order's number."));
        };
        let task = turn.start().await?;
        let Some(order) = self.orders.find(number).await? else {
            return Ok(task.reject(format!("There is no order {number}.")));
        };
        say(
            "Triage",
            &format!(
                "Order {number} is {}, at {} EUR. Over to billing.",
                order.item, order.eur
            ),
        );
        let refund = Refund {
            order: number,
            eur: order.eur,
        };
        let reply = task
            .delegate(&self.billing, Part::data(Json::new(&refund)?))
            .await?;
        task.relay(reply).await
    }
}
