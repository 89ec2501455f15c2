//! What must be known of a repository before git's reading commands run in it unasked.

use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use super::command::{GitFolders, git, index_lines, output};
use crate::sys::Canonical;

/// How deep submodules are followed.
const DEEPEST: usize = 8;
/// The variables that say where the user's own settings are.
const LOCATIONS: [&str; 4] =
    ["XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"];

/// One of git's settings.
pub struct Setting {
    /// It is the repository's, and neither the user's nor the system's.
    pub is_local: bool,
    pub file: PathBuf,
    pub name: String,
    pub value: String,
}

impl Setting {
    /// Whether it has a reading command run a program, in a way that no variable can switch off.
    /// The user's own filters are theirs, but a program that is given diffs would see secrets.
    fn runs_program(&self) -> bool {
        let name = self.name.as_str();
        let is_filter = name.starts_with("filter.") || name.starts_with("lfs.extension.");
        name == "diff.external" || name.starts_with("diff.default.") || (self.is_local && is_filter)
    }
}

/// The settings that hold in a checkout.
pub fn settings(checkout: &Path) -> io::Result<Vec<Setting>> {
    let mut command = git(checkout, &["config", "--list", "--show-scope", "--show-origin", "-z"]);
    command.envs(std::env::vars_os().filter(|(name, _)| LOCATIONS.iter().any(|it| name == it)));
    let listed = command.output()?;
    if !listed.status.success() {
        return Err(io::Error::other("git cannot list its settings"));
    }
    let text = String::from_utf8_lossy(&listed.stdout);
    let fields: Vec<&str> = text.split('\0').collect();
    let mut settings = Vec::new();
    for [scope, origin, entry] in fields.as_chunks().0 {
        let Some(file) = origin.strip_prefix("file:") else { continue };
        let (name, value) = entry.split_once('\n').unwrap_or((entry, ""));
        settings.push(Setting {
            is_local: !matches!(*scope, "system" | "global"),
            file: checkout.join(file),
            name: name.to_owned(),
            value: value.to_owned(),
        });
    }
    Ok(settings)
}

/// Whether the checkout's own settings would make git run a program, or cannot be read.
pub fn runs_programs(checkout: &Path) -> bool {
    settings(checkout).map_or(true, |settings| settings.iter().any(Setting::runs_program))
}

/// The tracked files of a checkout and its submodules. `None` if git would run a program there.
pub fn tracked_if_inert(checkout: &Path) -> Option<Vec<PathBuf>> {
    let mut tracked = Vec::new();
    let mut waiting = vec![(checkout.to_owned(), 0)];
    while let Some((folder, depth)) = waiting.pop() {
        if depth > DEEPEST || runs_programs(&folder) {
            return None;
        }
        for line in index_lines(&output(&folder, &["ls-files", "--stage", "-z"]).ok()?) {
            let path = folder.join(line.path);
            if line.staged.starts_with("160000") && path.join(".git").exists() {
                waiting.push((path, depth + 1));
            } else {
                tracked.push(path);
            }
        }
    }
    Some(tracked)
}

/// Whether each name is that of a commit, or of no object at all.
pub fn are_commits(checkout: &Path, names: &[&str]) -> io::Result<bool> {
    if names.is_empty() {
        return Ok(true);
    }
    let mut input = tempfile::tempfile()?;
    for name in names {
        writeln!(input, "{name}^{{}}")?;
    }
    input.rewind()?;
    let answer =
        git(checkout, &["cat-file", "--batch-check=%(objecttype)"]).stdin(input).output()?;
    let kinds = String::from_utf8_lossy(&answer.stdout);
    let is_harmless = |kind: &str| kind == "commit" || kind.ends_with(" missing");
    Ok(answer.status.success() && kinds.lines().all(is_harmless))
}

/// The folder that holds a checkout's objects, refs and settings.
pub fn common_folder(checkout: &Path) -> io::Result<PathBuf> {
    GitFolders::of(checkout)?.common.canonical()
}
