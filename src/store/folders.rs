//! The folder that a session runs in: which session a folder continues, and moving one.
//!
//! One database serves every folder of every checkout, and the paths in a conversation are
//! relative to the folder in which it took place.

use std::path::{Path, PathBuf};

use rusqlite::{OptionalExtension, params};

use super::database::Store;
use super::sessions::{IS_NO_CHILD, SessionInfo, folder_bytes};
use crate::config::{project_root, repository_root};
use crate::protocol::Result;

const HAS_ENTRIES: &str = "EXISTS (SELECT 1 FROM entries WHERE session = key)";
const LATEST_FIRST: &str = "ORDER BY updated DESC, key DESC";

impl Store {
    /// The session to continue: the latest of this folder, or else of this checkout, or else one
    /// whose folder is unknown or no longer in the repository. It is never another worktree's.
    pub fn latest(&self) -> Result<Option<SessionInfo>> {
        let Some(workspace) = &self.workspace else {
            return Ok(self.used_sessions()?.into_iter().next());
        };
        if let Some(session) = self.latest_in(workspace)? {
            return Ok(Some(session));
        }
        let checkout = project_root(workspace);
        let repository = repository_root(&checkout);
        let mut latest_stray = None;
        for session in self.used_sessions()? {
            match session.folder.as_deref().map(project_root) {
                Some(root) if root == checkout => return Ok(Some(session)),
                Some(root) if repository_root(&root) == repository => {}
                _ => latest_stray = latest_stray.or(Some(session)),
            }
        }
        Ok(latest_stray)
    }

    /// Records that a session runs in this workspace. Returns the folder in which it ran before,
    /// if that is known and is another one.
    pub fn move_here(&self, session: &mut SessionInfo) -> Result<Option<PathBuf>> {
        let Some(workspace) = &self.workspace else { return Ok(None) };
        if session.folder.as_ref() == Some(workspace) {
            return Ok(None);
        }
        let sql = "UPDATE sessions SET folder = ? WHERE key = ?";
        self.write(|db| db.execute(sql, params![folder_bytes(workspace), session.key]))?;
        Ok(session.folder.replace(workspace.clone()))
    }

    fn latest_in(&self, folder: &Path) -> Result<Option<SessionInfo>> {
        let sql = format!(
            "SELECT * FROM sessions
             WHERE folder = ? AND {HAS_ENTRIES} AND {IS_NO_CHILD} {LATEST_FIRST} LIMIT 1"
        );
        self.read(|db| db.query_row(&sql, [folder_bytes(folder)], SessionInfo::from_row).optional())
    }

    /// The sessions that have an entry, the latest first.
    fn used_sessions(&self) -> Result<Vec<SessionInfo>> {
        let sql =
            format!("SELECT * FROM sessions WHERE {HAS_ENTRIES} AND {IS_NO_CHILD} {LATEST_FIRST}");
        self.read(|db| db.prepare(&sql)?.query_map([], SessionInfo::from_row)?.collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Secrets;

    #[test]
    fn a_move_is_reported_once() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("memory.db");
        let mut store = Store::open_at(path, Secrets::default()).unwrap();
        store.workspace = Some("/shop/billing".into());
        let mut session = store.create("id", "name").unwrap();
        assert_eq!(store.move_here(&mut session).unwrap(), None);

        store.workspace = Some("/shop/storefront".into());
        assert_eq!(store.move_here(&mut session).unwrap(), Some("/shop/billing".into()));
        assert_eq!(store.move_here(&mut session).unwrap(), None);
        assert_eq!(store.session("name").unwrap(), session);
    }
}
