//! Finding words in a session.
//!
//! The entries are scanned, which needs no index to keep in step and no word boundaries in Chinese.

use super::database::Store;
use super::sessions::SessionInfo;
use crate::protocol::{Entry, EntryId, Result};
use crate::text;

const SNIPPET_LENGTH: usize = 200;
/// How much of its line a snippet shows before the first word.
const LEAD_BYTES: usize = 60;

/// An entry that holds every word of a query.
pub struct Hit {
    pub id: EntryId,
    /// The entry's type.
    pub kind: String,
    pub snippet: String,
}

impl Store {
    /// Up to `limit` hits on the current branch, the latest first.
    pub fn search(&self, session: &SessionInfo, query: &str, limit: usize) -> Result<Vec<Hit>> {
        let words: Vec<String> = query.split_whitespace().map(str::to_lowercase).collect();
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let mut hits = Vec::new();
        for (id, kind) in self.branch(session, session.head)?.into_iter().rev() {
            if hits.len() == limit {
                break;
            }
            let Some(record) = self.record(session, id)? else { continue };
            let text = searchable_text(&record.entry);
            let lower = text.to_lowercase();
            if words.iter().all(|word| lower.contains(word)) {
                hits.push(Hit { id, kind, snippet: snippet(&text, &words) });
            }
        }
        Ok(hits)
    }
}

/// What the user, the model or a tool said in an entry. elpis's own entries are not searched.
fn searchable_text(entry: &Entry) -> String {
    let mut parts: Vec<&str> = Vec::new();
    match entry {
        Entry::User(prompt) => {
            parts.extend(prompt.command.as_deref());
            parts.push(&prompt.text);
            for attachment in &prompt.attachments {
                parts.push(&attachment.text);
            }
        }
        Entry::Assistant(reply) => {
            parts.push(&reply.text);
            parts.push(&reply.reasoning);
            for call in &reply.calls {
                parts.push(&call.arguments);
            }
        }
        Entry::ToolResult(result) => parts.push(&result.output),
        _ => {}
    }
    parts.join("\n")
}

/// The first line with the most of the words, from a little before the first of them.
fn snippet(text: &str, words: &[String]) -> String {
    let words_in = |line: &&str| {
        let lower = line.to_lowercase();
        words.iter().filter(|word| lower.contains(*word)).count()
    };
    let line = text.lines().rev().max_by_key(words_in).unwrap_or_default();
    let lower = line.to_lowercase();
    let first_word = words.iter().filter_map(|word| lower.find(word)).min().unwrap_or(0);
    let start = line.floor_char_boundary(first_word.saturating_sub(LEAD_BYTES));
    text::one_line(&line[start..], SNIPPET_LENGTH)
}
