//! Memories as they are stored. The user's own are in a database of the same shape in their home.

use serde::{Deserialize, Serialize};

use super::database::Store;
use crate::protocol::{Label, Result, Scope, Word};
use crate::sys::LogErr;
use crate::text::{self, t};

/// A sentence that is kept for later sessions. This is a file format, and what
/// `memory list --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub id: String,
    pub text: String,
    pub label: Label,
    pub scope: Scope,
    /// Who wrote it: `user`, `model`, `rules` or `mcp`.
    pub source: String,
    /// From 0 to 1.
    pub confidence: f64,
    /// Milliseconds since 1970.
    pub updated: i64,
}

impl Memory {
    pub fn new(said: &str, label: Label, scope: Scope, source: &str, confidence: f64) -> Self {
        let text = said.split_whitespace().collect::<Vec<_>>().join(" ");
        Self {
            id: text::random_id(6),
            text,
            label,
            scope,
            source: source.to_owned(),
            confidence,
            updated: text::now(),
        }
    }

    /// Its text, label and scope, for the user.
    pub fn describe(&self) -> String {
        t!("memory.described", text = self.text, kind = self.kind())
    }

    /// Its label and scope, for the user.
    pub fn kind(&self) -> String {
        let label = t!(&format!("label.{}", self.label.word()));
        let scope = t!(&format!("scope.{}", self.scope.word()));
        text::listed([label, scope])
    }
}

/// A row of `memories`, whose body has not been parsed.
pub(super) struct MemoryRow {
    pub id: String,
    pub body: String,
}

impl Store {
    /// Every memory that this version can read. Any other is named in a notice.
    pub fn memories(&self) -> Result<Vec<Memory>> {
        let mut memories = Vec::new();
        for row in self.memory_rows()? {
            match serde_json::from_str(&row.body).log_err() {
                Some(memory) => memories.push(memory),
                None => self.notices().add_unreadable_memory(&row.id),
            }
        }
        Ok(memories)
    }

    pub(super) fn memory_rows(&self) -> Result<Vec<MemoryRow>> {
        self.read(|db| {
            db.prepare_cached("SELECT id, body FROM memories")?
                .query_map([], |row| Ok(MemoryRow { id: row.get(0)?, body: row.get(1)? }))?
                .collect()
        })
    }

    /// Stores the memory with this id, or removes it if given `None`.
    /// No copy of the old text stays in the file.
    pub fn set_memory(&self, id: &str, memory: Option<&Memory>) -> Result<()> {
        self.write(|db| match memory {
            Some(memory) => db.execute(
                "REPLACE INTO memories VALUES (?, ?)",
                [id, &serde_json::json!(memory).to_string()],
            ),
            None => db.execute("DELETE FROM memories WHERE id = ?", [id]),
        })?;
        self.release_space()
    }
}
