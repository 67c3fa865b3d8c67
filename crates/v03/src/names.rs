//! Resource names, which 0.3's REST and gRPC messages have in place of ids.

use a2akit_core::{PushConfigId, TaskId, TaskPushNotificationConfig};

const TASKS: &str = "tasks/";
const CONFIGS: &str = "/pushNotificationConfigs";

pub(crate) fn task(id: &str) -> String {
    format!("{TASKS}{id}")
}

pub(crate) fn config(task_id: &str, id: &str) -> String {
    format!("{TASKS}{task_id}{CONFIGS}/{id}")
}

/// The ids in the name of a task, of its configs, or of one config. A missing id is empty.
pub(crate) fn parse(name: &str) -> Option<(TaskId, PushConfigId)> {
    let ids = name.strip_prefix(TASKS)?;
    let (task_id, id) = ids.split_once(CONFIGS).unwrap_or((ids, ""));
    Some((task_id.into(), id.strip_prefix('/').unwrap_or(id).into()))
}

/// A config with the ids that it lacks taken from the message around it.
pub(crate) fn named(
    mut config: TaskPushNotificationConfig,
    (task_id, id): (TaskId, PushConfigId),
) -> TaskPushNotificationConfig {
    if config.task_id.is_empty() {
        config.task_id = task_id;
    }
    // The Python SDK writes the name of a config that has no id with `None` in its place.
    if config.id.is_empty() && id != "None" {
        config.id = id;
    }
    config
}
