//! The rows of `/diff`. A file that went and a like one that came make one row.

use std::path::PathBuf;

use crate::protocol::FileDiff;
use crate::text::t;
use crate::undo::{Rename, SessionDiff};

/// A row of the review.
pub struct File {
    pub diff: FileDiff,
    /// As they are logged. A renamed file has two.
    pub paths: Vec<PathBuf>,
    fate: Fate,
}

enum Fate {
    Edited,
    New,
    Deleted,
    Renamed,
}

impl File {
    /// Its counts, and what else became of it.
    pub fn hint(&self) -> String {
        let stat = FileDiff::stat(std::slice::from_ref(&self.diff));
        match self.fate {
            Fate::Edited => stat,
            Fate::New => format!("{stat} · {}", t!("diff.new")),
            Fate::Deleted => format!("{stat} · {}", t!("diff.deleted")),
            Fate::Renamed => format!("{stat} · {}", t!("diff.renamed")),
        }
    }
}

pub fn files_of(changes: &SessionDiff) -> Vec<File> {
    let mut files = Vec::new();
    for (diff, change) in changes.diffs.iter().zip(&changes.compared) {
        let mut fate = Fate::Edited;
        if change.before.is_none() {
            fate = Fate::New;
        } else if change.after.is_none() {
            fate = Fate::Deleted;
        }
        files.push(Some(File { diff: diff.clone(), paths: vec![change.path.clone()], fate }));
    }
    for Rename { from, to, diff } in &changes.renames {
        let paths = vec![changes.compared[*from].path.clone(), changes.compared[*to].path.clone()];
        files[*from] = Some(File { diff: diff.clone(), paths, fate: Fate::Renamed });
        files[*to] = None;
    }
    files.into_iter().flatten().collect()
}
