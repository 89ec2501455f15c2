//! Blobs: large outputs, images and the earlier contents of files, each stored once by its hash.
//!
//! A row of `blobs` holds its bytes in one `Encoding`. A large blob is cut where its content says,
//! so that two versions of a file share most of their chunks. Each chunk is a row of its own, and
//! a session that uses a blob uses its chunks too. So whatever copies or deletes rows need not
//! know what is in them.

use fastcdc::v2020::FastCDC;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OptionalExtension, params};
use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe::get_frame_content_size;

use super::database::Store;
use super::sessions::SessionInfo;
use crate::protocol::{Blob, Hash, Result};
use crate::sys::LogErr;

/// A blob of more bytes than this is stored in chunks.
const LARGEST_WHOLE: usize = 256 << 10;
const SMALLEST_CHUNK: usize = 4 << 10;
const AVERAGE_CHUNK: usize = 16 << 10;
const LARGEST_CHUNK: usize = 64 << 10;

/// What the bytes of a row are.
#[derive(Clone, Copy)]
enum Encoding {
    /// The content itself: what does not compress, and all that formats 1 and 2 stored.
    Raw,
    Zstd,
    /// A JSON array of the keys of the rows that make up the content.
    Chunks,
}

impl Encoding {
    /// As its column holds it.
    fn word(self) -> &'static str {
        match self {
            Self::Raw => "raw",
            Self::Zstd => "zstd",
            Self::Chunks => "chunks",
        }
    }
}

impl FromSql for Encoding {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        match value.as_str()? {
            "raw" => Ok(Self::Raw),
            "zstd" => Ok(Self::Zstd),
            "chunks" => Ok(Self::Chunks),
            _ => Err(FromSqlError::InvalidType),
        }
    }
}

impl Store {
    /// Stores blobs for as long as the session exists, in one transaction: all of them, or none.
    pub fn keep_all(&self, session: &SessionInfo, blobs: &[Blob]) -> Result<()> {
        let outcome = self.write(|db| self.put_blobs(db, session.key, blobs));
        if outcome.is_err() {
            // A blob that filled the disk must give the space back, or nothing could be logged.
            self.release_space().log_err();
        }
        outcome
    }

    /// Stores the blobs that are not there already, and records that this session uses them all.
    pub(super) fn put_blobs(
        &self,
        db: &Connection,
        session: i64,
        blobs: &[Blob],
    ) -> rusqlite::Result<()> {
        let mut writer = Writer { db, session, compressor: Compressor::default() };
        for blob in blobs {
            let key = &blob.hash.0;
            if !reuse(db, session, key)? {
                // Keys are hidden first, since a cut could fall in the middle of one.
                writer.put(key, &self.secrets.hide_bytes(&blob.bytes))?;
            }
        }
        Ok(())
    }

    /// A blob as it may be shown, with keys hidden. One that damage has taken a part of is `None`.
    pub fn blob(&self, hash: &Hash) -> Result<Option<Vec<u8>>> {
        self.read(|db| {
            let mut decompressor = Decompressor::default();
            let Some(chunks) = chunks_of(db, &hash.0)? else {
                return read_whole(db, &hash.0, &mut decompressor);
            };
            let mut content = Vec::new();
            for chunk in chunks {
                let Some(bytes) = read_whole(db, &chunk, &mut decompressor)? else {
                    return Ok(None);
                };
                content.extend(bytes);
            }
            Ok(Some(content))
        })
    }

    /// A blob byte for byte as it was given, or nothing.
    pub fn exact_blob(&self, hash: &Hash) -> Result<Option<Vec<u8>>> {
        let Some(stored) = self.blob(hash)? else { return Ok(None) };
        if Hash::of(&stored) == *hash {
            return Ok(Some(stored));
        }
        let revealed = self.secrets.reveal_bytes(&stored).into_owned();
        Ok((Hash::of(&revealed) == *hash).then_some(revealed))
    }
}

/// Adds rows for one session, with one compressor for them all.
struct Writer<'a> {
    db: &'a Connection,
    session: i64,
    compressor: Compressor<'static>,
}

