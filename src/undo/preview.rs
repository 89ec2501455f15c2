//! A plan as a question: a row to tick for each thing that it does, and the diffs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::databases::database_of;
use super::plan::Plan;
use super::step::{Caution, Step, names};
use super::work::Work;
use crate::protocol::{Detail, FileDiff, Question, Result, Row};
use crate::text::{self, t};
use crate::workspace::{diff, state};

/// With more steps than these, a row stands for a folder.
const MOST_ROWS: usize = 200;
/// Files whose diffs a preview shows.
const MOST_DIFFS: usize = 40;

/// What one row stands for.
pub enum Ticks {
    /// By their places in the plan.
    Steps(Vec<usize>),
    Move(usize),
    Git,
}

/// A question without choices, and what each of its rows stands for.
pub fn preview(
    work: &Work,
    plan: &Plan,
    title: String,
    ticks_git: bool,
) -> Result<(Question, Vec<Ticks>)> {
    let mut question = Question::expected(title);
    let mut meanings = Vec::new();
    let mut add_row = |row: Row, ticked: bool, meaning: Ticks| {
        question.rows.push(Row { ticked: Some(ticked), ..row });
        meanings.push(meaning);
    };
    if !plan.git.steps.is_empty() {
        add_row(Row::new("git", t!("git.row")), ticks_git, Ticks::Git);
    }
    for (at, way) in plan.moves.iter().enumerate() {
        let hint = t!("undo.move_back", path = work.show(&way.to));
        add_row(Row::new(work.show(&way.from), hint), true, Ticks::Move(at));
    }
    for (folder, places) in groups(&plan.steps) {
        let steps: Vec<&Step> = places.iter().map(|at| &plan.steps[*at]).collect();
        let is_sure = steps.iter().all(|step| step.caution.is_none());
        add_row(row_of(work, &folder, &steps), is_sure, Ticks::Steps(places));
    }

    question.details.extend(left_alone(plan).into_iter().map(Detail::Warning));
    if !plan.git.steps.is_empty() {
        let lines = plan.git.describe(&work.undo.workspace.project);
        let key = if ticks_git { "git.will" } else { "git.offer" };
        question.details.push(Detail::Text(t!(key, steps = lines.join("\n  "))));
    }
    if !plan.changes_files() && !plan.conflicts.is_empty() {
        question.details.push(Detail::Text(t!("undo.give_up")));
    } else if !plan.changes_files() {
        question.details.push(Detail::Text(t!("undo.no_files")));
    }
    // An ignored file can hold secrets, and a preview can be printed where a model reads it.
    let with_diff = plan.steps.iter().filter(|step| !step.is_folder() && !step.change.ignored);
    for step in with_diff.take(MOST_DIFFS).take_while(|_| !work.is_interrupted()) {
        question.details.push(Detail::Diff(diff_of(work, step)?));
    }
    if plan.steps.iter().any(|step| step.by_command) {
        question.details.push(Detail::Text(t!("undo.limits")));
    }
    Ok((question, meanings))
}

/// The steps that share a row, with the path that they have in common. A database shares one with
/// its logs. Where there are too many rows, they are joined by ever higher folders.
fn groups(steps: &[Step]) -> Vec<(PathBuf, Vec<usize>)> {
    let deepest = steps.iter().map(|step| step.change.path.iter().count()).max().unwrap_or(0);
    let mut groups: BTreeMap<(&Path, Option<Caution>), Vec<usize>> = BTreeMap::new();
    for depth in (0..=deepest).rev() {
        groups.clear();
        for (at, step) in steps.iter().enumerate() {
            let key = match database_of(step) {
                Some(database) => (database, None),
                None => (up_to(&step.change.path, depth), step.caution),
            };
            groups.entry(key).or_default().push(at);
            if groups.len() > MOST_ROWS && depth > 0 {
                break;
            }
        }
        if groups.len() <= MOST_ROWS {
            break;
        }
    }
    groups.into_iter().map(|((path, _), places)| (path.to_owned(), places)).collect()
}

/// The path's first `depth` parts.
fn up_to(path: &Path, depth: usize) -> &Path {
    path.ancestors().nth(path.iter().count().saturating_sub(depth)).unwrap_or(path)
}

fn row_of(work: &Work, common: &Path, steps: &[&Step]) -> Row {
    let first = steps.iter().find(|step| step.caution.is_some()).unwrap_or(&steps[0]);
    if steps.len() == 1 || database_of(first).is_some() {
        return Row::new(names(steps.iter().copied()), first.describe());
    }
    let removed = steps.iter().filter(|step| step.removes()).count();
    let mut hint = t!("undo.many", restored = steps.len() - removed, removed = removed);
    if let Some(caution) = first.caution {
        hint += &format!(" · {}", caution.reason());
    }
    Row::new(format!("{}/", work.show(common)), hint)
}

fn diff_of(work: &Work, step: &Step) -> Result<FileDiff> {
    if step.is_final {
        return Ok(diff::too_large(step.shown.clone()));
    }
    let (_, now) = state::read(&work.whole(&step.change.path)).unwrap_or_default();
    let wanted = work.content(step.change.after.as_ref())?;
    let now = now.map(|blob| blob.bytes);
    Ok(diff::for_reading(step.shown.clone(), now.as_deref(), wanted.as_deref()))
}

/// A line for each kind of thing that the plan cannot put back.
pub fn left_alone(plan: &Plan) -> Vec<String> {
    let without_key = plan.steps.iter().filter(|step| step.lacks_key).map(|step| &step.shown);
    let mut lines = Vec::new();
    add_line(&mut lines, "undo.conflicts", &text::listed(&plan.conflicts));
    add_line(&mut lines, "undo.open_databases", &text::listed(&plan.open_databases));
    add_line(&mut lines, "undo.missed", &text::listed(&plan.missed));
    add_line(&mut lines, "undo.generated", &text::listed(&plan.generated));
    add_line(&mut lines, "undo.without_key", &text::listed(without_key));
    lines.extend_from_slice(&plan.git.left);
    lines
}

/// Adds the message with this key, if there are any paths for it to name.
pub fn add_line(lines: &mut Vec<String>, key: &str, paths: &str) {
    if !paths.is_empty() {
        lines.push(t!(key, paths = paths));
    }
}
