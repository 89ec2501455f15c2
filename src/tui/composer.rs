//! The text being typed: its caret, readline keys, undo and folded pastes.

use std::ops::Range;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use unicode_segmentation::UnicodeSegmentation;

use super::render::cell_width;
use crate::text::t;
use crate::text::visible;

const FOLD_LINES: usize = 10;
const FOLD_BYTES: usize = 1500;
const UNDO_STEPS: usize = 200;

#[derive(Default)]
pub struct Composer {
    text: String,
    caret: usize,
    undo: Vec<(String, usize)>,
    /// Letters typed in a row are undone together.
    in_word: bool,
    killed: String,
    /// Each large paste, under the label that stands for it in the text.
    pastes: Vec<(String, String)>,
    width: usize,
}

impl Composer {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn before_caret(&self) -> &str {
        &self.text[..self.caret]
    }

    /// The text with its pastes in full.
    pub fn expanded(&self) -> String {
        let (mut expanded, mut rest) = (String::new(), self.text.as_str());
        while let Some((at, (label, paste))) =
            self.pastes.iter().filter_map(|paste| Some((rest.find(&paste.0)?, paste))).min()
        {
            expanded.extend([&rest[..at], paste]);
            rest = &rest[at + label.len()..];
        }
        expanded + rest
    }

    /// Returns whether there was a paste to unfold.
    pub fn unfold(&mut self) -> bool {
        let expanded = self.expanded();
        let differs = expanded != self.text;
        if differs {
            self.set(&expanded);
        }
        differs
    }

    pub fn take(&mut self) -> String {
        let text = self.expanded();
        *self =
            Self { killed: std::mem::take(&mut self.killed), width: self.width, ..Self::default() };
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
        let pasted = pasted.replace("\r\n", "\n").replace('\r', "\n");
        let lines = pasted.lines().count();
        if lines <= FOLD_LINES && pasted.len() <= FOLD_BYTES {
            return self.insert(&pasted);
        }
        let label = t!("composer.pasted", number = self.pastes.len() + 1, lines = lines);
        self.insert(&label);
        self.pastes.push((label, pasted));
    }

    fn replace(&mut self, range: Range<usize>, text: &str) {
        let is_letter = range.is_empty() && text.chars().count() == 1 && !text.trim().is_empty();
        if !(std::mem::replace(&mut self.in_word, is_letter) && is_letter) {
            self.undo.drain(..self.undo.len().saturating_sub(UNDO_STEPS));
            self.undo.push((self.text.clone(), self.caret));
        }
        self.caret = range.start + text.len();
        self.text.replace_range(range, text);
    }

    fn kill(&mut self, to: usize) {
        let range = self.caret.min(to)..self.caret.max(to);
        if !range.is_empty() {
            self.killed = self.text[range.clone()].to_owned();
            self.replace(range, "");
        }
    }

    /// Returns whether the key meant anything here.
    pub fn key(&mut self, key: KeyEvent) -> bool {
        use KeyCode::{Backspace, Char, Delete, Down, End, Home, Left, Right, Up};
        let (control, alt) = (
            key.modifiers.contains(KeyModifiers::CONTROL),
            key.modifiers.contains(KeyModifiers::ALT),
        );
        match (key.code, control, alt) {
            (Char(c), false, false) | (Char(c), true, true) => {
                self.insert(c.encode_utf8(&mut [0; 4]))
            }
            (Backspace, false, false) | (Char('h'), true, _) => {
                self.replace(self.step(false)..self.caret, "")
            }
            (Delete, ..) | (Char('d'), true, _) => self.replace(self.caret..self.step(true), ""),
            (Backspace, ..) => self.kill(self.word(false, char::is_alphanumeric)),
            (Char('w'), true, _) => self.kill(self.word(false, |c| !c.is_whitespace())),
            (Char('d'), _, true) => self.kill(self.word(true, char::is_alphanumeric)),
            (Char('u'), true, _) => self.kill(self.line().start.min(self.step(false))),
            (Char('k'), true, _) => self.kill(self.line().end.max(self.step(true))),
            (Char('y'), true, _) => self.insert(&self.killed.clone()),
            // Without extended keys, Ctrl+_ arrives as Ctrl+7.
            (Char('_' | '7' | '/' | '-'), true, _) => {
                (self.text, self.caret) =
                    self.undo.pop().unwrap_or((std::mem::take(&mut self.text), self.caret));
                self.in_word = false;
            }
            (code, ..) => {
                let to = match (code, control, alt) {
                    (Left, false, false) | (Char('b'), true, _) => Some(self.step(false)),
                    (Right, false, false) | (Char('f'), true, _) => Some(self.step(true)),
                    (Left, ..) | (Char('b'), _, true) => {
                        Some(self.word(false, char::is_alphanumeric))
                    }
                    (Right, ..) | (Char('f'), _, true) => {
                        Some(self.word(true, char::is_alphanumeric))
                    }
                    (Home, ..) | (Char('a'), true, _) => Some(self.line().start),
                    (End, ..) | (Char('e'), true, _) => Some(self.line().end),
                    (Up, ..) | (Char('p'), true, _) => self.vertical(-1),
                    (Down, ..) | (Char('n'), true, _) => self.vertical(1),
                    _ => None,
                };
                (self.caret, self.in_word) = (to.unwrap_or(self.caret), false);
                return to.is_some();
            }
        }
        true
    }

