//! An open dialog, and what keys do to it.

use std::time::Instant;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::details::Details;
use super::list::List;
use crate::protocol::{Answer, Choice, ENTER, Letters, Needs, Question, QuestionKind};
use crate::tui::composer::Composer;

/// How many rows of a list Page Up and Page Down pass.
const LIST_PAGE: isize = 10;

/// A question, and how far the user has got in answering it.
pub struct Dialog {
    pub question: Question,
    /// Until then, keys go to the composer.
    pub armed_at: Instant,
    pub details: Details,
    pub(super) list: List,
    pub(super) typing: Option<Typing>,
    pub(super) shows_extra_choices: bool,
}

/// A choice that waits for its line of text.
pub struct Typing {
    pub choice: Choice,
    pub line: Composer,
}

/// What came of a key.
#[derive(Debug, PartialEq)]
pub enum Reaction {
    /// The key means nothing here.
    Unused,
    Used,
    Answer(Answer),
    /// The answer is complete once this text has been edited.
    Edit {
        answer: Answer,
        text: String,
        file_name: String,
    },
}

impl Dialog {
    pub fn new(question: Question, armed_at: Instant) -> Self {
        let typing = only_input(&question)
            .map(|choice| Typing { choice: choice.clone(), line: Composer::default() });
        let list = List::new(&question);
        Self {
            question,
            armed_at,
            details: Details::default(),
            list,
            typing,
            shows_extra_choices: false,
        }
    }

    pub fn is_armed(&self, now: Instant) -> bool {
        now >= self.armed_at
    }

    /// Whether letters filter a list to pick from, so that choices take Ctrl.
    pub(super) fn has_filter(&self) -> bool {
        if self.question.letters == Letters::Choose || self.is_review() {
            return false;
        }
        !self.question.rows.is_empty() && !self.question.has_ticks()
    }

    pub(super) fn is_review(&self) -> bool {
        self.question.kind == QuestionKind::Review
    }

    pub(super) fn hides_choices(&self) -> bool {
        !self.shows_extra_choices && self.question.choices.iter().any(|choice| choice.is_extra)
    }

    /// Whether this key would settle something that the user did not ask to be shown.
    pub fn is_decided_by(&self, key: KeyEvent) -> bool {
        if self.question.expected || self.typing.is_some() {
            return false;
        }
        let Some(letter) = key.code.as_char() else { return false };
        self.choice_with_key(letter).is_some_and(|choice| !needs_line(choice))
    }

    /// Returns whether there was a place for the text.
    pub fn paste(&mut self, text: &str) -> bool {
        if let Some(typing) = &mut self.typing {
            typing.line.insert(text.replace(['\r', '\n'], " ").trim());
        } else if self.has_filter() {
            self.list.extend_filter(&self.question.rows, text.trim());
        } else {
            return false;
        }
        true
    }

    pub fn key(&mut self, key: KeyEvent) -> Reaction {
        if let Some(typing) = self.typing.take() {
            return self.typing_key(typing, key);
        }
        if let Some(choice) = self.choice_made_by(key) {
            return self.choose(choice.clone());
        }
        if cancels(key) {
            return Reaction::Answer(Answer::default());
        }
        self.browsing_key(key)
    }

    fn typing_key(&mut self, mut typing: Typing, key: KeyEvent) -> Reaction {
        let reaction = if key.code == KeyCode::Enter {
            let text = with_first_letter(&typing.choice, typing.line.take());
            Reaction::Answer(Answer { text, ..self.answer(typing.choice.key) })
        } else if !cancels(key) {
            typing.line.key(key);
            Reaction::Used
        } else if self.question.choices.len() == 1 {
            Reaction::Answer(Answer::default())
        } else {
            // The line is dropped, and the choices are back.
            return Reaction::Used;
        };
        self.typing = Some(typing);
        reaction
    }

