//! Skills as tools.

use a2akit_mcp::Bridge;
use a2akit_server::{AgentResult, Turn};
use serde_json::json;

use crate::host::*;

async fn names(host: &Connection) -> Vec<String> {
    let tools = host.list_all_tools().await.unwrap();
    tools.iter().map(|tool| tool.name.to_string()).collect()
}

async fn name_the_skill(turn: Turn) -> AgentResult {
    let skill = turn.message().metadata.as_ref().unwrap().get("skillId");
    Ok(turn.reply(skill.unwrap().as_str().unwrap()))
}

#[tokio::test]
async fn a_skill_is_a_tool_with_its_description_and_examples() {
    for revision in REVISIONS {
        let host = Host::on(revision).join(bridge(&demo())).await;
        assert_eq!(
            names(&host).await,
            ["demo", "a2a_task_status", "a2a_task_cancel"]
        );
        let tool = json!(host.list_all_tools().await.unwrap()[0]);
        let description = tool["description"].as_str().unwrap();
        assert!(description.starts_with("Echoes a message"), "{description}");
        assert!(description.contains("\n- sleep 2000\n"), "{description}");
        assert_eq!(
            tool["inputSchema"]["properties"]["task_id"]["type"],
            "string"
        );
    }
}

#[tokio::test]
async fn odd_and_clashing_ids_get_valid_names_and_reach_their_skills() {
    let ids = ["find flights", "find/flights", "a2a_task_cancel", "help"];
    let agents = [
        agent(card("Travel", &ids), name_the_skill),
        agent(card("Front Desk", &["help"]), name_the_skill),
    ];
    let host = Host::on(CURRENT).join(Bridge::new(agents).unwrap()).await;
    let expected = [
        "find_flights",
        "find_flights_2",
        "a2a_task_cancel_2",
        "travel_help",
        "front_desk_help",
    ];
    assert_eq!(names(&host).await[..5], expected);
    for (tool, id) in expected.into_iter().zip(ids) {
        assert_eq!(
            first_text(&call(&host, tool, json!({"text": "?"})).await),
            id
        );
    }
}

#[tokio::test]
async fn an_agent_without_skills_is_one_tool() {
    let agent = a2akit_client::Client::new(card("Old Timer", &[]), demo());
    let host = Host::on(CURRENT).join(bridge(&agent)).await;
    let result = call(&host, "old_timer", json!({"text": "ping"})).await;
    assert_eq!(first_text(&result), "pong");
}

#[tokio::test]
async fn with_several_agents_an_id_finds_its_own_in_any_order() {
    let other = agent(card("Other", &["other"]), a2akit_server::demo::agent);
    let (demo, ask) = (demo(), json!({"text": "ask"}));
    let bridge = Bridge::new([demo.clone(), other.clone()]).unwrap();
    let asked = call(&Host::on(OLDEST).join(bridge).await, "other", ask).await;

    let host = Host::on(OLDEST)
        .join(Bridge::new([other, demo]).unwrap())
        .await;
    let status = call(
        &host,
        "a2a_task_status",
        json!({"task_id": task_id(&asked)}),
    )
    .await;
    assert_eq!(state(&status), "TASK_STATE_INPUT_REQUIRED");
    let answer = json!({"text": "blue", "task_id": task_id(&asked)});
    assert_eq!(call(&host, "demo", answer.clone()).await["isError"], true);
    assert_eq!(first_text(&call(&host, "other", answer).await), "blue");
}

#[tokio::test]
async fn bad_arguments_are_tool_errors_that_name_the_field() {
    let host = Host::on(CURRENT).join(bridge(&demo())).await;
    for (arguments, complaint) in [
        (json!({}), "text: give text, data or files"),
        (json!({"text": 7}), "text: invalid type"),
        (
            json!({"text": "a", "taskId": "b"}),
            "unknown field `taskId`",
        ),
        (
            json!({"files": [{"base64": "?"}]}),
            "files[0]: is not base64",
        ),
        (
            json!({"files": [{"name": "a"}]}),
            "files[0]: give exactly one",
        ),
        (
            json!({"files": [{"url": "notes.txt"}]}),
            "not an http or https",
        ),
        (json!({"text": "a", "task_id": "none"}), "task not found"),
    ] {
        let result = call(&host, "demo", arguments).await;
        assert_eq!(result["isError"], true, "{result}");
        assert!(first_text(&result).contains(complaint), "{result}");
    }
    let unknown = host.call_tool(request("nothing", json!({}))).await;
    assert!(
        unknown
            .unwrap_err()
            .to_string()
            .contains("no tool is named")
    );
}

#[test]
fn a_bridge_needs_an_agent() {
    assert!(Bridge::new([]).is_err());
}
