//! One card for both generations.

use a2akit::jws::{Algorithm, KeySet, Publisher, SigningKey, TrustStore, Trusting};
use a2akit::{AgentSkill, Mount, Version, demo};
use serde_json::json;

use super::limits::{by_key, with_key};
use super::support::{CARD_PATH, Running, WAYS, on_loopback, send};

#[tokio::test]
async fn a_signed_card_has_the_members_of_0_3_and_still_verifies() {
    let key = SigningKey::generate(Algorithm::Es256).unwrap();
    let keys = KeySet::from(key.verifying_key());
    let mount = Mount::from(demo::builder().build().unwrap());
    let server = Running::start(on_loopback(mount.auth(by_key()).sign(key))).await;

    let card = server.get(CARD_PATH).await;
    assert_eq!(
        (&card["url"], &card["protocolVersion"]),
        (&json!(server.url), &json!("0.3.0"))
    );
    assert_eq!(card["security"], json!([{"key": []}]));
    assert_eq!(card["securitySchemes"]["key"]["type"], "apiKey");

    let trust = TrustStore::from(Publisher::of_any_origin("us").with_keys(keys));
    let connector = a2akit::connector().trusting(trust).version(Version::V0_3);
    let client = connector.connect(&*server.url).await.unwrap();
    assert_eq!(
        send(&with_key(&client, "key-of-ann"), "Hello").await.text(),
        "Hello"
    );
}

#[tokio::test]
async fn the_extended_card_is_served_in_0_3() {
    for way in WAYS {
        let agent = demo::builder()
            .extended_card(|card, caller| card.with_skill(AgentSkill::new(&*caller.id, "Private")));
        let mount = Mount::from(agent.build().unwrap()).auth(by_key());
        let (_server, older, current) = way.start(on_loopback(mount)).await;
        let [older, current] = [older, current].map(|client| with_key(&client, "key-of-bob"));
        let card = older.get_extended_agent_card().await.unwrap();
        let expected = current.get_extended_agent_card().await.unwrap();
        assert_eq!(card.skills[1].id, "bob", "{way:?}");
        assert_eq!(card.skills, expected.skills);
        assert_eq!(card.capabilities, expected.capabilities);
        assert_eq!(card.security_schemes, expected.security_schemes);
        assert_eq!(card.security_requirements, expected.security_requirements);
    }
}