impl Writer<'_> {
    fn put(&mut self, key: &str, content: &[u8]) -> rusqlite::Result<()> {
        if content.len() <= LARGEST_WHOLE {
            return self.put_whole(key, content);
        }
        let mut chunks = Vec::new();
        for cut in FastCDC::new(content, SMALLEST_CHUNK, AVERAGE_CHUNK, LARGEST_CHUNK) {
            let bytes = &content[cut.offset..cut.offset + cut.length];
            // A blob's key is the hash of its bytes before keys were hidden, and a chunk's is of
            // those after. So the two must never meet.
            let chunk = format!("chunk:{}", Hash::of(bytes).0);
            if exists(self.db, &chunk)? {
                add_use(self.db, self.session, &chunk)?;
            } else {
                self.put_whole(&chunk, bytes)?;
            }
            chunks.push(chunk);
        }
        self.put_row(key, Encoding::Chunks, serde_json::json!(chunks).to_string().as_bytes())
    }

    fn put_whole(&mut self, key: &str, content: &[u8]) -> rusqlite::Result<()> {
        if let Some(compressed) = self.compressor.compress(content).log_err()
            && compressed.len() < content.len()
        {
            return self.put_row(key, Encoding::Zstd, &compressed);
        }
        self.put_row(key, Encoding::Raw, content)
    }

    fn put_row(&self, key: &str, encoding: Encoding, bytes: &[u8]) -> rusqlite::Result<()> {
        let sql = "INSERT OR REPLACE INTO blobs (hash, bytes, encoding) VALUES (?, ?, ?)";
        self.db.prepare_cached(sql)?.execute(params![key, bytes, encoding.word()])?;
        add_use(self.db, self.session, key)
    }
}

/// Records that the session uses a stored blob and its chunks. Returns whether all of it is there.
pub(super) fn reuse(db: &Connection, session: i64, key: &str) -> rusqlite::Result<bool> {
    if !exists(db, key)? {
        return Ok(false);
    }
    add_use(db, session, key)?;
    for chunk in chunks_of(db, key)?.unwrap_or_default() {
        if !exists(db, &chunk)? {
            return Ok(false);
        }
        add_use(db, session, &chunk)?;
    }
    Ok(true)
}

fn exists(db: &Connection, key: &str) -> rusqlite::Result<bool> {
    db.prepare_cached("SELECT 1 FROM main.blobs WHERE hash = ?")?.exists([key])
}

fn add_use(db: &Connection, session: i64, key: &str) -> rusqlite::Result<()> {
    let sql = "INSERT OR IGNORE INTO main.blob_uses VALUES (?, ?)";
    db.prepare_cached(sql)?.execute(params![key, session])?;
    Ok(())
}

/// The keys of a blob's chunks, if it is stored in chunks.
fn chunks_of(db: &Connection, key: &str) -> rusqlite::Result<Option<Vec<String>>> {
    let list: Option<Vec<u8>> = db
        .prepare_cached("SELECT bytes FROM main.blobs WHERE hash = ? AND encoding = ?")?
        .query_row([key, Encoding::Chunks.word()], |row| row.get(0))
        .optional()?;
    Ok(list.and_then(|list| serde_json::from_slice(&list).log_err()))
}

/// The content of a row that holds its own.
fn read_whole(
    db: &Connection,
    key: &str,
    decompressor: &mut Decompressor,
) -> rusqlite::Result<Option<Vec<u8>>> {
    let row: Option<(Encoding, Vec<u8>)> = db
        .prepare_cached("SELECT encoding, bytes FROM blobs WHERE hash = ?")?
        .query_row([key], |row| row.try_into())
        .optional()?;
    let Some((encoding, bytes)) = row else { return Ok(None) };
    Ok(match encoding {
        Encoding::Raw => Some(bytes),
        Encoding::Zstd => decompress(&bytes, decompressor),
        Encoding::Chunks => None,
    })
}

fn decompress(frame: &[u8], decompressor: &mut Decompressor) -> Option<Vec<u8>> {
    // A damaged frame may claim any size.
    let size = get_frame_content_size(frame).ok()??.min(LARGEST_WHOLE as u64);
    decompressor.decompress(frame, size as usize).log_err()
}
