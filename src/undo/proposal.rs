//! A plan that waits for the user's yes, and what they are told of it afterwards.

use std::collections::HashSet;

use super::apply::{Applied, apply};
use super::plan::Plan;
use super::preview::{Ticks, add_line, left_alone, preview};
use super::step::{Caution, Step, names};
use super::work::Work;
use super::{caution, databases};
use crate::protocol::{Entry, EntryId, Failure, FailureKind, Question, Restore, Result};
use crate::text::{self, t};

/// A plan, and how it is put to the user.
pub struct Proposal {
    pub plan: Plan,
    /// A question without choices. What is in doubt is not ticked.
    pub preview: Question,
    rows: Vec<Ticks>,
    /// The prompts whose changes it takes back. A redo has none.
    undone: Vec<EntryId>,
    /// As in `Restore`, where it takes back less than whole turns.
    pub(super) last_batches: Option<usize>,
    /// It reverts a command whose result is still to come, and will tell the model.
    pub(super) is_of_open_call: bool,
}

/// What the user chose not to take back.
#[derive(Default)]
struct Unticked {
    steps: Vec<Step>,
    /// By their present names.
    moves: Vec<String>,
    git: bool,
}

impl Proposal {
    pub fn new(
        work: &Work,
        plan: Plan,
        title: String,
        undone: Vec<EntryId>,
        ticks_git: bool,
    ) -> Result<Self> {
        let (preview, rows) = preview(work, &plan, title, ticks_git)?;
        Ok(Self { plan, preview, rows, undone, last_batches: None, is_of_open_call: false })
    }

    /// Does what is ticked, and tells the model and the user what was done.
    pub fn carry_out(mut self, work: &Work, ticked_rows: &[usize]) -> Result<()> {
        let renames = self.renames();
        let unticked = self.take_out_unticked(work, ticked_rows);
        let Self { mut plan, undone, last_batches, is_of_open_call, .. } = self;
        // A program may have opened one during the preview.
        plan.open_databases.extend(databases::leave_open(work, &mut plan.steps));
        plan.conflicts.extend(databases::leave_changed(work, &mut plan.steps));
        let is_blocked = !plan.conflicts.is_empty() || !plan.open_databases.is_empty();
        let is_redo = undone.is_empty();
        if !is_redo && (is_blocked || !unticked.steps.is_empty()) {
            plan.git.keep_new_stashes();
        }
        let git_steps = plan.git.describe(&work.undo.workspace.project);
        let not_possible = left_alone(&plan);

        let applied = apply(work, &mut plan, &undone)?;
        let has_changed =
            !applied.steps.is_empty() || !applied.moves.is_empty() || applied.changed_git;
        // With only conflicts left, going ahead means giving up on them.
        let partial = work.is_interrupted()
            || !applied.failed.is_empty()
            || !plan.open_databases.is_empty()
            || (is_blocked && has_changed);
        let end =
            Restore { undone, partial, git_left: unticked.git, last_batches, ..Restore::default() };
        work.log.append(Entry::Restore(end))?;

        let report = Report { work, applied: &applied, git_steps: &git_steps, is_redo };
        // No note may come between a call and its result.
        if has_changed && !is_of_open_call {
            work.log.note(report.for_model())?;
        }
        let mut lines = report.what_was_done(&renames);
        let mut left = what_was_left(&applied, &unticked);
        left.extend(not_possible);
        if work.is_interrupted() {
            left.push(t!("undo.interrupted"));
        } else if !has_changed {
            lines.push(t!("undo.no_files"));
        } else if !is_redo {
            lines.push(t!("undo.can_redo"));
        }
        for (code, lines) in [("restored", lines), ("not_restored", left)] {
            if !lines.is_empty() {
                work.log.notice(code, lines.join("\n"))?;
            }
        }
        if applied.failed.is_empty() {
            return Ok(());
        }
        let message = t!("undo.failed", paths = text::listed(&applied.failed));
        Err(Failure::new(FailureKind::Restore, message))
    }

    /// The present and the future name of each file that the preview shows as renamed.
    fn renames(&self) -> Vec<(String, String)> {
        let name = |at: &usize| self.plan.steps[*at].shown.clone();
        let mut renames = Vec::new();
        for ticks in &self.rows {
            if let Ticks::Rename { from, to } = ticks {
                renames.push((name(from), name(to)));
            }
        }
        renames
    }

