//! The commands and the changes that a verdict is made from.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::outcome::{Ended, Run};
use super::recognise::{Kind, is_test_file};
use crate::protocol::{Change, Checked, Entry, EntryId, Record, ToolResult};

/// A failure is forgotten after this many other commands.
const RUNS_KEPT: usize = 300;

/// What a branch's log says of its checks.
#[derive(Clone, Default)]
pub struct Tally {
    /// The entry of the present turn's prompt.
    pub turn_start: EntryId,
    last_change: EntryId,
    /// The time of that entry.
    changed_at: i64,
    /// The names of the test files that the session has made, and whether each is gone again.
    scratch: BTreeMap<String, bool>,
    runs: VecDeque<Arc<Run>>,
}

impl Tally {
    pub(in crate::context) fn apply(&mut self, record: &Record) {
        let counts = |change: &Change| !change.ignored && !change.is_of_folder();
        if let Entry::User(prompt) = &record.entry
            && !prompt.steering
        {
            self.turn_start = record.id;
        } else if let Entry::Changes(changes) = &record.entry
            && (changes.files.iter().any(counts) || !changes.moves.is_empty())
        {
            self.note_change(record, &changes.files);
        } else if let Entry::Restore(restore) = &record.entry
            && restore.files.iter().any(counts)
        {
            self.note_change(record, &restore.files);
        }
    }

    fn note_change(&mut self, record: &Record, files: &[Change]) {
        self.last_change = record.id;
        self.changed_at = record.time;
        for change in files.iter().filter(|it| !it.is_of_folder() && is_test_file(&it.path)) {
            let name = change.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if let Some(is_gone) = self.scratch.get_mut(&name) {
                *is_gone = change.after.is_none();
            } else if change.before.is_none() && self.scratch.len() < RUNS_KEPT {
                self.scratch.insert(name, false);
            }
        }
    }

    /// Whether a check names a file that was made only to try something, and has been removed.
    fn names_removed_scratch(&self, check: &str) -> bool {
        check.split([' ', '/', ':']).any(|word| self.scratch.get(word) == Some(&true))
    }

    pub(in crate::context) fn add_run(&mut self, id: EntryId, line: &str, result: &ToolResult) {
        if result.not_run.is_some() {
            return;
        }
        if self.runs.len() == RUNS_KEPT {
            self.runs.pop_front();
        }
        self.runs.push_back(Arc::new(Run::new(id, line, result, self.changed_at)));
    }

    /// Whether the present turn has changed a file, even if it changed it back.
    pub fn has_changes(&self) -> bool {
        self.last_change > self.turn_start
    }

    /// Whether this check of the user's has come to its end since the last change.
    pub fn is_fresh(&self, named: &str) -> bool {
        let fresh = self.runs.iter().filter(|run| run.id > self.last_change);
        let mut ended = fresh.flat_map(|run| run.checks(&[named]));
        ended.any(|ended| ended.text == named && !ended.is_overtaken)
    }

    /// How the present turn's changes stand, and the check that says so. `named` are the commands
    /// that the user has called checks.
    pub fn standing(&self, named: &[&str]) -> (Checked, String) {
        let mut failing: Vec<Ended> = Vec::new();
        let mut latest = (Checked::Unchecked, String::new());
        let mut stale_tests = None;
        for run in &self.runs {
            for ended in run.checks(named) {
                if self.names_removed_scratch(&ended.text) {
                    continue;
                }
                if !ended.has_passed {
                    failing.push(ended);
                    continue;
                }
                failing.retain(|failed| !ended.check.covers(&failed.check));
                let is_fresh = run.id > self.last_change && !ended.is_overtaken;
                if ended.check.kind != Kind::Build && run.id > self.turn_start {
                    stale_tests = if is_fresh { None } else { Some(ended.text.clone()) };
                }
                if is_fresh {
                    latest = (Checked::Passed, ended.text);
                } else if run.id > self.turn_start {
                    latest = (Checked::Stale, ended.text);
                }
            }
        }
        // A fresh build does not freshen the tests.
        if let Some(tests) = stale_tests {
            latest = (Checked::Stale, tests);
        }
        failing.pop().map_or(latest, |failed| (Checked::Failed, failed.text))
    }
}
