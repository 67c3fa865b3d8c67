//! A directory that admits cards from several publishers:
//! `publishers ADDRESS [NAME ORIGIN JWKS_FILE]…`.
//!
//! It is an agent itself. Send it a signed card as text, or `list`.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use a2akit::jws::{KeySet, Publisher, TrustStore};
use a2akit::{AgentCard, AgentResult, BoxError, Origins, Server, Turn};

struct Directory {
    trusted: TrustStore,
    admitted: Mutex<BTreeSet<String>>,
}

async fn answer(directory: Arc<Directory>, turn: Turn) -> AgentResult {
    let text = turn.text();
    if text == "list" {
        let admitted = Vec::from_iter(directory.admitted.lock().unwrap().clone());
        return Ok(turn.reply(admitted.join("\n")));
    }
    // The text as it arrived: a card that is parsed and written again may lose what was signed.
    let verdict = match directory.trusted.verify(&text) {
        Ok(verified) => {
            // The key says who published. The card's own `provider` is only a claim.
            let entry = format!("{}/{}", verified.publisher().name(), verified.card().name);
            directory.admitted.lock().unwrap().insert(entry.clone());
            match verified.is_complete() {
                true => format!("admitted {entry}"),
                false => format!("admitted {entry}, whose security requirements are not proven"),
            }
        }
        Err(error) => format!("refused: {error}"),
    };
    Ok(turn.reply(verdict))
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    const USAGE: &str = "usage: publishers ADDRESS [NAME ORIGIN JWKS_FILE]…";
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (address, publishers) = arguments.split_first().ok_or(USAGE)?;
    let (publishers, []) = publishers.as_chunks() else {
        return Err(USAGE.into());
    };
    let mut trusted = TrustStore::new();
    for [name, origin, keys] in publishers {
        let keys = KeySet::from_jwks(std::fs::read(keys)?)?;
        // Its keys vouch only for cards whose interfaces are at its origin.
        trusted = trusted.with(Publisher::new(&**name, Origins::parse([origin])?).with_keys(keys));
    }
    let directory = Arc::new(Directory {
        trusted,
        admitted: Mutex::default(),
    });

    let card = AgentCard::new("Directory", "Lists the agents of trusted publishers");
    let agent = Server::builder(card, move |turn| answer(directory.clone(), turn)).build()?;
    let server = a2akit::serve(address, agent).bind().await?;
    println!("{}", server.url());
    server.run().await;
    Ok(())
}
