//! Finding files by their names.

use std::cmp::Reverse;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher};
use tokio_util::sync::CancellationToken;
use unicode_normalization::UnicodeNormalization;

use super::access::walk;
use super::paths::Workspace;
use crate::policy::folded;

/// The files that are not ignored, by their relative paths.
pub fn visible_files(
    workspace: &Workspace,
    cancel: &CancellationToken,
) -> impl Iterator<Item = String> {
    let entries = walk(&workspace.root).build().flatten().take_while(|_| !cancel.is_cancelled());
    entries
        .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()))
        .map(|entry| workspace.show(entry.path()))
}

/// The paths that match a fuzzy query: the best first, and among equals the shortest.
pub fn best_matches<T: AsRef<str>>(query: &str, paths: impl IntoIterator<Item = T>) -> Vec<T> {
    let pattern = Pattern::parse(query, CaseMatching::Ignore, Normalization::Smart);
    let mut found = pattern.match_list(paths, &mut Matcher::new(Config::DEFAULT.match_paths()));
    found.sort_by(|(a, _), (b, _)| a.as_ref().cmp(b.as_ref()));
    found.sort_by_key(|(path, score)| (Reverse(*score), path.as_ref().len()));
    found.into_iter().map(|(path, _)| path).collect()
}

/// For a path that does not exist, one that differs only in case or in Unicode form.
pub fn look_alike(path: &Path) -> Option<PathBuf> {
    let mut found = PathBuf::new();
    for part in path {
        if found.join(part).symlink_metadata().is_ok() {
            found.push(part);
            continue;
        }
        let wanted = loosely_spelled(part);
        let names = fs::read_dir(&found).ok()?.flatten().map(|entry| entry.file_name());
        found.push(names.filter(|name| loosely_spelled(name) == wanted).min()?);
    }
    (found != path).then_some(found)
}

/// Looser than any file system: a full-width letter or a narrow space counts as the plain one.
fn loosely_spelled(name: &OsStr) -> PathBuf {
    let plain: String = name.to_string_lossy().nfkc().collect();
    folded(Path::new(&plain))
}
