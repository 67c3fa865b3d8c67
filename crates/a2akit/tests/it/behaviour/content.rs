//! What a message can carry.

use a2akit::{
    AgentExtension, AgentResult, Context, ErrorKind, Handler, Message, Metadata, Part, Request,
    Server, Turn, demo,
};
use serde_json::json;

use super::rig::{Route, assert_kind, card};

on_every_route!(
    every_kind_of_part_survives,
    a_six_mebibyte_file_passes,
    media_types_are_checked_against_the_card,
    extensions_are_activated_echoed_and_required,
);

async fn every_kind_of_part_survives(route: Route) {
    let data = json!({"count": 3, "ratio": 0.5, "none": null, "list": [-1, "é", {}, []]});
    let mut labelled = Part::raw(vec![0, 255, 10]).with_filename("a\\b.bin");
    labelled.metadata = Some(Metadata::from_iter([("attempt", 2)]));
    let mut message = Message::user(vec![
        Part::text(""),
        Part::text("naïve 東京 🦀 \"quoted\"\r\n\0\u{2028}"),
        Part::data(data),
        Part::data(json!(null)),
        Part::data(json!(9_007_199_254_740_991_u64)),
        Part::raw(Vec::new()),
        Part::url("https://files.invalid/a?b=c").with_media_type("image/png"),
        labelled,
    ]);
    message.metadata = Some(Metadata::from_iter([("", "empty key")]));
    message.extensions = vec!["urn:test".into()];

    let rig = route.demo().await;
    let task = rig.task(message.clone()).await;
    assert_eq!(task.artifacts[0].parts, message.parts);
    let addressed = message.with_task(&task.id).with_context(&task.context_id);
    assert_eq!(task.history, [addressed]);
    assert_eq!(rig.get_task(&task.id).await.unwrap(), task);
}

async fn a_six_mebibyte_file_passes(route: Route) {
    let mut file = vec![0; 6 << 20];
    fastrand::Rng::with_seed(6).fill(&mut file);
    let task = route.demo().await.task(Part::raw(file.clone())).await;
    assert!(task.artifacts[0].parts[0].as_raw().unwrap() == &file);
}

async fn media_types_are_checked_against_the_card(route: Route) {
    let card = card().with_input_modes(["text/plain", "image/*"]);
    let rig = route.serve(Server::builder(card, demo::agent)).await;
    let send = |media_type: &str| rig.send_message(Part::text("hi").with_media_type(media_type));
    for fits in ["", "text/plain; charset=utf-8", "Image/PNG"] {
        assert_eq!(send(fits).await.unwrap().text(), "hi");
    }
    let error = assert_kind(send("audio/ogg").await, ErrorKind::ContentTypeNotSupported);
    assert!(error.message().contains("image/*"), "{error}");
}

async fn extensions_are_activated_echoed_and_required(route: Route) {
    async fn agent(turn: Turn) -> AgentResult {
        let active = turn.has_extension("urn:optional");
        Ok(turn.reply(active.to_string()))
    }
    let mut card = card();
    for (uri, required) in [("urn:required", true), ("urn:optional", false)] {
        card.capabilities.extensions.push(AgentExtension {
            uri: uri.into(),
            required,
            ..Default::default()
        });
    }
    let rig = route.serve(Server::builder(card, agent)).await;
    let missing = rig.send_message("hi").await;
    assert_kind(missing, ErrorKind::ExtensionSupportRequired);
    let client = rig.with_extension("urn:required").unwrap();
    assert_eq!(client.send_message("hi").await.unwrap().text(), "false");

    let client = client.with_extension("urn:unknown").unwrap();
    let client = client.with_extension("urn:optional").unwrap();
    assert_eq!(client.send_message("hi").await.unwrap().text(), "true");
    let reply = client.call(Request::SendMessage("hi".into()), Context::default());
    let active = reply.await.unwrap().extension_uris;
    assert_eq!(active, ["urn:required", "urn:optional"]);
}
