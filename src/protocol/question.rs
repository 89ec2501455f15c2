//! Dialogs. The session describes one as data, and each front end draws it in its own way.
//!
//! A front end learns what a dialog is from its `QuestionKind`, and what a choice does from its
//! `Role`. A choice's key is only what the user presses, and what the `Answer` names it by.

use serde::{Deserialize, Serialize};

use super::file::FileDiff;
use super::id::EntryId;
use crate::text;

/// The key of the choice that Enter makes.
pub const ENTER: char = '\n';

/// One dialog.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Question {
    /// What the answer refers to it by.
    pub id: u64,
    pub kind: QuestionKind,
    pub title: String,
    pub details: Vec<Detail>,
    /// A list to pick one from or, where rows have ticks, to pick several from.
    pub rows: Vec<Row>,
    /// The row that is highlighted at first.
    pub current: usize,
    pub choices: Vec<Choice>,
    /// The tool calls that wait for the answer.
    pub calls: Vec<String>,
    /// The user asked for this dialog, so it may take keys at once.
    pub expected: bool,
    pub letters: Letters,
}

/// What the letters that are typed at a list are for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Letters {
    #[default]
    Search,
    /// They narrow the list, and are an answer of their own if no row is left.
    Answer,
    /// They are the choices' keys, as in a dialog with no list.
    Choose,
}

/// What a dialog is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum QuestionKind {
    /// Whether a call may run.
    Approval,
    /// Whether anything else should go ahead.
    #[default]
    Confirm,
    /// Which of the rows to take.
    Pick,
    /// A line of text.
    Input,
    /// Something to look at. Its choices act on what it shows, and none is needed.
    Panel,
    /// Changed files to look through. Each row is a file, and has the `Detail::Diff` of its rank.
    Review,
}

/// One piece of a dialog's body.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", content = "value", rename_all = "snake_case")]
pub enum Detail {
    Text(String),
    Warning(String),
    Command(String),
    Diff(FileDiff),
    /// The size of each request so far, for a front end that can draw.
    Chart(Vec<StepSize>),
}

/// Why a request did not extend the cached one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Setup,
    Prune,
    Checkpoint,
    Model,
    Idle,
    Provider,
}

/// One request, as a bar of the chart.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StepSize {
    pub id: EntryId,
    pub tokens: u64,
    pub cached: u64,
    pub miss: Option<Cause>,
}

/// One line of a dialog's list.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Row {
    pub label: String,
    pub hint: String,
    /// Shown while the row is highlighted.
    pub preview: String,
    /// `None` for a row that has no tick box.
    pub ticked: Option<bool>,
}

/// One way to answer a dialog.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Choice {
    /// No other choice of the dialog has the same.
    pub key: char,
    pub role: Role,
    pub label: String,
    pub needs: Needs,
    /// It is shown only when the user asks for more choices.
    pub is_extra: bool,
}

/// What a choice does, as far as a front end has to know.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Goes ahead, this once.
    Accept,
    /// Goes ahead, and lets the like go ahead unasked from now on.
    AcceptAlways,
    Reject,
    /// Neither goes ahead nor declines: it edits, deletes, or leads to another dialog.
    Other,
}

/// What the user supplies along with a choice.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Needs {
    Nothing,
    Line {
        prompt: String,
        masked: bool,
    },
    /// This text, changed in an editor.
    Editor {
        text: String,
        file_name: String,
    },
}

/// What a front end sends back. The default is a dismissal.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Answer {
    /// The key of the choice that was made.
    pub key: Option<char>,
    /// The highlighted row, or the ticked ones.
    pub rows: Vec<usize>,
    pub text: String,
}

impl Question {
    pub fn new(title: String) -> Self {
        Self { title, ..Self::default() }
    }

    /// A dialog that a command of the user's opens.
    pub fn expected(title: String) -> Self {
        Self { expected: true, ..Self::new(title) }
    }

    pub fn detail(mut self, detail: Detail) -> Self {
        self.details.push(detail);
        self
    }

    pub fn rows(mut self, rows: impl IntoIterator<Item = Row>) -> Self {
        self.rows.extend(rows);
        self
    }

    /// Starts on this row, if there is one. A list that is shown again keeps its place this way.
    pub fn highlighting(mut self, row: usize) -> Self {
        if row < self.rows.len() {
            self.current = row;
        }
        self
    }

    /// The first choice that has this role.
    pub fn choice_to(&self, role: Role) -> Option<&Choice> {
        self.choices.iter().find(|choice| choice.role == role)
    }

    pub fn diffs(&self) -> impl Iterator<Item = &FileDiff> {
        self.details.iter().filter_map(|detail| match detail {
            Detail::Diff(diff) => Some(diff),
            Detail::Text(_) | Detail::Warning(_) | Detail::Command(_) | Detail::Chart(_) => None,
        })
    }

    pub fn has_ticks(&self) -> bool {
        self.rows.iter().any(|row| row.ticked.is_some())
    }

    /// Spells out hidden characters, since what is approved must look as it is.
    pub fn visible(mut self) -> Self {
        for detail in &mut self.details {
            if let Detail::Diff(diff) = detail {
                *diff = diff.visible();
            }
        }
        for shown in self.shown_texts() {
            *shown = text::visible(shown).into();
        }
        self
    }

    /// The texts that are only shown, and so can be masked. Text to edit is not among them.
    pub fn shown_texts(&mut self) -> Vec<&mut String> {
        let mut texts = vec![&mut self.title];
        for detail in &mut self.details {
            match detail {
                Detail::Text(text) | Detail::Warning(text) | Detail::Command(text) => {
                    texts.push(text);
                }
                Detail::Diff(diff) => texts.push(&mut diff.hunks),
                Detail::Chart(_) => {}
            }
        }
        for row in &mut self.rows {
            texts.extend([&mut row.label, &mut row.hint, &mut row.preview]);
        }
        for choice in &mut self.choices {
            texts.push(&mut choice.label);
        }
        texts
    }
}

impl Row {
    pub fn new(label: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { label: label.into(), hint: hint.into(), ..Self::default() }
    }
}

impl Choice {
    pub fn new(key: char, role: Role, label: String) -> Self {
        Self { key, role, label, needs: Needs::Nothing, is_extra: false }
    }

    pub fn needing(self, needs: Needs) -> Self {
        Self { needs, ..self }
    }

    /// The user also types a line, after this prompt.
    pub fn with_line(self, prompt: String) -> Self {
        self.needing(Needs::Line { prompt, masked: false })
    }
}

impl Answer {
    pub fn key(key: char) -> Self {
        Self { key: Some(key), ..Self::default() }
    }
}
