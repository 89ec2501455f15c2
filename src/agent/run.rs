//! A turn from its start to its end, whoever takes it and however it ends.

use super::prompt::log_prompt;
use super::turn::Turn;
use super::{hosted, native};
use crate::protocol::{Entry, Event, Failure, Input, Outcome, Runtime};
use crate::sys::LogErr;

/// Logs the prompt, and works on it until there is a last answer, a failure or an interrupt.
pub async fn take_turn(turn: &Turn<'_>, input: Input) -> Outcome {
    let typed = input.text.clone();
    if let Err(failure) = log_prompt(turn, input).await {
        turn.ui().send(Event::Returned(typed));
        turn.ui().send(Event::Error(failure.clone()));
        return Outcome::Failed(failure);
    }
    let ended = if turn.agent.controls.runtime() == Runtime::Native {
        native::run(turn).await
    } else {
        hosted::run(turn).await
    };
    let outcome = match ended {
        Ok(outcome) => outcome,
        Err(failure) => log_failure(turn, failure).await,
    };
    if outcome == Outcome::Interrupted {
        turn.agent.stop_jobs().await;
    }
    outcome
}

/// The user hears of the failure even if it is the log that has failed.
async fn log_failure(turn: &Turn<'_>, failure: Failure) -> Outcome {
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
