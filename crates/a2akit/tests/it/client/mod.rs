//! Our client against our server, over networks that are not kind.

mod cuts;
mod growth;
mod proxy;
mod restart;
mod tls;

use a2akit::{Event, Part, StreamResponse};

/// What the demo agent's `stream N` adds up to.
fn numbers(count: usize) -> String {
    (0..count).map(|number| format!("{number} ")).collect()
}

/// The text of the chunks in an event, as a reader would print it.
fn chunks(event: &Event) -> String {
    let artifacts = match &**event {
        StreamResponse::Task(task) => &task.artifacts[..],
        StreamResponse::ArtifactUpdate(update) => std::slice::from_ref(&update.artifact),
        _ => &[],
    };
    (artifacts.iter().flat_map(|artifact| &artifact.parts))
        .filter_map(Part::as_text)
        .collect()
}
