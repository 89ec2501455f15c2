//! The commands inside a prompt that came from a file. Each is a call like the model's own.

use super::hooked;
use super::turn::Turn;
use crate::protocol::{Attachment, Entry, Result};
use crate::text::{self, t};
use crate::tools;
use crate::workspace::library::template::Piece;

/// Longer output is attached, so that it can be pruned.
const LONGEST_IN_PLACE: usize = 2000;

/// A prompt whose commands have run.
#[derive(Default)]
pub struct Expanded {
    pub text: String,
    pub outputs: Vec<Attachment>,
}

/// The prompt without its commands.
pub fn written_text(pieces: &[Piece]) -> String {
    let mut written = String::new();
    for piece in pieces {
        match piece {
            Piece::Text(text) => written += text,
            Piece::Command(_) | Piece::Unquotable(_) => written.push(' '),
        }
    }
    written.trim().to_owned()
}

/// Runs the commands in their order. One that fails or is refused says so in its place.
pub async fn expand(turn: &Turn<'_>, pieces: &[Piece]) -> Result<Expanded> {
    let mut expanded = Expanded::default();
    for piece in pieces {
        match piece {
            Piece::Text(text) => expanded.text += text,
            Piece::Command(line)
                if !turn.cancel.is_cancelled() && turn.halted.borrow().is_none() =>
            {
                let output = run(turn, line).await?;
                if output.len() <= LONGEST_IN_PLACE {
                    expanded.text += &output;
                } else {
                    let name = text::one_line(line, 80);
                    expanded.text += &format!("[the output of `{name}` is attached]");
                    expanded.outputs.push(Attachment { name, text: output, ..Default::default() });
                }
            }
            Piece::Command(line) => expanded.text += &format!("[`{line}` was not run]"),
            Piece::Unquotable(line) => {
                let message = t!("library.unquotable", command = text::one_line(line, 80));
                turn.agent.journal.notice("not_run", message).await?;
                expanded.text += &format!("[`{line}` was not run]");
            }
        }
    }
    Ok(expanded)
}

/// Logs the command's result, and returns what stands in its place.
async fn run(turn: &Turn<'_>, line: &str) -> Result<String> {
    let calls = [tools::command_call(line)];
    let output = hooked::outputs(turn, &calls).await?.pop().unwrap_or_default();
    let result = &output.result;
    let shown = if result.ok {
        result.output.strip_suffix("[exit 0]").unwrap_or(&result.output).trim_end().to_owned()
    } else {
        format!("[`{line}` did not succeed]\n{}", result.output)
    };
    turn.agent.journal.append_with(Entry::ToolResult(output.result), output.blobs).await?;
    turn.agent.services.hooks.notice_changes().await;
    Ok(shown)
}
