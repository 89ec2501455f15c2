//! What entries say of a file's text: how it changed, and how much the model saw. A file format.

use serde::{Deserialize, Serialize};

use super::blob::Hash;
use crate::text;

/// How the text of one file changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileDiff {
    pub path: String,
    pub added: usize,
    pub removed: usize,
    /// Unified hunks, without the file header.
    pub hunks: String,
}

impl FileDiff {
    /// The same with hidden characters spelt out.
    pub fn visible(&self) -> Self {
        Self {
            path: text::visible(&self.path).into(),
            hunks: text::visible(&self.hunks.replace("\r\n", "\n")).into(),
            ..*self
        }
    }

    /// The lines added and removed in all, as in `+3 −1`.
    pub fn stat(diffs: &[Self]) -> String {
        let added: usize = diffs.iter().map(|diff| diff.added).sum();
        let removed: usize = diffs.iter().map(|diff| diff.removed).sum();
        format!("+{added} −{removed}")
    }
}

/// The state in which the model last saw a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    pub path: String,
    pub hash: Hash,
    /// The first and the last line, unless it saw all. With no last, up to the end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<(u64, Option<u64>)>,
}

/// How much a command changed in all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangeStat {
    pub files: usize,
    /// Added and removed. `None` where there were too many files to compare.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<(usize, usize)>,
}
