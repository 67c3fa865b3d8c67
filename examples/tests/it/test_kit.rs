use a2akit::{Content, Message, SendMessageResponse, TaskState};

use crate::process::Serving;

#[tokio::test]
async fn the_test_kit_agent_plays_the_scenario_in_a_message_id() {
    let agent = Serving::start(env!("CARGO_BIN_EXE_test-kit-agent"));
    let client = a2akit::connect(&*agent.url).await.unwrap();
    let play = async |id: &str| {
        let message = Message {
            message_id: id.into(),
            ..Message::user("Go")
        };
        match client.send_message(message).await.unwrap() {
            SendMessageResponse::Task(task) => task,
            SendMessageResponse::Message(reply) => panic!("no task: {reply:?}"),
        }
    };
    let asking = play("tck-input-required-1").await;
    assert_eq!(asking.status.state, TaskState::InputRequired);
    assert_eq!(
        play("tck-stream-artifact-chunked-1").await.text(),
        "chunk-1 chunk-2"
    );
    let link = play("tck-artifact-file-url-1").await;
    assert!(matches!(
        link.artifacts[0].parts[0].content,
        Content::Url(_)
    ));
    assert_eq!(
        client.get_extended_agent_card().await.unwrap().skills.len(),
        2
    );
}
