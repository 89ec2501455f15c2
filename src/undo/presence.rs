//! Which sessions are at work in a checkout.
//!
//! Each has a file that it keeps locked, so one that nobody has locked is of a session that died.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::config::files;
use crate::protocol::Notice;
use crate::sys;
use crate::sys::{LockExt, LogErr};
use crate::text::{self, t};
use crate::ui::Ui;

const EXTENSION: &str = "session";

/// This session's file, and the way to the others'.
pub struct Presence {
    folder: PathBuf,
    own_path: PathBuf,
    own: Mutex<Option<File>>,
}

/// What a session says of itself.
#[derive(Serialize, Deserialize)]
pub struct AtWork {
    pub name: String,
    /// The command that it is running, which is empty if that is not known.
    pub command: Option<String>,
}

impl Presence {
    pub fn new(folder: PathBuf) -> Self {
        let own_path = folder.join(text::random_id(12)).with_extension(EXTENSION);
        Self { folder, own_path, own: Mutex::default() }
    }

    /// `command` must have its keys hidden.
    pub fn set(&self, name: &str, command: Option<&str>) {
        let said = AtWork { name: name.to_owned(), command: command.map(str::to_owned) };
        self.write(&said).log_err();
    }

    fn write(&self, said: &AtWork) -> io::Result<()> {
        let mut own = self.own.locked();
        let file = match &mut *own {
            Some(file) => file,
            none => none.insert(self.create()?),
        };
        let json = serde_json::to_vec(said)?;
        sys::files::write_at(file, &json, 0)?;
        file.set_len(json.len() as u64)
    }

    /// It is locked before it gets its name, or another session could take it for a dead one's.
    fn create(&self) -> io::Result<File> {
        files::create_private_dir(&self.folder)
            .map_err(|failure| io::Error::other(failure.message))?;
        let file = tempfile::NamedTempFile::new_in(&self.folder)?;
        sys::files::hold(file.as_file())?;
        Ok(file.persist(&self.own_path)?)
    }

    pub fn others(&self) -> Vec<AtWork> {
        let mut others = Vec::new();
        for entry in self.folder.read_dir().into_iter().flatten().flatten() {
            let path = entry.path();
            if path == self.own_path || path.extension() != Some(EXTENSION.as_ref()) {
                continue;
            }
            let Ok(file) = File::open(&path) else { continue };
            if !sys::files::is_held(&file) {
                fs::remove_file(&path).log_err();
                continue;
            }
            // One that is being written at this moment is starting or ending a command.
            let unknown = AtWork { name: String::new(), command: Some(String::new()) };
            others.push(serde_json::from_reader(io::BufReader::new(file)).unwrap_or(unknown));
        }
        others
    }

    pub fn tell_of_others(&self, ui: &Ui) {
        for other in self.others().iter().filter(|other| !other.name.is_empty()) {
            ui.notify_once(Notice::new(
                "other_session",
                t!("undo.other_session", name = other.name),
            ));
        }
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        if self.own.locked().is_some() {
            fs::remove_file(&self.own_path).log_err();
        }
    }
}
