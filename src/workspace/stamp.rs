//! Telling cheaply that a file has not changed.

use std::collections::VecDeque;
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
        // The low bit keeps it apart from `DOUBTFUL`.
        Self(hasher.finish() | 1)
    }

    /// The stamp in a form that SQLite can store.
    pub fn number(self) -> i64 {
        self.0.cast_signed()
    }

    /// The stamp to remember, which is `DOUBTFUL` for a file that has only just changed. Clocks
    /// tick coarsely, so it could change again under the same stamp.
    pub fn settled(stat: &Stat) -> Self {
        let tick = if stat.st_ctime_nsec == 0 { 2_000_000_000 } else { 20_000_000 };
        let changed = i128::from(stat.st_ctime) * 1_000_000_000 + i128::from(stat.st_ctime_nsec);
        let now =
            SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |age| age.as_nanos() as i128);
        if (now - changed).abs() < tick { Self::DOUBTFUL } else { Self::of(stat) }
    }

    /// A stamp for an ignored folder, from its first few entries, nearest first.
    pub fn sample(folder: &Path, stat: &Stat) -> Self {
        const ENTRIES: usize = 100;
        let mut sum = Self::of(stat).0;
        let mut sampled = 1;
        let mut pending = VecDeque::from([folder.to_owned()]);
        while sampled < ENTRIES
            && let Some(folder) = pending.pop_front()
        {
            let Ok(entries) = folder.read_dir() else { continue };
            for entry in entries.flatten().take(ENTRIES - sampled) {
                let path = entry.path();
                let Ok(stat) = rustix::fs::lstat(&path) else { continue };
                sum = sum.wrapping_add(Self::of(&stat).0);
                sampled += 1;
                if kind(&stat) == FileType::Directory {
                    pending.push_back(path);
                }
            }
        }
        Self(sum)
    }
}

/// What a rename keeps. The inode alone would not do, since its number is soon used again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Identity {
    pub inode: u64,
    created: Option<SystemTime>,
}

impl Identity {
    /// `None` if there is nothing at the path.
    pub fn of(path: &Path) -> Option<Self> {
        let file = path.symlink_metadata().ok()?;
        // Not every file system keeps that time. A rename leaves a file's other time as it is too.
        let fallback = if file.is_dir() { None } else { file.modified().ok() };
        Some(Self { inode: file.ino(), created: file.created().ok().or(fallback) })
    }
}

pub fn kind(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

pub fn permissions(stat: &Stat) -> u32 {
    (u64::from(stat.st_mode) & 0o7777) as u32
}
