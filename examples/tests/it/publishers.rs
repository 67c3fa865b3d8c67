use std::process::Command;

use a2akit::jws::{Algorithm, Signer, SigningKey};
use a2akit::{AgentCard, AgentInterface, ToJson};

use crate::process::Serving;

fn signed(name: &str, url: &str, signer: &Signer) -> String {
    let mut card = AgentCard::new(name, "An agent");
    card.supported_interfaces = vec![AgentInterface::new(AgentInterface::JSONRPC, url)];
    signer.sign(&mut card).unwrap();
    card.to_json()
}

#[tokio::test]
async fn each_publisher_vouches_for_its_own_cards_alone() {
    let [acme, globex, stranger] = [Algorithm::Es256, Algorithm::EdDsa, Algorithm::Es256]
        .map(|algorithm| Signer::new(SigningKey::generate(algorithm).unwrap()));
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_publishers"));
    command.arg("127.0.0.1:0");
    for (name, signer) in [("acme", &acme), ("globex", &globex)] {
        let keys = folder.path().join(name);
        std::fs::write(&keys, signer.jwks()).unwrap();
        command
            .args([name, &format!("https://*.{name}.test")])
            .arg(keys);
    }
    let serving = Serving::spawn(&mut command);
    let directory = a2akit::connect(&*serving.url).await.unwrap();
    let say = async |text: String| directory.send_message(text).await.unwrap().text();

    let (at_acme, at_globex) = ("https://a.acme.test", "https://a.globex.test");
    assert_eq!(
        say(signed("Ledger", at_acme, &acme)).await,
        "admitted acme/Ledger"
    );
    assert_eq!(
        say(signed("Maps", at_globex, &globex)).await,
        "admitted globex/Maps"
    );
    for (card, cause) in [
        (signed("Payroll", at_acme, &globex), "a.acme.test"),
        (signed("Payroll", at_acme, &stranger), "no trusted key"),
        (
            signed("Ledger", at_acme, &acme).replace("Ledger", "Payroll"),
            "signature",
        ),
    ] {
        let verdict = say(card).await;
        assert!(
            verdict.starts_with("refused") && verdict.contains(cause),
            "{verdict}"
        );
    }
    assert_eq!(say("list".into()).await, "acme/Ledger\nglobex/Maps");
}
