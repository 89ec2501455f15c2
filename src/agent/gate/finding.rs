//! Judging what a command changed, as edits are judged.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::policy::{Access, Policy, Touch, Verdict, Why, is_named_like_settings, is_secret};
use crate::protocol::{Change, Changes, Move};
use crate::text;
use crate::tools::hooked::edit_access;

/// What the policy says of a command's changes.
#[derive(PartialEq)]
pub enum Finding {
    Fine,
    /// With the weightiest reason, and a path that has it.
    Ask(Why, PathBuf),
    Deny {
        rule: String,
        path: PathBuf,
    },
}

/// The findings on a command's changes, by who may have made them.
pub struct Findings {
    /// On those that are surely the command's.
    pub own: Finding,
    /// On those and the others.
    pub all: Finding,
    /// The paths that are not fine, and that another session may have changed.
    pub doubtful: Vec<String>,
}

impl Findings {
    pub fn of(policy: &Policy, changes: &Changes) -> Self {
        let mut doubtful = Vec::new();
        for change in files(changes).filter(|change| !change.is_surely_ours()) {
            if judge(policy, [change], &[]) != Finding::Fine {
                doubtful.push(text::slashed(&change.path));
            }
        }
        let ours = files(changes).filter(|change| change.is_surely_ours());
        let own = judge(policy, ours, &changes.moves);
        Self { own, all: judge(policy, files(changes), &changes.moves), doubtful }
    }
}

/// A new file counts as not ignored if the same command changed a `.gitignore` above it. One in a
/// new folder that is ignored anyway hides nothing.
pub fn reveal_newly_ignored(changes: &mut Changes) {
    let mut ignored_folders = HashSet::new();
    for change in &changes.files {
        if change.ignored && change.is_of_folder() {
            ignored_folders.insert(change.path.as_path());
        }
    }
    let mut folders = Vec::new();
    for change in &changes.files {
        if change.path.ends_with(".gitignore")
            && let Some(folder) = change.path.parent()
            && !ignored_folders.contains(folder)
        {
            folders.push(folder.to_owned());
        }
    }
    for change in &mut changes.files {
        if change.before.is_none()
            && !is_secret(&change.path)
            && folders.iter().any(|folder| change.path.starts_with(folder))
        {
            change.ignored = false;
        }
    }
}

pub fn files(changes: &Changes) -> impl Iterator<Item = &Change> {
    changes.files.iter().filter(|change| !change.is_of_folder())
}

/// A change to an agent's settings asks at every level, unless a rule denies the command's work.
fn judge<'a>(
    policy: &Policy,
    files: impl IntoIterator<Item = &'a Change>,
    moves: &[Move],
) -> Finding {
    let files: Vec<&Change> = files.into_iter().collect();
    let finding = judge_as_edits(policy, &files, moves);
    if matches!(finding, Finding::Deny { .. }) {
        return finding;
    }
    let moved = moves.iter().flat_map(|moved| [&moved.from, &moved.to]);
    let mut paths = files.iter().map(|change| &change.path).chain(moved);
    match paths.find(|path| policy.bears_on_settings(&policy.project.join(path))) {
        Some(path) => Finding::Ask(Why::Protected, path.clone()),
        None => finding,
    }
}

/// A deny rule holds at every level. The user is asked only where the command may have run unasked
/// because its changes would be reviewed.
fn judge_as_edits(policy: &Policy, files: &[&Change], moves: &[Move]) -> Finding {
    let reviews = policy.approve.reviews_commands();
    if !reviews && !policy.has_deny_rules() {
        return Finding::Fine;
    }
    let mut weightiest: Option<(Why, &Change)> = None;
    for change in files {
        match policy.judge(&as_edit(policy, change)) {
            // A rule with no pattern is about the tool, and not about the file.
            Verdict::Deny(rule) if rule.contains('(') => {
                return Finding::Deny { rule, path: change.path.clone() };
            }
            Verdict::Ask(Why::Edit | Why::Secret) if change.ignored => {}
            // Packages often ship their authors' settings, which no agent loads.
            Verdict::Ask(Why::Protected)
                if change.ignored && is_named_like_settings(&Path::new("/").join(&change.path)) => {
            }
            Verdict::Deny(_) if reviews && !change.ignored => {
                weightiest.get_or_insert((Why::Edit, change));
            }
            Verdict::Ask(why) if reviews => {
                if weightiest.as_ref().is_none_or(|(known, _)| why > *known) {
                    weightiest = Some((why, change));
                }
            }
            Verdict::Allow | Verdict::ReadOnly | Verdict::Ask(_) | Verdict::Deny(_) => {}
        }
    }
    match weightiest {
        Some((why, change)) => Finding::Ask(why, change.path.clone()),
        // What was only renamed has no diff, and is a change all the same.
        None if reviews && !policy.approve.edits() && !moves.is_empty() => {
            Finding::Ask(Why::Edit, moves[0].to.clone())
        }
        None => Finding::Fine,
    }
}

fn as_edit(policy: &Policy, change: &Change) -> Access {
    let touch = Touch::between(change.before.is_some(), change.after.is_some());
    edit_access(touch, &policy.project.join(&change.path))
}
