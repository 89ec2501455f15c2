//! Output of any size: its head and tail for the model, and the rest in the archive.

use super::Output;
use super::read::REMARK_BYTES;
use crate::journal::Journal;
use crate::process::Cleaner;
use crate::protocol::{Blob, Hash, ToolResult};
use crate::text;

const ARCHIVE_BYTES: u64 = 64 << 20;
/// The archive is stored in pieces of about this size, so that none of it piles up in memory.
const PIECE: usize = 1 << 20;

#[derive(Default)]
pub struct Capture {
    cleaner: Cleaner,
    /// The start of the first piece, once that has left `recent`.
    head: String,
    recent: String,
    archive: Vec<Hash>,
    archived: u64,
    /// Bytes past the archive's limit, which are lost.
    dropped: u64,
}

impl Capture {
    pub fn feed(&mut self, bytes: &[u8], journal: &Journal) {
        self.cleaner.feed(bytes, &mut self.recent);
        if self.recent.len() < 2 * PIECE {
            return;
        }
        let piece = text::head(&self.recent, PIECE);
        let piece =
            piece.rfind('\n').filter(|at| *at > PIECE / 2).map_or(piece, |at| &piece[..=at]);
        if self.head.is_empty() {
            piece.clone_into(&mut self.head);
        }
        let fits = self.dropped == 0 && self.archived + 3 * PIECE as u64 <= ARCHIVE_BYTES;
        match fits.then(|| Blob::new(piece.into())).filter(|blob| journal.keep(blob).is_ok()) {
            Some(blob) => {
                self.archived += piece.len() as u64;
                self.archive.push(blob.hash);
            }
            None => self.dropped += piece.len() as u64,
        }
        self.recent.drain(..piece.len());
    }

    /// The last few lines, for the user to watch.
    pub fn tail(&self) -> String {
        let text = format!(
            "{}{}",
            text::tail(&self.recent, 2000),
            text::tail(&self.cleaner.unfinished(), 500)
        );
        let lines: Vec<&str> = text.lines().collect();
        lines[lines.len().saturating_sub(6)..].join("\n")
    }

    /// Everything since the last time, in at most `limit` bytes.
    pub fn take(&mut self, limit: usize, journal: &Journal) -> ToolResult {
        let Self { mut cleaner, head, mut recent, mut archive, archived, dropped } =
            std::mem::take(self);
        cleaner.flush(&mut recent);
        let limit = limit.saturating_sub(REMARK_BYTES).max(limit / 2);
        if head.is_empty() && recent.len() <= limit {
            return ToolResult::ok(recent);
        }
        let output = head_and_tail(
            if head.is_empty() { &recent } else { &head },
            &recent,
            archived + dropped + recent.len() as u64,
            limit,
        );
        if dropped > 0 {
            recent.insert_str(0, &format!("\n[{} were not archived]\n", text::size(dropped)));
        }
        let last = Blob::new(recent.into_bytes());
        archive.extend(journal.keep(&last).ok().map(|()| last.hash));
        ToolResult { archive, ..ToolResult::ok(output) }
    }
}

/// Holds any result to the limit.
pub fn cap(output: &mut Output, limit: usize) {
    let result = &mut output.result;
    if result.output.len() > limit {
        let whole = std::mem::take(&mut result.output);
        result.output = head_and_tail(&whole, &whole, whole.len() as u64, limit);
        if result.archive.is_empty() {
            let blob = Blob::new(whole.into_bytes());
            result.archive.push(blob.hash.clone());
            output.blobs.push(blob);
        }
    }
}

fn head_and_tail(start: &str, end: &str, total: u64, limit: usize) -> String {
    let half = limit.saturating_sub(REMARK_BYTES) / 2;
    let (head, tail) = (text::head(start, half), text::tail(end, half));
    let head = head.rfind('\n').filter(|at| *at > half / 2).map_or(head, |at| &head[..at]);
    let tail = tail.find('\n').filter(|at| *at < half / 2).map_or(tail, |at| &tail[at + 1..]);
    let omitted = text::size(total.saturating_sub((head.len() + tail.len()) as u64));
    format!("{head}\n[{omitted} left out here, from line {}]\n{tail}", head.lines().count() + 1)
}
