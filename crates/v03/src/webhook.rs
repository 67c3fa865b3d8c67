//! The body of a webhook, which in 0.3 is the whole task.

use a2akit_core::json_support::from_json_seed;
use a2akit_core::{JsonWriter, Result, StreamResponse, Task, from_json};

use crate::json::{EventIn, Shape};

/// Writes what a webhook that was registered in 0.3, on any binding, is sent.
pub fn write_webhook(task: &Task, out: &mut JsonWriter) {
    Shape::Tagged.write_task(task, out);
}

/// Reads the body of a webhook in either version. A receiver needs both, since some agents send
/// 1.0's to a webhook that was registered in 0.3.
///
/// ```
/// let body = r#"{"kind": "task", "id": "t1", "status": {"state": "input-required"}}"#;
/// let event = a2akit_v03::read_webhook(body)?;
/// assert!(event.status().is_some_and(|status| status.state.is_interrupted()));
/// # Ok::<(), a2akit_core::Error>(())
/// ```
pub fn read_webhook(body: &str) -> Result<StreamResponse> {
    from_json(body).or_else(
        |as_current| match from_json_seed(EventIn(Shape::Tagged), body) {
            Ok(event) => Ok(event.into_inner()),
            // Only an error inside a member shows that the body was meant to be 1.0's.
            Err(as_older) if as_current.violations().is_empty() => Err(as_older),
            Err(_) => Err(as_current),
        },
    )
}
