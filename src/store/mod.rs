//! One SQLite database for each project: its sessions, their entries and their blobs.

mod log;
mod memories;
pub mod projects;
mod salvage;
mod schema;
mod sessions;

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};

pub use memories::Memory;
pub use sessions::{Lock, SessionInfo};

use crate::config::{Secrets, Settings, files};
use crate::protocol::{Failure, Notice, Result};
use crate::sys::{LockExt, LogErr};
use crate::text::t;

/// Up to this size a database is checked whenever it is opened. Damage to a larger one is found
/// when it is touched, so that start-up stays quick.
const CHECKED_BYTES: u64 = 1 << 20;

pub struct Store {
    path: PathBuf,
    pub secrets: Secrets,
    /// The connection, and the inode that it has open.
    open: Mutex<Option<(Connection, u64)>>,
    notices: Mutex<Vec<Notice>>,
}

impl Store {
    /// The database of the workspace's project.
    pub fn open(settings: &Settings) -> Result<Self> {
        Self::open_at(projects::database(settings)?, settings.secrets.clone())
    }

    pub fn open_at(path: PathBuf, secrets: Secrets) -> Result<Self> {
        let store = Self { path, secrets, open: Mutex::default(), notices: Mutex::default() };
        let small = fs::metadata(&store.path).is_ok_and(|file| file.len() <= CHECKED_BYTES);
        store.read(|db| if small { salvage::check(db) } else { Ok(()) })?;
        Ok(store)
    }

    /// Reads the whole database, and repairs it if need be.
    pub fn check(&self) -> Result<()> {
        self.read(salvage::check)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What the user should hear about, such as a repair.
    pub fn take_notices(&self) -> Vec<Notice> {
        std::mem::take(&mut self.notices.locked())
    }

    /// Makes everything so far survive a power cut. Commits alone survive a crash of elpis.
    pub fn sync(&self) {
        self.read(|db| db.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))).log_err();
    }

    fn write<T>(&self, mut work: impl FnMut(&Transaction) -> rusqlite::Result<T>) -> Result<T> {
        self.read(|db| {
            let transaction = Transaction::new_unchecked(db, TransactionBehavior::Immediate)?;
            let done = work(&transaction)?;
            transaction.commit().map(|()| done)
        })
    }

    /// Runs `work`, and once more after a repair if the database turns out to be damaged.
    fn read<T>(&self, mut work: impl FnMut(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut attempt = || {
            self.connect()?;
            let open = self.open.locked();
            Ok(open.as_ref().map_or(Err(rusqlite::Error::InvalidQuery), |(db, _)| work(db))?)
        };
        let mut outcome = attempt();
        if matches!(&outcome, Err(Trouble::Sqlite(error)) if is_damage(error)) {
            self.repair()?;
            outcome = attempt();
        }
        outcome.map_err(|trouble| match trouble {
            Trouble::Sqlite(error) => files::cannot_write(&self.path, error),
            Trouble::Other(failure) => failure,
        })
    }

    /// Opens the file, and again whenever another process has replaced it by a repair.
    fn connect(&self) -> Result<(), Trouble> {
        let inode = || fs::metadata(&self.path).map(|file| file.ino()).ok();
        if self.open.locked().as_ref().is_some_and(|(_, open)| Some(*open) == inode()) {
            return Ok(());
        }
        let _turn = self.take_turn()?;
        self.open.locked().take();
        let db = schema::open(&self.path)?;
        *self.open.locked() = Some((db, inode().unwrap_or(0)));
        Ok(())
    }

    fn repair(&self) -> Result<()> {
        let _turn = self.take_turn()?;
        self.open.locked().take();
        if let Some(kept) = salvage::rebuild(&self.path)? {
            let message = t!("store.damaged", path = kept.display());
            self.notices.locked().push(Notice::new("store_damaged", message));
        }
        Ok(())
    }

    /// Creating, migrating and repairing happen in one process at a time.
    fn take_turn(&self) -> Result<File> {
        let file = self.lock_file("database")?;
        file.lock().map_err(|error| files::cannot_write(&self.path, error))?;
        Ok(file)
    }

    fn lock_file(&self, name: &str) -> Result<File> {
        let folder = self.path.with_file_name("locks");
        files::create_private_dir(&folder)?;
        let opened = File::options().append(true).create(true).mode(0o600).open(folder.join(name));
        opened.map_err(|error| files::cannot_write(&folder, error))
    }
}

/// SQLite's errors are kept apart, since some call for a repair.
pub enum Trouble {
    Sqlite(rusqlite::Error),
    Other(Failure),
}

impl From<rusqlite::Error> for Trouble {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl From<Failure> for Trouble {
    fn from(failure: Failure) -> Self {
        Self::Other(failure)
    }
}

fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}
