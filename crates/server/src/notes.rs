//! What the runtime stores with a task, and callers never see.
//!
//! The stored form is a JSON object whose members are all optional, or nothing at all. Every later
//! release must read it.

use std::time::Duration;

use a2akit_core::{Metadata, Result, SendMessageConfiguration, SendMessageRequest};
use a2akit_store::writers::LEASE;
use a2akit_trace::Lineage;
use bytes::Bytes;
use serde_json::json;

use crate::delegates::Roster;
use crate::members::Members;

/// The lineage of a message that came with none, which is not worth storing.
const PLAIN_LINEAGE: &str = "1";

#[derive(Clone, Default)]
pub(crate) struct Notes {
    pub(crate) standing: Standing,
    /// How often this turn has lost its runner.
    pub(crate) crashes: u32,
    /// The agent's own state, as JSON text.
    pub(crate) checkpoint: Option<String>,
    /// Kept only for an agent that may be run again.
    pub(crate) asked: Option<Asked>,
    /// What the latest turn's calls carry, for the next turn to go on from.
    pub(crate) lineage: Lineage,
    pub(crate) delegates: Roster,
    /// How often the delegates have been told to cancel since the task ended.
    pub(crate) cancels: u32,
}

/// Why a task would fall due.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Standing {
    /// Its runner has stopped renewing the lease.
    #[default]
    Running,
    /// Its runner shut down, and left it for another.
    HandedBack,
    /// Nobody has answered it.
    Waiting,
}

/// What came with a turn's message. It holds no header, and so no credential.
#[derive(Clone, Default)]
pub(crate) struct Asked {
    pub(crate) output_modes: Vec<String>,
    pub(crate) extension_uris: Vec<String>,
    pub(crate) metadata: Option<Metadata>,
}

impl Notes {
    pub(crate) fn read(stored: &[u8]) -> Result<Self> {
        if stored.is_empty() {
            return Ok(Self::default());
        }
        let notes = Members::read(stored)?;
        let lineage: Option<String> = notes.get("lineage")?;
        Ok(Self {
            standing: match notes.get::<Option<String>>("standing")?.as_deref() {
                Some("waiting") => Standing::Waiting,
                Some("handedBack") => Standing::HandedBack,
                _ => Standing::Running,
            },
            crashes: notes.get("crashes")?,
            checkpoint: notes.get("checkpoint")?,
            lineage: Lineage::restore(lineage.as_deref().unwrap_or(PLAIN_LINEAGE)),
            delegates: Roster::read(&notes.get("delegates")?),
            cancels: notes.get("cancels")?,
            asked: Some(Asked {
                output_modes: notes.get("outputModes")?,
                extension_uris: notes.get("extensions")?,
                metadata: notes.get("metadata")?,
            }),
        })
    }

    /// An ended task keeps notes only while it has delegates to cancel.
    pub(crate) fn write_for_ended(&self) -> Bytes {
        let Some(delegates) = self.delegates.for_ended() else {
            return Bytes::new();
        };
        let kept = Self {
            lineage: self.lineage.clone(),
            delegates,
            cancels: self.cancels,
            ..Self::default()
        };
        kept.write()
    }

    pub(crate) fn write(&self) -> Bytes {
        let standing = match self.standing {
            Standing::Running => "running",
            Standing::HandedBack => "handedBack",
            Standing::Waiting => "waiting",
        };
        let mut notes = json!({"standing": standing});
        if self.crashes > 0 {
            notes["crashes"] = json!(self.crashes);
        }
        if self.cancels > 0 {
            notes["cancels"] = json!(self.cancels);
        }
        if let Some(checkpoint) = &self.checkpoint {
            notes["checkpoint"] = json!(checkpoint);
        }
        if let Some(asked) = &self.asked {
            notes["outputModes"] = json!(asked.output_modes);
            notes["extensions"] = json!(asked.extension_uris);
        }
        if self.lineage != Lineage::restore(PLAIN_LINEAGE) {
            notes["lineage"] = json!(self.lineage.save());
        }
        if let Some(delegates) = self.delegates.write() {
            notes["delegates"] = delegates;
        }
        let mut text = notes.to_string();
        if let Some(metadata) = (self.asked.as_ref()).and_then(|asked| asked.metadata.as_ref()) {
            text.pop();
            text.extend([r#","metadata":"#, metadata.as_json().as_str(), "}"]);
        }
        Bytes::copy_from_slice(text.as_bytes())
    }
}

/// When an ended task with these notes falls due: never, unless it has delegates to cancel.
pub(crate) fn due_after_end(kept: &[u8]) -> Option<Duration> {
    (!kept.is_empty()).then_some(LEASE)
}

impl Asked {
    pub(crate) fn new(request: &mut SendMessageRequest, extension_uris: Vec<String>) -> Self {
        let modes =
            |asked: &mut SendMessageConfiguration| std::mem::take(&mut asked.accepted_output_modes);
        Self {
            output_modes: (request.configuration.as_mut().map(modes)).unwrap_or_default(),
            extension_uris,
            metadata: request.metadata.take(),
        }
    }
}
