//! Tasks as stores keep them and replies share them.

use std::cell::Cell;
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
/// A small task can be held in one [encoding](TaskEncoding) alone, in a third of the memory, and
/// then a reply in that encoding is a copy of those bytes.
#[derive(Clone)]
pub struct TaskSnapshot {
    /// At least one of the two forms is there.
    typed: Option<Arc<Task>>,
    encoded: Option<Encoded>,
    history_shown: u32,
    artifacts_shown: bool,
}

/// A form in which a small task can be held: JSON, or what the binding that it came by sends.
#[derive(Debug)]
pub struct TaskEncoding {
    /// Encodes a task, unless something of it would be lost.
    pub write: fn(&Task) -> Option<EncodedTask>,
    /// Reads what `write` gave, with or without its artifacts and its history.
    pub read: fn(Vec<u8>) -> Task,
}

/// A task's other members, then its artifacts, then its history.
#[derive(Debug)]
pub struct EncodedTask {
    /// The three runs.
    pub bytes: Arc<[u8]>,
    /// Where the second starts.
    pub artifacts_at: usize,
    /// Where the third starts.
    pub history_at: usize,
}

thread_local! {
    /// Escaping a string reserves six times its length, which no per-thread cache of an allocator has.
    static SCRATCH: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Each member has a comma after it, and there is no closing brace.
static JSON: TaskEncoding = TaskEncoding {
    write: |task| {
        let mut out = JsonWriter::default();
        *out.buffer() = SCRATCH.take();
        let (artifacts_at, history_at) = write_open(task, &task.artifacts, &task.history, &mut out);
        let mut json = out.into_vec();
        let bytes = json[..].into();
        json.clear();
        SCRATCH.set(json);
        Some(EncodedTask {
            bytes,
            artifacts_at,
            history_at,
        })
    },
    read: |mut json| {
        json.pop();
        json.push(b'}');
        let json = str::from_utf8(&json).expect("JSON is UTF-8");
        from_json(json).expect("a task reads back as it was written")
    },
};

#[derive(Clone)]
struct Encoded {
    encoding: &'static TaskEncoding,
    bytes: Arc<[u8]>,
    artifacts_at: u32,
    history_at: u32,
    messages: u32,
}

impl TaskSnapshot {
    /// A snapshot that is likely to be stored: a small task is encoded now, once, in the
    /// `preferred` encoding or else as JSON.
    pub fn encoded(task: Task, preferred: Option<&'static TaskEncoding>) -> Self {
        let encode = |encoding: &'static TaskEncoding| {
            let written = (encoding.write)(&task)?;
            Some(Encoded {
                encoding,
                bytes: written.bytes,
                artifacts_at: written.artifacts_at as u32,
                history_at: written.history_at as u32,
                messages: task.history.len() as u32,
            })
        };
        let encoded = (task.weight() <= ENCODED_WEIGHT)
            .then(|| preferred.and_then(encode).or_else(|| encode(&JSON)))
            .flatten();
        Self {
            encoded,
            ..task.into()
        }
    }

    /// The task as shown, in two runs of bytes, if it is held in this encoding and no history has
    /// to be cut short.
    pub fn in_encoding(&self, encoding: &'static TaskEncoding) -> Option<[&[u8]; 2]> {
        let encoded = self.encoded.as_ref()?;
        let is_cut = (1..encoded.messages).contains(&self.history_shown);
        (std::ptr::eq(encoded.encoding, encoding) && !is_cut)
            .then(|| encoded.runs(self.artifacts_shown, self.history_shown > 0))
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
            + (self.encoded.as_ref()).map_or(0, |encoded| allocated(16 + encoded.bytes.len()))
    }

    /// About the length of the JSON, as far as it is known without writing it.
    pub(crate) fn encoded_len(&self) -> usize {
        (self.encoded.as_ref()).map_or(0, |encoded| encoded.bytes.len() + 1)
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
        match (self.in_encoding(&JSON), &self.typed) {
            (Some(runs), _) => {
                runs.into_iter().for_each(|run| out.raw(run));
                out.close(b'}');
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
    fn runs(&self, artifacts: bool, history: bool) -> [&[u8]; 2] {
        let (artifacts_at, history_at) = (self.artifacts_at as usize, self.history_at as usize);
        [
            &self.bytes[..if artifacts { history_at } else { artifacts_at }],
            if history {
                &self.bytes[history_at..]
            } else {
                &[]
            },
        ]
    }

    fn decode(&self, artifacts: bool, history: bool) -> Task {
        (self.encoding.read)(self.runs(artifacts, history).concat())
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
