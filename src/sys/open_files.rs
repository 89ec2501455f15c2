//! Which files the programs on this machine have open.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

/// Those of the paths that some process has open, even if the file has been removed since. Only
/// the processes that the user may look into are seen, and none where there is no `/proc`.
pub fn open_among(paths: &HashSet<PathBuf>) -> HashSet<PathBuf> {
    let mut open = HashSet::new();
    if paths.is_empty() {
        return open;
    }
    for process in entries(Path::new("/proc")) {
        for descriptor in entries(&process.join("fd")) {
            let Ok(target) = fs::read_link(descriptor) else { continue };
            let removed = target.to_str().and_then(|text| text.strip_suffix(" (deleted)"));
            let path = removed.map_or(target.as_path(), Path::new);
            if paths.contains(path) {
                open.insert(path.to_owned());
            }
        }
    }
    open
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
