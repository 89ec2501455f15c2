//! A turn from its start to its end, whoever takes it and however it ends.

use super::demands::{Demands, Met};
use super::prompt::log_prompt;
use super::turn::Turn;
use super::verdict::verdict;
use super::{hooks, hosted, native};
use crate::protocol::{Checked, Entry, Event, Failure, Input, Outcome, Result, Runtime};
use crate::sys::LogErr;
use crate::workspace::library::template::Piece;

/// Logs the prompt, and works on it until there is a last answer, a failure or an interrupt.
/// If `input` is a slash command, `pieces` are the prompt that it stands for.
pub async fn take_turn(turn: &Turn<'_>, input: Input, pieces: &[Piece]) -> Outcome {
    let typed = input.text.clone();
    let last_earlier_job = turn.agent.jobs.last_id();
    if let Err(failure) = log_prompt(turn, input, pieces).await {
        turn.ui().send(Event::Returned(typed));
        if turn.cancel.is_cancelled() {
            return Outcome::Interrupted;
        }
        turn.ui().send(Event::Error(failure.clone()));
        return Outcome::Failed(failure);
    }
    let until = turn.agent.controls.until();
    let mut outcome = match work(turn).await {
        Ok(outcome) => outcome,
        Err(failure) => log_failure(turn, failure).await,
    };
    if let Err(failure) = log_verdict(turn, until).await
        && outcome == Outcome::Finished
    {
        outcome = log_failure(turn, failure).await;
    }
    if outcome == Outcome::Interrupted {
        turn.agent.stop_jobs_after(last_earlier_job).await;
        hooks::session::interrupted(turn.agent).await;
    }
    turn.agent.services.hooks.notice_changes().await;
    outcome
}

/// Has the model work until it stops, and again for as long as the turn's demands are not met.
async fn work(turn: &Turn<'_>) -> Result<Outcome> {
    let mut demands = Demands::announce(turn).await?;
    let mut stops_refused = 0;
    let mut fork = turn.fork.as_deref().filter(|_| turn.agent.runtime() == Runtime::Native);
    loop {
        let outcome = match fork.take() {
            Some(agent) => native::run_fork(turn, agent).await?,
            None => until_it_stops(turn).await?,
        };
        if outcome != Outcome::Finished {
            return Ok(outcome);
        }
        // The hooks come first, since a check must run on what they leave.
        let mut met = Met::NotYet;
        if hooks::session::lets_stop(turn, &mut stops_refused).await? {
            met = demands.review(turn).await?;
        }
        if turn.cancel.is_cancelled() {
            return Ok(Outcome::Interrupted);
        }
        if met == Met::Yes {
            if demands.until.is_some() {
                turn.agent.controls.set_until(None);
            }
            return Ok(Outcome::Finished);
        }
        if turn.is_capped().await? {
            return Ok(Outcome::Capped);
        }
    }
}

pub(super) async fn until_it_stops(turn: &Turn<'_>) -> Result<Outcome> {
    if turn.agent.runtime() == Runtime::Native {
        return native::run(turn).await;
    }
    turn.count_step();
    hosted::run(turn).await
}

async fn log_verdict(turn: &Turn<'_>, until: Option<String>) -> Result<()> {
    let verdict = verdict(turn, until).await?;
    if verdict.checked != Checked::Unchanged {
        turn.agent.journal.append(Entry::Verdict(verdict)).await?;
    }
    Ok(())
}

/// The user hears of the failure even if it is the log that has failed.
pub(super) async fn log_failure(turn: &Turn<'_>, failure: Failure) -> Outcome {
    let entry = Entry::Error(failure.clone());
    let logging = turn.agent.journal.write(|log| {
        log.close_what_was_open()?;
        log.append(entry)
    });
    if logging.await.log_err().is_none() {
        turn.ui().send(Event::Error(failure.clone()));
    }
    Outcome::Failed(failure)
}
