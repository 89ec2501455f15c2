//! The gate after a command: what it changed is judged as edits are, and then kept or reverted.

use std::sync::Arc;

use super::dialog::warning;
use super::finding::{Finding, Findings, files, reveal_newly_ignored};
use super::outline::Outline;
use crate::agent::turn::Turn;
use crate::policy::{Why, is_secret};
use crate::protocol::{
    Approve, Change, Changes, Choice, Detail, Doubt, FileDiff, Question, QuestionKind, Result,
    Role, ToolResult,
};
use crate::sys::off_thread;
use crate::text::{self, t};
use crate::ui::Dialog;
use crate::undo::{self, CommandDiff, Work};

/// Files whose diffs are shown. The others are named.
const MOST_DIFFS: usize = 40;

/// What has become of a command's changes.
enum Fate {
    Kept,
    Reverted,
}

/// What the user can decide about them.
enum Decision {
    Keep,
    KeepAllEdits,
    Revert,
}

/// One command's changes, while they are decided.
struct Review<'a> {
    turn: &'a Turn<'a>,
    changes: Arc<Changes>,
    /// The settings of git that it changed, which a revert leaves.
    git_settings: &'a [String],
    result: &'a mut ToolResult,
}

/// Returns the changes if they stay, and otherwise tells the model in the `result`.
pub async fn review(
    turn: &Turn<'_>,
    mut changes: Changes,
    git_settings: &[String],
    result: &mut ToolResult,
) -> Result<Option<Changes>> {
    reveal_newly_ignored(&mut changes);
    let changes = Arc::new(changes);
    let secrets = files(&changes).filter(|change| is_secret(&change.path));
    let secrets = text::listed(secrets.map(|change| text::slashed(&change.path)));
    if !secrets.is_empty() {
        turn.agent.journal.notice("secret_changed", t!("review.secret", paths = secrets)).await?;
    }
    let policy = turn.agent.policy();
    let judged = changes.clone();
    let findings = off_thread(move || Findings::of(&policy, &judged)).await;
    let needs_user = match findings.all {
        Finding::Fine => return Ok(Some(Arc::unwrap_or_clone(changes))),
        Finding::Ask(..) => true,
        // The user let it out of the sandbox, or it may not be the one that broke the rule.
        Finding::Deny { .. } => result.unsandboxed || !findings.doubtful.is_empty(),
    };
    let review = Review { turn, changes: changes.clone(), git_settings, result };
    let fate = if needs_user && turn.ui().attended && !turn.cancel.is_cancelled() {
        ask(review, &findings).await?
    } else {
        settle_unasked(review, findings).await?
    };
    Ok(match fate {
        Fate::Kept => Some(Arc::unwrap_or_clone(changes)),
        Fate::Reverted => None,
    })
}

/// What another session may have changed is only named.
async fn settle_unasked(review: Review<'_>, findings: Findings) -> Result<Fate> {
    let journal = &review.turn.agent.journal;
    if !findings.doubtful.is_empty() {
        let paths = text::some_of(&findings.doubtful);
        review.result.remark(&format!(
            "These changes are not approved, and stay only because another session may have made \
             them: {paths}"
        ));
        let paths = text::listed(&findings.doubtful);
        journal.notice("not_reviewed", t!("review.doubtful_left", paths = paths)).await?;
    }
    match findings.own {
        Finding::Fine => Ok(Fate::Kept),
        Finding::Deny { rule, path } => {
            let path = path.display();
            journal.notice("reverted", t!("review.denied", path = path, rule = rule)).await?;
            let reason = format!("it changed {path} against the user's rule: deny {rule}");
            revert(review, &format!("{reason}. Do not try another way")).await
        }
        Finding::Ask(..) if review.turn.cancel.is_cancelled() => {
            let paths = text::listed(&review.result.changed);
            journal.notice("not_reviewed", t!("review.skipped", paths = paths)).await?;
            Ok(Fate::Kept)
        }
        Finding::Ask(why, path) => {
            let message = match why {
                Why::Edit => t!("review.headless"),
                _ => t!("review.headless_guarded", path = path.display()),
            };
            journal.notice("reverted", message).await?;
            revert(review, "they need approval, and nobody is there to give it").await
        }
    }
}

