//! Earlier prompts, which last from one run to the next.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use crate::config::{Layers, Secrets, files};

const KEPT: usize = 1000;
const LONGEST: usize = 1 << 20;

/// One JSON string a line, read when it is first needed.
pub struct History {
    path: PathBuf,
    secrets: Secrets,
    entries: Option<Vec<String>>,
    /// How far back the user has stepped, and the draft that they left.
    browsing: Option<(usize, String)>,
}

impl History {
    pub fn new(layers: &Layers) -> Self {
        Self {
            path: layers.home.join("history.jsonl"),
            secrets: Secrets::find(layers),
            entries: None,
            browsing: None,
        }
    }

    /// Oldest first.
    pub fn entries(&mut self) -> &[String] {
        self.entries.get_or_insert_with(|| {
            let saved = fs::read_to_string(&self.path).unwrap_or_default();
            let mut entries: Vec<String> = saved
                .lines()
                .rev()
                .take(KEPT)
                .filter_map(|line| serde_json::from_str(line).ok())
                .collect();
            entries.reverse();
            entries.dedup();
            entries
        })
    }

    pub fn add(&mut self, prompt: &str) {
        self.browsing = None;
        if prompt.trim().is_empty() || prompt.len() > LONGEST {
            return;
        }
        self.entries
            .iter_mut()
            .filter(|entries| entries.last().is_none_or(|last| last != prompt))
            .for_each(|entries| entries.push(prompt.to_owned()));
        // A convenience: the session's log is what keeps a prompt safe.
        _ = self.path.parent().map(files::create_private_dir);
        let line = format!("{}\n", serde_json::json!(self.secrets.hide(prompt)));
        _ = File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(&self.path)
            .and_then(|mut file| file.write_all(line.as_bytes()));
    }

    /// What the composer should hold after one step back or forward.
    pub fn step(&mut self, back: bool, current: &str) -> Option<String> {
        let count = self.entries().len();
        let (depth, draft) = self.browsing.get_or_insert_with(|| (0, String::new()));
        let wanted = if back {
            Some(*depth + 1).filter(|depth| *depth <= count)
        } else {
            depth.checked_sub(1)
        }?;
        if std::mem::replace(depth, wanted) == 0 {
            current.clone_into(draft);
        }
        if wanted == 0 { Some(draft.clone()) } else { self.entries().get(count - wanted).cloned() }
    }
}
