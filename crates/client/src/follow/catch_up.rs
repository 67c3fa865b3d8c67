//! The events that lead from a task as it has been shown to a newer snapshot of it.

use std::collections::HashMap;

use a2akit_core::{
    Artifact, ArtifactId, Content, Part, StreamResponse, Task, TaskArtifactUpdateEvent,
    TaskStatusUpdateEvent,
};

/// How a snapshot differs from what has been shown.
#[derive(Default)]
pub(super) struct Difference {
    pub(super) events: Vec<StreamResponse>,
    /// For each artifact that the snapshot has less of, the parts that it lacks. A peer whose store
    /// lags behind its stream is about to send them again.
    pub(super) ahead: HashMap<ArtifactId, Vec<Part>>,
}

/// The updates that lead from a task as it has been `shown` to a newer `snapshot` of it, for those
/// who follow a task without a [`TaskStream`](crate::TaskStream). The snapshot is given whatever has
/// been shown that it lacks.
pub fn missed_events(shown: Task, snapshot: &mut Task) -> Vec<StreamResponse> {
    catch_up(shown, snapshot).events
}

/// Compares the two, and gives `snapshot` whatever has been shown that it lacks.
pub(super) fn catch_up(mut shown: Task, snapshot: &mut Task) -> Difference {
    let mut difference = Difference::default();
    let has_ended = snapshot.status.state.is_terminal();
    let places: HashMap<_, _> = (shown.artifacts.iter().enumerate())
        .map(|(place, artifact)| (artifact.artifact_id.clone(), place))
        .collect();
    let mut unmatched: Vec<_> = shown.artifacts.drain(..).map(Some).collect();
    for artifact in &mut snapshot.artifacts {
        let known = (places.get(&artifact.artifact_id)).and_then(|place| unmatched[*place].take());
        let missed = (known.as_ref()).and_then(|known| beyond(&artifact.parts, &known.parts));
        if missed.is_none()
            && !has_ended
            && let Some(known) = known
            && let Some(ahead) = beyond(&known.parts, &artifact.parts)
        {
            difference.ahead.insert(known.artifact_id.clone(), ahead);
            *artifact = known;
        } else if missed.as_ref().is_none_or(|parts| !parts.is_empty()) {
            difference
                .events
                .push(StreamResponse::from(TaskArtifactUpdateEvent {
                    task_id: snapshot.id.clone(),
                    context_id: snapshot.context_id.clone(),
                    append: missed.is_some(),
                    artifact: with_parts(artifact, missed),
                    last_chunk: has_ended,
                    metadata: None,
                }));
        }
    }
    for unstored in unmatched.into_iter().flatten() {
        (difference.ahead).insert(unstored.artifact_id.clone(), unstored.parts.clone());
        snapshot.artifacts.push(unstored);
    }
    if snapshot.history.is_empty() {
        snapshot.history = shown.history;
    }
    if snapshot.status != shown.status {
        difference
            .events
            .push(StreamResponse::from(TaskStatusUpdateEvent {
                task_id: snapshot.id.clone(),
                context_id: snapshot.context_id.clone(),
                status: snapshot.status.clone(),
                metadata: snapshot.metadata.clone(),
            }));
    }
    difference
}

/// What `whole` has beyond `start`, if it starts with it. Some peers join the text of chunks when
/// they store them, so text is compared as text, wherever its parts begin and end.
fn beyond(whole: &[Part], start: &[Part]) -> Option<Vec<Part>> {
    if let Some(rest) = whole.strip_prefix(start) {
        return Some(rest.to_vec());
    }
    let mut parts = whole.iter();
    // The text part that is being matched, and what is left of it.
    let mut open: Option<(&Part, &str)> = None;
    for part in start {
        let Some(mut wanted) = part.as_text() else {
            (open.is_none() && parts.next()? == part).then_some(())?;
            continue;
        };
        while !wanted.is_empty() {
            let (current, left) = match open.take() {
                Some(open) => open,
                None => parts
                    .next()
                    .and_then(|next| Some((next, next.as_text()?)))?,
            };
            match wanted.strip_prefix(left) {
                Some(rest) => wanted = rest,
                None => open = Some((current, left.strip_prefix(std::mem::take(&mut wanted))?)),
            }
        }
    }
    let split = open.map(|(part, left)| Part {
        content: Content::Text(left.to_owned()),
        ..part.clone()
    });
    Some(split.into_iter().chain(parts.cloned()).collect())
}

fn with_parts(artifact: &mut Artifact, parts: Option<Vec<Part>>) -> Artifact {
    let all = std::mem::take(&mut artifact.parts);
    let mut copy = artifact.clone();
    copy.parts = parts.unwrap_or_else(|| all.clone());
    artifact.parts = all;
    copy
}
