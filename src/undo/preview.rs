//! A plan as a question: a row to tick for each thing that it does, and the diffs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::databases::database_of;
use super::plan::Plan;
use super::renames::{self, Rename};
use super::step::{Caution, Step, names};
use super::work::Work;
use crate::protocol::{Change, Detail, FileDiff, Question, Result, Row};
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
    /// The step that removes a file, and the one that brings it back under its other name.
    Rename {
        from: usize,
        to: usize,
    },
    Move(usize),
    Git,
}

/// The steps whose content a preview shows.
struct Compared {
    /// A renamed file has one, of what changed in it.
    diffs: Vec<FileDiff>,
    /// With the places of their ends in the plan.
    renames: Vec<Rename>,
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
    let Compared { diffs, renames } = compare(work, &plan.steps)?;
    for (folder, places) in groups(&plan.steps) {
        if let Some(rename) = renames.iter().find(|rename| places == [rename.from]) {
            let Rename { from, to, .. } = *rename;
            let hint = plan.steps[from].describe_move_to(&plan.steps[to]);
            add_row(Row::new(&plan.steps[from].shown, hint), true, Ticks::Rename { from, to });
            continue;
        }
        if renames.iter().any(|rename| places == [rename.to]) {
            continue;
        }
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
    question.details.extend(diffs.into_iter().take(MOST_DIFFS).map(Detail::Diff));
    if plan.steps.iter().any(|step| step.by_command) {
        question.details.push(Detail::Text(t!("undo.limits")));
    }
    Ok((question, meanings))
}

/// The two ends of a rename are joined only where each would have had a row of its own, ticked.
fn compare(work: &Work, steps: &[Step]) -> Result<Compared> {
    let has_row_each = steps.len() <= MOST_ROWS;
    let most = if has_row_each { MOST_ROWS } else { MOST_DIFFS };
    let mut places = Vec::new();
    let mut diffs = Vec::new();
    for (at, step) in steps.iter().enumerate() {
        if diffs.len() == most || work.is_interrupted() {
            break;
        }
        // An ignored file can hold secrets, and a preview can be printed where a model reads it.
        if !step.is_folder() && !step.change.ignored {
            places.push(at);
            diffs.push(diff_of(work, step)?);
        }
    }
    let changes: Vec<&Change> = places.iter().map(|at| &steps[*at].change).collect();
    let is_plain = |at: usize| {
        let step = &steps[places[at]];
        has_row_each && step.caution.is_none() && !step.is_final && database_of(step).is_none()
    };
    let mut found = renames::find(&changes, &diffs);
    found.retain(|rename| is_plain(rename.from) && is_plain(rename.to));
    let in_plan = |rename: &Rename| Rename {
        from: places[rename.from],
        to: places[rename.to],
        diff: rename.diff.clone(),
    };
    let renames = found.iter().map(in_plan).collect();
    Ok(Compared { diffs: renames::folded(diffs, found), renames })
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
