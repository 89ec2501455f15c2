//! Dialogs. The session describes one as data, and each front end draws it in its own way.

use serde::{Deserialize, Serialize};

use super::FileDiff;
use crate::text;

/// The key of the choice that Enter makes.
pub const ENTER: char = '\n';

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Question {
    pub id: u64,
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
}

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

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StepSize {
    pub id: super::EntryId,
    pub tokens: u64,
    pub cached: u64,
    pub miss: Option<Cause>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Row {
    pub label: String,
    pub hint: String,
    pub preview: String,
    pub ticked: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Choice {
    /// Front ends rely on these: `y` agrees, `n` declines, and `a` and `p` agree for good.
    pub key: char,
    pub label: String,
    pub needs: Needs,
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

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Answer {
    /// `None` if the dialog was dismissed.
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

    /// For a list that is shown again: the highlight stays where it was.
    pub fn after(mut self, earlier: &Answer) -> Self {
        self.current =
            earlier.rows.first().copied().filter(|row| *row < self.rows.len()).unwrap_or(0);
        self
    }

    pub fn choice(self, key: char, label: String) -> Self {
        self.choice_with(key, label, Needs::Nothing)
    }

    pub fn choice_with(mut self, key: char, label: String, needs: Needs) -> Self {
        self.choices.push(Choice { key, label, needs });
        self
    }

    /// What is approved must look as it is, so hidden characters are spelled out.
    pub fn visible(mut self) -> Self {
        let mut texts = vec![&mut self.title];
        for detail in &mut self.details {
            match detail {
                Detail::Text(text) | Detail::Warning(text) | Detail::Command(text) => {
                    texts.push(text)
                }
                Detail::Diff(diff) => *diff = diff.visible(),
                Detail::Chart(_) => {}
            }
        }
        texts.extend(
            self.rows.iter_mut().flat_map(|row| [&mut row.label, &mut row.hint, &mut row.preview]),
        );
        texts.into_iter().for_each(|shown| *shown = text::visible(shown).into());
        self
    }

    pub fn has_ticks(&self) -> bool {
        self.rows.iter().any(|row| row.ticked.is_some())
    }
}

impl Row {
    pub fn new(label: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { label: label.into(), hint: hint.into(), ..Self::default() }
    }
}

impl Needs {
    pub fn line(prompt: String) -> Self {
        Self::Line { prompt, masked: false }
    }
}

impl Answer {
    pub fn key(key: char) -> Self {
        Self { key: Some(key), ..Self::default() }
    }

    /// The highlighted one of the things that the rows stood for.
    pub fn pick<'a, T>(&self, things: &'a [T]) -> Option<&'a T> {
        things.get(*self.key.and(self.rows.first())?)
    }
}
