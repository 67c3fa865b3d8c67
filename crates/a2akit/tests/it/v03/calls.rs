//! Our 0.3 client on our 0.3 server, with a 1.0 client to see what the server really holds.

use a2akit::{
    AgentCard, AgentExtension, AgentInterface, AgentResult, ErrorKind, GetTaskRequest,
    ListTasksRequest, Message, Metadata, Part, SendMessageConfiguration, SendMessageRequest,
    Server, StreamResponse, TaskState, Turn,
};
use serde_json::json;

use super::support::{WAYS, demo_agent, events, on_loopback, send};

#[tokio::test]
async fn a_task_begun_in_one_version_is_continued_in_the_other() {
    for way in WAYS {
        let (_server, older, current) = way.start(demo_agent()).await;
        for (first, second) in [(&older, &current), (&current, &older)] {
            let asked = send(first, "ask").await;
            assert_eq!(asked.status.state, TaskState::InputRequired, "{way:?}");
            assert_eq!(second.get_task(&asked.id).await.unwrap(), asked, "{way:?}");

            let watching = first.subscribe_to_task(&asked.id).await.unwrap();
            let done = send(second, Message::user("blue").with_task(&asked.id)).await;
            assert_eq!((&done.id, done.text()), (&asked.id, "blue".to_owned()));
            assert_eq!(first.get_task(&asked.id).await.unwrap(), done, "{way:?}");
            assert_eq!(
                events(watching).await.last().unwrap().status(),
                Some(&done.status)
            );
        }
    }
}

#[tokio::test]
async fn every_kind_of_part_crosses_unchanged_in_both_directions() {
    let note = Some(Metadata::from_iter([("page", 3)]));
    let parts = vec![
        Part::text("Grüße,\n\"世界\""),
        Part::text(""),
        Part::raw((0..=u8::MAX).collect::<Vec<_>>())
            .with_filename("all.png")
            .with_media_type("image/png"),
        // Valid base64 itself, so that decoding it once too often would go unnoticed on the way.
        Part::raw("AAAA"),
        Part::raw(""),
        Part::url("https://files.example/a%20b.pdf").with_filename("a b.pdf"),
        Part::data(json!({"count": 3, "list": [0.5, null]})),
        Part::data(json!({})),
        Part::data(json!(null)),
        Part {
            metadata: note,
            ..Part::data(json!([1, "two"]))
        },
    ];
    for way in WAYS {
        let (_server, older, current) = way.start(demo_agent()).await;
        for (sender, reader) in [(&older, &current), (&current, &older)] {
            let id = send(sender, parts.clone()).await.id;
            let held = reader.get_task(id).await.unwrap();
            assert_eq!(held.artifacts[0].parts, parts, "{way:?}");
        }
    }
}

#[tokio::test]
async fn what_translation_loses_is_known() {
    for way in WAYS {
        let (_server, older, current) = way.start(demo_agent()).await;
        let message = Message {
            reference_task_ids: vec!["earlier".into()],
            ..Message::user(Part::text("# Hi").with_media_type("text/markdown"))
        };
        let held = current
            .get_task(send(&older, message).await.id)
            .await
            .unwrap();
        assert_eq!(held.history[0].parts, [Part::text("# Hi")]);
        let keeps_references = way.0 == AgentInterface::JSONRPC;
        assert_eq!(
            !held.history[0].reference_task_ids.is_empty(),
            keeps_references
        );

        let in_a_tenant = GetTaskRequest {
            tenant: "acme".into(),
            ..held.id.into()
        };
        for refusal in [
            older
                .list_tasks(ListTasksRequest::default())
                .await
                .unwrap_err(),
            older.get_task(in_a_tenant).await.unwrap_err(),
        ] {
            assert_eq!(refusal.kind(), ErrorKind::UnsupportedOperation);
            assert!(refusal.is_unsent());
        }
    }
}

