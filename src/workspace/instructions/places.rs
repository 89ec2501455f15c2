//! Where each agent keeps its instructions.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use super::confined::any_case;
use super::rule::Dialect;
use crate::config::Settings;

/// Other agents' files that hold for all of their folder. The personal one has the last word.
const THEIRS: [&str; 5] = [
    ".claude/CLAUDE.md",
    "GEMINI.md",
    ".github/copilot-instructions.md",
    ".cursorrules",
    "CLAUDE.local.md",
];
const RULES_FOLDERS: [(&str, Dialect); 3] = [
    (".claude/rules", Dialect::Claude),
    (".cursor/rules", Dialect::Cursor),
    (".github/instructions", Dialect::Copilot),
];
/// The entries of a rules folder that are looked at. A link can lead to a whole disk.
pub const MOST_ENTRIES: usize = 1000;

/// A file that is there, or a link that may lead nowhere.
pub struct Place {
    pub path: PathBuf,
    pub role: Role,
}

#[derive(Clone, Copy)]
pub enum Role {
    /// It holds for all of its folder.
    Plain,
    /// Its front matter says where it holds.
    Rule(Dialect),
    /// A rules folder with more entries than are looked at.
    Overfull,
}

/// Finds the file of a name in a folder.
type Lookup = fn(&Path, &str) -> Option<PathBuf>;

/// The user's own files, with elpis's last.
pub fn of_user(settings: &Settings) -> Vec<Place> {
    let imports = &settings.imports;
    let mut places = Vec::new();
    if let Some(claude) = &imports.claude {
        places.extend(exact(claude, "CLAUDE.md").map(plain));
        places.extend(rules(&claude.join("rules"), Dialect::Claude));
    }
    if let Some(codex) = &imports.codex {
        places.extend(usual_files(codex, true, exact));
    }
    places.extend(usual_files(&settings.home, imports.is_on, any_case));
    places
}

/// The files of a folder of the project.
pub fn in_folder(settings: &Settings, folder: &Path) -> Vec<Place> {
    // Further down, a name like `docs/agents.md` is more often that of a page about agents.
    let lookup: Lookup = if settings.workspace.starts_with(folder) { any_case } else { exact };
    let mut places = usual_files(folder, settings.imports.is_on, lookup);
    if settings.imports.is_on {
        for name in THEIRS {
            places.extend(exact(folder, name).map(plain));
        }
        for (name, dialect) in RULES_FOLDERS {
            places.extend(rules(&folder.join(name), dialect));
        }
    }
    places
}

/// AGENTS.md, or the file that overrides it, and CLAUDE.md.
fn usual_files(folder: &Path, with_theirs: bool, lookup: Lookup) -> Vec<Place> {
    let mut agents = lookup(folder, "AGENTS.md");
    let mut claude = None;
    if with_theirs {
        let overriding = folder.join("AGENTS.override.md");
        if overriding.metadata().is_ok_and(|file| file.len() > 0) {
            agents = Some(overriding);
        }
        claude = lookup(folder, "CLAUDE.md");
    }
    agents.into_iter().chain(claude).map(plain).collect()
}

/// In a steady order, so that the prompt stays the same.
fn rules(folder: &Path, dialect: Dialect) -> Vec<Place> {
    let mut places = Vec::new();
    if !folder.is_dir() {
        return places;
    }
    let mut entries = WalkBuilder::new(folder)
        .standard_filters(false)
        .hidden(true)
        .follow_links(true)
        .sort_by_file_name(Ord::cmp)
        .build();
    for entry in entries.by_ref().take(MOST_ENTRIES).flatten() {
        let path = entry.into_path();
        if is_markdown(&path) && path.is_file() {
            places.push(Place { path, role: Role::Rule(dialect) });
        }
    }
    if entries.next().is_some() {
        places.push(Place { path: folder.to_owned(), role: Role::Overfull });
    }
    places
}

pub fn is_markdown(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    extension.eq_ignore_ascii_case("md") || extension.eq_ignore_ascii_case("mdc")
}

fn exact(folder: &Path, name: &str) -> Option<PathBuf> {
    let path = folder.join(name);
    path.symlink_metadata().is_ok().then_some(path)
}

fn plain(path: PathBuf) -> Place {
    Place { path, role: Role::Plain }
}
