//! What must hold before a turn may end: its command passes, and its answer fits the schema.

use std::collections::HashSet;

use super::turn::Turn;
use super::{calls, verdict};
use crate::config::CheckCommand;
use crate::context::attached;
use crate::protocol::{Checked, Entry, Failure, FailureKind, Hash, Result, ToolResult};
use crate::text::{self, t};

/// How often an answer that does not fit goes back.
const MOST_MISFITS: u32 = 3;
/// How much of a failed check's output goes back. The model can run it again for more.
const OUTPUT_BYTES: usize = 12_000;

/// Whether the model may stop.
#[derive(PartialEq)]
pub enum Met {
    Yes,
    /// It has been told why not.
    NotYet,
}

/// The demands on one turn, and the tries so far.
pub struct Demands {
    pub until: Option<String>,
    /// The states of the files in which that command has failed.
    failed_in: HashSet<Hash>,
    has_run_usual_check: bool,
    misfits: u32,
}

impl Demands {
    /// Tells the model of them. Fails if nothing could meet them, and nobody is there to see that.
    pub async fn announce(turn: &Turn<'_>) -> Result<Self> {
        let journal = &turn.agent.journal;
        let mut until = turn.agent.controls.until().filter(|_| !turn.read_only);
        if until.is_some() && !turn.mode().runs() {
            let message = t!("until.mode");
            if !turn.ui().attended {
                return Err(Failure::usage(message));
            }
            turn.ui().notify("until_mode", message);
            until = None;
        }
        if let Some(command) = &until {
            let note = format!("When you stop, `{command}` is run. You are done once it passes.");
            journal.note_once(note).await?;
        }
        if let Some(schema) = &turn.agent.services.settings.answer_schema {
            let demand = "Your last answer must be one JSON value, and nothing else, that fits";
            journal.note(format!("{demand} this schema: {}", schema.text)).await?;
        }
        Ok(Self { until, failed_in: HashSet::new(), has_run_usual_check: false, misfits: 0 })
    }

    /// For when the model has stopped. Fails once more tries would not help.
    pub async fn review(&mut self, turn: &Turn<'_>) -> Result<Met> {
        if self.run_until(turn).await? == Met::NotYet
            || self.run_usual_check(turn).await? == Met::NotYet
        {
            return Ok(Met::NotYet);
        }
        self.check_answer(turn).await
    }

    async fn run_until(&mut self, turn: &Turn<'_>) -> Result<Met> {
        let Some(command) = self.until.clone() else { return Ok(Met::Yes) };
        let was_tried = !self.failed_in.insert(verdict::net_changes(turn).await?.state);
        let result =
            run(turn, &CheckCommand { command: command.clone(), is_users_own: true }).await?;
        if result.passes() || turn.cancel.is_cancelled() {
            return Ok(Met::Yes);
        }
        // What the command itself writes is no progress.
        self.failed_in.insert(verdict::net_changes(turn).await?.state);
        if result.not_run.is_some() || was_tried {
            let key = if result.not_run.is_some() { "until.refused" } else { "until.stuck" };
            return Err(Failure::new(FailureKind::CheckFailed, t!(key, command = command)));
        }
        send_back(turn, &command, result).await
    }

    async fn run_usual_check(&mut self, turn: &Turn<'_>) -> Result<Met> {
        let Some(check) = &turn.agent.services.settings.check else { return Ok(Met::Yes) };
        if self.has_run_usual_check || turn.read_only || !turn.mode().runs() {
            return Ok(Met::Yes);
        }
        let is_fresh = turn.agent.journal.working_set().tally.is_fresh(&check.command);
        if is_fresh || verdict::verdict(turn, None).await?.checked == Checked::Unchanged {
            return Ok(Met::Yes);
        }
        self.has_run_usual_check = true;
        let result = run(turn, check).await?;
        if result.passes() || result.not_run.is_some() {
            return Ok(Met::Yes);
        }
        send_back(turn, &check.command, result).await
    }

    async fn check_answer(&mut self, turn: &Turn<'_>) -> Result<Met> {
        let Some(schema) = &turn.agent.services.settings.answer_schema else { return Ok(Met::Yes) };
        let Err(reason) = schema.judge(turn.agent.journal.working_set().last_reply()) else {
            return Ok(Met::Yes);
        };
        self.misfits += 1;
        if self.misfits > MOST_MISFITS {
            return Err(Failure::new(FailureKind::BadAnswer, t!("schema.misfit", reason = reason)));
        }
        let note = format!("Your answer does not fit the schema. Send only the JSON. {reason}");
        turn.agent.journal.note(note).await?;
        Ok(Met::NotYet)
    }
}

/// Runs a check, and logs its result.
async fn run(turn: &Turn<'_>, check: &CheckCommand) -> Result<ToolResult> {
    let output = calls::run_check(turn, check).await?;
    let result = output.result.clone();
    turn.agent.journal.append_with(Entry::ToolResult(output.result), output.blobs).await?;
    Ok(result)
}

/// The output comes as an attachment, so that it does not speak for elpis.
async fn send_back(turn: &Turn<'_>, command: &str, result: ToolResult) -> Result<Met> {
    let output = attached("output", text::ends(&result.output, OUTPUT_BYTES).trim_end());
    let demand = "Mend the cause, and do not weaken the check.";
    turn.agent.journal.note(format!("`{command}` does not pass. {demand}{output}")).await?;
    Ok(Met::NotYet)
}
