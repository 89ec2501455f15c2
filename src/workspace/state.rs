//! What is at a path, and making it so.

use std::fs::{self, DirEntry, File};
use std::io::{self, Read};
use std::path::Path;

use sha2::{Digest, Sha256};

use super::access::open_regular;
use super::paths::real_path;
use super::write::Writer;
use crate::protocol::{Blob, Hash, State};
use crate::sys::{FileKind, files};
use crate::text::{self, t};

/// The largest file whose content is read, and so can be kept for a redo.
pub const LARGEST_KEPT: u64 = 64 << 20;

/// What is at a path, if anything, and its content if it is a file that can be kept. A link is not
/// followed.
pub fn read(path: &Path) -> io::Result<(Option<State>, Option<Blob>)> {
    let stat = match files::stat(path) {
        Err(error)
            if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
        {
            return Ok((None, None));
        }
        found => found?,
    };
    let mode = stat.mode;
    if stat.kind == FileKind::Link {
        return Ok((Some(State::Link { target: fs::read_link(path)? }), None));
    }
    if stat.is_folder() {
        return Ok((Some(State::Folder { mode }), None));
    }
    let mut file = open_regular(path)?;
    if stat.size > LARGEST_KEPT {
        return Ok((Some(State::File { hash: hash_of(file)?, mode }), None));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let blob = Blob::new(bytes);
    Ok((Some(State::File { hash: blob.hash.clone(), mode }), Some(blob)))
}

fn hash_of(mut file: File) -> io::Result<Hash> {
    let mut hasher = Sha256::new();
    let mut piece = vec![0; 1 << 20];
    loop {
        match file.read(&mut piece)? {
            0 => return Ok(Hash(text::hex(&hasher.finalize()))),
            length => hasher.update(&piece[..length]),
        }
    }
}

/// Whether this is a folder of Python's compiled modules and nothing else. It goes with the folder
/// that it is in.
pub fn is_bytecode(entry: &DirEntry) -> bool {
    let is_compiled = |file: DirEntry| file.path().extension().is_some_and(|kind| kind == "pyc");
    entry.file_name() == "__pycache__"
        && entry.file_type().is_ok_and(|kind| kind.is_dir())
        && entry.path().read_dir().is_ok_and(|files| files.flatten().all(is_compiled))
}

/// Whether a link has taken the place of a folder on the way, which would lead a write elsewhere.
pub fn is_diverted(path: &Path) -> bool {
    let Some(folder) = path.parent() else { return false };
    !real_path(folder).is_ok_and(|real| real == folder)
}

/// Gives a path this state, or removes it for `None`. `bytes` is the content, where the state is a
/// file. A folder is only removed if it is empty.
pub fn put(writer: &Writer, path: &Path, state: Option<&State>, bytes: &[u8]) -> io::Result<()> {
    if is_diverted(path) {
        return Err(io::Error::other(t!("write.diverted")));
    }
    make_room(path, state)?;
    match state {
        None => {}
        Some(State::File { mode, .. }) => writer.write(path, bytes, *mode)?,
        Some(State::Link { target }) => {
            if let Some(folder) = path.parent() {
                fs::create_dir_all(folder)?;
            }
            files::symlink(target, path)?;
        }
        Some(State::Folder { mode }) => {
            fs::create_dir_all(path)?;
            if let Some(mode) = mode {
                files::set_mode(path, *mode)?;
            }
        }
    }
    Ok(())
}

/// Removes what is at the path, unless it can be changed into `wanted` where it is.
fn make_room(path: &Path, wanted: Option<&State>) -> io::Result<()> {
    let Ok(present) = fs::symlink_metadata(path) else { return Ok(()) };
    let can_stay = match wanted {
        Some(State::File { .. }) => present.is_file(),
        Some(State::Folder { .. }) => present.is_dir(),
        Some(State::Link { .. }) | None => false,
    };
    if can_stay {
        Ok(())
    } else if present.is_dir() {
        for bytecode in path.read_dir()?.flatten().filter(is_bytecode) {
            fs::remove_dir_all(bytecode.path())?;
        }
        fs::remove_dir(path)
    } else {
        fs::remove_file(path)
    }
}
