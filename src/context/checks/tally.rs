//! The commands and the changes that a verdict is made from.

use std::collections::VecDeque;
use std::sync::Arc;

use super::outcome::{Ended, Run};
use crate::protocol::{Change, Checked, Entry, EntryId, Record, ToolResult};

/// A failure is forgotten after this many other commands.
const RUNS_KEPT: usize = 300;

/// What a branch's log says of its checks.
#[derive(Clone, Default)]
pub struct Tally {
    /// The entry of the present turn's prompt.
    pub turn_start: EntryId,
    last_change: EntryId,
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
            self.last_change = record.id;
        } else if let Entry::Restore(restore) = &record.entry
            && restore.files.iter().any(counts)
        {
            self.last_change = record.id;
        }
    }

    pub(in crate::context) fn add_run(&mut self, id: EntryId, line: &str, result: &ToolResult) {
        if result.not_run.is_some() {
            return;
        }
        if self.runs.len() == RUNS_KEPT {
            self.runs.pop_front();
        }
        self.runs.push_back(Arc::new(Run::new(id, line, result)));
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
        for run in &self.runs {
            for ended in run.checks(named) {
                if !ended.has_passed {
                    failing.push(ended);
                    continue;
                }
                failing.retain(|failed| !ended.check.covers(&failed.check));
                if run.id > self.last_change && !ended.is_overtaken {
                    latest = (Checked::Passed, ended.text);
                } else if run.id > self.turn_start {
                    latest = (Checked::Stale, ended.text);
                }
            }
        }
        failing.pop().map_or(latest, |failed| (Checked::Failed, failed.text))
    }
}
