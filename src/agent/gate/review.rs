//! The gate after a command: what it changed is judged as edits are, and then kept or reverted.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::dialog::warning;
use super::outline::Outline;
use crate::agent::turn::Turn;
use crate::policy::{Access, Policy, Touch, Verdict, Why, is_secret};
use crate::protocol::{
    Approve, Change, Changes, Choice, Detail, FailureKind, FileDiff, Question, QuestionKind,
    Result, Role, ToolKind, ToolResult,
};
use crate::sys::off_thread;
use crate::text::{self, t};
use crate::tools;
use crate::ui::Dialog;
use crate::undo::{self, Work};

/// Files whose diffs are shown. The others are named.
const MOST_DIFFS: usize = 40;

/// What the policy says of a command's changes.
enum Finding {
    Fine,
    /// With the weightiest reason, and a path that has it.
    Ask(Why, PathBuf),
    Deny {
        rule: String,
        path: PathBuf,
    },
}

enum Decision {
    Keep,
    KeepAllEdits,
    Revert,
}

/// Tells the model in the `result` if the changes did not stay.
pub async fn review(turn: &Turn<'_>, mut changes: Changes, result: &mut ToolResult) -> Result<()> {
    let journal = &turn.agent.journal;
    reveal_newly_ignored(&mut changes);
    let changes = Arc::new(changes);
    let secrets = files(&changes).filter(|change| is_secret(&change.path));
    let secrets = text::some_of(secrets.map(|change| change.path.display().to_string()));
    if !secrets.is_empty() {
        journal.notice("secret_changed", t!("review.secret", paths = secrets)).await?;
    }
    let policy = turn.agent.policy();
    let judged = changes.clone();
    let (why, path) = match off_thread(move || judge(&policy, &judged)).await {
        Finding::Fine => return Ok(()),
        _ if turn.cancel.is_cancelled() => {
            let paths = text::some_of(&result.changed);
            return journal.notice("not_reviewed", t!("review.skipped", paths = paths)).await;
        }
        Finding::Deny { rule, path } => {
            let path = path.display();
            journal.notice("reverted", t!("review.denied", path = path, rule = rule)).await?;
            let reason = format!("it changed {path} against the user's rule: deny {rule}");
            return revert(turn, changes, result, &format!("{reason}. Do not try another way"))
                .await;
        }
        Finding::Ask(why, path) => (why, path),
    };
    if !turn.ui().attended {
        let message = match why {
            Why::Edit => t!("review.headless"),
            _ => t!("review.headless_guarded", path = path.display()),
        };
        journal.notice("reverted", message).await?;
        return revert(turn, changes, result, "they need approval, and nobody is there to give it")
            .await;
    }
    let dialog = dialog(turn, &changes, result, &why).await?;
    let Some(chosen) = turn.ask(dialog).await else {
        revert(turn, changes, result, "the user interrupted").await?;
        turn.cancel.cancel();
        return Ok(());
    };
    match chosen.choice {
        Decision::Keep => Ok(()),
        Decision::KeepAllEdits => {
            turn.agent.controls.approve_too(Approve::Edits);
            Ok(())
        }
        Decision::Revert if chosen.text.trim().is_empty() => {
            revert(turn, changes, result, "the user rejected them").await
        }
        Decision::Revert => {
            revert(turn, changes, result, &format!("the user rejected them: {}", chosen.text)).await
        }
    }
}

