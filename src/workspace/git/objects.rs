//! Borrowing file contents from git, in a way that outlasts the repository.
//!
//! Only packed objects are borrowed, and the packs are held open. An open file stays readable when
//! its name is removed, so neither `git gc` nor `rm -rf .git` takes away what was borrowed.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Stdio};

use sha1::Sha1;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::command::{self, GitFolders, git, index_lines};
use crate::protocol::MAX_INPUT_BYTES;
use crate::sys::LogErr;
use crate::text;

/// Each pack takes two of the process's open files. With more packs, nothing is borrowed.
const MOST_PACKS: usize = 64;
const SHA1_DIGITS: usize = 40;

/// The object id of each file under this folder that git tracks. Empty if git cannot tell.
pub fn index(folder: &Path) -> HashMap<PathBuf, String> {
    let listing = command::output(folder, &["ls-files", "--stage", "-z"]).log_err();
    let mut objects = HashMap::new();
    for line in index_lines(&listing.unwrap_or_default()) {
        if let Some(object) = line.staged.split(' ').nth(1) {
            objects.insert(folder.join(line.path), object.to_owned());
        }
    }
    objects
}

/// Whether the object holds exactly these bytes. With line-ending conversion, a filter or LFS, a
/// file's object does not.
pub fn holds(object: &str, bytes: &[u8]) -> bool {
    let is_sha1 = object.len() == SHA1_DIGITS;
    object == if is_sha1 { blob_id::<Sha1>(bytes) } else { blob_id::<Sha256>(bytes) }
}

fn blob_id<D: Digest>(bytes: &[u8]) -> String {
    let header = format!("blob {}\0", bytes.len());
    text::hex(&D::new().chain_update(header).chain_update(bytes).finalize())
}

/// The packs that a repository had when elpis first looked.
pub struct Objects {
    checkout: PathBuf,
    scratch: PathBuf,
    packs: Vec<(OsString, File)>,
    reader: Option<Reader>,
    /// A repository made from the held packs, once the real one has failed to give an object.
    rescue: Option<TempDir>,
}

impl Objects {
    /// Holds the packs open, and removes from `index` each object that is not in one of them.
    pub fn hold(
        checkout: &Path,
        scratch: &Path,
        index: &mut HashMap<PathBuf, String>,
    ) -> io::Result<Self> {
        let folder = GitFolders::of(checkout)?.common.join("objects");
        if folder.join("info/alternates").exists() {
            return Err(io::Error::other("the objects may be another repository's"));
        }
        // First, so that an object which is packed meanwhile is not taken for one that we hold.
        let loose = loose_objects(&folder)?;
        let mut packs = Vec::new();
        for entry in fs::read_dir(folder.join("pack"))? {
            let path = entry?.path();
            if path.extension().is_some_and(|kind| kind == "pack" || kind == "idx") {
                packs.push((path.file_name().unwrap_or_default().to_owned(), File::open(&path)?));
            }
            if packs.len() > 2 * MOST_PACKS {
                return Err(io::Error::other("there are too many packs to hold open"));
            }
        }
        index.retain(|_, object| !packs.is_empty() && !loose.contains(object));
        let checkout = checkout.to_owned();
        Ok(Self { checkout, scratch: scratch.to_owned(), packs, reader: None, rescue: None })
    }

    /// An object's bytes, if they can be had.
    pub fn read(&mut self, object: &str) -> Option<Vec<u8>> {
        if let Some(bytes) = self.ask_git(object) {
            return Some(bytes);
        }
        if self.rescue.is_some() {
            return None;
        }
        self.rescue = Some(self.copy_packs(object).log_err()?);
        self.close_git();
        self.ask_git(object)
    }

    /// Ends the git process that `read` may have started.
    pub fn close_git(&mut self) {
        self.reader = None;
    }

    fn ask_git(&mut self, object: &str) -> Option<Vec<u8>> {
        if self.reader.is_none() {
            let repository = self.rescue.as_ref().map_or(self.checkout.as_path(), TempDir::path);
            self.reader = Reader::start(repository).log_err();
        }
        let bytes = self.reader.as_mut()?.read(object).log_err()?;
        holds(object, &bytes).then_some(bytes)
    }

    /// A new repository with the held packs. `object` shows which kind of ids they have.
    fn copy_packs(&mut self, object: &str) -> io::Result<TempDir> {
        let rescue = tempfile::tempdir_in(&self.scratch)?;
        let mut arguments = vec!["init", "--quiet", "--template="];
        if object.len() != SHA1_DIGITS {
            arguments.push("--object-format=sha256");
        }
        command::output(rescue.path(), &arguments)?;
        for (name, pack) in &mut self.packs {
            pack.rewind()?;
            io::copy(pack, &mut File::create(rescue.path().join(".git/objects/pack").join(name))?)?;
        }
        Ok(rescue)
    }
}

/// The ids of the objects that have a file each.
fn loose_objects(folder: &Path) -> io::Result<HashSet<String>> {
    let mut ids = HashSet::new();
    for entry in fs::read_dir(folder)? {
        let prefix = entry?.file_name().to_string_lossy().into_owned();
        if prefix.len() != 2 {
            continue;
        }
        for object in fs::read_dir(folder.join(&prefix))? {
            ids.insert(format!("{prefix}{}", object?.file_name().display()));
        }
    }
    Ok(ids)
}

/// One `git cat-file` for any number of objects.
struct Reader {
    git: Child,
    output: BufReader<ChildStdout>,
}

impl Reader {
    fn start(repository: &Path) -> io::Result<Self> {
        let mut command = git(repository, &["cat-file", "--batch"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut git = command.spawn()?;
        let output = git.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { git, output: BufReader::new(output) })
    }

    fn read(&mut self, object: &str) -> io::Result<Vec<u8>> {
        let input = self.git.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        input.write_all(format!("{object}\n").as_bytes())?;
        // The answer is a line `OBJECT TYPE SIZE`, the bytes, and a newline.
        let mut header = String::new();
        self.output.read_line(&mut header)?;
        let size = header.split_whitespace().nth(2).and_then(|size| size.parse::<usize>().ok());
        let size = size.filter(|size| *size <= MAX_INPUT_BYTES).ok_or(io::ErrorKind::NotFound)?;
        let mut bytes = vec![0; size + 1];
        self.output.read_exact(&mut bytes)?;
        bytes.pop();
        Ok(bytes)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.git.kill().log_err();
        self.git.wait().log_err();
    }
}
