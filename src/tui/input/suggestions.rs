//! Keeping the popup in step with what is typed, and the keys that work it.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::slash::own_commands;
use crate::protocol::Command;
use crate::tui::app::App;
use crate::tui::direction::Direction;
use crate::tui::popup::{Mention, Popup, trigger};

impl App {
    pub(super) fn update_suggestions(&mut self) {
        let typed = trigger(self.composer.before_caret()).unwrap_or_default().to_owned();
        if typed == self.popup.typed {
            return;
        }
        if typed.starts_with('/') {
            self.popup = Popup::commands(&typed, self.commands.iter().chain(&own_commands()));
            return;
        }
        // Old suggestions must not be taken for the new text's.
        self.popup.close();
        if typed.starts_with('@') {
            self.send(Command::Complete(Mention::parse(&typed).path.to_owned()));
        }
        self.popup.typed = typed;
    }

    /// Returns whether the key is used up.
    pub(super) fn popup_key(&mut self, key: KeyEvent) -> bool {
        let Some(chosen) = self.popup.chosen().map(str::to_owned) else { return false };
        match (key.code, key.modifiers) {
            (KeyCode::Up, KeyModifiers::NONE) => self.popup.advance(Direction::Back),
            (KeyCode::Down, KeyModifiers::NONE) => self.popup.advance(Direction::Forward),
            (KeyCode::Esc, _) => self.popup.close(),
            (KeyCode::Tab, KeyModifiers::NONE) => self.complete(&chosen),
            (KeyCode::Enter, KeyModifiers::NONE) if chosen != self.popup.typed => {
                self.complete(&chosen);
                // The same press goes on to send a command, but not a prompt that names a file.
                return chosen.starts_with('@');
            }
            _ => return false,
        }
        true
    }

    fn complete(&mut self, chosen: &str) {
        self.composer.replace_before_caret(self.popup.typed.len(), &format!("{chosen} "));
    }
}