/// A new file counts as not ignored if the same command changed a `.gitignore` above it. One in a
/// new folder that is ignored anyway hides nothing.
fn reveal_newly_ignored(changes: &mut Changes) {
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

fn files(changes: &Changes) -> impl Iterator<Item = &Change> {
    changes.files.iter().filter(|change| !change.is_of_folder() && change.is_surely_ours())
}

/// A deny rule holds at every level. The user is asked only where the command may have run unasked
/// because its changes would be reviewed.
fn judge(policy: &Policy, changes: &Changes) -> Finding {
    let reviews = policy.approve.reviews_commands();
    if !reviews && !policy.has_deny_rules() {
        return Finding::Fine;
    }
    let mut weightiest: Option<(Why, &Change)> = None;
    for change in files(changes) {
        match policy.judge(&as_edit(policy, change)) {
            // A rule with no pattern is about the tool, and not about the file.
            Verdict::Deny(rule) if rule.contains('(') => {
                return Finding::Deny { rule, path: change.path.clone() };
            }
            Verdict::Ask(Why::Edit | Why::Secret) if change.ignored => {}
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
        None if reviews && !policy.approve.edits() && !changes.moves.is_empty() => {
            Finding::Ask(Why::Edit, changes.moves[0].to.clone())
        }
        None => Finding::Fine,
    }
}

fn as_edit(policy: &Policy, change: &Change) -> Access {
    let (touch, kind) = match (&change.before, &change.after) {
        (None, _) => (Touch::Create, ToolKind::Create),
        (_, None) => (Touch::Delete, ToolKind::Delete),
        (Some(_), Some(_)) => (Touch::Edit, ToolKind::Edit),
    };
    let paths = vec![(touch, policy.project.join(&change.path))];
    Access { tool: tools::name_of(kind).to_owned(), kind, paths, ..Access::default() }
}

async fn dialog(
    turn: &Turn<'_>,
    changes: &Arc<Changes>,
    result: &ToolResult,
    why: &Why,
) -> Result<Dialog<Decision>> {
    let (shown, named): (Vec<Change>, Vec<Change>) = files(changes)
        .filter(|change| !change.ignored || is_secret(&change.path))
        .cloned()
        .partition(|change| !change.ignored);
    let Outline { lines, to_diff: shown } = Outline::of(shown);
    let others = shown.iter().skip(MOST_DIFFS).chain(&named);
    let mut others: Vec<String> = others.map(|change| change.path.display().to_string()).collect();
    for moved in &changes.moves {
        others.push(format!("{} → {}", moved.from.display(), moved.to.display()));
    }
    let undo = turn.agent.services.undo.clone();
    let diffing = turn
        .agent
        .journal
        .write(move |log| undo::diffs_of(&Work::new(&undo, log), shown.iter().take(MOST_DIFFS)));
    let diffs = diffing.await?;

    let mut question = Question::new(format!("{}  {}", t!("review.title"), FileDiff::stat(&diffs)));
    question.calls = vec![result.call.clone()];
    if let Some(warning) = warning(why) {
        question.details.push(Detail::Warning(warning));
    }
    question.details.push(Detail::Command(result.target.clone()));
    if !changes.git.is_empty() {
        question.details.push(Detail::Text(t!("review.with_git")));
    }
    question.details.extend(lines.into_iter().map(Detail::Text));
    if !others.is_empty() {
        let line = t!("review.more", count = others.len(), paths = text::some_of(&others));
        question.details.push(Detail::Text(line));
    }
    question.details.extend(diffs.into_iter().map(Detail::Diff));

    let mut dialog = Dialog::new(QuestionKind::Approval, question);
    dialog.offer(Decision::Keep, Choice::new('y', Role::Accept, t!("choice.keep")));
    if *why == Why::Edit {
        let all_edits = Choice::new('a', Role::AcceptAlways, t!("choice.all_edits"));
        dialog.offer(Decision::KeepAllEdits, all_edits);
    }
    let revert = Choice::new('n', Role::Reject, t!("choice.revert"));
    dialog.offer(Decision::Revert, revert.with_line(t!("gate.reason")));
    Ok(dialog)
}

/// `reason` is for the model.
async fn revert(
    turn: &Turn<'_>,
    changes: Arc<Changes>,
    result: &mut ToolResult,
    reason: &str,
) -> Result<()> {
    let undo = turn.agent.services.undo.clone();
    let reverting =
        turn.agent.journal.write(move |log| undo::revert_command(&Work::new(&undo, log), &changes));
    let is_whole = match reverting.await {
        Ok(is_whole) => is_whole,
        Err(failure) if failure.kind == FailureKind::Restore => {
            turn.ui().show_failure(Err(failure));
            false
        }
        Err(failure) => return Err(failure),
    };
    let how = if is_whole { "were reverted" } else { "were reverted as far as possible" };
    result.remark(&format!("This command's changes {how}, since {reason}"));
    result.ok = false;
    if is_whole {
        result.changed.clear();
    }
    Ok(())
}
