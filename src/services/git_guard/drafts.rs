//! The copies of git's settings files that commands write to.
//!
//! In the sandbox, a link to the draft is mounted over the real file. git follows a link before it
//! locks and replaces a file, so it works as usual, and the real file is never in its reach.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::settings::Sieve;
use crate::services::scratch::Scratch;
use crate::sys::Canonical;
use crate::sys::LogErr;
use crate::sys::sandbox::Replacement;

/// A session's drafts, by the path of the real file.
pub struct Drafts {
    pub(super) sieve: Sieve,
    drafts: BTreeMap<PathBuf, Draft>,
    /// What was not saved, and has not been told yet.
    refused: Vec<String>,
}

struct Draft {
    /// In the scratch folder.
    name: String,
    /// What it held when it was last handed out.
    base: Vec<u8>,
}

impl Drafts {
    /// `private` is a folder that no command can reach.
    pub fn new(workspace: PathBuf, private: PathBuf) -> Self {
        Self { sieve: Sieve { workspace, private }, drafts: BTreeMap::new(), refused: Vec::new() }
    }

    /// Brings the file's draft up to date, and returns what puts it in the file's place.
    pub fn hand_out(&mut self, config: &Path, scratch: &Scratch) -> io::Result<Replacement> {
        let name = format!("config-{}", self.drafts.len());
        self.drafts.entry(config.to_owned()).or_insert(Draft { name, base: Vec::new() });
        // A job in the background may have written to it.
        self.save(config, scratch);
        let draft = self.drafts.get_mut(config).ok_or(io::ErrorKind::NotFound)?;
        draft.base = fs::read(config)?;
        scratch.put(&draft.name, &draft.base)?;
        // A git that was killed leaves its lock.
        scratch.remove(&format!("{}.lock", draft.name));
        Ok(Replacement { path: config.to_owned(), by: scratch.link_to(&draft.name)? })
    }

    /// Saves the harmless changes in every draft, and returns the settings that were not saved.
    pub fn save_all(&mut self, scratch: &Scratch) -> Vec<String> {
        let configs: Vec<PathBuf> = self.drafts.keys().cloned().collect();
        for config in configs {
            self.save(&config, scratch);
        }
        std::mem::take(&mut self.refused)
    }

    fn save(&mut self, config: &Path, scratch: &Scratch) {
        let Some(draft) = self.drafts.get_mut(config) else { return };
        let Some(written) = scratch.read(&draft.name) else { return };
        if written == draft.base {
            return;
        }
        match merge(&self.sieve, config, &draft.base, &written).log_err() {
            Some(refused) => self.refused.extend(refused),
            None => self.refused.push(config.display().to_string()),
        }
        draft.base = written;
    }
}

/// Makes the harmless changes in the real file, under git's own lock. Returns the others.
fn merge(sieve: &Sieve, config: &Path, base: &[u8], written: &[u8]) -> io::Result<Vec<String>> {
    if config.canonical()? != config {
        return Err(io::Error::other("the settings file has become a link"));
    }
    let git = config.parent().ok_or(io::ErrorKind::NotFound)?;
    let lock = tempfile::Builder::new().prefix("config.lock").rand_bytes(0).tempfile_in(git)?;
    let present = fs::read(config)?;
    let sifted = sieve.sift(git, base, written, &present)?;
    if sifted.text != present {
        // In place: a new file would not be under the mounts that guard it from running jobs.
        let mut file = File::options().write(true).open(config)?;
        file.write_all(&sifted.text)?;
        file.set_len(sifted.text.len() as u64)?;
    }
    lock.close()?;
    Ok(sifted.refused)
}
