//! Telling cheaply that a file has not changed.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::sys::{Stat, files};

/// A digest of the metadata that any change moves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp(u64);

impl Stamp {
    /// Equal to no file's, so that the file is looked at again.
    pub const DOUBTFUL: Self = Self(0);

    pub fn of(stat: &Stat) -> Self {
        let mut hasher = DefaultHasher::new();
        (stat.inode, stat.size, stat.mode, stat.changed, stat.modified).hash(&mut hasher);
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
        let tick = if stat.changed.nanoseconds == 0 { 2_000_000_000 } else { 20_000_000 };
        let changed =
            i128::from(stat.changed.seconds) * 1_000_000_000 + i128::from(stat.changed.nanoseconds);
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
                let Ok(stat) = files::stat(&path) else { continue };
                sum = sum.wrapping_add(Self::of(&stat).0);
                sampled += 1;
                if stat.is_folder() {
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
        Some(Self {
            inode: files::stat(path).ok()?.inode,
            created: file.created().ok().or(fallback),
        })
    }
}
