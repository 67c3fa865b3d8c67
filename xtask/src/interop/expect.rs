//! Assertions on the JSON that clients give back.

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::client::Raised;

pub(super) fn in_state(state: &str) -> Value {
    json!({"status": {"state": format!("TASK_STATE_{state}")}})
}

pub(super) fn completed_with(parts: &Value) -> Value {
    let mut task = in_state("COMPLETED");
    task["artifacts"] = json!([{"parts": parts}]);
    task
}

/// The events carry the chunks of `stream {count}`, each once and in order, and then complete.
pub(super) fn expect_count(events: &[Value], count: usize) -> Result<()> {
    let expected: String = (0..count).map(|i| format!("{i} ")).collect();
    expect(&json!(artifact_text(events)), &json!(expected))?;
    expect_ending(events, "COMPLETED")
}

pub(super) fn artifact_text(events: &[Value]) -> String {
    let artifacts = events.iter().flat_map(|event| {
        items(&event["task"]["artifacts"]).chain(event.pointer("/artifactUpdate/artifact"))
    });
    let parts = artifacts.flat_map(|artifact| items(&artifact["parts"]));
    parts.filter_map(|part| part["text"].as_str()).collect()
}

pub(super) fn expect_ending(events: &[Value], state: &str) -> Result<()> {
    let last = events.last().context("the stream is empty")?;
    let carrier = last.get("task").unwrap_or(&last["statusUpdate"]);
    expect(carrier, &in_state(state))
}

/// The call failed with an error whose name starts with one of `names`.
pub(super) fn expect_error(outcome: Result<Vec<Value>>, names: &[&str]) -> Result<()> {
    let error = match outcome {
        Ok(results) => bail!("expected {}, got {}", names[0], json!(results)),
        Err(error) => error,
    };
    match error.downcast_ref::<Raised>() {
        Some(raised) if names.iter().any(|name| raised.name.starts_with(name)) => Ok(()),
        _ => Err(error.context(format!("expected {}", names[0]))),
    }
}

/// `actual` holds all that `expected` does. Its objects may have more members.
pub(super) fn expect(actual: &Value, expected: &Value) -> Result<()> {
    match (actual, expected) {
        (Value::Object(_), Value::Object(members)) => members
            .iter()
            .try_for_each(|(key, value)| expect(&actual[key], value).with_context(|| key.clone())),
        (Value::Array(actual), Value::Array(expected)) if actual.len() == expected.len() => {
            std::iter::zip(actual, expected).try_for_each(|(a, e)| expect(a, e))
        }
        // Protobuf has one type for the numbers in structured data.
        (Value::Number(a), Value::Number(e)) if a.as_f64() == e.as_f64() => Ok(()),
        _ if actual == expected => Ok(()),
        _ => bail!(
            "expected {:.200}, got {:.200}",
            expected.to_string(),
            actual.to_string()
        ),
    }
}

pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
