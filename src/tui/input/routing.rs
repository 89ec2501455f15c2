//! Who gets a key or a paste. Above all, what is typed for the composer never answers a dialog.

use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::layouts::as_latin;
use crate::protocol::{Answer, MAX_INPUT_BYTES};
use crate::text::t;
use crate::tui::app::{App, Effect, HeldKey, KeyPress};
use crate::tui::dialog::Reaction;

const DOUBLE_PRESS: Duration = Duration::from_millis(1000);
/// Within a word, the next letter comes sooner than this.
const NEXT_LETTER: Duration = Duration::from_millis(350);

impl App {
    pub fn input(&mut self, event: Event, now: Instant) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.key(as_latin(key), now),
            Event::Paste(text) => self.paste(&text, now),
            Event::Mouse(mouse) => self.mouse(mouse),
            _ => {}
        }
        self.update_suggestions();
    }

    /// Lets time pass. A held letter that no other has followed was an answer.
    pub fn tick(&mut self, now: Instant) {
        if let Some(held) = self.held_key.take_if(|held| held.until <= now) {
            self.dialog_key(held.key);
        }
    }

    fn paste(&mut self, text: &str, now: Instant) {
        if text.len() > MAX_INPUT_BYTES {
            self.transcript.error(t!("prompt.too_large"));
            return;
        }
        if let Some(dialog) = &mut self.dialog
            && dialog.is_armed(now)
            && dialog.paste(text)
        {
            return;
        }
        match &mut self.search {
            Some(search) => search.query.insert(text.trim()),
            None => self.paste_into_draft(text),
        }
    }

    fn key(&mut self, key: KeyEvent, now: Instant) {
        self.flash = None;
        if self.global_key(key) {
            return;
        }
        // The key after a held letter says what that letter was.
        if let Some(held) = self.held_key.take() {
            match key.code {
                KeyCode::Enter => {
                    self.dialog_key(held.key);
                    return;
                }
                KeyCode::Backspace => return,
                _ => self.typed_key(held.key, now),
            }
        }
        if let Some(dialog) = &self.dialog
            && dialog.is_armed(now)
        {
            if dialog.is_decided_by(key) {
                self.hold(key, now);
                return;
            }
            if self.dialog_key(key) {
                return;
            }
        }
        self.typed_key(key, now);
    }

    /// Handles the keys that work whatever is open. Returns whether this was one.
    fn global_key(&mut self, key: KeyEvent) -> bool {
        let was_showing_keys = std::mem::take(&mut self.shows_keys);
        match (key.code, key.modifiers) {
            (KeyCode::Char('z'), KeyModifiers::CONTROL) => self.effects.push(Effect::Suspend),
            (KeyCode::Char('l'), KeyModifiers::CONTROL) => self.effects.push(Effect::Repaint),
            (KeyCode::Esc | KeyCode::Char('?'), _) if was_showing_keys => {}
            _ => return false,
        }
        true
    }

    fn hold(&mut self, key: KeyEvent, now: Instant) {
        let wait = if self.composer.is_empty() { NEXT_LETTER } else { 2 * NEXT_LETTER };
        self.held_key = Some(HeldKey { key, until: now + wait });
    }

    /// Returns whether the dialog took the key. One that the user opened takes them all.
    fn dialog_key(&mut self, key: KeyEvent) -> bool {
        let Some(dialog) = &mut self.dialog else { return false };
        if dialog.review_key(key) {
            return true;
        }
        match dialog.key(key) {
            Reaction::Unused => return dialog.question.expected || key.code == KeyCode::Enter,
            Reaction::Used => {}
            Reaction::Answer(answer) => self.answer(answer),
            Reaction::Edit { answer, text, file_name } => {
                self.answer_in_editor = Some(Answer { text: text.clone(), ..answer });
                self.effects.push(Effect::Edit { text, file_name });
            }
        }
        true
    }

    /// Handles a key that is not for a dialog. An open one waits for the typing to pause.
    fn typed_key(&mut self, key: KeyEvent, now: Instant) {
        let previous = self.last_key.replace(KeyPress { key, at: now });
        let repeated = previous.is_some_and(|last| last.key == key && now < last.at + DOUBLE_PRESS);
        if self.search.is_some() {
            self.search_key(key);
        } else if !self.popup_key(key) && !self.scroll_key(key) {
            self.prompt_key(key, repeated);
        }
        let pause = self.typing_pause();
        if let Some(dialog) = &mut self.dialog {
            dialog.armed_at = now + pause;
        }
    }
}
