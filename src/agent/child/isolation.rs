//! A subagent's copy of the checkout, and how its changes come back: merged, and through the gate.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use crate::agent::turn::Turn;
use crate::agent::{calls, gate, hooked};
use crate::journal::{Journal, Log};
use crate::policy::{Policy, is_secret};
use crate::protocol::{Changes, Entry, Failure, GitChange, Hash, Result, State, ToolResult};
use crate::sys::{LogErr, off_thread};
use crate::text::{self, t};
use crate::tools::{self, Incoming, Output};
use crate::undo::{self, History};
use crate::workspace::diff;
use crate::workspace::worktree::{Copy, Stored};

/// The error is for the model.
pub async fn make_copy(parent: &Turn<'_>) -> std::result::Result<Copy, String> {
    let _among_readers = parent.checkout.read().await;
    let services = &parent.agent.services;
    let home = services.settings.home.clone();
    let workspace = services.workspace.clone();
    let policy = parent.policy();
    let cancel = parent.cancel.clone();
    let copying = off_thread(move || {
        let mut copy = Copy::empty(&home, &workspace)?;
        let there = Policy {
            workspace: copy.workspace.clone(),
            project: copy.root.clone(),
            ..policy.clone()
        };
        // A rule with an absolute path would not hide its file in the copy.
        let is_exposed = |path: &Path| {
            policy.hides(&policy.project.join(path)) && !there.hides(&there.project.join(path))
        };
        match copy.fill(|path| !is_exposed(path), &cancel) {
            Ok(()) => Ok(copy),
            Err(error) => {
                copy.remove().log_err();
                Err(error)
            }
        }
    });
    let failed =
        |error: io::Error| format!("No copy could be made: {error}. Use `general` instead.");
    copying.await.map_err(failed)
}

/// What a subagent did in its copy, set against the workspace as it is now.
#[derive(Default)]
struct Merge {
    incoming: Vec<Incoming>,
    /// Changed on both sides in a way that does not merge, or of a kind that an edit cannot make.
    conflicts: Vec<String>,
    /// What it did to those files, for the parent to carry over by hand.
    conflict_diffs: String,
    /// Ignored by git, and made in a way that its log does not hold.
    left: Vec<String>,
    /// What it did to the branches, tags and stashes, which a copy shares with the repository.
    git: Vec<GitChange>,
}

/// Adds to the subagent's result what became of its changes. The copy goes only if all have come.
pub async fn bring_back(
    parent: &Turn<'_>,
    call: &str,
    label: &str,
    copy: Copy,
    journal: &Journal,
    output: &mut Output,
) -> Result<()> {
    let _only_writer = parent.checkout.write().await;
    let (merge, copy) = journal.write(move |log| (Merge::of(&copy, log), copy)).await;
    copy.remove_scratch();
    let Merge { incoming, conflicts, conflict_diffs, left, git } = merge?;
    let stashes = |is_added| {
        git.iter()
            .filter(|it| matches!(it, GitChange::Stash { added, .. } if *added == is_added))
            .count()
    };
    let has_stashed = stashes(true) > stashes(false);
    if !git.is_empty() {
        let changes = Changes { git, by_command: true, ..Changes::default() };
        parent.agent.journal.append(Entry::Changes(changes)).await?;
    }
    let result = &mut output.result;
    let mut is_whole = conflicts.is_empty();
    if !is_whole {
        let paths = text::some_of(&conflicts);
        result.remark(&format!(
            "These conflict with the workspace, and were not brought in: {paths}"
        ));
        result.output += &format!("\n{conflict_diffs}");
        let message = t!("child.conflicts", child = label, paths = text::listed(&conflicts));
        parent.agent.journal.notice("child_conflict", message).await?;
    }
    if !left.is_empty() {
        is_whole = false;
        result.remark(&format!(
            "git ignores these, so they stay in its copy: {}",
            text::some_of(&left)
        ));
    }
    if incoming.is_empty() {
        if is_whole {
            result.remark("It changed no file");
        }
    } else if has_stashed {
        is_whole = false;
        result.remark(
            "It has stashed the user's uncommitted work, so its changes were not brought in",
        );
    } else if result.ok && !parent.cancel.is_cancelled() {
        parent.asks_for.replace(Some(label.to_owned()));
        let applied = apply(parent, call, incoming).await;
        parent.asks_for.take();
        let applied = applied?;
        result.not_run = applied.not_run;
        is_whole &= applied.ok;
        result.remark(&format!("Its changes: {}", applied.output));
        result.diffs = applied.diffs;
    } else {
        is_whole = false;
        result.remark("It did not finish, so its changes were not brought in");
    }
    if is_whole {
        off_thread(move || copy.remove()).await.log_err();
        return Ok(());
    }
    let path = copy.root.display();
    result.ok = false;
    result.remark(&format!("Its copy is kept in {path}"));
    parent
        .agent
        .journal
        .notice("child_copy", t!("child.copy_kept", child = label, path = path))
        .await
}

