//! Comparing the workspace before and after something that may change it, and logging the difference.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::authorship::{Others, runs};
use super::command::diffs_of;
use super::renames;
use super::service::Undo;
use super::work::Work;
use crate::config::project_root;
use crate::journal::{Journal, Log};
use crate::protocol::{Change, ChangeStat, Changes, Entry, Notice, Result, ToolResult};
use crate::sys::{LockExt, LogErr, off_thread};
use crate::text::{self, t};
use crate::workspace::tracker::{Recorded, Shortfall};

/// Another session logs an edit before it writes it, by up to this many milliseconds.
const LOGGED_AHEAD: i64 = 5000;
const COMMAND_BYTES: usize = 4000;
/// With more changed files than this, their lines are not counted.
const MOST_COMPARED: usize = 200;

/// The time in which changes are taken for one command's. What changed before it is the user's.
pub struct Watch {
    undo: Arc<Undo>,
    journal: Journal,
    /// With its keys hidden. Empty for an MCP call or an external agent.
    command: String,
    began: i64,
    /// What the command cannot change.
    closed: Vec<PathBuf>,
}

/// What a watch saw, in the terms that the model is told.
#[derive(Default)]
pub struct Seen {
    /// The files that changed and are not ignored, and the folders that none of them stands for.
    pub changed: Vec<String>,
    stat: Option<ChangeStat>,
    /// What was destroyed and cannot be brought back.
    destroyed: Vec<String>,
    /// All that was logged.
    pub changes: Changes,
}

impl Seen {
    pub fn add_to(&self, result: &mut ToolResult) {
        result.changed = self.changed.iter().take(20).cloned().collect();
        result.stat = self.stat.clone().map(Box::new);
        if !self.destroyed.is_empty() {
            let paths = text::some_of(&self.destroyed);
            result.remark(&format!("This destroyed what undo cannot bring back: {paths}"));
        }
    }
}

impl Watch {
    /// Warns the user first, if undo will not cover all that it usually does.
    pub async fn begin(undo: &Arc<Undo>, journal: &Journal, command: &str) -> Self {
        let command = text::head(&journal.as_logged(command), COMMAND_BYTES).to_owned();
        let watch = Self {
            undo: undo.clone(),
            journal: journal.of_changes().clone(),
            command,
            began: text::now(),
            closed: Vec::new(),
        };
        let is_only_one = undo.open_watches.fetch_add(1, Ordering::Relaxed) == 0;
        off_thread(move || {
            let undo = &watch.undo;
            undo.presence.set(&watch.journal.session().name, Some(&watch.command));
            undo.presence.tell_of_others(&undo.ui);
            // What has changed under another agent's watch is not the user's.
            if is_only_one {
                undo.settle();
            }
            if let Some(shortfall) = undo.tracker.locked().take_shortfall() {
                undo.ui.notify_once(Notice::new("undo_coverage", warning(undo, shortfall)));
            }
            watch
        })
        .await
    }

    /// Takes a change at or beneath these paths for the user's.
    pub fn leave_out(&mut self, closed: Vec<PathBuf>) {
        self.closed = closed;
    }

    /// Logs what has changed since the watch began, or since the last time that this was called.
    pub async fn record(&self) -> Result<Seen> {
        let undo = self.undo.clone();
        let command = self.command.clone();
        let began = self.began;
        let closed = self.closed.clone();
        self.journal.write(move |log| record(&undo, log, &command, began, &closed)).await
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.undo.open_watches.fetch_sub(1, Ordering::Relaxed);
        self.undo.presence.set(&self.journal.session().name, None);
    }
}

fn warning(undo: &Undo, shortfall: Shortfall) -> String {
    match shortfall {
        Shortfall::TooLarge => t!("undo.too_large"),
        Shortfall::NearlyFull => t!("undo.nearly_full"),
        Shortfall::NoRoomFor(paths) => {
            t!(
                "undo.no_room",
                paths = text::listed(paths.iter().map(|path| undo.workspace.show(path)))
            )
        }
    }
}

fn record(undo: &Undo, log: &Log, command: &str, began: i64, closed: &[PathBuf]) -> Result<Seen> {
    let Recorded { mut changes, removed_generated } = compare(undo, log, command);
    changes.files.retain(|change| {
        let path = undo.workspace.project.join(&change.path);
        !closed.iter().any(|closed| path.starts_with(closed))
    });
    if changes.is_empty() {
        return Ok(Seen::default());
    }
    others(undo, log, began)?.take_out_theirs(&mut changes, command);

    let mut seen = Seen { destroyed: changes.lost.clone(), ..Seen::default() };
    seen.destroyed.extend(removed_generated);
    let mut files = Vec::new();
    let named = changes.files.iter().filter(|it| !it.ignored && it.is_surely_ours());
    let parents: HashSet<&Path> = named.clone().filter_map(|it| it.path.parent()).collect();
    for change in named {
        if !change.is_of_folder() {
            files.push(change);
        } else if parents.contains(change.path.as_path()) {
            continue;
        }
        seen.changed.push(text::slashed(&change.path));
    }
    for part in changes.clone().into_parts() {
        log.append(Entry::Changes(part))?;
    }
    if !seen.destroyed.is_empty() {
        log.notice("not_undoable", t!("undo.destroyed", paths = text::listed(&seen.destroyed)))?;
    }
    if !files.is_empty() {
        let lines = count_lines(&Work::to_the_end(undo, log), &files);
        seen.stat = Some(ChangeStat { files: files.len(), lines });
    }
    Ok(Seen { changes, ..seen })
}

/// Those added, and those removed.
fn count_lines(work: &Work, files: &[&Change]) -> Option<(usize, usize)> {
    if files.len() > MOST_COMPARED {
        return None;
    }
    let diffs = diffs_of(work, files.iter().copied()).log_err()?;
    Some(renames::count_lines(&diffs, &renames::find(files, &diffs)))
}

fn compare(undo: &Undo, log: &Log, command: &str) -> Recorded {
    let mut tracker = undo.tracker.locked();
    let mut recorded = Recorded::default();
    match tracker.scan(undo.closing()) {
        Some(findings) if findings.is_empty() => {}
        Some(findings) => {
            recorded = tracker.record(findings, runs(command, "mv"), &mut |blobs| {
                log.keep_all(blobs).log_err().is_some()
            });
        }
        None => recorded.changes.missed.push(t!("undo.untracked")),
    }
    let git = undo.repository.locked().changes();
    recorded.changes = Changes { by_command: true, git, ..recorded.changes };
    recorded
}

fn others(undo: &Undo, log: &Log, began: i64) -> Result<Others> {
    // First, since a session logs a command's changes before it says that the command has ended.
    let running = undo.presence.others().into_iter().filter_map(|other| other.command).collect();
    let in_checkout = |folder: &_| project_root(folder) == undo.workspace.project;
    let logged = log.store.changes_of_others(&log.session(), began - LOGGED_AHEAD, in_checkout)?;
    Ok(Others::new(logged, running, began))
}
