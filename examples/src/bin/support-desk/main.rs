//! Support desk: `cargo run -p a2akit-examples --bin support-desk`.
//!
//! A triage agent reads orders from an MCP server, and delegates a refund to a billing agent, which
//! waits for a manager's approval. One trace id runs through all of it. The MCP server runs as a
//! child process: `support-desk orders`.

mod billing;
mod orders;
mod triage;

use std::future::ready;

use a2akit::{AgentCard, BoxError, Lineage, Server, ServerBuilder};

use crate::billing::{Approvals, Billing};
use crate::orders::Orders;
use crate::triage::Triage;

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    if std::env::args().nth(1).is_some_and(|role| role == "orders") {
        return orders::serve().await;
    }
    let approvals = Approvals::default();
    let billing = Billing {
        approvals: approvals.clone(),
    };
    let card = AgentCard::new("Billing", "Makes refunds")
        .with_input_modes(["text/plain", "application/json"]);
    let billing = start(Server::builder(card, billing)).await?;

    let triage = Triage {
        orders: Orders::start().await?,
        billing,
    };
    let triage = Server::builder(AgentCard::new("Triage", "Handles complaints"), triage);
    let desk = a2akit::connect(start(triage.delegates(a2akit::connector())).await?).await?;

    let complaint = "Order 1042 arrived broken. I would like my money back.";
    let mut reminders = 0;
    let conversation = async {
        say("Customer", complaint);
        let case = desk.delegate(complaint).on_authorization(|task| {
            say("Triage", &task.status.message.unwrap_or_default().text());
            reminders += 1;
            let words = if reminders == 1 {
                "Consider it approved."
            } else {
                // The manager acts in billing's own system, and not through the conversation.
                say("Manager", "Approves the refund for order 1042.");
                approvals.grant(1042);
                "Please look again."
            };
            say("Customer", words);
            ready(Ok(words.into()))
        });
        say("Triage", &case.await?.text());
        Ok(())
    };
    // With the `otel` feature, the caller's current span would start the trace instead.
    Lineage::new_trace().scope(conversation).await
}

/// Prints a line of the story, with the trace that the speaker finds itself in.
fn say(speaker: &str, words: &str) {
    let trace = Lineage::current().trace_id().map(|id| id.to_string());
    println!("[{}] {speaker}: {words}", trace.unwrap_or_default());
}

/// Serves an agent on a free port until the program ends, and gives its URL.
async fn start(agent: ServerBuilder) -> a2akit::Result<String> {
    let serving = a2akit::serve("127.0.0.1:0", agent.build()?);
    let server = serving
        .shutdown_on(std::future::pending::<()>())
        .bind()
        .await?;
    let url = server.url();
    tokio::spawn(server.run());
    Ok(url)
}
