//! Borrowing file contents from git. Only its index and objects are read, and nothing of the
//! repository's is run.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::protocol::MAX_INPUT_BYTES;
use crate::sys::LogErr;
use crate::text;

/// A git command that runs no hook or monitor, takes no lock and reaches no network.
fn git(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    for setting in ["core.fsmonitor=false", "core.hooksPath=/dev/null", "protocol.allow=never"] {
        command.args(["-c", setting]);
    }
    command.args(arguments).current_dir(folder).stdin(Stdio::null()).stderr(Stdio::null());
    command
        .env_clear()
        .envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "HOME"));
    command.envs([
        ("GIT_OPTIONAL_LOCKS", "0"),
        ("GIT_NO_LAZY_FETCH", "1"),
        ("GIT_NO_REPLACE_OBJECTS", "1"),
        ("GIT_ALLOW_PROTOCOL", "none"),
    ]);
    command
}

/// The object id of each file under this folder that git has. Empty if git cannot tell.
pub fn index(folder: &Path) -> HashMap<PathBuf, String> {
    let Some(output) = git(folder, &["ls-files", "--stage", "-z"]).output().log_err() else {
        return HashMap::new();
    };
    if !output.status.success() {
        tracing::debug!("git did not list its index: {}", output.status);
    }
    let entries = output.stdout.split(|byte| *byte == 0).filter_map(index_entry);
    entries.map(|(path, object)| (folder.join(path), object.to_owned())).collect()
}

/// The path and the object id in `MODE OBJECT STAGE\tPATH`.
fn index_entry(line: &[u8]) -> Option<(&OsStr, &str)> {
    let tab = memchr::memchr(b'\t', line)?;
    let object = str::from_utf8(&line[..tab]).ok()?.split(' ').nth(1)?;
    Some((OsStr::from_bytes(&line[tab + 1..]), object))
}

/// Whether the object holds exactly these bytes. With line-ending conversion, a filter or LFS, a
/// file's object does not.
pub fn holds(object: &str, bytes: &[u8]) -> bool {
    let id = if object.len() == 40 { blob_id::<Sha1>(bytes) } else { blob_id::<Sha256>(bytes) };
    id == object
}

fn blob_id<D: Digest>(bytes: &[u8]) -> String {
    let header = format!("blob {}\0", bytes.len());
    text::hex(&D::new().chain_update(header).chain_update(bytes).finalize())
}

/// One `git cat-file` for any number of objects.
pub struct Objects {
    git: Child,
    output: BufReader<ChildStdout>,
}

impl Objects {
    pub fn open(folder: &Path) -> Option<Self> {
        let mut command = git(folder, &["cat-file", "--batch"]);
        let mut git = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().log_err()?;
        let output = BufReader::new(git.stdout.take()?);
        Some(Self { git, output })
    }

    /// An object's bytes. `None` if it is missing, too large, or not what its id says.
    pub fn read(&mut self, object: &str) -> Option<Vec<u8>> {
        let input = self.git.stdin.as_mut()?;
        input.write_all(format!("{object}\n").as_bytes()).log_err()?;
        // The answer is a line `OBJECT TYPE SIZE`, the bytes, and a newline.
        let mut header = String::new();
        self.output.read_line(&mut header).log_err()?;
        let Some(size) = header.split_whitespace().nth(2) else {
            tracing::debug!("git did not give an object that its index names");
            return None;
        };
        let size: usize = size.parse().log_err()?;
        if size > MAX_INPUT_BYTES {
            return None;
        }
        let mut bytes = vec![0; size + 1];
        self.output.read_exact(&mut bytes).log_err()?;
        bytes.pop();
        holds(object, &bytes).then_some(bytes)
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        self.git.kill().log_err();
        self.git.wait().log_err();
    }
}
