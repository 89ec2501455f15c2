//! The verdict on a turn: its net changes, and how they stand with the checks.

use std::path::Path;

use super::turn::Turn;
use crate::context::checks::is_test_file;
use crate::protocol::{Checked, Result, TurnVerdict};
use crate::sys::off_thread;
use crate::undo::{SessionDiff, Work};

/// The files that the turn has changed so far, from before their first change to now.
pub async fn net_changes(turn: &Turn<'_>) -> Result<SessionDiff> {
    let journal = &turn.agent.journal;
    let set = journal.working_set();
    if !set.tally.has_changes() {
        return Ok(SessionDiff::default());
    }
    let first = set.tally.turn_start;
    let undo = turn.agent.services.undo.clone();
    journal.write(move |log| SessionDiff::since(&Work::to_the_end(&undo, log), first)).await
}

/// `until` is the command that the turn has to make pass.
pub async fn verdict(turn: &Turn<'_>, until: Option<String>) -> Result<TurnVerdict> {
    let SessionDiff { diffs, others, moved, added, removed, .. } = net_changes(turn).await?;
    let changed: Vec<String> =
        diffs.into_iter().map(|diff| diff.path).chain(others).chain(moved).collect();
    if changed.is_empty() {
        return Ok(TurnVerdict { checked: Checked::Unchanged, ..TurnVerdict::default() });
    }
    let tests = changed.iter().filter(|path| is_test_file(Path::new(path))).cloned().collect();
    let usual = turn.agent.services.settings.check.clone();
    let set = turn.agent.journal.working_set();
    let (checked, check) = off_thread(move || {
        let usual = usual.as_ref().map(|check| check.command.as_str());
        set.tally.standing(&Vec::from_iter(until.as_deref().into_iter().chain(usual)))
    })
    .await;
    let millis = Some(turn.began.elapsed().as_millis() as u64);
    let spent = turn.budget.borrow().cost;
    let cost = if spent > 0.0 { Some(spent) } else { None };
    Ok(TurnVerdict { checked, check, changed, added, removed, tests, millis, cost })
}
