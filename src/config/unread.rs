//! Other agents' permissions that elpis does not read, so that the doctor can at least name them.

use std::path::{Path, PathBuf};

use super::found::{Found, FoundKind};
use super::repository::project_root;
use super::settings::Settings;
use super::tree::Tree;
use crate::text::t;

const CURSORS: [&str; 3] = [".cursorignore", ".cursor/cli.json", ".cursor/hooks.json"];
/// The parts of Codex's `config.toml` that other modules read.
const READ_ELSEWHERE: [&str; 2] = ["hooks", "mcp_servers"];

pub fn survey_unread(settings: &Settings) -> Vec<Found> {
    if !settings.imports.is_on {
        return Vec::new();
    }
    let project = project_root(&settings.workspace);
    let mut codex_folders = vec![project.join(".codex")];
    codex_folders.extend(settings.imports.codex.clone());
    codex_folders.dedup();

    let mut all = Vec::new();
    let mut unread = Vec::from(CURSORS.map(|name| project.join(name)));
    for folder in codex_folders {
        unread.extend(rules_files(&folder.join("rules")));
        all.extend(codex_fields(&folder.join("config.toml")));
    }
    for path in unread.into_iter().filter(|path| path.is_file()) {
        let ignored = vec![t!("imported.whole_file")];
        all.push(Found { ignored, ..Found::new(FoundKind::Permissions, path) });
    }
    all
}

fn rules_files(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.read_dir() else { return Vec::new() };
    let mut files: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    files.retain(|path| path.extension().is_some_and(|extension| extension == "rules"));
    files.sort();
    files
}

/// A file that cannot be parsed is reported with its hooks.
fn codex_fields(path: &Path) -> Option<Found> {
    let tree = Tree::read(path).ok()??;
    let mut ignored: Vec<String> = tree.root.as_object()?.keys().cloned().collect();
    ignored.retain(|name| !READ_ELSEWHERE.contains(&name.as_str()));
    if ignored.is_empty() {
        return None;
    }
    Some(Found { ignored, ..Found::new(FoundKind::Permissions, tree.path) })
}
