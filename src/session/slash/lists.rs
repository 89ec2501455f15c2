//! What the commands' lists have in common.

use unicode_width::UnicodeWidthStr;

use crate::protocol::{Question, Row};
use crate::text::{self, t};
use crate::ui::Ui;

/// A hint's columns where it is printed, which leaves no way to see the rest.
const PRINTED_HINT: usize = 100;

/// Shows the rows in a panel or, where nobody could close one, prints them under this code.
pub async fn show(ui: &Ui, code: &str, question: Question) {
    if ui.attended {
        return ui.show(question).await;
    }
    let widest = question.rows.iter().map(|row| row.label.width()).max().unwrap_or(0);
    let mut lines = Vec::new();
    for Row { label, hint, .. } in &question.rows {
        let padding = " ".repeat(widest - label.width());
        lines.push(format!("{label}{padding}  {}", text::clip(hint, PRINTED_HINT)));
    }
    ui.notify(code, lines.join("\n"));
}

/// Marks the row of the present value, and starts on it.
fn marking(mut question: Question, present: Option<usize>) -> Question {
    let Some(at) = present else { return question };
    let hint = &mut question.rows[at].hint;
    *hint = if hint.is_empty() {
        t!("model.in_use")
    } else {
        format!("{} · {hint}", t!("model.in_use"))
    };
    question.highlighting(at)
}

/// The place of the row that the user picks.
pub async fn pick(ui: &Ui, question: Question, present: Option<usize>) -> Option<usize> {
    let count = question.rows.len();
    let chosen = ui.pick(marking(question, present), t!("choice.use")).await?;
    chosen.rows.first().copied().filter(|at| *at < count)
}
