//! What a checkout's index says of some of its paths.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{io, thread};

use bstr::ByteSlice;

use super::command::{GitFolders, finish, git, output};
use super::survey::runs_programs;

/// git compares whole seconds, and the clock that stamps files lags a little.
const TICK: Duration = Duration::from_millis(1_020);

/// The tracked files at or beneath the paths.
pub fn tracked_under(checkout: &Path, paths: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
    let mut files = list(checkout, &["ls-files", "-z"], paths)?;
    // A file in conflict is listed once for each side.
    files.dedup();
    Ok(files)
}

/// Has the index note the sizes and times of unchanged files, as `git status` does, if git would
/// otherwise open one under the paths. `newest` is when the last of those was modified.
pub fn refresh(checkout: &Path, paths: &[PathBuf], newest: SystemTime) -> io::Result<()> {
    if runs_programs(checkout) {
        return Ok(());
    }
    // git trusts an entry only in an index that was written in a later second.
    let trusted_from = newest + TICK;
    let written = GitFolders::of(checkout)?.own.join("index").metadata()?.modified()?;
    let differing = ["diff-files", "--name-only", "--ignore-submodules", "-z"];
    if written >= trusted_from && list(checkout, &differing, paths)?.is_empty() {
        return Ok(());
    }
    if let Ok(wait) = trusted_from.duration_since(SystemTime::now())
        && wait <= TICK
    {
        thread::sleep(wait);
    }
    let options = ["-q", "--ignore-submodules", "--unmerged", "--refresh", "--force-write-index"];
    output(checkout, &[&["update-index"], options.as_slice()].concat()).map(drop)
}

/// The files that a git command prints, when it is limited to the paths.
fn list(checkout: &Path, arguments: &[&str], paths: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
    let mut command = git(checkout, arguments);
    command.env("GIT_LITERAL_PATHSPECS", "1").arg("--").args(paths);
    let printed = finish(command)?;
    let names = printed.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    Ok(names.map(|name| checkout.join(name.to_path_lossy())).collect())
}
