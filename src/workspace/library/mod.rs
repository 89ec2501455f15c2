//! Skills and custom commands.
//!
//! This file finds them. A `Document` is one of them, and `template` makes a prompt of its body.

mod document;
mod quoting;
pub mod template;

use std::path::{Path, PathBuf};

pub use document::{Document, Kind, Owner};

use super::instructions::{any_case, read_confined};
use crate::config::{Settings, files, project_root};
use crate::protocol::{Notice, Result};
use crate::sys::Canonical;
use crate::text::t;

/// In one folder of skills, commands or tools.
const MOST_FILES: usize = 500;
/// How many folders deep Claude Code's commands are looked for.
const DEEPEST_GROUP: usize = 5;

/// The documents that were found, in their order of precedence.
#[derive(Default)]
pub struct Documents {
    pub documents: Vec<Document>,
    /// What could not be read: each path, and a sentence that says why.
    pub skipped: Vec<(PathBuf, String)>,
}

/// A folder of skills or commands.
struct Shelf<'a> {
    folder: PathBuf,
    kind: Kind,
    /// The project that its files may not lead out of. `None` if they are the user's own.
    root: Option<&'a Path>,
}

impl Documents {
    /// One for each file that was skipped, and for each broken field.
    pub fn notices(&self) -> Vec<Notice> {
        let mut notices = Vec::new();
        for (_, cause) in &self.skipped {
            notices.push(Notice::new("file_skipped", cause.clone()));
        }
        for problem in self.documents.iter().flat_map(|document| &document.fields.problems) {
            notices.push(Notice::new("bad_field", problem.clone()));
        }
        notices
    }

    fn add_shelf(&mut self, shelf: &Shelf) {
        let mut named = Vec::new();
        match shelf.kind {
            Kind::Skill => skill_files(&shelf.folder, &mut named),
            Kind::ElpisCommand => self.command_files(&shelf.folder, "", 1, &mut named),
            Kind::ClaudeCommand => self.command_files(&shelf.folder, "", DEEPEST_GROUP, &mut named),
        }
        if named.len() > MOST_FILES {
            self.skipped.push((shelf.folder.clone(), too_many(&shelf.folder)));
        }
        for (name, path) in named.into_iter().take(MOST_FILES) {
            self.add_file(shelf, &name, path);
        }
    }

    /// Adds each Markdown file under its name, or as `GROUP:NAME` up to `depth` folders down.
    fn command_files(
        &mut self,
        folder: &Path,
        prefix: &str,
        depth: usize,
        named: &mut Vec<(String, PathBuf)>,
    ) {
        let (groups, files): (Vec<_>, Vec<_>) =
            all_entries(folder).into_iter().partition(|path| path.is_dir());
        for path in files.into_iter().filter(|path| is_markdown(path)) {
            named.push((format!("{prefix}{}", hyphenated(path.file_stem())), path));
        }
        for group in groups {
            if depth > 0 {
                // Links between folders can form a cycle, so a link's folder is not searched deeper.
                let below = if group.is_symlink() { 0 } else { depth - 1 };
                let prefix = format!("{prefix}{}:", hyphenated(group.file_name()));
                self.command_files(&group, &prefix, below, named);
            } else if all_entries(&group).iter().any(|path| is_markdown(path)) {
                let cause = t!("library.too_deep", path = group.display());
                self.skipped.push((group, cause));
            }
        }
    }

    fn add_file(&mut self, shelf: &Shelf, name: &str, path: PathBuf) {
        let real = path.canonical().unwrap_or_else(|_| path.clone());
        // One folder is often a link to another, or has a copy of its skills.
        let is_same = |known: &Document| {
            known.name == name && (known.path == real || shelf.kind == Kind::Skill)
        };
        if self.documents.iter().any(is_same) {
            return;
        }
        let owner = if shelf.root.is_some() { Owner::Project } else { Owner::User };
        match read(&path, shelf.root) {
            Ok(Some(text)) => {
                self.documents.push(Document::parse(name, shelf.kind, owner, &real, &text));
            }
            Ok(None) => {}
            Err(failure) => self.skipped.push((path, failure.message)),
        }
    }
}

