//! A plan as the user is shown it, and as they are told of it afterwards.

use super::plan::{Plan, Step, names};
use super::watch::Undo;
use crate::journal::Log;
use crate::protocol::{Detail, EntryId, Failure, FailureKind, Question, Result, Row};
use crate::text::{self, t};

/// Files whose diffs a preview shows. All are listed.
const DIFFS_SHOWN: usize = 40;

/// A plan that waits for the user's yes.
pub struct Proposal {
    pub plan: Plan,
    /// A question without choices, which has a ticked row for each step.
    pub preview: Question,
    /// The prompts whose changes it takes back. A redo has none.
    undone: Vec<EntryId>,
}

impl Proposal {
    pub fn new(log: &Log, plan: Plan, title: String, undone: Vec<EntryId>) -> Result<Self> {
        let mut preview = Question::expected(title);
        for step in &plan.steps {
            preview
                .rows
                .push(Row { ticked: Some(true), ..Row::new(names([step]), step.describe()) });
        }
        preview.details.extend(left_alone(&plan).into_iter().map(Detail::Warning));
        if plan.steps.is_empty() {
            preview.details.push(Detail::Text(t!("undo.no_files")));
        }
        for step in plan.steps.iter().filter(|step| !step.is_folder()).take(DIFFS_SHOWN) {
            preview.details.push(Detail::Diff(step.diff(log)?));
        }
        if plan.steps.iter().any(|step| step.by_command) {
            preview.details.push(Detail::Text(t!("undo.limits")));
        }
        Ok(Self { plan, preview, undone })
    }

    /// Takes the steps whose rows are still ticked, and tells the model and the user what was done.
    pub fn carry_out(self, undo: &Undo, log: &Log, ticked_rows: &[usize]) -> Result<()> {
        let Self { mut plan, undone, .. } = self;
        let ticked: std::collections::HashSet<&usize> = ticked_rows.iter().collect();
        let mut unticked = Vec::new();
        for (row, step) in std::mem::take(&mut plan.steps).into_iter().enumerate() {
            if ticked.contains(&row) {
                plan.steps.push(step);
            } else {
                unticked.push(step);
            }
        }
        let is_redo = undone.is_empty();
        let failed = plan.apply(undo, log, undone)?;

        if !plan.steps.is_empty() {
            let did = if is_redo { "reapplied" } else { "undid" };
            log.note(format!("The user {did} the changes to: {}", names(&plan.steps)))?;
        }
        log.notice("restored", report(&plan, &unticked, is_redo))?;
        if failed.is_empty() {
            return Ok(());
        }
        Err(Failure::new(FailureKind::Restore, t!("undo.failed", paths = text::some_of(&failed))))
    }
}

fn report(done: &Plan, unticked: &[Step], is_redo: bool) -> String {
    let restored = names(done.steps.iter().filter(|step| !step.removes()));
    let removed = names(done.steps.iter().filter(|step| step.removes()));
    let mut lines = Vec::new();
    add_line(&mut lines, if is_redo { "redo.done" } else { "undo.done" }, &restored);
    add_line(&mut lines, "undo.removed", &removed);
    add_line(&mut lines, "undo.unticked", &names(unticked));
    lines.extend(left_alone(done));
    if done.steps.is_empty() {
        lines.push(t!("undo.no_files"));
    } else if !is_redo {
        lines.push(t!("undo.can_redo"));
    }
    lines.join("\n")
}

/// A line for each kind of thing that the plan cannot put back.
fn left_alone(plan: &Plan) -> Vec<String> {
    let without_key = plan.steps.iter().filter(|step| step.lacks_key).map(|step| &step.shown);
    let mut lines = Vec::new();
    add_line(&mut lines, "undo.conflicts", &text::some_of(&plan.conflicts));
    add_line(&mut lines, "undo.missed", &text::some_of(&plan.missed));
    add_line(&mut lines, "undo.without_key", &text::some_of(without_key));
    lines
}

fn add_line(lines: &mut Vec<String>, key: &str, paths: &str) {
    if !paths.is_empty() {
        lines.push(t!(key, paths = paths));
    }
}
