//! Blobs, as they are stored, shared, copied and deleted.

use std::fs;
use std::slice;
use std::time::{Duration, Instant};

use rusqlite::Connection;
use tempfile::TempDir;

use super::{SessionInfo, Store};
use crate::config::Secrets;
use crate::protocol::{Blob, Hash};

/// A store with one session.
struct Scratch {
    folder: TempDir,
    store: Store,
    session: SessionInfo,
}

impl Scratch {
    fn new() -> Self {
        Self::open(tempfile::tempdir().unwrap(), Secrets::default())
    }

    fn open(folder: TempDir, secrets: Secrets) -> Self {
        let store = Store::open_at(folder.path().join("memory.db"), secrets).unwrap();
        let session = store.find_or_create("first").unwrap();
        Self { folder, store, session }
    }

    fn keep(&self, blob: &Blob) {
        self.store.keep_all(&self.session, slice::from_ref(blob)).unwrap();
    }

    fn has(&self, blob: &Blob) -> bool {
        self.store.exact_blob(&blob.hash).unwrap().as_ref() == Some(&blob.bytes)
    }

    fn number(&self, query: &str) -> i64 {
        self.store.read(|db| db.query_row(query, [], |row| row.get(0))).unwrap()
    }

    fn execute(&self, sql: &str) {
        self.store.write(|db| db.execute_batch(sql)).unwrap();
    }

    /// The size of the database with its side files.
    fn bytes_on_disk(&self) -> u64 {
        let files = fs::read_dir(self.folder.path()).unwrap();
        files.map(|file| file.unwrap().metadata().unwrap().len()).sum()
    }
}

fn noise(size: usize) -> Blob {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    Blob::new(bytes)
}

#[test]
fn a_blob_of_any_size_comes_back() {
    let scratch = Scratch::new();
    for size in [0, 1, 1000, 256 << 10, (256 << 10) + 1, 3 << 20] {
        for blob in [noise(size), Blob::new(vec![b'a'; size])] {
            scratch.keep(&blob);
            assert!(scratch.has(&blob), "{size}");
        }
    }
}

#[test]
fn text_is_stored_compressed() {
    let scratch = Scratch::new();
    scratch.keep(&Blob::new("a line of text\n".repeat(10_000).into_bytes()));
    assert!(scratch.number("SELECT sum(length(bytes)) FROM blobs") < 1000);
}

#[test]
fn a_hundred_small_changes_to_a_database_store_little_more_than_it() {
    let scratch = Scratch::new();
    let workspace = tempfile::tempdir().unwrap();
    let path = workspace.path().join("dev.db");
    let db = Connection::open(&path).unwrap();
    db.execute_batch(
        "PRAGMA synchronous = OFF;
         CREATE TABLE rows (body BLOB);
         WITH RECURSIVE numbers(n) AS (SELECT 1 UNION SELECT n + 1 FROM numbers WHERE n < 11300)
         INSERT INTO rows SELECT randomblob(1000) FROM numbers;",
    )
    .unwrap();
    let first = Blob::new(fs::read(&path).unwrap());
    assert!(first.bytes.len() > 11 << 20);
    scratch.keep(&first);
    for _ in 0..100 {
        db.execute("INSERT INTO rows VALUES (randomblob(1000))", []).unwrap();
        scratch.keep(&Blob::new(fs::read(&path).unwrap()));
    }
    assert!(scratch.bytes_on_disk() < 40 << 20, "{}", scratch.bytes_on_disk());
    assert!(scratch.has(&first));
    assert!(scratch.has(&Blob::new(fs::read(&path).unwrap())));
}

#[test]
fn many_small_blobs_are_stored_quickly() {
    let scratch = Scratch::new();
    let file = |number| Blob::new(format!("line of file {number}\n").repeat(10).into_bytes());
    let blobs: Vec<Blob> = (0..50_000).map(file).collect();
    let start = Instant::now();
    for batch in blobs.chunks(500) {
        scratch.store.keep_all(&scratch.session, batch).unwrap();
    }
    assert!(start.elapsed() < Duration::from_secs(60), "{:?}", start.elapsed());
    assert_eq!(scratch.number("SELECT count(*) FROM blobs"), 50_000);
}

#[test]
fn chunks_last_as_long_as_any_session_that_kept_their_blob() {
    let scratch = Scratch::new();
    let blob = noise(1 << 20);
    scratch.keep(&blob);
    let second = scratch.store.find_or_create("second").unwrap();
    scratch.store.keep_all(&second, slice::from_ref(&blob)).unwrap();
    scratch.store.delete(&scratch.session).unwrap();
    assert!(scratch.has(&blob));
    scratch.store.delete(&second).unwrap();
    assert_eq!(scratch.number("SELECT count(*) FROM blobs"), 0);
}

#[test]
fn a_fork_keeps_the_chunks_of_its_original() {
    let scratch = Scratch::new();
    let blob = noise(1 << 20);
    scratch.keep(&blob);
    scratch.store.fork(&scratch.session, None).unwrap();
    scratch.store.delete(&scratch.session).unwrap();
    assert!(scratch.has(&blob));
}

#[test]
fn an_import_brings_the_chunks_along() {
    let from = Scratch::new();
    let blob = noise(1 << 20);
    from.keep(&blob);
    let to = Scratch::new();
    to.store.import(&from.store, &from.session).unwrap();
    assert!(to.has(&blob));
}

#[test]
fn an_import_of_a_raw_blob_uses_the_chunks_that_are_here() {
    let from = Scratch::new();
    let blob = noise(1 << 20);
    let row = rusqlite::params![blob.hash.0, blob.bytes];
    from.store.write(|db| db.execute("INSERT INTO blobs VALUES (?, ?, 'raw')", row)).unwrap();
    from.keep(&blob);
    let to = Scratch::new();
    to.keep(&blob);
    to.store.import(&from.store, &from.session).unwrap();
    to.store.delete(&to.session).unwrap();
    assert!(to.has(&blob));
}

#[test]
fn a_repair_carries_the_chunks_over() {
    let scratch = Scratch::new();
    let blob = noise(1 << 20);
    scratch.keep(&blob);
    scratch.execute("INSERT INTO entries VALUES (1, 1, 0, 0, 'user', 'not JSON')");
    scratch.store.record(&scratch.session, 1).unwrap();
    assert_eq!(scratch.store.take_notices().len(), 1);
    assert!(scratch.has(&blob));
}

#[test]
fn a_blob_that_lost_a_chunk_is_missing_until_it_is_kept_again() {
    let scratch = Scratch::new();
    let blob = noise(1 << 20);
    scratch.keep(&blob);
    scratch.execute("DELETE FROM blobs WHERE rowid = 3");
    assert_eq!(scratch.store.blob(&blob.hash).unwrap(), None);
    scratch.keep(&blob);
    assert!(scratch.has(&blob));
}

#[test]
fn the_blobs_of_format_1_stay_readable() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("memory.db");
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1/project.db");
    fs::copy(fixture, &path).unwrap();
    let old = Connection::open(&path).unwrap();
    let mut select = old.prepare("SELECT hash, bytes FROM blobs").unwrap();
    let rows = select.query_map([], |row| row.try_into()).unwrap();
    let rows: Vec<(String, Vec<u8>)> = rows.map(Result::unwrap).collect();
    assert!(!rows.is_empty());
    let scratch = Scratch::open(folder, Secrets::default());
    for (hash, bytes) in rows {
        assert_eq!(scratch.store.blob(&Hash(hash)).unwrap(), Some(bytes));
    }
}
