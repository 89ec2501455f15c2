//! Attaching the pictures that are dragged into the terminal, which pastes their paths.

use std::fs;
use std::path::{Path, PathBuf};

use crate::config::expand_home;
use crate::text::{self, t};
use crate::tui::app::App;

const EXTENSIONS: &str = "png jpg jpeg gif webp";
const LARGEST_PICTURE: u64 = 64 << 20;
/// A longer paste is no list of dragged files.
const LONGEST_LIST: usize = 16 << 10;

impl App {
    /// Pastes into the draft. A picture is read at once, since a screenshot's file may not last.
    pub(super) fn paste_into_draft(&mut self, pasted: &str) {
        let files = dragged_files(pasted).unwrap_or_default();
        let wants_path =
            self.composer.text().starts_with('!') || self.composer.before_caret().ends_with('@');
        if wants_path || !files.iter().any(|file| is_picture(file)) {
            self.composer.paste(pasted);
            return;
        }
        for file in files {
            let name = file.display().to_string();
            if is_picture(&file) {
                match read_picture(&file) {
                    Ok(bytes) => {
                        self.composer.attach(&name, &bytes);
                        continue;
                    }
                    Err(cause) => {
                        self.transcript.error(t!(
                            "prompt.not_attached",
                            path = name,
                            cause = cause
                        ));
                    }
                }
            }
            self.composer.insert(&format!("{} ", text::shell_word(&name)));
        }
    }

    /// Takes the clipboard's picture, or the message that says why there is none.
    pub fn clipboard_read(&mut self, outcome: Result<Vec<u8>, String>) {
        match outcome {
            Ok(bytes) => self.composer.attach(&t!("clipboard.name"), &bytes),
            Err(message) => self.flash = Some(message),
        }
    }
}

/// The files that a paste names, if it holds nothing else.
fn dragged_files(pasted: &str) -> Option<Vec<PathBuf>> {
    if pasted.len() > LONGEST_LIST {
        return None;
    }
    let mut files = Vec::new();
    for line in pasted.split(['\r', '\n']).map(str::trim) {
        // Some terminals neither quote nor escape.
        if let Some(file) = existing_file(line) {
            files.push(file);
            continue;
        }
        for word in shlex::split(line)? {
            files.push(existing_file(&word)?);
        }
    }
    Some(files)
}

/// A terminal gives a whole path or a `file:` address.
fn existing_file(word: &str) -> Option<PathBuf> {
    let path = if word.starts_with("file:") {
        reqwest::Url::parse(word).ok()?.to_file_path().ok()?
    } else {
        expand_home(word)
    };
    if path.is_absolute() && path.exists() { Some(path) } else { None }
}

/// The session looks at the content, and says so if it is no picture after all.
fn is_picture(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    text::is_among(EXTENSIONS, &extension) && file.is_file()
}

fn read_picture(file: &Path) -> Result<Vec<u8>, String> {
    if fs::metadata(file).is_ok_and(|found| found.len() > LARGEST_PICTURE) {
        return Err(t!("image.too_large"));
    }
    fs::read(file).map_err(|error| error.to_string())
}
