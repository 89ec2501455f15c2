//! Compressed copies of files, in a file with no name, so that they go when the process does.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use zstd::bulk::Compressor;

use crate::protocol::Hash;
use crate::sys::{disk, files};

/// The most that the copies may take.
const LIMIT: u64 = 1 << 30;
/// Less than this of old copies is not worth the rewriting.
const SLACK: u64 = 32 << 20;

/// One copy for each content. New ones are appended, and `keep_only` frees the old.
pub struct Spool {
    folder: PathBuf,
    file: Option<File>,
    used: u64,
    /// What was in use when the old copies were last freed.
    live: u64,
    places: HashMap<Hash, Place>,
    compressor: Option<Compressor<'static>>,
}

#[derive(Clone, Copy)]
struct Place {
    offset: u64,
    length: usize,
}

impl Spool {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, file: None, used: 0, live: 0, places: HashMap::new(), compressor: None }
    }

    /// Fails if there is no room.
    pub fn add(&mut self, hash: &Hash, bytes: &[u8]) -> io::Result<()> {
        if self.places.contains_key(hash) {
            return Ok(());
        }
        let compressor = match &mut self.compressor {
            Some(compressor) => compressor,
            none => none.insert(Compressor::new(1)?),
        };
        let packed = compressor.compress(bytes)?;
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(&self.folder)?),
        };
        // The log shares this disk, and must have room for what is copied here.
        let length = packed.len() as u64;
        if self.used + length > LIMIT || self.used + 4 * length >= free_bytes(&self.folder) {
            return Err(io::ErrorKind::StorageFull.into());
        }
        files::write_at(file, &packed, self.used)?;
        self.places.insert(hash.clone(), Place { offset: self.used, length: packed.len() });
        self.used += length;
        Ok(())
    }

    pub fn get(&self, hash: &Hash) -> io::Result<Vec<u8>> {
        let place = self.places.get(hash).ok_or(io::ErrorKind::NotFound)?;
        zstd::decode_all(&self.read(*place)?[..])
    }

    fn read(&self, place: Place) -> io::Result<Vec<u8>> {
        let mut packed = vec![0; place.length];
        let file = self.file.as_ref().ok_or(io::ErrorKind::NotFound)?;
        files::read_at(file, &mut packed, place.offset)?;
        Ok(packed)
    }

    /// Whether it has grown enough to look for old copies: to twice its size, or half way to its
    /// limit. So the rewriting costs no more than the copying did.
    pub fn has_grown(&self) -> bool {
        self.used - self.live > (self.live + SLACK).min((LIMIT - self.live) / 2).max(SLACK / 4)
    }

    pub fn is_nearly_full(&self) -> bool {
        self.live > LIMIT / 10 * 9
    }

    /// Frees every copy but these. Returns whether that made room.
    pub fn keep_only(&mut self, wanted: &HashSet<&Hash>) -> io::Result<bool> {
        self.places.retain(|hash, _| wanted.contains(hash));
        self.live = self.places.values().map(|place| place.length as u64).sum();
        if self.used - self.live < SLACK / 4 {
            self.live = self.used;
            return Ok(false);
        }
        let file = tempfile::tempfile_in(&self.folder)?;
        let mut places = HashMap::new();
        let mut offset = 0;
        for (hash, place) in &self.places {
            files::write_at(&file, &self.read(*place)?, offset)?;
            places.insert(hash.clone(), Place { offset, length: place.length });
            offset += place.length as u64;
        }
        self.file = Some(file);
        self.places = places;
        self.used = offset;
        Ok(true)
    }
}

/// The room on this folder's disk, which is taken to be plenty if the system will not say.
fn free_bytes(folder: &Path) -> u64 {
    disk::free_bytes(folder).unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_keeps_changing_takes_bounded_room() {
        let folder = tempfile::tempdir().unwrap();
        let mut spool = Spool::new(folder.path().to_owned());
        let mut log = vec![0; 4 << 20];
        fastrand::Rng::with_seed(1).fill(&mut log);
        let steady = Hash::of("steady");
        spool.add(&steady, b"steady").unwrap();
        for round in 0..30 {
            let hash = Hash(round.to_string());
            spool.add(&hash, &log).unwrap();
            if spool.has_grown() {
                spool.keep_only(&HashSet::from([&steady, &hash])).unwrap();
            }
            assert!(spool.used < 48 << 20, "{} bytes in round {round}", spool.used);
        }
        assert_eq!(spool.get(&steady).unwrap(), b"steady");
    }
}
