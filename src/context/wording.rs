//! How entries are worded for the model.

use super::system;
use crate::protocol::{EntryId, Hash, Instructions, Prompt, ToolResult, WhyLeftOut};

/// The result of a call that was started, and of which no more is known.
pub const UNKNOWN_EFFECT: &str =
    "Interrupted, effect unknown. Check the present state before you repeat this call.";

/// How each attachment starts.
const ATTACHED: &str = "\n\n<attached name=";

/// Any note on the situation, the user's words, and then what they attached.
pub fn prompt_text(prompt: &Prompt) -> String {
    let mut text = String::new();
    if !prompt.situation.is_empty() {
        text += &format!("<elpis>{}</elpis>\n\n", prompt.situation);
    }
    text += &prompt.text;
    for file in &prompt.attachments {
        text += &attached(&file.name, file.text.trim_end());
    }
    text
}

/// A prompt's text from the user's words on.
pub fn without_situation(prompt: &str) -> &str {
    let words = prompt.strip_prefix("<elpis>").and_then(|rest| rest.split_once("</elpis>\n\n"));
    words.map_or(prompt, |(_, words)| words)
}

/// A text that follows a message's words, under a name.
pub fn attached(name: &str, text: &str) -> String {
    format!("{ATTACHED}{name:?}>\n{text}\n</attached>")
}

/// Splits a message into its words and its attachments, which may be empty.
pub fn split_attached(text: &str) -> (&str, &str) {
    text.split_at(text.find(ATTACHED).unwrap_or(text.len()))
}

/// A result's output, and where to find the rest if it was cut.
pub fn result_text(id: EntryId, result: &ToolResult) -> String {
    if result.archive.is_empty() {
        result.output.clone()
    } else {
        format!("{}\n[recall id {id} has all of it]", result.output)
    }
}

/// Marks a note as coming from elpis. What is attached stays outside: it does not speak for elpis.
pub fn note_text(note: &str) -> String {
    let (words, attached) = split_attached(note);
    format!("<elpis>{words}</elpis>{attached}")
}

/// Whether a message is a note whose words start this way.
pub fn is_note_starting(message: &str, start: &str) -> bool {
    message.strip_prefix("<elpis>").is_some_and(|note| note.starts_with(start))
}

/// What stands in for an image that is no longer sent.
pub fn left_out(image: &Hash, why: WhyLeftOut) -> String {
    let reason = match why {
        WhyLeftOut::NoRoom => " to make room in the request",
        WhyLeftOut::Refused => ": the provider refused it",
    };
    note_text(&format!("Image {} is left out{reason}.", image.short()))
}

/// The note that gives the model the instructions for some paths.
pub fn scoped(file: &Instructions) -> String {
    let marked = system::instructions([(file.path.clone(), file.text.as_str())].into_iter());
    format!("Follow these for {}:{marked}", file.scope)
}

/// The note that gives the model its memories.
pub fn recalled(memories: &[String]) -> String {
    let lines = memories.join("\n");
    format!("From earlier sessions, where a later line overrides an earlier:\n{lines}")
}
