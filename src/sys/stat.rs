//! What the file system knows of a file, in terms that hold on every system.

use std::time::{Duration, SystemTime};

/// The metadata of one file. Each system's `files` module reads it.
#[derive(Clone, Copy, Debug)]
pub struct Stat {
    pub kind: FileKind,
    /// The permission bits, where the system has them.
    pub mode: Option<u32>,
    pub size: u64,
    pub device: u64,
    /// Its number on that device.
    pub inode: u64,
    /// How many names it has.
    pub links: u64,
    pub modified: Moment,
    /// When anything about it last changed. Unlike `modified`, no program sets this.
    pub changed: Moment,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileKind {
    File,
    Folder,
    Link,
    /// A pipe, a socket or a device.
    Special,
}

/// A file's time, counted from 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Moment {
    pub seconds: i64,
    pub nanoseconds: i64,
}

impl Stat {
    pub fn is_folder(&self) -> bool {
        self.kind == FileKind::Folder
    }

    /// By its owner, which is also what git goes by.
    pub fn is_executable(&self) -> bool {
        self.mode.is_some_and(|mode| mode & 0o100 != 0)
    }

    pub fn is_same_file(&self, other: &Self) -> bool {
        self.device == other.device && self.inode == other.inode
    }
}

impl Moment {
    /// A time before 1970 counts as that year's start.
    pub fn time(self) -> SystemTime {
        let seconds = Duration::from_secs(self.seconds.max(0).cast_unsigned());
        SystemTime::UNIX_EPOCH + seconds + Duration::from_nanos(self.nanoseconds.cast_unsigned())
    }
}
