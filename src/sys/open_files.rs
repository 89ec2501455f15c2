//! Which files the programs on this machine have open.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// Those of the paths that some process has open, even if the file has been removed since. Only
/// the processes that the user may look into are seen.
#[cfg(target_os = "linux")]
pub fn open_among(paths: &HashSet<PathBuf>) -> HashSet<PathBuf> {
    let mut open = HashSet::new();
    if paths.is_empty() {
        return open;
    }
    for process in entries(Path::new("/proc")) {
        for descriptor in entries(&process.join("fd")) {
            let Ok(target) = std::fs::read_link(descriptor) else { continue };
            let removed = target.to_str().and_then(|text| text.strip_suffix(" (deleted)"));
            let path = removed.map_or(target.as_path(), Path::new);
            if paths.contains(path) {
                open.insert(path.to_owned());
            }
        }
    }
    open
}

#[cfg(target_os = "linux")]
fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Those of the paths that some process has open.
#[cfg(not(target_os = "linux"))]
pub fn open_among(paths: &HashSet<PathBuf>) -> HashSet<PathBuf> {
    paths.iter().filter(|path| path.exists() && is_open(path)).cloned().collect()
}

/// If `lsof` cannot be asked, the file may be open.
#[cfg(target_os = "macos")]
fn is_open(path: &Path) -> bool {
    let listed = std::process::Command::new("/usr/sbin/lsof").args(["-t", "--"]).arg(path).output();
    !listed.is_ok_and(|listed| listed.stdout.is_empty())
}

/// Only a file that nobody has open can be opened for one's sole use.
#[cfg(windows)]
fn is_open(path: &Path) -> bool {
    use std::os::windows::fs::OpenOptionsExt;
    std::fs::File::options().read(true).share_mode(0).open(path).is_err()
}
