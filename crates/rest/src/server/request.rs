//! Putting a call together from a path, a query and a body.

use a2akit_core::{JsonWriter, Operation, Request, Result};
use a2akit_http::json_text;

use crate::route::Route;

/// What the path says overrides the query and the body.
pub fn read(route: Route<'_>, query: &str, body: &str) -> Result<Request> {
    let takes_body = matches!(
        route.operation,
        Operation::SendMessage
            | Operation::SendStreamingMessage
            | Operation::CancelTask
            | Operation::CreatePushConfig
    );
    let mut request = if takes_body && !body.trim_ascii().is_empty() {
        Request::from_json(route.operation, body)?
    } else if takes_body || query.is_empty() {
        Request::from_json(route.operation, "{}")?
    } else {
        Request::from_json(route.operation, json_text(&query_as_json(query))?)?
    };
    put_ids(route, &mut request);
    Ok(request)
}

/// Gives a request the tenant and the ids in its path.
pub fn put_ids(route: Route<'_>, request: &mut Request) {
    if !route.tenant.is_empty() {
        *request.tenant_mut() = route.tenant.into_owned();
    }
    let (task_id, config_id) = (&*route.task_id, &*route.config_id);
    match request {
        Request::GetTask(get) => get.id = task_id.into(),
        Request::CancelTask(cancel) => cancel.id = task_id.into(),
        Request::SubscribeToTask(subscribe) => subscribe.id = task_id.into(),
        Request::CreatePushConfig(config) => config.task_id = task_id.into(),
        Request::ListPushConfigs(list) => list.task_id = task_id.into(),
        Request::GetPushConfig(get) => (get.task_id, get.id) = (task_id.into(), config_id.into()),
        Request::DeletePushConfig(delete) => {
            (delete.task_id, delete.id) = (task_id.into(), config_id.into());
        }
        _ => {}
    }
}

/// As JSON, a query is read by the same rules as a body, and its errors name the field. ProtoJSON
/// takes a string for every parameter but a boolean and the number of an enum.
fn query_as_json(query: &str) -> Vec<u8> {
    let mut json = JsonWriter::with_capacity(512);
    json.raw("{");
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        if value.is_empty() {
            continue;
        }
        json.string(&name);
        json.raw(":");
        match (&*name, &*value) {
            // Python spells its booleans with a capital.
            ("includeArtifacts" | "include_artifacts", "true" | "True") => json.raw("true"),
            ("includeArtifacts" | "include_artifacts", "false" | "False") => json.raw("false"),
            ("status", number) if matches!(number.as_bytes(), [b'0'..=b'9']) => json.raw(number),
            // The plus sign of an offset that was not escaped has become a space.
            ("statusTimestampAfter" | "status_timestamp_after", time) => {
                json.string(&time.replace(' ', "+"));
            }
            (_, text) => json.string(text),
        }
        json.raw(",");
    }
    json.close(b'}');
    json.into_vec()
}
