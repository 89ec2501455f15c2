//! Editing a text: its caret, undo, killed text and folded pastes.

use std::ops::Range;

use crossterm::event::KeyEvent;
use unicode_segmentation::UnicodeSegmentation;

use super::bindings::{Action, Motion, action_of};
use super::layout::Layout;
use super::pictures::Pictures;
use crate::text::t;
use crate::tui::direction::Direction::{self, Back, Forward};

/// A paste that is larger than either of these is folded.
const FOLD_LINES: usize = 10;
const FOLD_BYTES: usize = 1500;
const UNDO_STEPS: usize = 200;

/// A field of text with a caret. A large paste or a picture stands in it as a short label.
#[derive(Default)]
pub struct Composer {
    text: String,
    /// A byte offset into `text`.
    caret: usize,
    undo: Vec<Snapshot>,
    /// The last change was a letter. Letters typed in a row are undone together.
    in_word: bool,
    killed: String,
    pastes: Vec<Paste>,
    pictures: Pictures,
    /// The width of the last layout, which Up and Down go by.
    width: usize,
}

struct Snapshot {
    text: String,
    caret: usize,
}

struct Paste {
    label: String,
    text: String,
}

impl Composer {
    /// The text as it is shown, with labels for its pastes.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn before_caret(&self) -> &str {
        &self.text[..self.caret]
    }

    pub fn layout(&mut self, width: usize) -> Layout<'_> {
        self.width = width;
        Layout::new(&self.text, self.caret, width)
    }

    /// The text with its pastes in full.
    pub fn expanded(&self) -> String {
        let mut expanded = String::new();
        let mut rest = self.text.as_str();
        while let Some((at, paste)) = self.first_paste_in(rest) {
            expanded += &rest[..at];
            expanded += &paste.text;
            rest = &rest[at + paste.label.len()..];
        }
        expanded + rest
    }

    fn first_paste_in(&self, text: &str) -> Option<(usize, &Paste)> {
        let found = self.pastes.iter().filter_map(|paste| Some((text.find(&paste.label)?, paste)));
        found.min_by_key(|(at, _)| *at)
    }

    /// Returns whether there was a paste to unfold.
    pub fn unfold(&mut self) -> bool {
        let expanded = self.expanded();
        if expanded == self.text {
            return false;
        }
        self.set(&expanded);
        true
    }

    /// Empties the composer, and returns its text in full. What was killed can still be yanked.
    pub fn take(&mut self) -> String {
        let text = self.expanded();
        let killed = std::mem::take(&mut self.killed);
        let pictures = std::mem::take(&mut self.pictures);
        *self = Self { killed, pictures, width: self.width, ..Self::default() };
        text
    }

    pub fn set(&mut self, text: &str) {
        self.replace(0..self.text.len(), text);
    }

    pub fn insert(&mut self, text: &str) {
        self.replace(self.caret..self.caret, text);
    }

    pub fn replace_before_caret(&mut self, bytes: usize, text: &str) {
        self.replace(self.caret - bytes..self.caret, text);
    }

    pub fn paste(&mut self, pasted: &str) {
        // Terminals send a pasted newline as a carriage return.
        let text = pasted.replace("\r\n", "\n").replace('\r', "\n");
        let lines = text.lines().count();
        if lines <= FOLD_LINES && text.len() <= FOLD_BYTES {
            self.insert(&text);
            return;
        }
        let label = t!("composer.pasted", number = self.pastes.len() + 1, lines = lines);
        self.insert(&label);
        self.pastes.push(Paste { label, text });
    }

    pub fn attach(&mut self, name: &str, picture: &[u8]) {
        let label = self.pictures.add(name, picture, &self.text);
        self.insert(&format!("{label} "));
    }

    /// The pictures that this text has labels for, in Base64.
    pub fn pictures_in(&self, text: &str) -> Vec<String> {
        self.pictures.named_in(text)
    }

    /// Returns whether the key meant anything here.
    pub fn key(&mut self, key: KeyEvent) -> bool {
        let Some(action) = action_of(key) else {
            self.in_word = false;
            return false;
        };
        match action {
            Action::Insert(letter) => self.insert(letter.encode_utf8(&mut [0; 4])),
            Action::Move(motion) => self.move_to(self.target(motion)),
            Action::MoveRow(direction) => {
                let target = Layout::new(&self.text, self.caret, self.width).neighbour(direction);
                self.move_to(target.unwrap_or(self.caret));
                return target.is_some();
            }
            Action::Delete(motion) => self.replace(self.span(motion), ""),
            Action::Kill(motion) => self.kill(self.span(motion)),
            Action::Yank => self.insert(&self.killed.clone()),
            Action::Undo => self.undo(),
        }
        true
    }

    fn move_to(&mut self, caret: usize) {
        self.caret = caret;
        self.in_word = false;
    }

    /// Every change comes through here, and so can be undone.
    fn replace(&mut self, range: Range<usize>, text: &str) {
        let is_letter = range.is_empty() && text.chars().count() == 1 && !text.trim().is_empty();
        if !(self.in_word && is_letter) {
            self.undo.drain(..self.undo.len().saturating_sub(UNDO_STEPS));
            self.undo.push(Snapshot { text: self.text.clone(), caret: self.caret });
        }
        self.in_word = is_letter;
        self.caret = range.start + text.len();
        self.text.replace_range(range, text);
    }

    fn kill(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.killed = self.text[range.clone()].to_owned();
            self.replace(range, "");
        }
    }

    fn undo(&mut self) {
        if let Some(snapshot) = self.undo.pop() {
            self.text = snapshot.text;
            self.caret = snapshot.caret;
        }
        self.in_word = false;
    }

    /// The text that a motion passes over.
    fn span(&self, motion: Motion) -> Range<usize> {
        let target = self.target(motion);
        self.caret.min(target)..self.caret.max(target)
    }

    fn target(&self, motion: Motion) -> usize {
        match motion {
            Motion::Step(direction) => self.step(direction),
            Motion::Word(direction) => self.word_edge(direction, char::is_alphanumeric),
            Motion::SpacedWord(direction) => self.word_edge(direction, |c| !c.is_whitespace()),
            Motion::LineEdge(direction) => self.line_edge(direction),
            Motion::RestOfLine(Back) => self.line_edge(Back).min(self.step(Back)),
            Motion::RestOfLine(Forward) => self.line_edge(Forward).max(self.step(Forward)),
        }
    }

    fn step(&self, direction: Direction) -> usize {
        let (before, after) = self.text.split_at(self.caret);
        let of_pastes = self.pastes.iter().map(|paste| paste.label.as_str());
        let mut labels = of_pastes.chain(self.pictures.labels());
        match direction {
            Back => {
                let label = labels.find(|label| before.ends_with(label));
                let passed = label.or(before.graphemes(true).next_back());
                self.caret - passed.map_or(0, str::len)
            }
            Forward => {
                let label = labels.find(|label| after.starts_with(label));
                let passed = label.or(after.graphemes(true).next());
                self.caret + passed.map_or(0, str::len)
            }
        }
    }

    fn word_edge(&self, direction: Direction, in_word: fn(char) -> bool) -> usize {
        let (before, after) = self.text.split_at(self.caret);
        match direction {
            Back => before.trim_end_matches(|c| !in_word(c)).trim_end_matches(in_word).len(),
            Forward => {
                let rest = after.trim_start_matches(|c| !in_word(c)).trim_start_matches(in_word);
                self.text.len() - rest.len()
            }
        }
    }

    fn line_edge(&self, direction: Direction) -> usize {
        let (before, after) = self.text.split_at(self.caret);
        match direction {
            Back => before.rfind('\n').map_or(0, |at| at + 1),
            Forward => self.caret + after.find('\n').unwrap_or(after.len()),
        }
    }
}
