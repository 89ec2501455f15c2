//! Writing a file so that a crash leaves its old bytes or its new ones, and all else about it stays.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, XattrFlags};

use crate::config::files;
use crate::text;

/// Leaves a note in `notes` for each write under way, from which `recover` cleans up after a crash.
#[derive(Clone, Debug)]
pub struct Writer {
    pub notes: PathBuf,
}

/// A write under way. Its file is locked for as long as the writer lives.
struct Note {
    path: PathBuf,
    _lock: File,
}

impl Writer {
    /// `mode` is given only to change it. A new file follows the umask.
    pub fn write(&self, path: &Path, bytes: &[u8], mode: Option<u32>) -> io::Result<()> {
        let old = fs::symlink_metadata(path).ok().filter(Metadata::is_file);
        let Some(old) = old else {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            return self.by_rename(path, bytes, None, mode);
        };
        if mode.is_none() {
            // A rename would get past a read-only file's protection.
            rustix::fs::access(path, Access::WRITE_OK)?;
        }
        if old.nlink() == 1 {
            match self.by_rename(path, bytes, Some(&old), mode) {
                // A closed folder, a mounted file, or an owner that a new file cannot be given.
                Err(error)
                    if matches!(
                        error.kind(),
                        io::ErrorKind::PermissionDenied | io::ErrorKind::ResourceBusy
                    ) => {}
                done => return done,
            }
        }
        self.in_place(path, bytes)?;
        mode.filter(|mode| *mode != old.mode() & 0o7777)
            .map_or(Ok(()), |mode| fs::set_permissions(path, Permissions::from_mode(mode)))
    }

    fn by_rename(
        &self,
        path: &Path,
        bytes: &[u8],
        old: Option<&Metadata>,
        mode: Option<u32>,
    ) -> io::Result<()> {
        let temporary = path.with_file_name(format!(".elpis-{}.tmp", text::random_id(8)));
        let note = self.note("temporary", &temporary, &[])?;
        let mode = mode.or(old.map(|old| old.mode() & 0o7777));
        let write = || {
            let mut file = File::options()
                .write(true)
                .create_new(true)
                .mode(if mode.is_some() { 0o600 } else { 0o666 })
                .open(&temporary)?;
            file.write_all(bytes)?;
            if let Some(old) = old {
                fchown(&file, Some(old.uid()), Some(old.gid()))?;
                copy_attributes(path, &file)?;
            }
            mode.map_or(Ok(()), |mode| file.set_permissions(Permissions::from_mode(mode)))?;
            file.sync_data()?;
            fs::rename(&temporary, path)
        };
        let written = write().inspect_err(|_| _ = fs::remove_file(&temporary));
        note.done();
        written
    }

    fn in_place(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let (file, old) = (File::options().write(true).open(path)?, fs::read(path)?);
        let note =
            self.note("in-place", path, &[format!("{}\0", old.len()).as_bytes(), &old, bytes])?;
        let written = overwrite(&file, bytes);
        if written.is_ok() || overwrite(&file, &old).is_ok() {
            note.done();
        }
        written
    }

    fn note(&self, kind: &str, about: &Path, rest: &[&[u8]]) -> io::Result<Note> {
        files::create_private_dir(&self.notes)
            .map_err(|failure| io::Error::other(failure.message))?;
        let mut file = tempfile::NamedTempFile::new_in(&self.notes)?;
        file.as_file().lock()?;
        [about.as_os_str().as_bytes(), b"\0"]
            .iter()
            .chain(rest)
            .try_for_each(|part| file.write_all(part))?;
        if !rest.is_empty() {
            file.as_file().sync_data()?;
        }
        let path = self.notes.join(format!("{}.{kind}", text::random_id(12)));
        Ok(Note { _lock: file.persist(&path)?, path })
    }

    /// Finishes with the writes that a crash cut short. Returns the files that were put back.
    pub fn recover(&self) -> Vec<PathBuf> {
        let mut restored = Vec::new();
        for note in
            fs::read_dir(&self.notes).into_iter().flatten().flatten().map(|entry| entry.path())
        {
            let Some(kind) = note.extension() else { continue };
            let Some(_lock) = File::open(&note).ok().filter(|file| file.try_lock().is_ok()) else {
                continue;
            };
            let content = fs::read(&note).unwrap_or_default();
            let mut fields = content.splitn(3, |byte| *byte == 0);
            let path = Path::new(OsStr::from_bytes(fields.next().unwrap_or_default()));
            if kind == "temporary" {
                _ = fs::remove_file(path);
            } else if let Some((old, new)) = split_versions(fields.next(), fields.next())
                && fs::read(path).is_ok_and(|now| is_half_written(&now, old, new))
            {
                if File::options()
                    .write(true)
                    .open(path)
                    .and_then(|file| overwrite(&file, old))
                    .is_err()
                {
                    continue;
                }
                restored.push(path.to_owned());
            }
            _ = fs::remove_file(&note);
        }
        restored
    }
}

impl Note {
    fn done(self) {
        _ = fs::remove_file(&self.path);
    }
}

fn split_versions<'a>(
    length: Option<&[u8]>,
    both: Option<&'a [u8]>,
) -> Option<(&'a [u8], &'a [u8])> {
    both?.split_at_checked(str::from_utf8(length?).ok()?.parse().ok()?)
}

/// The start of the new bytes over the old ones, as opposed to either whole, or a later edit.
fn is_half_written(now: &[u8], old: &[u8], new: &[u8]) -> bool {
    let written = now.iter().zip(new).take_while(|(a, b)| a == b).count();
    now != old && now != new && now[written..] == *old.get(written..).unwrap_or_default()
}

fn overwrite(file: &File, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, 0)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_data()
}

fn copy_attributes(from: &Path, to: &File) -> io::Result<()> {
    let (mut names, mut value) = (vec![0_u8; 1 << 16], vec![0_u8; 1 << 16]);
    let length = rustix::fs::listxattr(from, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
        let size = rustix::fs::getxattr(from, name, &mut value[..])?;
        rustix::fs::fsetxattr(to, name, &value[..size], XattrFlags::empty())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the file holds after a crash left `found` in it, in mid-write from `old text` to `NEW`.
    fn recovered(found: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        let (writer, path) =
            (Writer { notes: folder.path().join("notes") }, folder.path().join("file"));
        fs::write(&path, found).unwrap();
        let note = writer.note("in-place", &path, &[b"8\0old textNEW"]).unwrap();
        assert!(writer.recover().is_empty(), "a live writer is left alone");
        note._lock.unlock().unwrap();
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
