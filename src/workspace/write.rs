//! Writing a file so that a crash leaves its old bytes or its new ones, and all else about it
//! stays.
//!
//! A file is written beside its place and renamed into it. Where that would break a hard link or
//! is not allowed, it is overwritten, with a note that holds both versions.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::sys::{FileKind, LogErr, Stat, disk, files};
use crate::text;

/// The extension of a note that holds `PATH\0`, for a temporary file.
const TEMPORARY: &str = "temporary";
/// The extension of a note that holds `PATH\0OLD_LENGTH\0`, the old bytes and the new bytes.
const IN_PLACE: &str = "in-place";

/// Writes files safely. It leaves a note in the folder `notes` for each write under way, from which
/// `recover` cleans up after a crash.
#[derive(Clone, Debug)]
pub struct Writer {
    notes: PathBuf,
    /// Without this, a power cut can leave a new file empty until `sync_all`.
    pub syncs_each_file: bool,
}

/// A write under way. Its file is locked for as long as the writer lives.
struct Note {
    path: PathBuf,
    _lock: File,
}

impl Writer {
    pub fn new(notes: PathBuf) -> Self {
        Self { notes, syncs_each_file: true }
    }

    /// Waits until all that was written to this folder's file system is on disk.
    pub fn sync_all(&self, folder: &Path) {
        if !self.syncs_each_file {
            disk::sync(folder).log_err();
        }
    }

    /// Replaces or creates a file. `mode` is given only to change it. A new file follows the umask.
    pub fn write(&self, path: &Path, bytes: &[u8], mode: Option<u32>) -> io::Result<()> {
        let old = files::stat(path).ok().filter(|old| old.kind == FileKind::File);
        let Some(old) = old else {
            if let Some(folder) = path.parent() {
                fs::create_dir_all(folder)?;
            }
            return self.by_rename(path, bytes, None, mode);
        };
        if mode.is_none() {
            // A rename would get past a read-only file's protection.
            files::check_writable(path)?;
        }
        if old.links == 1 {
            match self.by_rename(path, bytes, Some(&old), mode) {
                Err(error) if files::forbids_only_replacing(&error) => {}
                done => return done,
            }
        }
        self.in_place(path, bytes)?;
        if let Some(mode) = mode
            && Some(mode) != old.mode
        {
            files::set_mode(path, mode)?;
        }
        Ok(())
    }

    fn by_rename(
        &self,
        path: &Path,
        bytes: &[u8],
        old: Option<&Stat>,
        mode: Option<u32>,
    ) -> io::Result<()> {
        let temporary = path.with_file_name(format!(".elpis-{}.tmp", text::random_id(8)));
        let note = self.note(TEMPORARY, &temporary, &[])?;
        let mode = mode.or(old.and_then(|old| old.mode));
        let write = || {
            let mut file = files::with_mode(if mode.is_some() { 0o600 } else { 0o666 })
                .write(true)
                .create_new(true)
                .open(&temporary)?;
            file.write_all(bytes)?;
            if old.is_some() {
                files::copy_attributes(path, &file)?;
            }
            if let Some(mode) = mode {
                files::set_mode_of_open(&file, mode)?;
            }
            if self.syncs_each_file {
                file.sync_data()?;
            }
            fs::rename(&temporary, path)
        };
        let written = write();
        if written.is_err() {
            fs::remove_file(&temporary).log_err();
        }
        note.done();
        written
    }

    fn in_place(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let file = File::options().write(true).open(path)?;
        let old = fs::read(path)?;
        let old_length = format!("{}\0", old.len());
        let note = self.note(IN_PLACE, path, &[old_length.as_bytes(), &old, bytes])?;
        let written = overwrite(&file, bytes);
        // If the old bytes cannot be put back either, the note stays for `recover`.
        if written.is_ok() || overwrite(&file, &old).log_err().is_some() {
            note.done();
        }
        written
    }

