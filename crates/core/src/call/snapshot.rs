//! Tasks as stores keep them and replies share them.

use std::fmt;
use std::sync::Arc;

use crate::json::field::{allocated, write_list};
use crate::json::macros::write_member;
use crate::{Artifact, JsonWriter, Message, Task, ToJson, from_json};

/// Up to this weight a task is also encoded. Beyond it, the parts that the task shares with its
/// events, such as files, outweigh what the encoding saves.
const ENCODED_WEIGHT: usize = 16 << 10;

/// A task at one moment: cheap to clone, and to show with less history or no artifacts.
///
/// A small task can be held as its JSON alone, in a third of the memory, and then a reply is a copy
/// of those bytes.
#[derive(Clone)]
pub struct TaskSnapshot {
    /// At least one of the two forms is there.
    typed: Option<Arc<Task>>,
    encoded: Option<Encoded>,
    history_shown: u32,
    artifacts_shown: bool,
}

/// `{"id":…,` then `"artifacts":[…],` then `"history":[…],` with no closing brace.
#[derive(Clone)]
struct Encoded {
    json: Arc<[u8]>,
    artifacts_at: u32,
    history_at: u32,
    messages: u32,
}

impl TaskSnapshot {
    /// A snapshot that is likely to be stored: a small task is encoded now, once.
    pub fn encoded(task: Task) -> Self {
        let encoded = (task.weight() <= ENCODED_WEIGHT).then(|| {
            let mut out = JsonWriter::with_capacity(2048);
            let (artifacts_at, history_at) =
                write_open(&task, &task.artifacts, &task.history, &mut out);
            Encoded {
                json: out.into_vec().into(),
                artifacts_at: artifacts_at as u32,
                history_at: history_at as u32,
                messages: task.history.len() as u32,
            }
        });
        Self {
            encoded,
            ..task.into()
        }
    }

    /// The same task in as little memory as it can take.
    pub fn compact(&self) -> Self {
        Self {
            typed: self.typed.clone().filter(|_| self.encoded.is_none()),
            encoded: self.encoded.clone(),
            ..*self
        }
    }

    /// Shows at most this many of the latest messages. `None` changes nothing.
    pub fn with_history_length(mut self, length: Option<i32>) -> Self {
        let length = length.map_or(u32::MAX, |length| length.try_into().unwrap_or(0));
        self.history_shown = self.history_shown.min(length);
        self
    }

    /// Shows no artifacts.
    pub fn without_artifacts(mut self) -> Self {
        self.artifacts_shown = false;
        self
    }

    /// The task as shown, cloned if it is shared.
    pub fn into_task(self) -> Task {
        let (history_shown, artifacts_shown) = (self.history_shown as usize, self.artifacts_shown);
        let mut task = match self.typed.map(Arc::try_unwrap) {
            Some(Ok(only)) => only,
            Some(Err(shared)) => Task {
                id: shared.id.clone(),
                context_id: shared.context_id.clone(),
                status: shared.status.clone(),
                metadata: shared.metadata.clone(),
                artifacts: shown(&shared.artifacts, artifacts_shown).to_vec(),
                history: latest(&shared.history, history_shown).to_vec(),
            },
            None => (self.encoded.as_ref())
                .map(|encoded| encoded.decode(artifacts_shown, history_shown > 0))
                .unwrap_or_default(),
        };
        if !artifacts_shown {
            task.artifacts.clear();
        }
        let hidden = task.history.len().saturating_sub(history_shown);
        task.history.drain(..hidden);
        task
    }

    /// Lends the task as shown, without cloning it where that is possible.
    pub fn with_task<R>(&self, read: impl FnOnce(&Task) -> R) -> R {
        match &self.typed {
            Some(task)
                if (self.artifacts_shown || task.artifacts.is_empty())
                    && self.history_shown as usize >= task.history.len() =>
            {
                read(task)
            }
            _ => read(&self.clone().into_task()),
        }
    }

    /// About how many bytes of memory the snapshot holds. For a large task this walks its parts.
    pub fn weight(&self) -> usize {
        self.typed.as_ref().map_or(0, |task| task.weight())
            + (self.encoded.as_ref()).map_or(0, |encoded| allocated(16 + encoded.json.len()))
    }

    /// The length of the JSON, as far as it is known without writing it.
    pub(crate) fn encoded_len(&self) -> usize {
        (self.encoded.as_ref()).map_or(0, |encoded| encoded.json.len() + 1)
    }
}

impl From<Task> for TaskSnapshot {
    fn from(task: Task) -> Self {
        Self {
            typed: Some(Arc::new(task)),
            encoded: None,
            history_shown: u32::MAX,
            artifacts_shown: true,
        }
    }
}

impl ToJson for TaskSnapshot {
    fn write_json(&self, out: &mut JsonWriter) {
        match (&self.encoded, &self.typed) {
            (Some(encoded), _) if !(1..encoded.messages).contains(&self.history_shown) => {
                encoded.write(self.artifacts_shown, self.history_shown > 0, out);
            }
            (_, Some(task)) => {
                let artifacts = shown(&task.artifacts, self.artifacts_shown);
                let history = latest(&task.history, self.history_shown as usize);
                write_open(task, artifacts, history, out);
                out.close(b'}');
            }
            _ => self.clone().into_task().write_json(out),
        }
    }
}

impl PartialEq for TaskSnapshot {
    fn eq(&self, other: &Self) -> bool {
        self.with_task(|one| other.with_task(|other| one == other))
    }
}

impl fmt::Debug for TaskSnapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.with_task(|task| task.fmt(f))
    }
}

impl Encoded {
    fn write(&self, artifacts: bool, history: bool, out: &mut JsonWriter) {
        let (artifacts_at, history_at) = (self.artifacts_at as usize, self.history_at as usize);
        out.raw(&self.json[..if artifacts { history_at } else { artifacts_at }]);
        if history {
            out.raw(&self.json[history_at..]);
        }
        out.close(b'}');
    }

    fn decode(&self, artifacts: bool, history: bool) -> Task {
        let mut out = JsonWriter::with_capacity(self.json.len());
        self.write(artifacts, history, &mut out);
        let json = String::from_utf8(out.into_vec()).expect("JSON is UTF-8");
        from_json(&json).expect("a task reads back as it was written")
    }
}

/// Writes all but the closing brace, and says where the artifacts and the history start.
fn write_open(
    task: &Task,
    artifacts: &[Artifact],
    history: &[Message],
    out: &mut JsonWriter,
) -> (usize, usize) {
    out.raw("{");
    write_member!(out, "id", task.id, required);
    write_member!(out, "contextId", task.context_id);
    write_member!(out, "status", task.status, required);
    write_member!(out, "metadata", task.metadata);
    let artifacts_at = out.len();
    if !artifacts.is_empty() {
        out.raw("\"artifacts\":");
        write_list(artifacts, out);
        out.raw(",");
    }
    let history_at = out.len();
    if !history.is_empty() {
        out.raw("\"history\":");
        write_list(history, out);
        out.raw(",");
    }
    (artifacts_at, history_at)
}

fn shown(artifacts: &[Artifact], shown: bool) -> &[Artifact] {
    if shown { artifacts } else { &[] }
}

fn latest(history: &[Message], count: usize) -> &[Message] {
    &history[history.len().saturating_sub(count)..]
}
