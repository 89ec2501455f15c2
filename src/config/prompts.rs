//! `history.jsonl`: the prompts of every project, for the composer to recall.
//!
//! A `PromptFile` has one `Line` for each prompt. It is changed in place under a lock, so that
//! taking lines out needs no room on the disk.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::files;
use crate::protocol::Result;
use crate::sys;
use crate::sys::LogErr;

const KEPT_PROMPTS: usize = 1000;
/// A file that grows past this is cut to its latest prompts, of at most half as many bytes.
const LARGEST_FILE: usize = 4 << 20;

/// The file of prompts in a home.
pub struct PromptFile {
    path: PathBuf,
}

/// One prompt.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Line {
    InSession {
        session: String,
        text: String,
    },
    /// Typed before a session was open, or written by elpis 0.1.
    Bare(String),
}

impl PromptFile {
    pub fn in_home(home: &Path) -> Self {
        Self { path: home.join("history.jsonl") }
    }

    pub fn size(&self) -> u64 {
        fs::metadata(&self.path).map_or(0, |file| file.len())
    }

    /// The latest prompts, oldest first.
    pub fn load(&self) -> Vec<String> {
        let saved = fs::read(&self.path).log_err().unwrap_or_default();
        let mut prompts = Vec::new();
        for line in lines(&saved).rev().take(KEPT_PROMPTS) {
            if let Some(Line::InSession { text, .. } | Line::Bare(text)) = parse(line) {
                prompts.push(text);
            }
        }
        prompts.reverse();
        prompts
    }

    /// Adds a prompt of the session with this id, which is empty if none is open yet.
    pub fn add(&self, session: &str, text: String) -> io::Result<()> {
        if let Some(folder) = self.path.parent() {
            files::create_private_dir(folder).log_err();
        }
        let line = match session {
            "" => Line::Bare(text),
            id => Line::InSession { session: id.to_owned(), text },
        };
        let mut file = self.open_locked()?;
        file.seek(SeekFrom::End(0))?;
        file.write_all(format!("{}\n", serde_json::json!(line)).as_bytes())?;
        if file.metadata()?.len() > LARGEST_FILE as u64 {
            rewrite(&mut file, latest)?;
        }
        Ok(())
    }

    /// Takes out a session's lines, and those with no session that hold one of its prompts.
    pub fn forget(&self, id: &str, prompts: &HashSet<String>) -> Result<()> {
        if !self.path.exists() {
            return Ok(());
        }
        let stays = |line: &&[u8]| match parse(line) {
            Some(Line::InSession { session, .. }) => session != id,
            Some(Line::Bare(text)) => !prompts.contains(text.trim()),
            // What a failed write left of a line could be anybody's.
            None => false,
        };
        let shorten = |saved: &[u8]| lines(saved).filter(stays).collect::<Vec<_>>().concat();
        let rewritten = self.open_locked().and_then(|mut file| rewrite(&mut file, shorten));
        rewritten.map_err(|error| files::cannot_write(&self.path, error))
    }

    fn open_locked(&self) -> io::Result<File> {
        let mut options = sys::files::with_mode(0o600);
        let file = options.read(true).write(true).create(true).open(&self.path)?;
        sys::files::hold(&file)?;
        Ok(file)
    }
}

/// Each line with its line end.
fn lines(saved: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    saved.split_inclusive(|byte| *byte == b'\n')
}

fn parse(line: &[u8]) -> Option<Line> {
    serde_json::from_slice(line).log_err()
}

/// What stays of a file that has grown too large.
fn latest(saved: &[u8]) -> Vec<u8> {
    let mut room = LARGEST_FILE / 2;
    let mut kept = Vec::new();
    for line in lines(saved).rev().take(KEPT_PROMPTS) {
        if line.len() <= room {
            room -= line.len();
            kept.push(line);
        }
    }
    kept.reverse();
    kept.concat()
}

fn rewrite(file: &mut File, shorten: impl FnOnce(&[u8]) -> Vec<u8>) -> io::Result<()> {
    let mut saved = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut saved)?;
    let kept = shorten(&saved);
    sys::files::write_at(file, &kept, 0)?;
    file.set_len(kept.len() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_stays_bounded_and_keeps_the_latest() {
        let home = tempfile::tempdir().unwrap();
        let file = PromptFile::in_home(home.path());
        for number in 0..100 {
            file.add("id", format!("{number} {}", "x".repeat(100_000))).unwrap();
            assert!(file.size() <= LARGEST_FILE as u64);
        }
        assert!(file.load().last().unwrap().starts_with("99 "));
    }

    #[test]
    fn lines_with_no_session_are_loaded() {
        let home = tempfile::tempdir().unwrap();
        let file = PromptFile::in_home(home.path());
        fs::write(&file.path, "\"old\"\n").unwrap();
        file.add("id", "new".to_owned()).unwrap();
        assert_eq!(file.load(), ["old", "new"]);
    }
}
