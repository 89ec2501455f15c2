//! What a call gives back.

use std::path::Path;

use crate::policy::is_secret;
use crate::protocol::{Blob, Changes, Seen, ToolResult};
use crate::text;
use crate::workspace::agents::Definition;

/// Room in a result for what is said about it.
pub const REMARK_BYTES: usize = 300;
/// A file up to this size is kept as the model saw it, so that later changes can be shown.
const KEPT_BYTES: usize = 256 << 10;

/// A result, and the content that it refers to by hash.
#[derive(Default)]
pub struct Output {
    pub result: ToolResult,
    pub blobs: Vec<Blob>,
    /// What a command changed, as it has been logged. `None` once the gate has reverted it.
    pub changes: Option<Changes>,
    /// The settings of git that it changed, which are not among those.
    pub git_settings: Vec<String>,
    /// The subagent that has been approved, and has yet to give the result.
    pub delegation: Option<Box<Delegation>>,
}

/// A task, and the kind of subagent that is to do it.
pub struct Delegation {
    pub task: String,
    pub definition: Definition,
}

impl From<ToolResult> for Output {
    fn from(result: ToolResult) -> Self {
        Self { result, ..Self::default() }
    }
}

impl Output {
    /// Holds the result to this many bytes. What is cut goes to the archive.
    pub fn cap(&mut self, limit: usize) {
        let result = &mut self.result;
        if result.output.len() <= limit {
            return;
        }
        let whole = std::mem::take(&mut result.output);
        result.output = head_and_tail(&whole, &whole, whole.len() as u64, limit);
        if result.archive.is_empty() {
            let blob = Blob::new(whole.into_bytes());
            result.archive.push(blob.hash.clone());
            self.blobs.push(blob);
        }
    }

    /// Records that the model has seen a file in this state: these lines of it, or else all.
    pub(super) fn mark_seen(
        &mut self,
        path: &Path,
        shown: String,
        bytes: Vec<u8>,
        lines: Option<(u64, Option<u64>)>,
    ) {
        let blob = Blob::new(bytes);
        self.result.seen.push(Seen { path: shown, hash: blob.hash.clone(), lines });
        if blob.bytes.len() <= KEPT_BYTES && !is_secret(path) {
            self.blobs.push(blob);
        }
    }
}

/// The start and the end of `total` bytes of text, cut at line ends where that loses little.
pub fn head_and_tail(start: &str, end: &str, total: u64, limit: usize) -> String {
    let half = limit.saturating_sub(REMARK_BYTES) / 2;
    let mut head = text::head(start, half);
    if let Some(at) = head.rfind('\n')
        && at > half / 2
    {
        head = &head[..at];
    }
    let mut tail = text::tail(end, half);
    if let Some(at) = tail.find('\n')
        && at < half / 2
    {
        tail = &tail[at + 1..];
    }
    let omitted = text::size(total.saturating_sub((head.len() + tail.len()) as u64));
    format!("{head}\n[{omitted} left out here, from line {}]\n{tail}", head.lines().count() + 1)
}
