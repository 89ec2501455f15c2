//! What is at a path, and making it so.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;

use super::write::Writer;
use super::{TextFile, real_path};
use crate::protocol::{Blob, State};

/// The state, and a file's content. A link is not followed.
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
    let blob = TextFile::read(path)?.map(Blob::new);
    Ok((blob.as_ref().map(|blob| State::File { hash: blob.hash.clone(), mode }), blob))
}

/// Whether a link has taken the place of a folder on the way, which would lead a write elsewhere.
pub fn is_diverted(path: &Path) -> bool {
    path.parent().is_some_and(|folder| real_path(folder).ok().as_deref() != Some(folder))
}

/// `bytes` is the content, where the state is a file. A folder is only removed if it is empty.
pub fn put(writer: &Writer, path: &Path, state: Option<&State>, bytes: &[u8]) -> io::Result<()> {
    if is_diverted(path) {
        return Err(io::Error::other(crate::text::t!("write.diverted")));
    }
    match (fs::symlink_metadata(path), state) {
        (Err(_), _) => {}
        (Ok(present), Some(State::File { .. })) if present.is_file() => {}
        (Ok(present), Some(State::Folder { .. })) if present.is_dir() => {}
        (Ok(present), _) if present.is_dir() => fs::remove_dir(path)?,
        (Ok(_), _) => fs::remove_file(path)?,
    }
    match state {
        None => Ok(()),
        Some(State::File { mode, .. }) => writer.write(path, bytes, *mode),
        Some(State::Link { target }) => {
            path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| symlink(target, path))
        }
        Some(State::Folder { mode }) => {
            fs::create_dir_all(path)?;
            mode.map_or(Ok(()), |mode| fs::set_permissions(path, Permissions::from_mode(mode)))
        }
    }
}
