//! Small files that people edit, and files that only the user may read.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

pub use super::encoding::{decode, sniff};
use crate::protocol::{Failure, FailureKind, Result};
use crate::sys::Canonical;
use crate::sys::files::create_private_folder;
use crate::text::t;

pub const MAX_SETTINGS_BYTES: u64 = 1 << 20;

/// A settings file as text with `\n` line ends, however it was saved. `None` if there is no file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    let failed = |error: io::Error| Failure::settings(format!("{}: {error}", path.display()));
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_file() => {}
        // A folder named `.env` is usually a Python environment.
        Ok(_) => return Ok(None),
        Err(error)
            if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
        {
            return Ok(None);
        }
        Err(error) => return Err(failed(error)),
    }
    let file = File::open(path).map_err(failed)?;
    let mut bytes = Vec::new();
    file.take(MAX_SETTINGS_BYTES + 1).read_to_end(&mut bytes).map_err(failed)?;
    if bytes.len() as u64 > MAX_SETTINGS_BYTES {
        return Err(Failure::settings(t!("settings.too_large", path = path.display())));
    }
    let text = decode(&bytes)
        .ok_or_else(|| Failure::settings(t!("settings.not_text", path = path.display())))?;
    Ok(Some(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")))
}

/// Creates a folder and its missing parents, for the user alone.
pub fn create_private_dir(path: &Path) -> Result<()> {
    create_private_folder(path).map_err(|error| cannot_write(path, error))
}

/// Replaces a file in one step, with one that only the user may read.
/// A link to it stays a link.
pub fn write_private(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let path = path.canonical().unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().unwrap_or(Path::new("."));
    create_private_dir(folder)?;
    replace(&path, folder, content.as_ref()).map_err(|error| cannot_write(&path, error))
}

fn replace(path: &Path, folder: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    file.persist(path)?;
    Ok(())
}

/// The failure for a file of elpis's own that could not be written.
pub fn cannot_write(path: &Path, error: impl std::fmt::Display) -> Failure {
    Failure::new(FailureKind::Store, t!("store.cannot_write", path = path.display(), error = error))
}