#[tokio::test]
async fn a_stream_has_the_same_events_in_both_versions() {
    let outline = |event: StreamResponse| match event {
        StreamResponse::Task(task) => format!("task {}", task.status.state),
        StreamResponse::Message(reply) => reply.text(),
        StreamResponse::StatusUpdate(update) => update.status.state.to_string(),
        StreamResponse::ArtifactUpdate(chunk) => {
            format!(
                "{} {} {}",
                chunk.artifact.text(),
                chunk.append,
                chunk.last_chunk
            )
        }
    };
    for way in WAYS {
        let (_server, older, current) = way.start(demo_agent()).await;
        for text in ["stream 3", "ping", "ask", "auth", "reject", "fail"] {
            let seen = async |client: &a2akit::Client| -> Vec<_> {
                let stream = client.send_streaming_message(text).await.unwrap();
                events(stream).await.into_iter().map(outline).collect()
            };
            assert_eq!(seen(&older).await, seen(&current).await, "{way:?} {text}");
        }
    }
}

#[tokio::test]
async fn a_send_can_return_at_once_and_its_task_be_canceled() {
    for way in WAYS {
        let (_server, older, current) = way.start(demo_agent()).await;
        let at_once = SendMessageConfiguration {
            return_immediately: true,
            ..Default::default()
        };
        let request = SendMessageRequest {
            configuration: Some(at_once),
            .."sleep 600000".into()
        };
        let id = send(&older, request).await.id;
        let canceled = older.cancel_task(&id).await.unwrap();
        assert_eq!(canceled.status.state, TaskState::Canceled, "{way:?}");
        assert_eq!(current.get_task(&id).await.unwrap(), canceled);
    }
}

#[tokio::test]
async fn history_is_as_long_as_was_asked_for() {
    for way in WAYS {
        let (_server, older, _) = way.start(demo_agent()).await;
        let id = send(&older, "ask").await.id;
        send(&older, Message::user("blue").with_task(&id)).await;
        for (history_length, expected) in [(None, 3), (Some(2), 2), (Some(0), 0)] {
            let request = GetTaskRequest {
                history_length,
                ..id.clone().into()
            };
            let task = older.get_task(request).await.unwrap();
            assert_eq!(task.history.len(), expected, "{way:?}");
        }
    }
}

#[tokio::test]
async fn errors_keep_their_kind() {
    for way in WAYS {
        let (_server, older, _) = way.start(demo_agent()).await;
        let ended = send(&older, "Hello").await.id;
        let late = Message::user("Wait").with_task(&ended);
        for (error, kind) in [
            (
                older.get_task("missing").await.err(),
                ErrorKind::TaskNotFound,
            ),
            (
                older.subscribe_to_task("missing").await.err(),
                ErrorKind::TaskNotFound,
            ),
            (
                older.cancel_task(&ended).await.err(),
                ErrorKind::TaskNotCancelable,
            ),
            (
                older.send_message(late).await.err(),
                ErrorKind::UnsupportedOperation,
            ),
            (
                older.get_extended_agent_card().await.err(),
                ErrorKind::UnsupportedOperation,
            ),
            (
                older.get_push_config(&ended, "a").await.err(),
                ErrorKind::PushNotificationNotSupported,
            ),
        ] {
            assert_eq!(error.map(|error| error.kind()), Some(kind), "{way:?}");
        }
    }
}

#[tokio::test]
async fn an_agent_sees_the_version_and_the_extensions_that_were_asked_for() {
    async fn agent(turn: Turn) -> AgentResult {
        let seen = format!("{} {}", turn.context().version, turn.has_extension("urn:a"));
        Ok(turn.reply(seen))
    }
    let mut card = AgentCard::new("Strict", "Requires an extension");
    card.capabilities.extensions.push(AgentExtension {
        uri: "urn:a".into(),
        required: true,
        ..Default::default()
    });
    for way in WAYS {
        let server = Server::builder(card.clone(), agent).build().unwrap();
        let (_server, older, _) = way.start(on_loopback(server)).await;
        let refusal = older.send_message("Hi").await.unwrap_err();
        assert_eq!(
            refusal.kind(),
            ErrorKind::ExtensionSupportRequired,
            "{way:?}"
        );
        let asking = older.with_extension("urn:a").unwrap();
        assert_eq!(asking.send_message("Hi").await.unwrap().text(), "0.3 true");
    }
}