async fn ask(mut review: Review<'_>, findings: &Findings) -> Result<Fate> {
    let turn = review.turn;
    let Some(chosen) = turn.ask(dialog(&review, &findings.all).await?).await else {
        let fate = revert(review, "the user interrupted").await?;
        turn.cancel.cancel();
        return Ok(fate);
    };
    match chosen.choice {
        Decision::Keep => Ok(Fate::Kept),
        Decision::KeepAllEdits => {
            turn.agent.controls.approve_too(Approve::Edits);
            Ok(Fate::Kept)
        }
        Decision::Revert => {
            // The user has been told whose they may be.
            for change in &mut Arc::make_mut(&mut review.changes).files {
                change.doubt.take_if(|doubt| *doubt == Doubt::OtherSession);
            }
            match chosen.text.trim() {
                "" => revert(review, "the user rejected them").await,
                words => revert(review, &format!("the user rejected them: {words}")).await,
            }
        }
    }
}

fn warnings(review: &Review<'_>, finding: &Finding) -> Vec<String> {
    let mut warnings = Vec::new();
    match finding {
        Finding::Fine => {}
        Finding::Ask(why, _) => warnings.extend(warning(why)),
        Finding::Deny { rule, path } => {
            warnings.push(t!("review.against_rule", path = path.display(), rule = rule));
        }
    }
    let doubtful = files(&review.changes).filter(|change| !change.is_surely_ours());
    let doubtful = text::listed(doubtful.map(|change| text::slashed(&change.path)));
    if !doubtful.is_empty() {
        warnings.push(t!("review.doubtful", paths = doubtful));
    }
    if !review.git_settings.is_empty() {
        warnings.push(t!("review.git_settings", names = text::listed(review.git_settings)));
    }
    warnings
}

async fn dialog(review: &Review<'_>, finding: &Finding) -> Result<Dialog<Decision>> {
    let Review { turn, changes, result, .. } = review;
    let (shown, named): (Vec<Change>, Vec<Change>) = files(changes)
        .filter(|change| !change.ignored || is_secret(&change.path))
        .cloned()
        .partition(|change| !change.ignored);
    let Outline { lines, to_diff: shown } = Outline::of(shown);
    let others = shown.iter().skip(MOST_DIFFS).chain(&named);
    let mut others: Vec<String> = others.map(|change| text::slashed(&change.path)).collect();
    for moved in &changes.moves {
        others.push(format!("{} → {}", moved.from.display(), moved.to.display()));
    }
    let undo = turn.agent.services.undo.clone();
    let diffing = turn.agent.journal.of_changes().write(move |log| {
        CommandDiff::of(&Work::new(&undo, log), &Vec::from_iter(shown.iter().take(MOST_DIFFS)))
    });
    let CommandDiff { diffs, deleted } = diffing.await?;

    let mut question = Question::new(format!("{}  {}", t!("review.title"), FileDiff::stat(&diffs)));
    question.calls = vec![result.call.clone()];
    question.details.extend(warnings(review, finding).into_iter().map(Detail::Warning));
    question.details.push(Detail::Command(result.target.clone()));
    if !changes.git.is_empty() {
        question.details.push(Detail::Text(t!("review.with_git")));
    }
    question.details.extend(lines.into_iter().map(Detail::Text));
    if !deleted.is_empty() {
        question.details.push(Detail::Text(t!("review.deleted", paths = text::listed(&deleted))));
    }
    if !others.is_empty() {
        let line = t!("review.more", count = others.len(), paths = text::listed(&others));
        question.details.push(Detail::Text(line));
    }
    question.details.extend(diffs.into_iter().map(Detail::Diff));

    let mut dialog = Dialog::new(QuestionKind::Approval, question);
    dialog.offer(Decision::Keep, Choice::new('y', Role::Accept, t!("choice.keep")));
    if matches!(finding, Finding::Ask(Why::Edit, _)) {
        let all_edits = Choice::new('a', Role::AcceptAlways, t!("choice.all_edits"));
        dialog.offer(Decision::KeepAllEdits, all_edits);
    }
    let revert = Choice::new('n', Role::Reject, t!("choice.revert"));
    dialog.offer(Decision::Revert, revert.with_line(t!("gate.reason")));
    Ok(dialog)
}

/// `reason` is for the model.
async fn revert(review: Review<'_>, reason: &str) -> Result<Fate> {
    let Review { turn, changes, git_settings, result } = review;
    let is_whole = turn.take_back(move |work| undo::revert_command(work, &changes)).await?;
    let how = if is_whole && git_settings.is_empty() {
        "were reverted"
    } else {
        "were reverted as far as possible"
    };
    result.remark(&format!("This command's changes {how}, since {reason}"));
    if !git_settings.is_empty() {
        result.remark(&format!("These git settings stay changed: {}", git_settings.join(", ")));
    }
    result.ok = false;
    result.reverted = true;
    if is_whole {
        result.changed.clear();
        result.stat = None;
    }
    Ok(Fate::Reverted)
}