    fn take_out_unticked(&mut self, work: &Work, ticked_rows: &[usize]) -> Unticked {
        let mut unticked = Unticked::default();
        let mut steps_to_leave: HashSet<usize> = HashSet::new();
        let mut moves_to_leave = HashSet::new();
        for (row, ticks) in self.rows.iter().enumerate() {
            match ticks {
                _ if ticked_rows.contains(&row) => {}
                Ticks::Steps(places) => steps_to_leave.extend(places),
                Ticks::Rename { from, to } => steps_to_leave.extend([from, to]),
                Ticks::Move(place) => _ = moves_to_leave.insert(*place),
                Ticks::Git => unticked.git = true,
            }
        }
        let plan = &mut self.plan;
        unticked.steps = take_out(&mut plan.steps, &steps_to_leave);
        caution::leave_blocked(&mut plan.steps, &mut unticked.steps);
        caution::leave_other_ends(&mut plan.steps, &mut unticked.steps);
        for way in take_out(&mut plan.moves, &moves_to_leave) {
            unticked.moves.push(work.show(&way.from));
        }
        if unticked.git {
            plan.git.steps.clear();
        }
        unticked
    }
}

fn take_out<T>(all: &mut Vec<T>, places: &HashSet<usize>) -> Vec<T> {
    let mut next_place = 0..;
    all.extract_if(.., |_| next_place.next().is_some_and(|at| places.contains(&at))).collect()
}

struct Report<'a> {
    work: &'a Work<'a>,
    applied: &'a Applied,
    git_steps: &'a [String],
    is_redo: bool,
}

impl Report<'_> {
    fn moves(&self) -> Vec<String> {
        let show = |path| self.work.show(path);
        let moves = self.applied.moves.iter();
        moves.map(|way| format!("{} → {}", show(&way.from), show(&way.to))).collect()
    }

    fn for_model(&self) -> String {
        let mut things = vec![names(&self.applied.steps), text::listed(self.moves())];
        if self.applied.changed_git {
            things.push("git's refs, stash and index".to_owned());
        }
        things.retain(|thing| !thing.is_empty());
        let did = if self.is_redo { "reapplied" } else { "undid" };
        format!("The user {did} the changes to: {}", things.join(", "))
    }

    fn what_was_done(&self, renames: &[(String, String)]) -> Vec<String> {
        let mut steps: Vec<&Step> = self.applied.steps.iter().collect();
        let mut moves = self.moves();
        for (from, to) in renames {
            let is_end = |step: &Step| step.shown == *from || step.shown == *to;
            if steps.iter().filter(|step| is_end(step)).count() == 2 {
                steps.retain(|step| !is_end(step));
                moves.push(format!("{from} → {to}"));
            }
        }
        let (removed, restored): (Vec<&Step>, Vec<&Step>) =
            steps.into_iter().partition(|step| step.removes());
        let mut lines = Vec::new();
        add_line(
            &mut lines,
            if self.is_redo { "redo.done" } else { "undo.done" },
            &names(restored),
        );
        add_line(&mut lines, "undo.removed", &names(removed));
        add_line(&mut lines, "undo.moved", &text::listed(moves));
        if self.applied.changed_git {
            lines.push(t!("git.done", steps = self.git_steps.join("\n  ")));
        }
        lines
    }
}

fn what_was_left(applied: &Applied, unticked: &Unticked) -> Vec<String> {
    let with = |caution| names(unticked.steps.iter().filter(|step| step.caution == caution));
    let mut lines = Vec::new();
    add_line(&mut lines, "undo.unticked", &with(None));
    add_line(&mut lines, "undo.unticked", &text::listed(&unticked.moves));
    for caution in Caution::ALL {
        let paths = with(Some(caution));
        if !paths.is_empty() {
            lines.push(t!("undo.left_in_doubt", reason = caution.reason(), paths = paths));
        }
    }
    add_line(&mut lines, "undo.held_back", &names(&applied.held_back));
    if unticked.git {
        lines.push(t!("git.left"));
    }
    lines
}
