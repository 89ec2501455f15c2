//! Running git.

use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bstr::ByteSlice;

use crate::sys::programs::{self, NEEDED_VARIABLES};

/// A git command that runs no hook or monitor, takes no optional lock and reaches no network.
pub fn git(folder: &Path, arguments: &[&str]) -> Command {
    // With its full path, it can be started without copying our memory first.
    let mut command = Command::new(programs::find("git").unwrap_or_else(|| "git".into()));
    for setting in ["core.fsmonitor=false", "core.hooksPath=/dev/null", "protocol.allow=never"] {
        command.args(["-c", setting]);
    }
    command.args(arguments).current_dir(folder).stdin(Stdio::null());
    command.env_clear();
    for name in NEEDED_VARIABLES {
        if let Some(value) = std::env::var_os(name) {
            command.env(name, value);
        }
    }
    command.envs([
        ("GIT_OPTIONAL_LOCKS", "0"),
        ("GIT_NO_LAZY_FETCH", "1"),
        ("GIT_NO_REPLACE_OBJECTS", "1"),
        ("GIT_ALLOW_PROTOCOL", "none"),
    ]);
    command
}

/// What git prints. The error is what it said, if it failed.
pub fn output(folder: &Path, arguments: &[&str]) -> io::Result<Vec<u8>> {
    finish(git(folder, arguments))
}

/// The same as text, without the last newline.
pub fn text(folder: &Path, arguments: &[&str]) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&output(folder, arguments)?).trim_end().to_owned())
}

pub fn feed(folder: &Path, arguments: &[&str], input: &[u8]) -> io::Result<()> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input)?;
    file.rewind()?;
    let mut command = git(folder, arguments);
    command.stdin(file);
    finish(command).map(drop)
}

pub fn finish(mut command: Command) -> io::Result<Vec<u8>> {
    let output = command.output()?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(io::Error::other(said.lines().next().unwrap_or("git failed").to_owned()))
}

/// Where a checkout's repository keeps its files.
pub struct GitFolders {
    /// HEAD and the index, which each worktree has for itself.
    pub own: PathBuf,
    /// The objects and the refs.
    pub common: PathBuf,
}

impl GitFolders {
    pub fn of(checkout: &Path) -> io::Result<Self> {
        let printed = output(checkout, &["rev-parse", "--git-dir", "--git-common-dir"])?;
        let mut lines = printed.split(|byte| *byte == b'\n');
        let mut folder = || checkout.join(lines.next().unwrap_or_default().to_path_lossy());
        Ok(Self { own: folder(), common: folder() })
    }
}

/// One line of `git ls-files --stage -z`.
pub struct IndexLine<'a> {
    /// `MODE OBJECT STAGE`.
    pub staged: &'a str,
    pub path: &'a Path,
}

pub fn index_lines(listing: &[u8]) -> impl Iterator<Item = IndexLine<'_>> {
    listing.split(|byte| *byte == 0).filter_map(|line| {
        let tab = memchr::memchr(b'\t', line)?;
        let path = line[tab + 1..].to_path().ok()?;
        Some(IndexLine { staged: str::from_utf8(&line[..tab]).ok()?, path })
    })
}
