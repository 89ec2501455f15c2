//! The keys of the prompt: sending, stopping, quitting and recalling. The composer has the rest.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::protocol::{Command, Input, MAX_INPUT_BYTES, is_farewell};
use crate::text::t;
use crate::tui::app::{App, Effect, SearchScope};
use crate::tui::direction::Direction;

const NONE: KeyModifiers = KeyModifiers::NONE;
const CONTROL: KeyModifiers = KeyModifiers::CONTROL;
const ALT: KeyModifiers = KeyModifiers::ALT;

impl App {
    /// `repeated` says that the same key came just before.
    pub(super) fn prompt_key(&mut self, key: KeyEvent, repeated: bool) {
        let empty = self.composer.is_empty();
        let busy = self.work.is_some();
        let multi_line = self.status.multi_mode;
        match (key.code, key.modifiers) {
            (KeyCode::Enter, NONE) if self.composer.before_caret().ends_with('\\') => {
                self.composer.replace_before_caret(1, "\n");
            }
            (KeyCode::Enter, NONE) if !multi_line || is_command(self.composer.text()) => {
                self.submit(Command::Submit);
            }
            (KeyCode::Enter, ALT | CONTROL) | (KeyCode::Char('d'), CONTROL)
                if multi_line && !empty =>
            {
                self.submit(Command::Submit);
            }
            (KeyCode::Enter, _) | (KeyCode::Char('j'), CONTROL) => self.composer.insert("\n"),
            (KeyCode::Tab, NONE) if busy => self.submit(Command::Queue),
            (KeyCode::BackTab, _) => self.send(Command::CycleMode),
            (KeyCode::Esc, _) if busy => self.interrupt(),
            (KeyCode::Esc, _) if !self.viewport.is_following() || self.viewport.has_open_step() => {
                self.viewport.close_step(&mut self.transcript);
                self.viewport.follow();
            }
            // Two quick presses can arrive as one, with Alt.
            (KeyCode::Esc, modifiers) if empty && (repeated || modifiers != NONE) => {
                self.send_slash_command("/rewind");
            }
            (KeyCode::Char('c'), CONTROL) if repeated && empty => self.quit(),
            (KeyCode::Char('c'), CONTROL) => self.stop_or_clear(),
            (KeyCode::Char('d'), CONTROL) if empty => self.quit(),
            (KeyCode::Char('g'), CONTROL) => self.edit_draft(),
            (KeyCode::Char('o'), CONTROL) => self.unfold(),
            (KeyCode::Char('v'), CONTROL) => self.effects.push(Effect::ReadClipboard),
            (KeyCode::Char('r'), CONTROL) => self.start_search(SearchScope::History, ""),
            (KeyCode::Char('s'), CONTROL) => self.start_search(SearchScope::Transcript, ""),
            (KeyCode::Char('?'), _) if empty => self.shows_keys = true,
            _ => {
                if !self.composer.key(key) {
                    self.recall_key(key);
                }
            }
        }
    }

    /// Handles Up and Down where the caret can go no further.
    fn recall_key(&mut self, key: KeyEvent) {
        match (key.code, key.modifiers) {
            (KeyCode::Up, _) if !self.status.waiting.is_empty() => self.send(Command::Withdraw),
            (KeyCode::Up, _) | (KeyCode::Char('p'), CONTROL) => self.recall(Direction::Back),
            (KeyCode::Down, _) | (KeyCode::Char('n'), CONTROL) => self.recall(Direction::Forward),
            _ => {}
        }
    }

    fn recall(&mut self, direction: Direction) {
        if let Some(text) = self.history.step(direction, &self.composer.expanded()) {
            self.set_draft(&text);
        }
    }

    /// Sends the draft in this command, unless it is for the UI itself.
    fn submit(&mut self, command: fn(Input) -> Command) {
        if self.composer.text().trim().is_empty() {
            return;
        }
        if self.composer.expanded().len() > MAX_INPUT_BYTES {
            self.transcript.error(t!("prompt.too_large"));
            return;
        }
        let text = self.composer.take();
        if is_farewell(&text) {
            self.quit();
            return;
        }
        self.history.add(&self.status.id, &text);
        self.viewport.close_step(&mut self.transcript);
        self.viewport.follow();
        if !self.run_own_command(&text) {
            let images = self.composer.pictures_in(&text);
            self.send(command(Input { images, ..text.into() }));
        }
    }

    fn send_slash_command(&mut self, text: &str) {
        self.send(Command::Submit(text.to_owned().into()));
    }

    fn interrupt(&mut self) {
        // A second press is impatience, not a request to rewind.
        if let Some(last) = &mut self.last_key {
            last.key = KeyCode::Null.into();
        }
        self.send(Command::Interrupt);
    }

    fn stop_or_clear(&mut self) {
        if self.work.is_some() {
            self.send(Command::Interrupt);
        } else {
            self.shelve_draft();
        }
        self.flash = Some(t!("keys.again_to_quit"));
    }

    fn quit(&mut self) {
        self.effects.push(Effect::Quit(None));
    }

    fn edit_draft(&mut self) {
        let text = self.composer.expanded();
        self.effects.push(Effect::Edit { text, file_name: "prompt.md".to_owned() });
    }

    /// Unfolds the draft's pastes if it has any, and else the transcript.
    fn unfold(&mut self) {
        if !self.composer.unfold() {
            self.transcript.toggle_folds();
        }
    }
}

/// Enter sends a command even where it starts a new line in a prompt.
fn is_command(text: &str) -> bool {
    is_farewell(text) || (text.starts_with('/') && !text.contains('\n'))
}
