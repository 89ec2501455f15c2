//! A dialog as text, for where nobody could close one.

use unicode_width::UnicodeWidthStr;

use crate::protocol::{Detail, Question, QuestionKind, Row};
use crate::text::{self, t};

/// A hint's columns where it is printed, which leaves no way to see the rest.
const PRINTED_HINT: usize = 100;

/// All that a list or a panel shows.
pub fn printed(question: &Question) -> String {
    let mut parts = vec![question.title.clone(), printed_rows(&question.rows)];
    for detail in &question.details {
        match detail {
            Detail::Text(text) | Detail::Warning(text) | Detail::Command(text) => {
                parts.push(text.clone());
            }
            Detail::Diff(diff) => parts.push(format!("{}\n{}", diff.path, diff.hunks.trim_end())),
            Detail::Chart(_) => {}
        }
    }
    if question.kind == QuestionKind::Pick {
        parts.push(t!("slash.name_one"));
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

/// A line for each row, with the hints in one column.
pub fn printed_rows(rows: &[Row]) -> String {
    let widest = rows.iter().map(|row| row.label.width()).max().unwrap_or(0);
    let mut lines = Vec::new();
    for Row { label, hint, .. } in rows {
        let padding = " ".repeat(widest - label.width());
        lines.push(format!("{label}{padding}  {}", text::clip(hint, PRINTED_HINT)));
    }
    lines.join("\n")
}
