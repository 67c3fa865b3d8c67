//! The limit on the sum of replies that callers have yet to read.
//!
//! A request of a hundred bytes can get a task of many megabytes, encoded for it alone.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use a2akit_core::{Error, ErrorKind, Result};
use bytes::Bytes;

/// Larger than the pieces in which files and batches of events leave, which are made on demand.
const SMALL_BYTES: usize = 256 << 10;

/// What all the connections of a listener have queued.
#[derive(Clone, Default)]
pub(super) struct Unread {
    most_bytes: usize,
    bytes: Arc<AtomicUsize>,
}

struct Counted {
    piece: Bytes,
    sum: Arc<AtomicUsize>,
}

impl Unread {
    pub(super) fn new(most_bytes: usize) -> Self {
        let bytes = Arc::default();
        Self { most_bytes, bytes }
    }

    /// Counts a large piece until its last byte has been sent, unless the others leave no room.
    pub(super) fn count(&self, piece: &mut Bytes) -> Result<()> {
        if piece.len() <= SMALL_BYTES {
            return Ok(());
        }
        let others = self.bytes.fetch_add(piece.len(), Relaxed);
        *piece = Bytes::from_owner(Counted {
            piece: std::mem::take(piece),
            sum: self.bytes.clone(),
        });
        if others > self.most_bytes {
            let message = "callers have left too many large replies unread";
            tracing::warn!("cutting a reply: {message}");
            return Err(Error::new(ErrorKind::Unavailable, message));
        }
        Ok(())
    }
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.piece
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.sum.fetch_sub(self.piece.len(), Relaxed);
    }
}