    /// Handles the keys that scroll, highlight, tick and filter.
    fn browsing_key(&mut self, key: KeyEvent) -> Reaction {
        let control = key.modifiers.contains(KeyModifiers::CONTROL);
        let has_filter = self.has_filter();
        match key.code {
            KeyCode::Up => self.advance(-1),
            KeyCode::Down => self.advance(1),
            KeyCode::PageUp if has_filter => self.advance(-LIST_PAGE),
            KeyCode::PageDown if has_filter => self.advance(LIST_PAGE),
            KeyCode::PageUp => self.details.scroll(-self.details.page()),
            KeyCode::PageDown => self.details.scroll(self.details.page()),
            KeyCode::Home => self.advance(isize::MIN),
            KeyCode::End => self.advance(isize::MAX),
            KeyCode::Char('?' | '？') if self.hides_choices() => self.shows_extra_choices = true,
            KeyCode::Char('?' | '？') if self.shows_extra_choices => {
                self.shows_extra_choices = false
            }
            KeyCode::Char(' ') if self.question.has_ticks() => self.toggle_tick(),
            KeyCode::Char(letter) if has_filter && !control => {
                self.list.extend_filter(&self.question.rows, &letter.to_string());
            }
            KeyCode::Backspace if has_filter => self.list.shorten_filter(&self.question.rows),
            _ => return Reaction::Unused,
        }
        Reaction::Used
    }

    /// Moves through the list, or through the details where there is none.
    fn advance(&mut self, by: isize) {
        if self.question.rows.is_empty() {
            self.details.scroll(by);
        } else {
            self.list.advance(by);
        }
    }

    fn toggle_tick(&mut self) {
        if let Some(row) = self.list.highlighted()
            && let Some(ticked) = &mut self.question.rows[row].ticked
        {
            *ticked = !*ticked;
        }
    }

    fn choice_made_by(&self, key: KeyEvent) -> Option<&Choice> {
        let control = key.modifiers.contains(KeyModifiers::CONTROL);
        let alt = key.modifiers.contains(KeyModifiers::ALT);
        match key.code {
            KeyCode::Enter => self.choice_with_key(ENTER),
            KeyCode::Char(letter) if control == self.has_filter() && !alt => {
                self.choice_with_key(letter)
            }
            _ => None,
        }
    }

    fn choice_with_key(&self, key: char) -> Option<&Choice> {
        self.question.choices.iter().find(|choice| choice.key == key.to_ascii_lowercase())
    }

    fn choose(&mut self, choice: Choice) -> Reaction {
        match choice.needs {
            Needs::Nothing => Reaction::Answer(self.answer(choice.key)),
            Needs::Editor { text, file_name } => {
                Reaction::Edit { answer: self.answer(choice.key), text, file_name }
            }
            Needs::Line { .. } => {
                self.typing = Some(Typing { choice, line: Composer::default() });
                Reaction::Used
            }
        }
    }

    fn answer(&self, key: char) -> Answer {
        let all = &self.question.rows;
        let rows = if self.question.has_ticks() {
            (0..all.len()).filter(|row| all[*row].ticked == Some(true)).collect()
        } else {
            Vec::from_iter(self.list.highlighted())
        };
        Answer { key: Some(key), rows, text: self.list.filter().to_owned() }
    }
}

fn cancels(key: KeyEvent) -> bool {
    let control = key.modifiers.contains(KeyModifiers::CONTROL);
    key.code == KeyCode::Esc || (control && key.code == KeyCode::Char('c'))
}

fn needs_line(choice: &Choice) -> bool {
    matches!(choice.needs, Needs::Line { .. })
}

/// The choice of a question that asks for nothing but a line of text.
fn only_input(question: &Question) -> Option<&Choice> {
    match question.choices.as_slice() {
        [only] if question.rows.is_empty() && needs_line(only) => Some(only),
        _ => None,
    }
}

/// In "no, use pytest", the key that chose to reject was also the start of the reason.
fn with_first_letter(choice: &Choice, text: String) -> String {
    let whole = format!("{}{text}", choice.key);
    let word = whole.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    if ["no", "not", "nope", "never"].contains(&word) { whole } else { text }
}
