//! An SQLite database and its log are one thing: they go back together or not at all, and never
//! under a program that has them open.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::step::Step;
use super::work::Work;
use crate::sys::open_among;
use crate::workspace::state;

/// What the names of a database's logs end with.
const LOG_SUFFIXES: [&str; 2] = ["-wal", "-journal"];

pub fn is_database(bytes: &[u8]) -> bool {
    bytes.starts_with(b"SQLite format 3\0")
}

/// The database that a step's file is, or is the log of.
pub fn database_of(step: &Step) -> Option<&Path> {
    if step.is_database {
        return Some(&step.change.path);
    }
    let path = step.change.path.to_str()?;
    let database = Path::new(LOG_SUFFIXES.iter().find_map(|suffix| path.strip_suffix(suffix))?);
    // `my-journal` is no log of anything.
    (database.extension().is_some() && !step.is_folder()).then_some(database)
}

fn logs_of(database: &Path) -> [PathBuf; 2] {
    LOG_SUFFIXES.map(|suffix| {
        let mut name = database.as_os_str().to_owned();
        name.push(suffix);
        name.into()
    })
}

fn databases(steps: &[Step]) -> BTreeSet<PathBuf> {
    steps.iter().filter_map(database_of).map(Path::to_owned).collect()
}

fn take_out(work: &Work, steps: &mut Vec<Step>, databases: &BTreeSet<PathBuf>) -> Vec<String> {
    steps.retain(|step| database_of(step).is_none_or(|database| !databases.contains(database)));
    databases.iter().map(|database| work.show(database)).collect()
}

/// Takes out the steps of each database that a program has open, and names those.
pub fn leave_open(work: &Work, steps: &mut Vec<Step>) -> Vec<String> {
    let mut databases = databases(steps);
    let open = open_among(&databases.iter().map(|database| work.whole(database)).collect());
    databases.retain(|database| open.contains(&work.whole(database)));
    take_out(work, steps, &databases)
}

/// The same for each database whose files are no longer as the plan found them.
pub fn leave_changed(work: &Work, steps: &mut Vec<Step>) -> Vec<String> {
    let mut changed = BTreeSet::new();
    for step in steps.iter() {
        if let Some(database) = database_of(step)
            && !state::read(&work.whole(&step.change.path))
                .is_ok_and(|(now, _)| now == step.change.before)
        {
            changed.insert(database.to_owned());
        }
    }
    take_out(work, steps, &changed)
}

/// The same for each database of which only a part could go back. `stuck` are the paths, as shown,
/// that the turn changed and that cannot.
pub fn leave_incomplete(
    work: &Work,
    steps: &mut Vec<Step>,
    changed_by_turn: &HashSet<&Path>,
    stuck: &HashSet<&String>,
) -> Vec<String> {
    let mut databases = databases(steps);
    if databases.is_empty() {
        return Vec::new();
    }
    databases.retain(|database| !can_go_back_whole(work, database, changed_by_turn, stuck));
    take_out(work, steps, &databases)
}

fn can_go_back_whole(
    work: &Work,
    database: &Path,
    changed_by_turn: &HashSet<&Path>,
    stuck: &HashSet<&String>,
) -> bool {
    let metadata = |path: &Path| work.whole(path).metadata().ok();
    let modified = |path: &Path| metadata(path)?.modified().ok();
    if stuck.contains(&work.show(database)) {
        return false;
    }
    for log in logs_of(database) {
        let fits = if stuck.contains(&work.show(&log)) {
            false
        } else if !changed_by_turn.contains(log.as_path()) {
            // A log that stays would be played onto the older database.
            metadata(&log).is_none_or(|log| log.len() == 0)
        } else {
            // A database that stays must not have taken in the newer log.
            changed_by_turn.contains(database) || modified(database) <= modified(&log)
        };
        if !fits {
            return false;
        }
    }
    true
}
