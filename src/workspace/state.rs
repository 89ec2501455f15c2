//! What is at a path, and making it so.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;

use super::paths::real_path;
use super::text_file::TextFile;
use super::write::Writer;
use crate::protocol::{Blob, State};

/// What is at a path, if anything, and its content if it is a file. A link is not followed.
pub fn read(path: &Path) -> io::Result<(Option<State>, Option<Blob>)> {
    let metadata = match fs::symlink_metadata(path) {
        Err(error)
            if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
        {
            return Ok((None, None));
        }
        found => found?,
    };
    let mode = Some(metadata.mode() & 0o7777);
    if metadata.is_symlink() {
        return Ok((Some(State::Link { target: fs::read_link(path)? }), None));
    }
    if metadata.is_dir() {
        return Ok((Some(State::Folder { mode }), None));
    }
    let Some(bytes) = TextFile::read(path)? else { return Ok((None, None)) };
    let blob = Blob::new(bytes);
    Ok((Some(State::File { hash: blob.hash.clone(), mode }), Some(blob)))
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
        return Err(io::Error::other(crate::text::t!("write.diverted")));
    }
    make_room(path, state)?;
    match state {
        None => {}
        Some(State::File { mode, .. }) => writer.write(path, bytes, *mode)?,
        Some(State::Link { target }) => {
            if let Some(folder) = path.parent() {
                fs::create_dir_all(folder)?;
            }
            symlink(target, path)?;
        }
        Some(State::Folder { mode }) => {
            fs::create_dir_all(path)?;
            if let Some(mode) = mode {
                fs::set_permissions(path, Permissions::from_mode(*mode))?;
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
        fs::remove_dir(path)
    } else {
        fs::remove_file(path)
    }
}