async fn apply(parent: &Turn<'_>, call: &str, incoming: Vec<Incoming>) -> Result<ToolResult> {
    // The user may have changed the mode meanwhile.
    if !parent.mode().writes() {
        return Ok(tools::refusal_by_mode("editing", parent.mode()));
    }
    let mut context = parent.runner().context;
    let id = call.to_owned();
    let (patch, prepared) =
        match off_thread(move || tools::incoming_patch(&mut context, &id, incoming)).await {
            Ok(prepared) => prepared,
            Err(error) => return Ok(ToolResult::error(error)),
        };
    let prepared = hooked::guarded(parent, &patch, prepared).await?;
    match gate::decide(parent, &[patch], vec![prepared]).await.pop() {
        Some(decided) => Ok(calls::run(parent, decided, parent.runner()).await?.result),
        None => Ok(ToolResult::interrupted()),
    }
}

impl Merge {
    /// `log` is the subagent's, which has what its files held before it changed them.
    fn of(copy: &Copy, log: &Log) -> Result<Self> {
        let mut merge = Self::default();
        let mut originals: HashMap<PathBuf, Option<Hash>> = HashMap::new();
        for changes in History::read(log)?.standing.into_iter().flat_map(|turn| turn.changes) {
            for change in changes.files.into_iter().filter(|change| !change.is_of_folder()) {
                let before = change.before.as_ref().and_then(State::hash).cloned();
                originals.entry(change.path).or_insert(before);
            }
            let is_shared = |change: &GitChange| {
                matches!(change, GitChange::Ref { .. } | GitChange::Stash { .. })
            };
            merge.git.extend(changes.git.into_iter().filter(is_shared));
        }
        // The log also names the ignored files that it wrote.
        let changed = copy.changed(originals.keys().filter(|path| path.is_relative()));
        let failed = |error| Failure::io(&copy.root, error);
        let changed = changed.map_err(failed)?;
        for path in copy.new_ignored().map_err(failed)? {
            if !changed.iter().any(|known| known.starts_with(&path)) {
                merge.left.push(path.display().to_string());
            }
        }
        for path in changed {
            let original = match originals.get(&path) {
                Some(Some(hash)) => log.store.exact_blob(hash)?,
                _ => None,
            };
            if merge.add(copy, &path, original.as_deref()).is_none() {
                let shown = path.display().to_string();
                if let Ok(Some(theirs)) = Stored::read(&copy.root, &path)
                    && !is_secret(&path)
                {
                    let diff =
                        diff::for_reading(shown.clone(), original.as_deref(), Some(&theirs.bytes));
                    merge.conflict_diffs += &format!("What it did to {shown}:\n{}", diff.hunks);
                }
                merge.conflicts.push(shown);
            }
        }
        Ok(merge)
    }

    /// `None` for a conflict. `original` is what the file held when the copy was made, if known.
    fn add(&mut self, copy: &Copy, path: &Path, original: Option<&[u8]>) -> Option<()> {
        let theirs = Stored::read(&copy.root, path).ok()?;
        let ours = Stored::read(&copy.origin, path).ok()?;
        if theirs == ours {
            return Some(());
        }
        if theirs.iter().chain(&ours).any(|file| file.is_link) {
            return None;
        }
        let mode =
            theirs.as_ref().map(|file| file.mode).filter(|mode| Some(*mode) != copy.mode_of(path));
        let after = if copy.was(path, ours.as_ref()) {
            theirs.map(|file| file.bytes)
        } else {
            Some(undo::merge(original?, &ours.as_ref()?.bytes, &theirs?.bytes)?)
        };
        let before = ours.map(|file| file.bytes);
        self.incoming.push(Incoming { path: copy.origin.join(path), before, after, mode });
        Some(())
    }
}
