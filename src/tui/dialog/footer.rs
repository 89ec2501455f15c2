//! The last rows of a dialog: the keys that answer it, or the line being typed.

use std::time::Instant;

use super::state::Dialog;
use crate::protocol::{ENTER, Letters, Needs};
use crate::text::t;
use crate::tui::composer::Composer;
use crate::tui::render::{ACCENT, BOLD, DIM, Line, PLAIN, Row, pack, wrap};

const HINT_GAP: &str = "   ";

/// The rows that a dialog shows however little room it has.
pub struct Footer {
    pub rows: Vec<Row>,
    /// Where the caret is in the first row, if text can be typed.
    pub caret_column: Option<usize>,
}

impl Footer {
    pub fn of(dialog: &mut Dialog, width: usize, now: Instant) -> Self {
        if !dialog.is_armed(now) {
            let rows = vec![Line::of(DIM, &t!("dialog.waiting")).into()];
            return Self { rows, caret_column: None };
        }
        if let Some(typing) = &mut dialog.typing
            && let Needs::Line { prompt, masked } = &typing.choice.needs
        {
            return Self::input(prompt, *masked, &mut typing.line, width);
        }
        Self::choices(dialog, width)
    }

    fn input(prompt: &str, masked: bool, typed: &mut Composer, width: usize) -> Self {
        let label = Line::of(ACCENT, &t!("dialog.field", name = prompt)).clipped(width / 2);
        let layout = typed.layout(width.saturating_sub(label.width() + 1));
        let row = layout.current_row();
        let text = if masked { "•".repeat(row.chars().count()) } else { row.to_owned() };
        let caret_column = Some(label.width() + layout.caret_column);
        let help = Line::of(DIM, &t!("dialog.send_or_back"));
        Self { rows: vec![label.and(PLAIN, &text).into(), help.into()], caret_column }
    }

    fn choices(dialog: &Dialog, width: usize) -> Self {
        let mut rows = Vec::new();
        let mut caret_column = None;
        if dialog.has_filter() {
            let is_answer = dialog.question.letters == Letters::Answer;
            let name = if is_answer { t!("ask.prompt") } else { t!("dialog.filter") };
            let label = Line::of(DIM, &t!("dialog.field", name = name));
            let filter = label.and(PLAIN, dialog.list.filter());
            caret_column = Some(filter.width());
            rows.extend(wrap(Line::default(), &filter, width));
        }
        for line in pack(key_hints(dialog), &Line::of(PLAIN, HINT_GAP), width) {
            rows.extend(wrap(Line::default(), &line, width));
        }
        Self { rows, caret_column }
    }
}

fn key_hints(dialog: &Dialog) -> Vec<Line> {
    let mut hints = Vec::new();
    if dialog.is_review() {
        hints.push(key_hint("← →", &t!("diff.files")));
        hints.push(key_hint("p n", &t!("diff.hunks")));
    }
    for choice in &dialog.question.choices {
        if choice.is_extra != dialog.shows_extra_choices {
            continue;
        }
        let key = match choice.key {
            ENTER => "Enter".to_owned(),
            letter if dialog.has_filter() => format!("^{}", letter.to_ascii_uppercase()),
            letter => letter.to_string(),
        };
        hints.push(key_hint(&key, &choice.label));
    }
    if dialog.hides_choices() {
        hints.push(key_hint("?", &t!("dialog.more")));
    } else if dialog.shows_extra_choices {
        hints.push(key_hint("?", &t!("dialog.back")));
    }
    if dialog.question.has_ticks() {
        hints.push(key_hint(&t!("dialog.space"), &t!("dialog.tick")));
    }
    if dialog.question.expected {
        hints.push(key_hint("Esc", &t!("dialog.close")));
    }
    hints
}

fn key_hint(key: &str, label: &str) -> Line {
    Line::of(ACCENT.patch(BOLD), key).and(PLAIN, &format!(" {label}"))
}
