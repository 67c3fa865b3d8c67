//! Tasks that are held as the protobuf that a reply copies.

use a2akit_core::{Content, EncodedTask, Part, Task, TaskEncoding, TaskSnapshot};

use super::{Fault, Field, Members, Message, Writer};

pub(crate) static PROTOBUF: TaskEncoding = TaskEncoding {
    write: |task| is_lossless(task).then(|| write_runs(task)),
    read: |bytes| super::decode(&bytes.into()).expect("a task reads back as it was written"),
};

impl Message for TaskSnapshot {
    fn write_members(&self, out: &mut Writer) {
        match self.in_encoding(&PROTOBUF) {
            Some(runs) => runs.into_iter().for_each(|run| out.fields(run)),
            None => self.with_task(|task| task.write_members(out)),
        }
    }

    fn read_members(members: Members<'_>) -> Result<Self, Fault> {
        Task::read_members(members).map(Self::from)
    }
}

/// Protobuf makes doubles of the numbers in free-form JSON, which a JSON caller must get whole.
fn is_lossless(task: &Task) -> bool {
    let is_plain =
        |part: &Part| part.metadata.is_none() && !matches!(part.content, Content::Data(_));
    let messages = task.history.iter().chain(&task.status.message);
    let mut contents = (messages.map(|message| (&message.metadata, &message.parts)))
        .chain((task.artifacts.iter()).map(|artifact| (&artifact.metadata, &artifact.parts)));
    task.metadata.is_none()
        && contents.all(|(metadata, parts)| metadata.is_none() && parts.iter().all(is_plain))
}

fn write_runs(task: &Task) -> EncodedTask {
    let mut out = Writer::default();
    task.id.write_if_set(1, &mut out);
    task.context_id.write_if_set(2, &mut out);
    task.status.write_if_set(3, &mut out);
    let artifacts_at = out.len();
    task.artifacts.write(4, &mut out);
    let history_at = out.len();
    task.history.write(5, &mut out);
    EncodedTask {
        bytes: out.into_vec().into(),
        artifacts_at,
        history_at,
    }
}
