//! What the commands' lists have in common.

use crate::protocol::Question;
use crate::text::t;
use crate::ui::{Ui, printed_rows};

/// Shows the rows in a panel or, where nobody could close one, prints them under this code.
pub async fn show(ui: &Ui, code: &str, question: Question) {
    if ui.attended {
        return ui.show(question).await;
    }
    ui.notify(code, printed_rows(&question.rows));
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
