//! A dialog as a permission request, the only kind of question that every editor can show.

use std::path::Path;

use serde_json::{Value, json};

use super::updates;
use crate::protocol::{Answer, Detail, ENTER, Needs, Question};
use crate::text::{self, t};

const MOST_ROWS: usize = 20;

pub struct Offer {
    pub label: String,
    pub kind: &'static str,
    pub answer: Answer,
}

/// Empty for a dialog that needs typing or browsing, which is then only shown.
pub fn options(question: &Question) -> Vec<Offer> {
    let rows = question.rows.iter().enumerate();
    if !question.rows.is_empty() && !question.has_ticks() {
        let picks = question.choices.first().is_some_and(|choice| choice.key == ENTER)
            && question
                .choices
                .iter()
                .all(|choice| choice.key != 'r' || choice.needs != Needs::Nothing);
        let row = |(at, row): (usize, &crate::protocol::Row)| Offer {
            label: row.label.clone(),
            kind: "allow_once",
            answer: Answer { rows: vec![at], ..Answer::key(ENTER) },
        };
        let cancel =
            Offer { label: t!("choice.cancel"), kind: "reject_once", answer: Answer::default() };
        return rows.take(MOST_ROWS).map(row).chain([cancel]).filter(|_| picks).collect();
    }
    let ticked: Vec<usize> =
        rows.filter(|(_, row)| row.ticked == Some(true)).map(|(at, _)| at).collect();
    let usable = question
        .choices
        .iter()
        .filter(|choice| choice.needs == Needs::Nothing || choice.key == 'n');
    let offer = |choice: &crate::protocol::Choice| Offer {
        label: if choice.needs == Needs::Nothing { choice.label.clone() } else { t!("acp.reject") },
        kind: match choice.key {
            'n' => "reject_once",
            'a' | 'p' => "allow_always",
            _ => "allow_once",
        },
        answer: Answer { rows: ticked.clone(), ..Answer::key(choice.key) },
    };
    usable.map(offer).collect()
}

pub fn tool_call(question: &Question, workspace: &Path) -> Value {
    let mut title = question.title.clone();
    let content = question.details.iter().flat_map(|detail| match detail {
        Detail::Diff(diff) => updates::diffs(diff, workspace),
        Detail::Text(text) | Detail::Warning(text) | Detail::Command(text) => {
            vec![updates::output(text)]
        }
        Detail::Chart(_) => Vec::new(),
    });
    // Some editors show nothing but the title.
    if let Some(Detail::Command(command)) =
        question.details.iter().find(|detail| matches!(detail, Detail::Command(_)))
    {
        title += &format!(" {}", text::one_line(command, 200));
    }
    let id = question.calls.first().cloned().unwrap_or_else(|| format!("question-{}", question.id));
    json!({"toolCallId": id, "title": title, "content": Vec::from_iter(content)})
}

pub fn as_markdown(question: &Question) -> String {
    let details = question.details.iter().map(|detail| match detail {
        Detail::Text(text) | Detail::Warning(text) | Detail::Command(text) => {
            updates::escaped(text)
        }
        Detail::Diff(diff) => text::fenced("diff", &format!("{}\n{}", diff.path, diff.hunks)),
        Detail::Chart(_) => String::new(),
    });
    let rows =
        question.rows.iter().map(|row| updates::escaped(&format!("{}  {}", row.label, row.hint)));
    [updates::escaped(&question.title)]
        .into_iter()
        .chain(details)
        .chain(rows)
        .collect::<Vec<_>>()
        .join("\n")
}
