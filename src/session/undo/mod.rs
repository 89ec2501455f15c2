//! `/undo`, `/redo`, `/rewind` and `/diff`.

mod history;
mod plan;
mod revert;

use std::collections::{BTreeMap, HashSet};

use history::{History, Turn};
use plan::{Plan, Step};

use super::actor::Session;
use crate::protocol::{
    Detail, ENTER, Entry, EntryId, Event, Failure, FailureKind, FileDiff, Question, Result, Row,
    State,
};
use crate::runtime::Host;
use crate::text::{self, t};
use crate::workspace::{diff, state};

/// Files whose diffs a preview shows. All are listed.
const DIFFS_SHOWN: usize = 40;

pub async fn undo(session: &Session, _: &str) -> Result<()> {
    let host = session.host();
    // A turn that left nothing to take back is passed over.
    for turn in History::read(&host.journal)?.standing.iter().rev() {
        let plan = Plan::reverting(&host, turn.changes.iter())?;
        if !plan.steps.is_empty() || !plan.conflicts.is_empty() || !plan.missed.is_empty() {
            let title = t!("undo.title", prompt = text::one_line(&turn.prompt, 50));
            return restore(&host, plan, title, vec![turn.id]).await;
        }
    }
    let name = host.journal.session().name;
    let message =
        if name.is_empty() { t!("undo.no_files") } else { t!("undo.nothing", name = name) };
    host.desk.tell("nothing_to_undo", message);
    Ok(())
}

pub async fn redo(session: &Session, _: &str) -> Result<()> {
    let host = session.host();
    match History::read(&host.journal)?.undone.last() {
        Some(history::Undo { changes, .. }) => {
            restore(
                &host,
                Plan::reverting(&host, [changes].into_iter())?,
                t!("redo.title"),
                Vec::new(),
            )
            .await
        }
        None => {
            host.desk.tell("nothing_to_redo", t!("redo.nothing"));
            Ok(())
        }
    }
}

pub async fn rewind(session: &Session, _: &str) -> Result<()> {
    let host = session.host();
    let (store, info) = (&host.journal.store, host.journal.session());
    let branch = store.branch(&info, info.head)?;
    let on_branch = store
        .of_types(&info, &["user"])?
        .into_iter()
        .rev()
        .filter(|record| branch.binary_search_by_key(&record.id, |(id, _)| *id).is_ok());
    let prompts: Vec<(EntryId, i64, String)> = on_branch
        .filter_map(|record| match record.entry {
            Entry::User(prompt) if !prompt.steering => Some((record.id, record.time, prompt.text)),
            _ => None,
        })
        .collect();
    if prompts.is_empty() {
        host.desk.tell("nothing_to_undo", t!("rewind.nothing"));
        return Ok(());
    }
    let rows = prompts
        .iter()
        .map(|(_, time, prompt)| Row::new(text::one_line(prompt, 50), text::local_time(*time)));
    let question =
        Question::expected(t!("rewind.title")).rows(rows).choice(ENTER, t!("rewind.choose"));
    let Some((id, _, prompt)) = host.desk.ask(question).await.pick(&prompts) else { return Ok(()) };

    let turns: Vec<Turn> =
        History::read(&host.journal)?.standing.into_iter().filter(|turn| turn.id >= *id).collect();
    let mut plan = Plan::reverting(&host, turns.iter().flat_map(|turn| &turn.changes))?;
    let mut question =
        preview(&host, &plan, t!("rewind.preview", prompt = text::one_line(prompt, 50)))?;
    if !plan.steps.is_empty() {
        question = question.choice('b', t!("rewind.both")).choice('f', t!("rewind.files"));
    }
    let answer = host.desk.ask(question.choice('c', t!("rewind.conversation"))).await;
    if matches!(answer.key, Some('b' | 'c')) {
        host.journal.rewind_before(*id)?;
        host.desk.send(Event::Returned(prompt.clone()));
    }
    match answer.key {
        Some('b' | 'f') => {
            carry_out(&host, &mut plan, &answer.rows, turns.iter().map(|turn| turn.id).collect())
        }
        Some('c') if !plan.steps.is_empty() => note(
            &host,
            format!(
                "The user went back in the conversation, and kept later changes to: {}",
                plan::names(&plan.steps)
            ),
        ),
        _ => Ok(()),
    }
}

async fn restore(host: &Host, mut plan: Plan, title: String, undone: Vec<EntryId>) -> Result<()> {
    let answer = host
        .desk
        .ask(
            preview(host, &plan, title)?
                .choice('y', t!("choice.go_on"))
                .choice('n', t!("choice.cancel")),
        )
        .await;
    if answer.key == Some('y') { carry_out(host, &mut plan, &answer.rows, undone) } else { Ok(()) }
}

