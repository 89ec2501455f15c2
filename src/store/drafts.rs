//! The answer in flight, stored in pieces so that a crash loses only its end.

use rusqlite::{Connection, params};

use super::database::Store;
use super::sessions::SessionInfo;
use crate::protocol::{Reply, Result};

impl Store {
    /// Adds what has been streamed since the last piece.
    pub fn add_to_draft(&self, session: &SessionInfo, text: &str, reasoning: &str) -> Result<()> {
        let values = params![session.key, self.secrets.hide(text), self.secrets.hide(reasoning)];
        self.write(|db| db.prepare_cached("INSERT INTO drafts VALUES (?, ?, ?)")?.execute(values))?;
        Ok(())
    }

    pub fn discard_draft(&self, session: &SessionInfo) -> Result<()> {
        self.write(|db| clear_draft(db, session.key))
    }

    /// The answer that never finished, if there is one.
    pub fn draft(&self, session: &SessionInfo) -> Result<Option<Reply>> {
        self.read(|db| {
            let mut select =
                db.prepare("SELECT text, reasoning FROM drafts WHERE session = ? ORDER BY rowid")?;
            let mut pieces = select.query([session.key])?;
            let mut text = String::new();
            let mut reasoning = String::new();
            while let Some(piece) = pieces.next()? {
                text += &piece.get::<_, String>("text")?;
                reasoning += &piece.get::<_, String>("reasoning")?;
            }
            Ok(Reply::interrupted(text, reasoning))
        })
    }
}

pub(super) fn clear_draft(db: &Connection, key: i64) -> rusqlite::Result<()> {
    db.prepare_cached("DELETE FROM drafts WHERE session = ?")?.execute([key])?;
    Ok(())
}
