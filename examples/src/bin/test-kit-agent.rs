//! The agent that the official test kit, `a2a-tck`, drives: `test-kit-agent [ADDRESS]`.
//!
//! The kit picks a scenario by the start of a message's id. This agent admits everyone and posts
//! webhooks to loopback, so it is for testing only.

use std::sync::Arc;
use std::time::Duration;

use a2akit::auth::{Auth, Authenticator};
use a2akit::{
    AgentCard, AgentResult, AgentSkill, BoxFuture, Caller, Context, Mount, Part, Result,
    SecurityScheme, Server, Turn,
};
use serde_json::json;

/// Twice the time that the kit waits for an event, so that it can subscribe meanwhile.
const LONG_RUN: Duration = Duration::from_secs(4);

async fn play(turn: Turn) -> AgentResult {
    let id = turn.message().message_id.clone();
    let is = |scenario: &str| id.starts_with(scenario);
    if is("tck-message-response") {
        return Ok(turn.reply("Direct message response"));
    }
    let task = turn.start().await?;
    if is("tck-input-required") {
        return Ok(task.ask("What next?"));
    } else if is("tck-reject-task") {
        return Ok(task.reject("rejected"));
    } else if is("test-resubscribe-message-id") {
        tokio::time::sleep(LONG_RUN).await;
    } else if is("tck-stream-artifact-chunked") {
        let mut writer = task.stream_artifact("chunked");
        writer.write("chunk-1 ").await?;
        writer.finish("chunk-2").await?;
    } else if let Some((_, part)) = results().into_iter().find(|(scenario, _)| is(scenario)) {
        task.artifact(part).await?;
    }
    Ok(task.complete_with("Hello from TCK"))
}

/// The scenarios that give one artifact. Where one name starts with another, the longer is first.
fn results() -> [(&'static str, Part); 9] {
    let file = |part: Part| {
        part.with_filename("output.txt")
            .with_media_type("text/plain")
    };
    let data = json!({"key": "value", "count": 42});
    [
        ("tck-artifact-text", "Generated text content".into()),
        (
            "tck-artifact-file-url",
            file(Part::url("https://example.com/output.txt")),
        ),
        ("tck-artifact-file", file(Part::raw("output"))),
        ("tck-artifact-data", Part::data(data)),
        ("tck-stream-001", "Stream hello from TCK".into()),
        ("tck-stream-003", "Stream task lifecycle".into()),
        ("tck-stream-ordering-001", "Ordered output".into()),
        ("tck-stream-artifact-text", "Streamed text content".into()),
        ("tck-stream-artifact-file", file(Part::raw("output"))),
    ]
}

/// The kit asks for the extended card without credentials.
struct Everyone;

impl Authenticator for Everyone {
    fn scheme(&self) -> Result<Option<SecurityScheme>> {
        Ok(None)
    }

    fn authenticate<'a>(&'a self, _: &'a Context) -> BoxFuture<'a, Result<Option<Arc<Caller>>>> {
        Box::pin(async { Ok(Some(Arc::new(Caller::new("test kit")))) })
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:9999".into());
    let card = AgentCard::new("Test kit agent", "Plays the scenarios of the A2A test kit")
        .with_input_modes(["*/*"])
        .with_output_modes(["*/*"])
        .with_skill(AgentSkill::new(
            "scenarios",
            "Does what a message's id says",
        ));
    let agent = Server::builder(card, play)
        .webhooks(a2akit::webhooks::sender_allowing(["127.0.0.1"])?)
        .extended_card(|card, _| card.with_skill(AgentSkill::new("extra", "For known callers")))
        .build()?;
    let mount = Mount::from(agent).auth(Auth::new().scheme("everyone", Everyone));
    // The kit holds the card to 1.0's schema, which has none of 0.3's members.
    let server = a2akit::serve(address, mount).without_v03().bind().await?;
    println!("{}", server.url());
    server.run().await;
    Ok(())
}
