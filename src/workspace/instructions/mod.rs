//! AGENTS.md: the user's, then the project's from its root down to the workspace.

mod admission;
mod confined;
mod markdown;
mod places;
mod reading;
mod rule;
mod scope;

use std::path::{Path, PathBuf};

pub use confined::{any_case, read_confined};
pub use reading::Reading;

use crate::config::{files, project_root};
use crate::protocol::Notice;

/// One file of instructions for the model.
pub struct Instructions {
    pub path: PathBuf,
    pub text: String,
}

/// The instructions that apply, the most general first, and a notice for each file that is skipped.
pub fn find(home: &Path, workspace: &Path) -> (Vec<Instructions>, Vec<Notice>) {
    let root = project_root(workspace);
    let mut folders: Vec<&Path> = workspace
        .ancestors()
        .take_while(|folder| folder.starts_with(&root))
        .chain([home])
        .collect();
    folders.reverse();
    let mut found = Vec::new();
    let mut notices = Vec::new();
    for folder in folders {
        let Some(path) = ["AGENTS.md", "CLAUDE.md"].iter().find_map(|name| any_case(folder, name))
        else {
            continue;
        };
        let read =
            if folder == home { files::read_text(&path) } else { read_confined(&path, &root) };
        match read {
            Ok(Some(text)) if !text.trim().is_empty() => found.push(Instructions { path, text }),
            Ok(_) => {}
            Err(failure) => notices.push(Notice::new("instructions_skipped", failure.message)),
        }
    }
    (found, notices)
}
