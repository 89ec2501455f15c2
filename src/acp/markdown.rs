//! What elpis itself says, as the Markdown that an editor renders.

use crate::protocol::{Detail, Question};
use crate::text;

/// Markdown that shows as this text, with no link, image or tag.
pub fn escaped(plain: &str) -> String {
    let mut escaped = String::new();
    for character in text::visible(plain).chars() {
        if "\\`*[<".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

pub fn block_quote(markdown: &str) -> String {
    format!("\n\n> {}\n\n", markdown.trim().replace('\n', "  \n> "))
}

/// A dialog that can only be shown.
pub fn of_question(question: &Question) -> String {
    let mut lines = vec![escaped(&question.title)];
    for detail in &question.details {
        match detail {
            Detail::Text(text) | Detail::Warning(text) | Detail::Command(text) => {
                lines.push(escaped(text));
            }
            Detail::Diff(diff) => {
                lines.push(text::fenced("diff", &format!("{}\n{}", diff.path, diff.hunks)));
            }
            Detail::Chart(_) => lines.push(String::new()),
        }
    }
    for row in &question.rows {
        lines.push(escaped(&format!("{}  {}", row.label, row.hint)));
    }
    lines.join("\n")
}