    /// One grapheme on, or one whole folded paste.
    fn step(&self, forward: bool) -> usize {
        let (before, after) = self.text.split_at(self.caret);
        let mut labels = self.pastes.iter().map(|(label, _)| label.as_str());
        if forward {
            self.caret
                + labels
                    .find(|label| after.starts_with(label))
                    .or(after.graphemes(true).next())
                    .map_or(0, str::len)
        } else {
            self.caret
                - labels
                    .find(|label| before.ends_with(label))
                    .or(before.graphemes(true).next_back())
                    .map_or(0, str::len)
        }
    }

    fn word(&self, forward: bool, in_word: fn(char) -> bool) -> usize {
        let (before, after) = self.text.split_at(self.caret);
        if forward {
            self.text.len()
                - after.trim_start_matches(|c| !in_word(c)).trim_start_matches(in_word).len()
        } else {
            before.trim_end_matches(|c| !in_word(c)).trim_end_matches(in_word).len()
        }
    }

    fn line(&self) -> Range<usize> {
        let start = self.before_caret().rfind('\n').map_or(0, |at| at + 1);
        start..self.text[self.caret..].find('\n').map_or(self.text.len(), |at| self.caret + at)
    }

    fn vertical(&self, by: isize) -> Option<usize> {
        let rows = self.rows();
        let (row, column) = self.caret_in(&rows);
        let target = rows.get(row.checked_add_signed(by)?)?;
        let stops =
            self.text[target.clone()].grapheme_indices(true).map(|(at, _)| target.start + at);
        Some(
            stops
                .into_iter()
                .find(|at| width(&self.text[target.start..*at]) >= column)
                .unwrap_or(target.end),
        )
    }

    /// The rows at this width, and the caret's row and column among them.
    pub fn layout(&mut self, width: usize) -> (Vec<&str>, (usize, usize)) {
        self.width = width;
        let rows = self.rows();
        (rows.iter().map(|row| &self.text[row.clone()]).collect(), self.caret_in(&rows))
    }

    fn rows(&self) -> Vec<Range<usize>> {
        let (mut rows, mut start, mut used, mut gap) = (Vec::new(), 0, 0, None);
        for (at, grapheme) in self.text.grapheme_indices(true) {
            if grapheme.ends_with('\n') {
                rows.push(start..at);
                (start, used, gap) = (at + grapheme.len(), 0, None);
                continue;
            }
            if used + width(grapheme) > self.width.max(2) && at > start {
                let end = gap.take().unwrap_or(at);
                rows.push(start..end);
                (start, used) = (end, width(&self.text[end..at]));
            }
            used += width(grapheme);
            if grapheme == " " {
                gap = Some(at + 1);
            }
        }
        rows.push(start..self.text.len());
        rows
    }

    fn caret_in(&self, rows: &[Range<usize>]) -> (usize, usize) {
        let row = rows.iter().rposition(|row| row.start <= self.caret).unwrap_or(0);
        (row, width(&self.text[rows[row].start..self.caret]))
    }
}

fn width(text: &str) -> usize {
    visible(text).graphemes(true).map(cell_width).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `^` before a letter is Ctrl, `~` is Alt, and `<` is Backspace. `|` in the result is the caret.
    fn typed(keys: &str) -> String {
        let (mut composer, mut modifiers) =
            (Composer { width: 80, ..Composer::default() }, KeyModifiers::NONE);
        for c in keys.chars() {
            match c {
                '^' => modifiers = KeyModifiers::CONTROL,
                '~' => modifiers = KeyModifiers::ALT,
                _ => {
                    _ = composer.key(KeyEvent::new(
                        if c == '<' { KeyCode::Backspace } else { KeyCode::Char(c) },
                        std::mem::replace(&mut modifiers, KeyModifiers::NONE),
                    ))
                }
            }
        }
        format!("{}|{}", composer.before_caret(), &composer.text[composer.caret..])
    }

    #[test]
    fn readline_keys() {
        for (keys, expected) in [
            ("one two^a^f", "o|ne two"),
            ("one two~b^k^a^y", "two|one "),
            ("a b/c^w", "a |"),
            ("a b/c~<", "a b/|"),
            ("one two^u^_", "one two|"),
            ("one two^_", "one |"),
            ("你好e\u{301}<", "你好|"),
            ("long line\nab^p", "lo|ng line\nab"),
            ("one two^a~d", "| two"),
        ] {
            assert_eq!(typed(keys), expected, "{keys}");
        }
    }

    #[test]
    fn a_large_paste_folds_and_goes_as_one() {
        let mut composer = Composer::default();
        composer.paste(&"x\t$'\r\n".repeat(120));
        assert!(composer.text().len() < 60);
        assert_eq!(composer.expanded(), "x\t$'\n".repeat(120));
        composer.key(KeyCode::Backspace.into());
        assert_eq!(composer.expanded(), "");
    }
}
