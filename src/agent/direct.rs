//! `!command`: the user's own, so it is neither asked about nor sandboxed. It can be undone, and
//! the model sees how it went.

use super::prompt::open_log;
use super::turn::Turn;
use crate::context::attached;
use crate::protocol::{Entry, Outcome, Prompt, Result, ToolResult};
use crate::tools;

pub async fn run_users_command(turn: &Turn<'_>, line: &str) -> Result<Outcome> {
    let journal = &turn.agent.journal;
    open_log(turn.agent, line).await?;
    journal.append(Entry::User(Prompt { text: format!("!{line}"), ..Prompt::default() })).await?;

    let runner = turn.runner();
    let output = tools::users_command(&runner.context, line).run(&runner).await?;
    let note = note_about(&output.result);
    journal.append_with(Entry::ToolResult(output.result), output.blobs).await?;
    journal.note(note).await?;
    Ok(if turn.cancel.is_cancelled() { Outcome::Interrupted } else { Outcome::Finished })
}

/// The output comes as an attachment, so that it can be pruned.
fn note_about(result: &ToolResult) -> String {
    let output = attached("output", result.output.trim_end());
    format!("The user ran `{}`, and expects no answer.{output}", result.target)
}
