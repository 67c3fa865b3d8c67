//! Clinic scheduling: the agent offers two slots in the middle of a task, the caller picks one, and
//! the outcome is structured data. The same agent is then used from an MCP host.
//!
//! `cargo run -p a2akit-examples --bin clinic`

mod agent;
mod host;

use a2akit::client::Answer;
use a2akit::mcp::Bridge;
use a2akit::{BoxError, Client, SendMessageResponse, Server, Task};
use rmcp::ServiceExt;

use agent::Appointment;

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let clinic = Server::builder(agent::card(), agent::agent()).build()?;
    let serve = a2akit::serve("127.0.0.1:0", clinic).shutdown_on(std::future::pending::<()>());
    let bound = serve.bind().await?;
    let url = bound.url().to_owned();
    tokio::spawn(bound.run());
    let clinic = a2akit::connect(url).await?;

    println!("Over A2A");
    book(&clinic).await?;

    println!("From an MCP host");
    // This pipe stands for stdio: a real host would start `a2akit mcp -a URL`.
    let (host_end, bridge_end) = tokio::io::duplex(4096);
    let bridge = Bridge::new([clinic])?;
    tokio::spawn(async { bridge.serve(bridge_end).await.ok()?.waiting().await.ok() });
    host::book(host_end).await
}

async fn book(clinic: &Client) -> Result<(), BoxError> {
    println!("  Patient: I need a check-up");
    let job = clinic.delegate("I need a check-up").on_question(choose);
    let SendMessageResponse::Task(task) = job.await? else {
        return Err("the clinic replied without a task".into());
    };
    let mut parts = task.artifacts.iter().flat_map(|artifact| &artifact.parts);
    let data = parts
        .find_map(|part| part.as_data())
        .ok_or("nothing was booked")?;
    let Appointment { slot, reason } = data.parse()?;
    println!(
        "  Booked {} in room {}, for {reason:?}",
        slot.time, slot.room
    );
    Ok(())
}

// A model call goes here: which slot fits the patient's diary?
async fn choose(task: Task) -> a2akit::Result<Answer> {
    println!(
        "  Clinic: {}",
        task.status.message.unwrap_or_default().text()
    );
    println!("  Patient: 2");
    Ok("2".into())
}