/// Adds each `NAME/SKILL.md` under its name.
fn skill_files(folder: &Path, named: &mut Vec<(String, PathBuf)>) {
    for entry in all_entries(folder) {
        if let Some(path) = any_case(&entry, "SKILL.md") {
            named.push((hyphenated(entry.file_name()), path));
        }
    }
}

fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
}

fn too_many(folder: &Path) -> String {
    t!("library.too_many", path = folder.display(), most = MOST_FILES)
}

/// A file's name, with hyphens for spaces.
fn hyphenated(name: Option<&std::ffi::OsStr>) -> String {
    let name = name.unwrap_or_default().to_string_lossy();
    name.split_whitespace().collect::<Vec<_>>().join("-")
}

/// Reads a file of the user's own, or one that must stay within a project's `root`.
pub fn read(path: &Path, root: Option<&Path>) -> Result<Option<String>> {
    match root {
        Some(root) => read_confined(path, root),
        None => files::read_text(path),
    }
}

/// A folder's first entries but for hidden ones, in a steady order so that the prompt stays the same.
/// If there are more, a sentence for the user comes with them.
pub fn entries(folder: &Path) -> (Vec<PathBuf>, Option<String>) {
    let mut paths = all_entries(folder);
    let problem = (paths.len() > MOST_FILES).then(|| too_many(folder));
    paths.truncate(MOST_FILES);
    (paths, problem)
}

fn all_entries(folder: &Path) -> Vec<PathBuf> {
    let Ok(listed) = folder.read_dir() else { return Vec::new() };
    let mut paths = Vec::new();
    for entry in listed.flatten() {
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(entry.path());
        }
    }
    paths.sort();
    paths
}

/// The workspace and the root of its project, each with the folder that its files must stay in.
pub(super) fn project_folders<'a>(
    settings: &'a Settings,
    root: &'a Path,
) -> Vec<(&'a Path, Option<&'a Path>)> {
    let home = std::env::home_dir();
    let mut folders = Vec::new();
    for folder in [settings.workspace.as_path(), root] {
        // What is in the home folder is the user's own, and may link anywhere.
        let is_home = Some(folder) == home.as_deref();
        folders.push((folder, if is_home { None } else { Some(root) }));
    }
    folders.dedup();
    folders
}

/// The skills of the workspace, of its project, and of the user. The first of a name stands.
pub fn skills(settings: &Settings) -> Documents {
    let project = project_root(&settings.workspace);
    let home = std::env::home_dir();
    let mut folders = project_folders(settings, &project);
    folders.extend(home.as_deref().map(|home| (home, None)));
    let mut found = Documents::default();
    let mut add = |folder, root| found.add_shelf(&Shelf { folder, kind: Kind::Skill, root });
    for (folder, root) in folders {
        add(folder.join(".agents/skills"), root);
        if settings.imports.is_on {
            add(folder.join(".claude/skills"), root);
        }
    }
    for folder in [&settings.imports.claude, &settings.imports.codex].into_iter().flatten() {
        add(folder.join("skills"), None);
    }
    found.skipped.sort();
    found.skipped.dedup();
    found
}

/// The custom commands: the user's own and then the project's, each with ours first.
pub fn commands(settings: &Settings) -> Documents {
    let project = project_root(&settings.workspace);
    let mut found = Documents::default();
    let mut add = |folder, kind, root| found.add_shelf(&Shelf { folder, kind, root });
    add(settings.home.join("commands"), Kind::ElpisCommand, None);
    if let Some(claude) = &settings.imports.claude {
        add(claude.join("commands"), Kind::ClaudeCommand, None);
    }
    add(project.join(".elpis/commands"), Kind::ElpisCommand, Some(project.as_path()));
    if settings.imports.is_on {
        for (folder, root) in project_folders(settings, &project) {
            // Those in the home folder wait for the user's yes.
            if root.is_some() {
                add(folder.join(".claude/commands"), Kind::ClaudeCommand, root);
            }
        }
    }
    found
}
