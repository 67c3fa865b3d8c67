//! The smallest agent: `hello-agent [ADDRESS]`.

use a2akit::{AgentCard, AgentResult, Server, Turn};

async fn greet(turn: Turn) -> AgentResult {
    let greeting = format!("Hello, {}!", turn.text());
    let task = turn.start().await?;
    task.artifact(greeting).await?;
    Ok(task.complete())
}

#[tokio::main]
async fn main() -> a2akit::Result<()> {
    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:8080".into());
    let agent = Server::builder(AgentCard::new("Greeter", "Says hello"), greet).build()?;
    let server = a2akit::serve(address, agent).bind().await?;
    println!("{}", server.url());
    server.run().await;
    Ok(())
}
