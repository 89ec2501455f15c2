//! Output of any size: its head and tail for the model, and the rest in the archive.

use std::borrow::Cow;

use super::clean::OutputCleaner;
use crate::config::Secrets;
use crate::journal::Journal;
use crate::protocol::{Blob, Hash, ToolResult};
use crate::sys::LogErr;
use crate::text;
use crate::tools::output::{REMARK_BYTES, head_and_tail};

const ARCHIVE_BYTES: u64 = 64 << 20;
/// The archive is stored in pieces of about this size, so that none of it piles up in memory.
const PIECE: usize = 1 << 20;

/// What a command has printed since its output was last taken.
#[derive(Default)]
pub struct Capture {
    cleaner: OutputCleaner,
    /// The first piece, once that has left `recent`.
    head: String,
    recent: String,
    archive: Vec<Hash>,
    archived: u64,
    /// Bytes past the archive's limit, which are lost.
    dropped: u64,
}

impl Capture {
    pub fn feed(&mut self, bytes: &[u8], masked: &Secrets) {
        let start = self.recent.len();
        self.cleaner.feed(bytes, &mut self.recent);
        self.mask_from(start, masked);
    }

    /// The cleaner gives whole lines, so no value is split.
    fn mask_from(&mut self, start: usize, masked: &Secrets) {
        if let Cow::Owned(hidden) = masked.hide(&self.recent[start..]) {
            self.recent.replace_range(start.., &hidden);
        }
    }

    /// The next piece to archive, once enough has gathered. `record_piece` says what became of it.
    pub fn cut_piece(&mut self) -> Option<String> {
        if self.recent.len() < 2 * PIECE {
            return None;
        }
        let mut piece = text::head(&self.recent, PIECE);
        if let Some(at) = piece.rfind('\n')
            && at > PIECE / 2
        {
            piece = &piece[..=at];
        }
        if self.head.is_empty() {
            piece.clone_into(&mut self.head);
        }
        let length = piece.len();
        // The last piece, which is always kept, can be twice the size.
        if self.dropped > 0 || self.archived + 3 * PIECE as u64 > ARCHIVE_BYTES {
            self.dropped += length as u64;
            self.recent.drain(..length);
            return None;
        }
        Some(self.recent.drain(..length).collect())
    }

    /// `hash` is `None` for a piece that could not be stored.
    pub fn record_piece(&mut self, length: usize, hash: Option<Hash>) {
        match hash {
            Some(hash) => {
                self.archived += length as u64;
                self.archive.push(hash);
            }
            None => self.dropped += length as u64,
        }
    }

    pub fn unfinished(&self) -> String {
        self.cleaner.unfinished().to_string()
    }

    /// The last few lines, for the user to watch.
    pub fn tail(&self) -> String {
        let unfinished = self.cleaner.unfinished();
        let text = [text::tail(&self.recent, 2000), text::tail(&unfinished, 500)].concat();
        let lines: Vec<&str> = text.lines().collect();
        lines[lines.len().saturating_sub(6)..].join("\n")
    }

    /// All of it, in at most `limit` bytes.
    pub async fn into_result(
        mut self,
        limit: usize,
        journal: &Journal,
        masked: &Secrets,
    ) -> ToolResult {
        let last_line = self.recent.len();
        self.cleaner.flush(&mut self.recent);
        self.mask_from(last_line, masked);
        let limit = limit.saturating_sub(REMARK_BYTES).max(limit / 2);
        if self.head.is_empty() && self.recent.len() <= limit {
            return ToolResult::ok(self.recent);
        }
        let start = if self.head.is_empty() { &self.recent } else { &self.head };
        let total = self.archived + self.dropped + self.recent.len() as u64;
        let output = head_and_tail(start, &self.recent, total, limit);
        if self.dropped > 0 {
            let gap = format!("\n[{} were not archived]\n", text::size(self.dropped));
            self.recent.insert_str(0, &gap);
        }
        self.archive.extend(archive(journal, self.recent).await);
        ToolResult { archive: self.archive, ..ToolResult::ok(output) }
    }
}

/// `None` if the piece cannot be stored, as on a full disk. The command goes on all the same.
pub async fn archive(journal: &Journal, piece: String) -> Option<Hash> {
    let write = journal.write(|log| {
        let blob = Blob::new(piece.into_bytes());
        log.keep(&blob).log_err()?;
        Some(blob.hash)
    });
    write.await
}
