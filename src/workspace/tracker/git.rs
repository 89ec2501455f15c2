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
use crate::text;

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

/// The object id of each file under this folder that git has.
pub fn index(folder: &Path) -> HashMap<PathBuf, String> {
    let listing = git(folder, &["ls-files", "--stage", "-z"])
        .output()
        .map(|output| output.stdout)
        .unwrap_or_default();
    let entry = |line: &[u8]| {
        let (fields, path) = line.split_at(line.iter().position(|byte| *byte == b'\t')?);
        Some((
            folder.join(OsStr::from_bytes(&path[1..])),
            str::from_utf8(fields).ok()?.split(' ').nth(1)?.to_owned(),
        ))
    };
    listing.split(|byte| *byte == 0).filter_map(entry).collect()
}

/// Whether the object holds exactly these bytes, which line-ending conversion, filters and LFS break.
pub fn holds(object: &str, bytes: &[u8]) -> bool {
    fn id<D: Digest>(bytes: &[u8]) -> String {
        text::hex(
            &D::new()
                .chain_update(format!("blob {}\0", bytes.len()))
                .chain_update(bytes)
                .finalize(),
        )
    }
    object == if object.len() == 40 { id::<Sha1>(bytes) } else { id::<Sha256>(bytes) }
}

/// One `git cat-file` for any number of objects.
pub struct Objects(Child, BufReader<ChildStdout>);

impl Objects {
    pub fn open(folder: &Path) -> Option<Self> {
        let mut child = git(folder, &["cat-file", "--batch"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .ok()?;
        let output = BufReader::new(child.stdout.take()?);
        Some(Self(child, output))
    }

    pub fn read(&mut self, object: &str) -> Option<Vec<u8>> {
        self.0.stdin.as_mut()?.write_all(format!("{object}\n").as_bytes()).ok()?;
        let mut header = String::new();
        self.1.read_line(&mut header).ok()?;
        let size: usize = header
            .split_whitespace()
            .nth(2)?
            .parse()
            .ok()
            .filter(|size| *size <= MAX_INPUT_BYTES)?;
        let mut bytes = vec![0; size + 1];
        self.1.read_exact(&mut bytes).ok()?;
        bytes.pop();
        holds(object, &bytes).then_some(bytes)
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
