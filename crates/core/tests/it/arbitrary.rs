//! Seeded values with every awkward shape.

use a2akit_core::{
    Artifact, Message, Metadata, Part, Role, Task, TaskState, TaskStatus, Timestamp,
};
use fastrand::Rng;
use serde_json::Value;

pub(crate) const STATES: [TaskState; 8] = [
    TaskState::Submitted,
    TaskState::Working,
    TaskState::InputRequired,
    TaskState::AuthRequired,
    TaskState::Completed,
    TaskState::Failed,
    TaskState::Canceled,
    TaskState::Rejected,
];

pub(crate) fn seeds() -> impl Iterator<Item = Rng> {
    (0..400).map(Rng::with_seed)
}

pub(crate) fn text(rng: &mut Rng) -> String {
    let awkward = [
        '"', '\\', '\0', '\n', '\u{1f}', '\u{7f}', 'é', '\u{2028}', '🦀', ',', '}',
    ];
    let one = |rng: &mut Rng| match rng.u8(..4) {
        0 => awkward[rng.usize(..awkward.len())],
        _ => rng.alphanumeric(),
    };
    list(rng, 70, one).into_iter().collect()
}

pub(crate) fn json(rng: &mut Rng, depth: u32) -> Value {
    match rng.u8(..if depth == 0 { 6 } else { 8 }) {
        0 => Value::Null,
        1 => rng.bool().into(),
        2 => rng.i64(..).into(),
        3 => rng.u64(..).into(),
        4 => f64::from_bits(rng.u64(..)).into(),
        5 => text(rng).into(),
        6 => list(rng, 3, |rng| json(rng, depth - 1)).into(),
        _ => Value::from_iter(list(rng, 3, |rng| (text(rng), json(rng, depth - 1)))),
    }
}

pub(crate) fn part(rng: &mut Rng) -> Part {
    let content = match rng.u8(..4) {
        0 => Part::text(text(rng)),
        1 => Part::raw(list(rng, 100, |rng| rng.u8(..))),
        2 => Part::url(text(rng)),
        _ => Part::data(json(rng, 3)),
    };
    Part {
        metadata: maybe(rng, metadata),
        filename: maybe(rng, text).unwrap_or_default(),
        media_type: maybe(rng, text).unwrap_or_default(),
        ..content
    }
}

pub(crate) fn message(rng: &mut Rng) -> Message {
    Message {
        message_id: text(rng).into(),
        context_id: maybe(rng, |rng| (text(rng) + "c").into()),
        task_id: None,
        role: if rng.bool() { Role::User } else { Role::Agent },
        parts: list(rng, 3, part),
        metadata: maybe(rng, metadata),
        extensions: list(rng, 2, text),
        reference_task_ids: list(rng, 2, |rng| text(rng).into()),
    }
}

pub(crate) fn artifact(rng: &mut Rng) -> Artifact {
    Artifact {
        artifact_id: text(rng).into(),
        name: text(rng),
        description: maybe(rng, text).unwrap_or_default(),
        parts: list(rng, 3, part),
        metadata: maybe(rng, metadata),
        extensions: list(rng, 2, text),
    }
}

pub(crate) fn status(rng: &mut Rng) -> TaskStatus {
    TaskStatus {
        state: STATES[rng.usize(..STATES.len())],
        message: maybe(rng, message),
        timestamp: maybe(rng, timestamp),
    }
}

pub(crate) fn task(rng: &mut Rng) -> Task {
    Task {
        id: text(rng).into(),
        context_id: text(rng).into(),
        status: status(rng),
        metadata: maybe(rng, metadata),
        artifacts: list(rng, 4, artifact),
        history: list(rng, 6, message),
    }
}

fn timestamp(rng: &mut Rng) -> Timestamp {
    let unit = [1, 1000, 1_000_000, 1_000_000_000][rng.usize(..4)];
    let seconds = rng.i64(-62_135_596_800..=253_402_300_799);
    Timestamp::new(seconds, rng.i32(0..1_000_000_000) / unit * unit).unwrap()
}

fn metadata(rng: &mut Rng) -> Metadata {
    Metadata::from_iter(list(rng, 3, |rng| (text(rng), json(rng, 2))))
}

fn maybe<T>(rng: &mut Rng, make: impl Fn(&mut Rng) -> T) -> Option<T> {
    rng.bool().then(|| make(rng))
}

fn list<T>(rng: &mut Rng, most: usize, make: impl Fn(&mut Rng) -> T) -> Vec<T> {
    (0..rng.usize(..=most)).map(|_| make(rng)).collect()
}