fn preview(host: &Host, plan: &Plan, title: String) -> Result<Question> {
    let row =
        |step: &Step| Row { ticked: Some(true), ..Row::new(plan::names([step]), step.describe()) };
    let mut question = Question::expected(title).rows(plan.steps.iter().map(row));
    question.details.extend(left_alone(plan).map(Detail::Warning));
    if plan.steps.is_empty() {
        question.details.push(Detail::Text(t!("undo.no_files")));
    }
    for step in plan.steps.iter().filter(|step| !step.is_folder()).take(DIFFS_SHOWN) {
        question.details.push(Detail::Diff(step.diff(host)?));
    }
    question.details.extend(
        plan.steps.iter().any(|step| step.by_command).then(|| Detail::Text(t!("undo.limits"))),
    );
    Ok(question)
}

fn left_alone(plan: &Plan) -> impl Iterator<Item = String> {
    let lists = [
        ("undo.conflicts", text::some_of(&plan.conflicts)),
        ("undo.missed", text::some_of(&plan.missed)),
        (
            "undo.without_key",
            text::some_of(plan.steps.iter().filter(|step| step.lacks_key).map(|step| &step.shown)),
        ),
    ];
    name_each(lists)
}

fn name_each<const N: usize>(lists: [(&str, String); N]) -> impl Iterator<Item = String> {
    lists
        .into_iter()
        .filter(|(_, paths)| !paths.is_empty())
        .map(|(key, paths)| t!(key, paths = paths))
}

fn carry_out(host: &Host, plan: &mut Plan, ticked: &[usize], undone: Vec<EntryId>) -> Result<()> {
    let (ticked, mut rows): (HashSet<&usize>, _) = (ticked.iter().collect(), 0..);
    let unticked: Vec<Step> = plan
        .steps
        .extract_if(.., |_| rows.next().is_some_and(|row| !ticked.contains(&row)))
        .collect();
    let is_redo = undone.is_empty();
    let failed = plan.apply(host, undone)?;
    let names = plan::names(&plan.steps);
    let those = |removed: bool| {
        plan::names(plan.steps.iter().filter(|step| step.change.after.is_none() == removed))
    };
    let done = name_each([
        (if is_redo { "redo.done" } else { "undo.done" }, those(false)),
        ("undo.removed", those(true)),
        ("undo.unticked", plan::names(&unticked)),
    ]);
    let last = if plan.steps.is_empty() {
        Some(t!("undo.no_files"))
    } else {
        (!is_redo).then(|| t!("undo.can_redo"))
    };
    if !plan.steps.is_empty() {
        note(
            host,
            format!(
                "The user {} the changes to: {names}",
                if is_redo { "reapplied" } else { "undid" }
            ),
        )?;
    }
    host.journal.notice(
        "restored",
        done.chain(left_alone(plan)).chain(last).collect::<Vec<_>>().join("\n"),
    )?;
    if failed.is_empty() {
        Ok(())
    } else {
        Err(Failure::new(FailureKind::Restore, t!("undo.failed", paths = text::some_of(&failed))))
    }
}

fn note(host: &Host, text: String) -> Result<()> {
    host.journal.append(Entry::Note { text }).map(drop)
}

/// Each file that the session changed, from before its first change to now.
pub async fn show_changes(session: &Session, _: &str) -> Result<()> {
    let host = session.host();
    let (history, mut first) = (History::read(&host.journal)?, BTreeMap::new());
    for change in
        history.standing.iter().flat_map(|turn| &turn.changes).flat_map(|changes| &changes.files)
    {
        first
            .entry(host.toolbox.workspace.project.join(&change.path))
            .or_insert(change.before.as_ref());
    }
    let mut diffs = Vec::new();
    for (path, before) in first {
        let (now, blob) = state::read(&path).unwrap_or_default();
        let is_folder = [before, now.as_ref()]
            .into_iter()
            .flatten()
            .all(|state| matches!(state, State::Folder { .. }));
        if now.as_ref() != before && !is_folder {
            diffs.push(diff::between(
                host.toolbox.workspace.show(&path),
                plan::content(&host, before)?.as_deref(),
                blob.as_ref().map(|blob| &blob.bytes[..]),
            ));
        }
    }
    if diffs.is_empty() {
        host.desk.tell("no_changes", t!("diff.none"));
        return Ok(());
    }
    let title = format!("{}  {}", t!("diff.title"), FileDiff::stat(&diffs));
    let secrets = &host.journal.store.secrets;
    let details = diffs
        .into_iter()
        .map(|diff| {
            Detail::Diff(FileDiff { hunks: secrets.hide(&diff.hunks).into_owned(), ..diff })
        })
        .collect();
    host.desk.ask(Question { details, ..Question::expected(title) }).await;
    Ok(())
}
