//! The task state machine, against a plain model of it.

use a2akit_core::{
    Artifact, Assembly, Event, Metadata, StreamResponse, Task, TaskArtifactUpdateEvent, TaskState,
    TaskStatusUpdateEvent,
};
use fastrand::Rng;

use crate::arbitrary::{self, STATES, seeds};

fn event(rng: &mut Rng) -> StreamResponse {
    let task_id = if rng.u8(..20) == 0 { "other" } else { "task" }.into();
    if rng.u8(..8) == 0 {
        return StreamResponse::StatusUpdate(TaskStatusUpdateEvent {
            task_id,
            status: arbitrary::status(rng),
            ..Default::default()
        });
    }
    StreamResponse::ArtifactUpdate(TaskArtifactUpdateEvent {
        task_id,
        artifact: Artifact {
            artifact_id: rng.u8(..14).to_string().into(),
            parts: vec![arbitrary::part(rng)],
            ..Default::default()
        },
        append: rng.bool(),
        ..Default::default()
    })
}

/// The task after the event, or `None` if the event is refused.
fn model(mut task: Task, event: StreamResponse) -> Option<Task> {
    let from = task.status.state;
    if from.is_terminal() || event.task_id() != Some(&task.id) {
        return None;
    }
    match event {
        StreamResponse::StatusUpdate(update) => {
            if (from, update.status.state) == (TaskState::Working, TaskState::Submitted) {
                return None;
            }
            task.history.extend(task.status.message);
            task.status = update.status;
        }
        StreamResponse::ArtifactUpdate(update) => {
            let same = |known: &&mut Artifact| known.artifact_id == update.artifact.artifact_id;
            match task.artifacts.iter_mut().find(same) {
                Some(known) if update.append => known.parts.extend(update.artifact.parts),
                Some(known) => *known = update.artifact,
                None => task.artifacts.push(update.artifact),
            }
        }
        _ => unreachable!(),
    }
    Some(task)
}

fn begun() -> Assembly {
    Assembly::new(Task {
        id: "task".into(),
        ..Task::default()
    })
}

#[test]
fn any_events_give_what_the_model_gives_and_a_refusal_changes_nothing() {
    for mut rng in seeds() {
        let mut assembly = begun();
        for _ in 0..40 {
            let (before, event) = (assembly.task().clone(), event(&mut rng));
            let expected = model(before.clone(), event.clone());
            assert_eq!(assembly.apply(&event).is_ok(), expected.is_some());
            assert_eq!(*assembly.task(), expected.unwrap_or(before));
        }
    }
}

#[test]
fn a_snapshot_and_the_later_events_give_the_same_task() {
    for mut rng in seeds() {
        let (mut whole, mut resumed) = (begun(), begun());
        for _ in 0..40 {
            if rng.u8(..10) == 0 {
                resumed = Assembly::new(resumed.into_task());
            }
            let event = event(&mut rng);
            assert_eq!(whole.apply(&event).is_ok(), resumed.apply(&event).is_ok());
        }
        assert_eq!(whole.task(), resumed.task());
    }
}

#[test]
fn events_that_absorb_others_give_the_same_task() {
    let mut absorbed = 0;
    for mut rng in seeds() {
        let (mut whole, mut folded) = (begun(), Vec::<Event>::new());
        for _ in 0..40 {
            let mut event = event(&mut rng);
            if let StreamResponse::ArtifactUpdate(update) = &mut event {
                if rng.u8(..4) == 0 {
                    update.artifact = arbitrary::artifact(&mut rng);
                }
                update.artifact.artifact_id = rng.u8(..2).to_string().into();
            }
            if whole.apply(&event).is_ok() {
                let unjoined = match folded.last_mut() {
                    Some(last) => last.absorb(event.into()),
                    None => Some(event.into()),
                };
                absorbed += usize::from(unjoined.is_none());
                folded.extend(unjoined);
            }
        }
        let mut again = begun();
        folded.iter().for_each(|event| again.apply(event).unwrap());
        assert_eq!(again.task(), whole.task());
    }
    assert!(absorbed > 100);
}

#[test]
fn four_states_are_terminal_and_two_interrupted() {
    assert_eq!(
        STATES.map(TaskState::is_terminal),
        [0, 0, 0, 0, 1, 1, 1, 1].map(|it| it == 1)
    );
    assert_eq!(
        STATES.map(TaskState::is_interrupted),
        [0, 0, 1, 1, 0, 0, 0, 0].map(|it| it == 1)
    );
    assert!(
        STATES
            .iter()
            .all(|state| !state.may_become(TaskState::Unspecified))
    );
}

#[test]
fn status_metadata_is_merged_by_key() {
    let mut assembly = begun();
    for members in [[("a", 1), ("b", 1)], [("b", 2), ("c", 2)]] {
        let mut update = TaskStatusUpdateEvent {
            task_id: "task".into(),
            metadata: Some(Metadata::from_iter(members)),
            ..Default::default()
        };
        update.status.state = TaskState::Working;
        assembly.apply(&update.into()).unwrap();
    }
    let merged = Metadata::from_iter([("a", 1), ("b", 2), ("c", 2)]);
    assert_eq!(assembly.into_task().metadata, Some(merged));
}
