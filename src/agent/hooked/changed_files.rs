//! The hooks for edits, run on the files that a command has changed.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::agent::hooks::firing::Firing;
use crate::agent::turn::Turn;
use crate::hooks::{Occasion, Permission};
use crate::policy::{Script, Touch};
use crate::protocol::{
    Call, Change, Changes, Detail, FileDiff, GitChange, Question, Result, State, ToolResult,
};
use crate::text::{self, t};
use crate::tools::hooked::Deed;
use crate::undo::{self, Work};

/// Hooks see this many of one command's files.
const MOST_FILES: usize = 50;
/// With these, git puts into files what a commit or a stash holds.
const CHECKING_OUT: &str =
    "am bisect checkout cherry-pick merge pull rebase reset restore revert stash submodule switch";

/// Puts each file to the guards, and reverts those that they refuse. Returns what was done to the
/// files that are still there, for the hooks that follow an edit.
pub async fn guard(
    turn: &Turn<'_>,
    call: &Call,
    changes: Changes,
    result: &mut ToolResult,
) -> Result<Vec<Deed>> {
    let mut files = files_for_hooks(turn, call, &changes);
    if files.len() > MOST_FILES {
        let unseen = files.split_off(MOST_FILES);
        let paths = text::listed(unseen.iter().map(|change| text::slashed(&change.path)));
        let message = t!("hooks.unseen", count = unseen.len(), paths = paths);
        turn.agent.journal.notice("hook", message).await?;
    }
    let mut firing = Firing::new(turn.agent, &turn.cancel);
    let mut unjudged = Vec::new();
    let mut kept = Vec::new();
    let mut refused = Vec::new();
    for (change, mut diff) in files.iter().zip(diffs(turn, files.clone()).await?) {
        // A file that was only renamed brings no new text.
        let content = change.after.as_ref().and_then(State::hash);
        let is_its_source =
            |it: &Change| it.after.is_none() && it.before.as_ref().and_then(State::hash) == content;
        if change.before.is_none() && changes.files.iter().any(is_its_source) {
            diff.hunks.clear();
        }
        let deed = deed(turn, call, change, &diff);
        let answer =
            firing.fire(Occasion::PreToolUse(deed.tool.clone()), Some(&deed.access)).await?;
        if turn.cancel.is_cancelled() && answer.objections.is_empty() {
            unjudged.push(diff.path);
            continue;
        }
        if let Some(reason) = &answer.halt {
            turn.halt(reason);
        }
        let mut objection = answer.objection().or(answer.halt);
        if objection.is_none()
            && let Some(Permission::Ask(reason)) = answer.permission
            && !user_keeps(turn, &reason, diff.clone()).await
        {
            objection = Some(format!("It needs the user's yes, and did not get it. {reason}"));
        }
        match objection {
            Some(objection) => {
                result.remark(&format!("A hook refuses the change to {}: {objection}", diff.path));
                let message = t!("hooks.refused_file", path = diff.path, reason = objection);
                turn.agent.journal.notice("reverted", message).await?;
                refused.push(change.path.clone());
            }
            None if deed.deletes => {}
            None => kept.push(deed),
        }
    }
    firing.end().await?;
    if !unjudged.is_empty() {
        let message = t!("hooks.interrupted_files", paths = text::listed(unjudged));
        turn.agent.journal.notice("hook", message).await?;
    }
    if staged_paths(&changes).any(|path| refused.contains(path)) {
        result.remark("git's index or a commit still has that change. Take it out there too");
        turn.agent.journal.notice("hook", t!("hooks.still_in_git")).await?;
    }
    if !refused.is_empty() {
        // What is refused may be all that is left of a file that was renamed to it.
        if call.summary.command.as_ref().is_some_and(|line| text::is_among(line, "mv")) {
            let removed = changes.files.iter().filter(|change| change.after.is_none());
            refused.extend(removed.map(|change| change.path.clone()));
        }
        revert(turn, changes, refused, result).await?;
    }
    Ok(kept)
}

fn deed(turn: &Turn, call: &Call, change: &Change, diff: &FileDiff) -> Deed {
    let touch = Touch::between(change.before.is_some(), change.after.is_some());
    Deed::on_file(&call.id, &turn.agent.services.workspace.project.join(&change.path), touch, diff)
}

/// The command's own files that some hook is for. Those that git ignores come last.
fn files_for_hooks(turn: &Turn, call: &Call, changes: &Changes) -> Vec<Change> {
    let script = Script::parse(call.summary.command.as_deref().unwrap_or_default(), &[]);
    let mut checks_out = false;
    let mut stages = false;
    let mut does_more = script.unclear || !script.writes.is_empty();
    for command in script.effective_commands() {
        match command.git_subcommand() {
            Some(name) if text::is_among(CHECKING_OUT, name) => checks_out = true,
            Some("add" | "commit") => stages = true,
            Some("fetch" | "push") => {}
            _ => does_more |= !command.is_cd() && command.read_only().is_none(),
        }
    }
    if checks_out && !does_more {
        return Vec::new();
    }
    // Beside other work, git's own changes are those that it made to the index too.
    let mut gits_own = HashSet::new();
    if checks_out && !stages {
        gits_own.extend(staged_paths(changes));
    }
    let hooks = &turn.agent.services.hooks;
    let mut files = Vec::new();
    for change in &changes.files {
        if change.is_surely_ours()
            && !change.is_of_folder()
            && !gits_own.contains(&change.path)
            && hooks.has_one_for(&deed(turn, call, change, &FileDiff::default()).tool)
        {
            files.push(change.clone());
        }
    }
    files.sort_by_key(|change| change.ignored);
    files
}

fn staged_paths(changes: &Changes) -> impl Iterator<Item = &PathBuf> {
    changes.git.iter().filter_map(|change| match change {
        GitChange::Staged { path, .. } => Some(path),
        _ => None,
    })
}

/// What git ignores is never shown, so it has only its name.
async fn diffs(turn: &Turn<'_>, files: Vec<Change>) -> Result<Vec<FileDiff>> {
    let undo = turn.agent.services.undo.clone();
    let diffing = turn.agent.journal.of_changes().write(move |log| {
        let mut diffs = undo::diffs_of(&Work::new(&undo, log), &files)?;
        for (diff, _) in diffs.iter_mut().zip(&files).filter(|(_, change)| change.ignored) {
            diff.hunks.clear();
        }
        Ok(diffs)
    });
    diffing.await
}

async fn user_keeps(turn: &Turn<'_>, reason: &str, diff: FileDiff) -> bool {
    let question = Question::new(t!("review.title"))
        .detail(Detail::Warning(t!("why.hook", reason = reason)))
        .detail(Detail::Diff(diff));
    turn.ui().confirm(question, t!("choice.keep"), t!("choice.revert")).await == Some(true)
}

async fn revert(
    turn: &Turn<'_>,
    changes: Changes,
    paths: Vec<PathBuf>,
    result: &mut ToolResult,
) -> Result<()> {
    result.changed.retain(|changed| !paths.contains(&PathBuf::from(changed)));
    result.stat = None;
    result.reverted = true;
    result.ok = false;
    let is_whole = turn.take_back(move |work| undo::revert_files(work, &changes, &paths)).await?;
    let how = if is_whole { "was reverted" } else { "was reverted as far as possible" };
    result.remark(&format!("What it refuses {how}. Do not try another way"));
    Ok(())
}