    /// Leaves a note of this kind, which holds the path `about` and then `rest`.
    fn note(&self, kind: &str, about: &Path, rest: &[&[u8]]) -> io::Result<Note> {
        files::create_private_folder(&self.notes)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.notes)?;
        files::hold(file.as_file())?;
        file.write_all(about.as_os_str().as_encoded_bytes())?;
        file.write_all(b"\0")?;
        for part in rest {
            file.write_all(part)?;
        }
        if !rest.is_empty() {
            file.as_file().sync_data()?;
        }
        let path = self.notes.join(format!("{}.{kind}", text::random_id(12)));
        Ok(Note { _lock: file.persist(&path)?, path })
    }

    /// Finishes with the writes that a crash cut short. Returns the files that were put back.
    pub fn recover(&self) -> Vec<PathBuf> {
        let mut restored = Vec::new();
        let Ok(notes) = fs::read_dir(&self.notes) else { return restored };
        for entry in notes.flatten() {
            let Some(note) = Note::abandoned(entry.path()) else { continue };
            // A note whose file cannot be put back stays for the next start.
            if note.roll_back(&mut restored).log_err().is_some() {
                note.done();
            }
        }
        restored
    }
}

impl Note {
    /// Takes over the note at this path, unless its writer still lives.
    fn abandoned(path: PathBuf) -> Option<Self> {
        // A file with no extension is a note that is still being written.
        path.extension()?;
        let file = File::open(&path).ok()?;
        files::try_hold(&file).then_some(Self { path, _lock: file })
    }

    /// Undoes what is left of the write. A file that is put back is added to `restored`.
    fn roll_back(&self, restored: &mut Vec<PathBuf>) -> io::Result<()> {
        let content = fs::read(&self.path).log_err().unwrap_or_default();
        let Some((path, versions)) = split_field(&content) else { return Ok(()) };
        let path = &*path.to_path_lossy();
        if self.path.extension() == Some(TEMPORARY.as_ref()) {
            fs::remove_file(path).log_err();
        } else if let Some((old, new)) = split_versions(versions)
            && fs::read(path).is_ok_and(|now| is_half_written(&now, old, new))
        {
            overwrite(&File::options().write(true).open(path)?, old)?;
            restored.push(path.to_owned());
        }
        Ok(())
    }

    fn done(self) {
        fs::remove_file(&self.path).log_err();
    }
}

/// What comes before the first NUL, and what comes after it.
fn split_field(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let end = memchr::memchr(0, bytes)?;
    Some((&bytes[..end], &bytes[end + 1..]))
}

/// The old bytes and the new, from what follows the path in an `IN_PLACE` note.
fn split_versions(versions: &[u8]) -> Option<(&[u8], &[u8])> {
    let (old_length, both) = split_field(versions)?;
    let old_length = str::from_utf8(old_length).ok()?.parse().ok()?;
    both.split_at_checked(old_length)
}

/// Whether `now` is the start of the new bytes over the old ones, as opposed to either whole, or a
/// later edit.
fn is_half_written(now: &[u8], old: &[u8], new: &[u8]) -> bool {
    let written = now.iter().zip(new).take_while(|(a, b)| a == b).count();
    now != old && now != new && now[written..] == *old.get(written..).unwrap_or_default()
}

fn overwrite(file: &File, bytes: &[u8]) -> io::Result<()> {
    files::write_at(file, bytes, 0)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_data()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the file holds after a crash left `found` in it, between `old text` and `NEW`.
    fn recovered(found: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        let writer = Writer::new(folder.path().join("notes"));
        let path = folder.path().join("file");
        fs::write(&path, found).unwrap();
        let note = writer.note("in-place", &path, &[b"8\0old textNEW"]).unwrap();
        assert!(writer.recover().is_empty(), "a live writer is left alone");
        drop(note);
        writer.recover();
        assert_eq!(fs::read_dir(&writer.notes).unwrap().count(), 0);
        fs::read_to_string(path).unwrap()
    }

    #[test]
    fn only_a_half_written_file_is_put_back() {
        assert_eq!(recovered("Nld text"), "old text");
        assert_eq!(recovered("NEW text"), "old text");
        assert_eq!(recovered("NEW"), "NEW");
        assert_eq!(recovered("edited since"), "edited since");
    }
}
