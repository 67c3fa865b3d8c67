//! Translates as much between 1.0 objects and 0.3 objects as the checks use.

use serde_json::{Value, json};

/// The 0.3 form of a method's 1.0 parameters.
pub(super) fn params(method: &str, mut params: Value) -> Value {
    match method {
        "SendMessage" | "SendStreamingMessage" => {
            let mut message = params["message"].take();
            message["kind"] = json!("message");
            message["role"] = json!("user");
            for part in list(&mut message, "parts") {
                tag_part(part);
            }
            let given = &params["configuration"];
            let mut configuration = json!({"blocking": given["returnImmediately"] != true});
            if let Some(webhook) = given.get("taskPushNotificationConfig") {
                configuration["pushNotificationConfig"] = webhook.clone();
            }
            json!({"message": message, "configuration": configuration})
        }
        "CreateTaskPushNotificationConfig" => json!({
            "taskId": params["taskId"],
            "pushNotificationConfig": {"id": params["id"], "url": params["url"], "token": params["token"]},
        }),
        "GetTaskPushNotificationConfig" | "DeleteTaskPushNotificationConfig" => {
            json!({"id": params["taskId"], "pushNotificationConfigId": params["id"]})
        }
        "ListTaskPushNotificationConfigs" => json!({"id": params["taskId"]}),
        _ => params,
    }
}

/// The 1.0 form of a method's 0.3 result.
pub(super) fn result(method: &str, result: Value) -> Value {
    match method {
        "SendMessage" | "SendStreamingMessage" | "SubscribeToTask" => event(result),
        "GetTask" | "CancelTask" => event(result)["task"].take(),
        "CreateTaskPushNotificationConfig" | "GetTaskPushNotificationConfig" => config(&result),
        "ListTaskPushNotificationConfigs" => {
            let configs = result.as_array().into_iter().flatten().map(config);
            json!({"configs": configs.collect::<Value>()})
        }
        _ => result,
    }
}

/// The 1.0 `StreamResponse` of an object that is tagged with its `kind`.
pub(super) fn event(mut object: Value) -> Value {
    let name = match object["kind"].as_str() {
        Some("task") => "task",
        Some("message") => "message",
        Some("status-update") => "statusUpdate",
        Some("artifact-update") => "artifactUpdate",
        _ => "unknown",
    };
    upgrade(&mut object);
    json!({name: object})
}

fn upgrade(object: &mut Value) {
    for (key, prefix) in [("role", "ROLE"), ("state", "TASK_STATE")] {
        if let Some(Value::String(name)) = object.get_mut(key) {
            *name = format!("{prefix}_{}", name.to_uppercase().replace('-', "_"));
        }
    }
    list(object, "parts").for_each(untag_part);
    for key in ["history", "artifacts"] {
        list(object, key).for_each(upgrade);
    }
    for key in ["status", "artifact"] {
        object.get_mut(key).into_iter().for_each(upgrade);
    }
}

fn tag_part(part: &mut Value) {
    let file = |key: &str, content: &Value| {
        let file = json!({key: content, "mimeType": part["mediaType"], "name": part["filename"]});
        json!({"kind": "file", "file": file})
    };
    *part = match (part.get("raw"), part.get("url"), part.get("data")) {
        (Some(raw), _, _) => file("bytes", raw),
        (_, Some(url), _) => file("uri", url),
        (_, _, Some(data)) => json!({"kind": "data", "data": data}),
        _ => json!({"kind": "text", "text": part["text"]}),
    };
}

fn untag_part(part: &mut Value) {
    if let Some(file) = part.get("file") {
        *part = json!({
            "raw": file["bytes"],
            "url": file["uri"],
            "mediaType": file["mimeType"],
            "filename": file["name"],
        });
    }
}

fn config(wrapper: &Value) -> Value {
    let mut config = wrapper["pushNotificationConfig"].clone();
    config["taskId"] = wrapper["taskId"].clone();
    config
}

fn list<'a>(object: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> {
    let items = object.get_mut(key).and_then(Value::as_array_mut);
    items.into_iter().flatten()
}
