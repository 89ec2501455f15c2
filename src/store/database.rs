//! The open database: reading, writing, and carrying on after damage or another process's repair.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use rusqlite::{Connection, Transaction, TransactionBehavior};
use tempfile::TempPath;

use super::error::{StoreError, cannot_read, is_damage, is_full};
use super::notices::Notices;
use super::{projects, salvage, schema};
use crate::config::{Secrets, Settings, files};
use crate::protocol::{Failure, Notice, Result};
use crate::sys;
use crate::sys::{LockExt, LogErr, off_thread};
use crate::text::t;

/// Up to this size a database is checked whenever it is opened. Damage to a larger one is found
/// when it is touched, so that start-up stays quick.
const CHECKED_BYTES: u64 = 1 << 20;

/// A database, which threads may share and other processes may have open too.
pub struct Store {
    pub(super) path: PathBuf,
    /// The folder that elpis runs in. A database that was opened by its path has none.
    pub(super) workspace: Option<PathBuf>,
    /// The keys to hide in all that is stored.
    pub secrets: Secrets,
    open: Mutex<Option<OpenFile>>,
    notices: Mutex<Notices>,
}

/// A way to open a database on a full disk.
type OpenAlone = fn(&Path) -> rusqlite::Result<Connection>;

struct OpenFile {
    connection: Connection,
    /// A repair puts a new file at the same path, which shows as another inode.
    inode: Option<u64>,
}

impl Store {
    /// The database of the workspace's repository.
    pub fn open(settings: &Settings) -> Result<Self> {
        let location = projects::locate(settings)?;
        let mut store = Self::open_at(location.database, settings.secrets.clone())?;
        store.workspace = Some(settings.workspace.clone());
        for worktree in &location.unmerged {
            store.merge(worktree);
        }
        Ok(store)
    }

    /// The database at `path`, which is created or brought up to date if need be.
    pub fn open_at(path: PathBuf, secrets: Secrets) -> Result<Self> {
        let is_small = fs::metadata(&path).is_ok_and(|file| file.len() <= CHECKED_BYTES);
        let store = Self {
            path,
            workspace: None,
            secrets,
            open: Mutex::default(),
            notices: Mutex::default(),
        };
        store.read(|db| if is_small { salvage::check(db) } else { Ok(()) })?;
        Ok(store)
    }

    /// Reads the whole database, and repairs it if need be.
    pub fn check(&self) -> Result<()> {
        self.read(salvage::check)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What the user should hear about, such as a repair or an entry that cannot be read.
    pub fn take_notices(&self) -> Vec<Notice> {
        self.notices().take()
    }

    /// For a store that is closed before anybody could take its notices.
    pub fn take_over_notices(&self, other: &Self) {
        for notice in other.take_notices() {
            self.notify(notice);
        }
    }

    /// Runs `work` on a worker thread, since every other method can wait for the disk.
    pub async fn off_thread<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        let store = self.clone();
        off_thread(move || work(&store)).await
    }

    pub(super) fn notify(&self, notice: Notice) {
        self.notices().add(notice);
    }

