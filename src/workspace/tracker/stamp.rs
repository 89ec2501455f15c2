//! Telling cheaply that a file has not changed.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::fs::{FileType, Stat};

/// A digest of the metadata that any change moves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp(u64);

impl Stamp {
    /// Equal to no file's, so that the file is looked at again.
    pub const DOUBTFUL: Self = Self(0);

    pub fn of(stat: &Stat) -> Self {
        let mut hasher = DefaultHasher::new();
        (
            stat.st_ino,
            stat.st_size,
            stat.st_mode,
            stat.st_ctime,
            stat.st_ctime_nsec,
            stat.st_mtime,
            stat.st_mtime_nsec,
        )
            .hash(&mut hasher);
        Self(hasher.finish() | 1)
    }

    pub fn number(self) -> i64 {
        self.0.cast_signed()
    }

    /// Clocks tick coarsely, so a file that changed just now could change again under the same stamp.
    pub fn settled(stat: &Stat) -> Self {
        let tick = if stat.st_ctime_nsec == 0 { 2_000_000_000 } else { 20_000_000 };
        let changed = i128::from(stat.st_ctime) * 1_000_000_000 + i128::from(stat.st_ctime_nsec);
        let now =
            SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |age| age.as_nanos() as i128);
        if (now - changed).abs() < tick { Self::DOUBTFUL } else { Self::of(stat) }
    }

    /// For an ignored folder: its first few entries, nearest first, as a sample of the whole.
    pub fn sample(folder: &Path, stat: &Stat) -> Self {
        const ENTRIES: usize = 100;
        let (mut sum, mut found, mut next) = (Self::of(stat).0, vec![(folder.to_owned(), true)], 0);
        while let Some((path, is_folder)) =
            found.get(next).cloned().filter(|_| found.len() < ENTRIES)
        {
            let entries =
                is_folder.then(|| path.read_dir().ok()).flatten().into_iter().flatten().flatten();
            for entry in entries.take(ENTRIES - found.len()) {
                let Ok(stat) = rustix::fs::lstat(entry.path()) else { continue };
                sum = sum.wrapping_add(Self::of(&stat).0);
                found.push((entry.path(), kind(&stat) == FileType::Directory));
            }
            next += 1;
        }
        Self(sum)
    }
}

/// What a rename keeps. The inode alone would not do, since its number is soon used again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Identity(u64, Option<SystemTime>);

impl Identity {
    pub fn of(path: &Path) -> Self {
        let found = path.symlink_metadata();
        found
            .map(|file| Self(file.ino(), file.created().or(file.modified()).ok()))
            .unwrap_or_default()
    }
}

pub fn kind(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}
