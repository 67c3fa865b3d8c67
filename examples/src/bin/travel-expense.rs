//! Travel and expense policy: `cargo run -p a2akit-examples --bin travel-expense`.
//!
//! A travel agent knows some addresses and one public key. It looks for an agent that has the skill
//! to check an expense and a card that the finance department signed, and delegates to it.

use a2akit::client::Connector;
use a2akit::jws::{Algorithm, Publisher, SigningKey, TrustStore, Trusting};
use a2akit::{
    Agent, AgentCard, AgentResult, AgentSkill, BoxError, Json, Mount, Origins, Part, Server, Turn,
};
use serde::{Deserialize, Serialize};

const SKILL: &str = "check-expense";
const NIGHTLY_LIMIT_EUR: u32 = 180;

#[derive(Serialize, Deserialize)]
struct Stay {
    city: String,
    eur_per_night: u32,
}

/// The finance department's agent. It asks for a reason if a stay is over the limit.
async fn policy(turn: Turn) -> AgentResult {
    if let Some(stay) = turn.checkpoint::<Stay>()? {
        // A model call goes here: is the reason good enough?
        let is_justified = turn.text().contains("conference");
        let task = turn.start().await?;
        if !is_justified {
            return Ok(task.reject("That is not a reason that the policy accepts."));
        }
        let verdict = format!("{} is approved as an exception.", stay.city);
        task.artifact(verdict).await?;
        return Ok(task.complete());
    }
    let data = turn.message().parts.iter().find_map(Part::as_data);
    let stay = data.map(Json::parse::<Stay>);
    let task = turn.start().await?;
    let Some(Ok(stay)) = stay else {
        return Ok(task.reject("Send the stay as data: city and eur_per_night."));
    };
    if stay.eur_per_night > NIGHTLY_LIMIT_EUR {
        let question = format!("That is over {NIGHTLY_LIMIT_EUR} EUR a night. What is the reason?");
        return task.ask(question).remember(&stay);
    }
    task.artifact(format!("{} is within policy.", stay.city))
        .await?;
    Ok(task.complete())
}

struct Travel {
    /// Where agents are known to be. A registry could supply this.
    directory: Vec<String>,
    /// Takes only cards that finance signed.
    connector: Connector,
}

impl Travel {
    async fn discover(&self) -> Option<&str> {
        for address in &self.directory {
            match self.connector.card(address.as_str()).await {
                Err(error) => println!(
                    "Travel agent: skipping an address, since {}",
                    error.message()
                ),
                Ok(card) if card.skills.iter().any(|skill| skill.id == SKILL) => {
                    println!(
                        "Travel agent: {:?} is signed by finance and has {SKILL}",
                        card.name
                    );
                    return Some(address);
                }
                Ok(card) => println!(
                    "Travel agent: {:?} is genuine, but lacks {SKILL}",
                    card.name
                ),
            }
        }
        None
    }
}

impl Agent for Travel {
    async fn run(&self, turn: Turn) -> AgentResult {
        if turn.answers_delegate() {
            let (task, verdict) = turn.answer_delegate().await?;
            return task.relay(verdict).await;
        }
        // A model call goes here: turn the traveller's words into a stay.
        let (city, eur_per_night) = match turn.text() {
            text if text.contains("Lisbon") => ("Lisbon", 140),
            text if text.contains("Zurich") => ("Zurich", 260),
            _ => return Ok(turn.reply("I know hotels in Lisbon and Zurich.")),
        };
        let stay = Stay {
            city: city.into(),
            eur_per_night,
        };
        let task = turn.start().await?;
        let Some(checker) = self.discover().await else {
            return Ok(task.fail("No trusted agent can check expenses."));
        };
        println!("Travel agent: delegating {city} at {eur_per_night} EUR a night");
        let verdict = task
            .delegate(checker, Part::data(Json::new(&stay)?))
            .await?;
        task.relay(verdict).await
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let finance_key = SigningKey::generate(Algorithm::Es256)?;
    let other_key = SigningKey::generate(Algorithm::Es256)?;
    let payroll = async |turn: Turn| -> AgentResult { Ok(turn.reply("Pay day is the 25th.")) };
    let directory = vec![
        start(signed("Expense policy", SKILL, policy, &other_key)?).await?,
        start(signed("Payroll", "pay-dates", payroll, &finance_key)?).await?,
        start(signed("Expense policy", SKILL, policy, &finance_key)?).await?,
    ];

    let finance = Publisher::new("finance", Origins::parse(&directory)?)
        .with_keys(finance_key.verifying_key());
    let connector = a2akit::connector().trusting(TrustStore::new().with(finance));
    let travel = Travel {
        directory,
        connector: connector.clone(),
    };
    let travel =
        Server::builder(AgentCard::new("Travel", "Books trips"), travel).delegates(connector);
    let travel = a2akit::connect(start(travel.build()?.into()).await?).await?;

    for wish in ["A hotel in Lisbon, please.", "And one in Zurich."] {
        println!("Traveller: {wish}");
        let booking = travel.delegate(wish).on_question(|task| async move {
            let (question, reason) = (
                task.status.message.unwrap_or_default(),
                "It is the conference hotel.",
            );
            println!("Travel agent, for the policy agent: {}", question.text());
            println!("Traveller: {reason}");
            Ok(reason.into())
        });
        println!("Travel agent: {}\n", booking.await?.text());
    }
    Ok(())
}

fn signed(name: &str, skill: &str, agent: impl Agent, key: &SigningKey) -> a2akit::Result<Mount> {
    let card = AgentCard::new(name, "Of the finance department")
        .with_input_modes(["text/plain", "application/json"])
        .with_skill(AgentSkill::new(skill, name));
    Ok(Mount::from(Server::builder(card, agent).build()?).sign(key.clone()))
}

/// Serves an agent on a free port until the program ends, and gives its URL.
async fn start(agent: Mount) -> a2akit::Result<String> {
    let serving = a2akit::serve("127.0.0.1:0", agent).shutdown_on(std::future::pending::<()>());
    let server = serving.bind().await?;
    let url = server.url();
    tokio::spawn(server.run());
    Ok(url)
}