    pub(super) fn notices(&self) -> MutexGuard<'_, Notices> {
        self.notices.locked()
    }

    /// Makes everything so far survive a power cut. Commits alone survive a crash of elpis.
    pub fn sync(&self) {
        self.maintain(|db| run_pragma(db, "wal_checkpoint(PASSIVE)")).log_err();
    }

    /// Gives freed pages back to the file system, and leaves no deleted text in the write-ahead
    /// log.
    pub(super) fn release_space(&self) -> Result<()> {
        self.maintain(release_pages)
    }

    /// Runs queries that change nothing.
    pub(super) fn read<T>(
        &self,
        work: impl FnMut(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        self.run(work, cannot_read, Some(schema::open_alone))
    }

    /// Runs `work` in a transaction.
    pub(super) fn write<T>(
        &self,
        mut work: impl FnMut(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T> {
        self.maintain(|db| in_transaction(db, &mut work))
    }

    /// Runs statements that write and cannot be in a transaction, such as pragmas.
    pub(super) fn maintain<T>(
        &self,
        work: impl FnMut(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        self.run(work, files::cannot_write, None)
    }

    /// Like `maintain`, for statements that only take away. They run on a full disk too.
    pub(super) fn shrink<T>(
        &self,
        work: impl FnMut(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        self.run(work, files::cannot_write, Some(schema::open_to_write_in_place))
    }

    /// Runs `work`, and once more after a repair if the database turns out to be damaged, or
    /// with `when_full` if the disk has no room.
    fn run<T>(
        &self,
        mut work: impl FnMut(&Connection) -> rusqlite::Result<T>,
        describe: fn(&Path, rusqlite::Error) -> Failure,
        when_full: Option<OpenAlone>,
    ) -> Result<T> {
        let mut outcome = self.attempt(&mut work);
        if matches!(&outcome, Err(StoreError::Sqlite(error)) if is_damage(error)) {
            self.repair()?;
            outcome = self.attempt(&mut work);
        }
        if matches!(&outcome, Err(StoreError::Sqlite(error)) if is_full(error))
            && let Some(open_alone) = when_full
            && let Some(done) = self.attempt_alone(open_alone, &mut work)
        {
            return Ok(done);
        }
        outcome.map_err(|error| match error {
            StoreError::Sqlite(error) if is_full(&error) => files::cannot_write(&self.path, error),
            StoreError::Sqlite(error) => describe(&self.path, error),
            StoreError::Other(failure) => failure,
        })
    }

    /// Runs `work`, after opening the file if it is not open or another process has replaced it.
    fn attempt<T>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let mut open = self.open.locked();
        if let Some(file) = open.as_ref()
            && file.inode.is_some()
            && file.inode == self.inode()
        {
            return Ok(work(&file.connection)?);
        }
        let file_lock = self.lock_database()?;
        if let Some(file) = open.as_ref()
            && self.inode().is_none()
        {
            let copy = salvage::copy_of_removed(&file.connection, &self.path)?;
            *open = None;
            self.put_back(copy)?;
        }
        *open = None;
        let connection = match schema::open(&self.path) {
            Ok(connection) => connection,
            Err(StoreError::Sqlite(error)) if is_damage(&error) || is_full(&error) => {
                return Err(error.into());
            }
            // Opening writes, even for a reader: the side files, and any migration.
            Err(error) => return Err(error.into_write_failure(&self.path).into()),
        };
        let file = open.insert(OpenFile { connection, inode: self.inode() });
        drop(file_lock);
        Ok(work(&file.connection)?)
    }

    /// Makes a copy the database again, after something such as `git clean` removed its file.
    fn put_back(&self, copy: TempPath) -> Result<()> {
        salvage::put_in_place(copy, &self.path)?;
        self.notify(Notice::new("store_removed", t!("store.removed", path = self.path.display())));
        if self.workspace.is_some() {
            projects::keep_out_of_git_again(&self.path).log_err();
        }
        Ok(())
    }

    /// Runs `work` on a connection that needs no room on the disk. That shuts every other process
    /// out, so it is closed again at once.
    fn attempt_alone<T>(
        &self,
        open_alone: OpenAlone,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Option<T> {
        let mut open = self.open.locked();
        let _file_lock = self.lock_database().log_err()?;
        *open = None;
        work(&open_alone(&self.path).log_err()?).log_err()
    }

    fn inode(&self) -> Option<u64> {
        sys::files::stat_of_target(&self.path).map(|file| file.inode).ok()
    }

    fn repair(&self) -> Result<()> {
        let mut open = self.open.locked();
        let _file_lock = self.lock_database()?;
        *open = None;
        if let Some(kept) = salvage::rebuild(&self.path)? {
            self.notify(Notice::new("store_damaged", t!("store.damaged", path = kept.display())));
        }
        Ok(())
    }

    /// Removes the file, unless it holds a session or a memory or another process has it open.
    pub(super) fn remove_if_empty(self) -> Result<()> {
        let Some(file) = self.open.locked().take() else { return Ok(()) };
        let _file_lock = self.lock_database()?;
        let is_unused = is_unused(&file.connection);
        if is_unused.map_err(|error| cannot_read(&self.path, error))? {
            drop(file);
            fs::remove_file(&self.path).map_err(|error| files::cannot_write(&self.path, error))?;
        }
        Ok(())
    }

    /// Opening, migrating, repairing and removing happen in one process at a time.
    fn lock_database(&self) -> Result<File> {
        self.wait_for_lock("database")
    }

    /// Takes the lock of this name, which is held until the file is dropped.
    pub(super) fn wait_for_lock(&self, name: &str) -> Result<File> {
        let file = self.open_lock_file(name)?;
        file.lock().map_err(|error| files::cannot_write(&self.path, error))?;
        Ok(file)
    }

    pub(super) fn open_lock_file(&self, name: &str) -> Result<File> {
        let folder = self.locks_folder();
        files::create_private_dir(&folder)?;
        let opened = sys::files::with_mode(0o600).write(true).create(true).open(folder.join(name));
        opened.map_err(|error| files::cannot_write(&folder, error))
    }

    pub(super) fn locks_folder(&self) -> PathBuf {
        self.path.with_file_name("locks")
    }
}

pub(super) fn in_transaction<T>(
    db: &Connection,
    work: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
) -> rusqlite::Result<T> {
    let transaction = Transaction::new_unchecked(db, TransactionBehavior::Immediate)?;
    let done = work(&transaction)?;
    transaction.commit()?;
    Ok(done)
}

pub(super) fn release_pages(db: &Connection) -> rusqlite::Result<()> {
    run_pragma(db, "incremental_vacuum")?;
    run_pragma(db, "wal_checkpoint(TRUNCATE)")
}

/// Runs a pragma to its end. Some do their work a row at a time.
fn run_pragma(db: &Connection, pragma: &str) -> rusqlite::Result<()> {
    let mut statement = db.prepare(&format!("PRAGMA {pragma}"))?;
    let mut rows = statement.query([])?;
    while rows.next()?.is_some() {}
    Ok(())
}

/// Whether the database is empty, and this is its only connection.
fn is_unused(db: &Connection) -> rusqlite::Result<bool> {
    let holds_something = || -> rusqlite::Result<bool> {
        db.prepare("SELECT 1 FROM sessions UNION ALL SELECT 1 FROM memories")?.exists([])
    };
    if holds_something()? {
        return Ok(false);
    }
    // SQLite gives up its write-ahead log only for the last connection.
    db.busy_timeout(std::time::Duration::ZERO)?;
    let is_alone = run_pragma(db, "journal_mode = DELETE").is_ok();
    Ok(is_alone && !holds_something()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scratch_store(folder: &tempfile::TempDir) -> Store {
        Store::open_at(folder.path().join("memory.db"), Secrets::default()).unwrap()
    }

    #[test]
    fn threads_can_share_a_store() {
        fn shared<T: Send + Sync>() {}
        shared::<Store>();
    }

    #[test]
    fn a_failed_read_is_not_called_a_failed_write() {
        let folder = tempfile::tempdir().unwrap();
        let store = scratch_store(&folder);
        store.write(|db| db.execute_batch("DROP TABLE memories")).unwrap();
        assert!(store.memories().unwrap_err().message.starts_with("Cannot read"));
        assert!(store.set_memory("id", None).unwrap_err().message.starts_with("Cannot save"));
    }

    #[test]
    fn an_empty_database_is_removed_only_by_its_last_user() {
        let folder = tempfile::tempdir().unwrap();
        let last = scratch_store(&folder);
        let path = last.path.clone();
        scratch_store(&folder).remove_if_empty().unwrap();
        assert!(path.exists());
        last.remove_if_empty().unwrap();
        assert!(!path.exists());
    }
}
