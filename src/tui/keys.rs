//! What keys, pastes and the mouse do.

use std::time::{Duration, Instant};

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;

use super::app::{App, Effect};
use super::dialog::Reaction;
use super::popup::{self, Popup};
use crate::protocol::{Answer, Command, MAX_INPUT_BYTES, SlashCommand, is_farewell};
use crate::text::t;

const DOUBLE_PRESS: Duration = Duration::from_millis(1000);
/// Within a word, the next letter comes sooner than this.
const NEXT_LETTER: Duration = Duration::from_millis(350);
const WHEEL_ROWS: isize = 3;
/// Commands that only make sense in a terminal.
const OWN_COMMANDS: [&str; 4] = ["copy", "search", "mouse", "quit"];

const NONE: KeyModifiers = KeyModifiers::NONE;
const CONTROL: KeyModifiers = KeyModifiers::CONTROL;

impl App {
    pub fn input(&mut self, event: Event, now: Instant) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.key(key, now),
            Event::Paste(text) if text.len() > MAX_INPUT_BYTES => {
                self.transcript.error(t!("prompt.too_large"))
            }
            Event::Paste(text) => {
                let taken = self
                    .dialog
                    .as_mut()
                    .is_some_and(|dialog| now >= dialog.armed_at && dialog.paste(&text));
                match &mut self.search {
                    _ if taken => {}
                    Some(search) => search.query.insert(text.trim()),
                    None => self.composer.paste(&text),
                }
            }
            Event::Mouse(mouse) => self.mouse(mouse),
            _ => {}
        }
        self.suggest();
    }

    fn key(&mut self, key: KeyEvent, now: Instant) {
        self.flash = None;
        let was_showing_keys = std::mem::take(&mut self.shows_keys);
        match (key.code, key.modifiers) {
            (KeyCode::Char('z'), CONTROL) => return self.effects.push(Effect::Suspend),
            (KeyCode::Char('l'), CONTROL) => return self.effects.push(Effect::Repaint),
            (KeyCode::Esc | KeyCode::Char('?'), _) if was_showing_keys => return,
            _ => {}
        }
        if let Some((held, _)) = self.held.take() {
            match key.code {
                KeyCode::Enter => {
                    self.dialog_key(held);
                    return;
                }
                KeyCode::Backspace => return,
                _ => self.typed(held, now),
            }
        }
        match self
            .dialog
            .as_ref()
            .filter(|dialog| now >= dialog.armed_at)
            .map(|dialog| dialog.is_decided_by(key))
        {
            Some(true) => {
                self.held = Some((
                    key,
                    now + if self.composer.text().is_empty() {
                        NEXT_LETTER
                    } else {
                        2 * NEXT_LETTER
                    },
                ))
            }
            Some(false) if self.dialog_key(key) => {}
            _ => self.typed(key, now),
        }
    }

    /// No further letter has followed the one that was held, so it was an answer.
    pub fn tick(&mut self, now: Instant) {
        if let Some((key, _)) = self.held.take_if(|(_, until)| *until <= now) {
            self.dialog_key(key);
        }
    }

    /// Returns whether the dialog took the key.
    fn dialog_key(&mut self, key: KeyEvent) -> bool {
        let Some(dialog) = &mut self.dialog else { return false };
        match dialog.key(key) {
            Reaction::Unused => return dialog.question.expected || key.code == KeyCode::Enter,
            Reaction::Used => {}
            Reaction::Answer(answer) => self.answer(answer),
            Reaction::Edit(answer, text, file_name) => {
                self.editing = Some(Answer { text: text.clone(), ..answer });
                self.effects.push(Effect::Edit { text, file_name });
            }
        }
        true
    }

    fn typed(&mut self, key: KeyEvent, now: Instant) {
        let repeated = self
            .last_key
            .replace((key, now))
            .is_some_and(|(last, at)| last == key && now < at + DOUBLE_PRESS);
        if self.search.is_some() {
            self.search_key(key);
        } else if !self.popup_key(key) && !self.scroll_key(key) {
            self.composer_key(key, repeated);
        }
        let pause = self.typing_pause();
        self.dialog.iter_mut().for_each(|dialog| dialog.armed_at = now + pause);
    }

    fn composer_key(&mut self, key: KeyEvent, repeated: bool) {
        let (empty, busy) = (self.composer.text().is_empty(), self.work.is_some());
        match (key.code, key.modifiers) {
            (KeyCode::Enter, NONE) if self.composer.before_caret().ends_with('\\') => {
                self.composer.replace_before_caret(1, "\n")
            }
            (KeyCode::Enter, NONE) if !self.status.multi_mode || self.is_command() => {
                self.submit(Command::Submit)
            }
            (KeyCode::Enter, KeyModifiers::ALT | CONTROL) | (KeyCode::Char('d'), CONTROL)
                if self.status.multi_mode && !empty =>
            {
                self.submit(Command::Submit)
            }
            (KeyCode::Enter, _) | (KeyCode::Char('j'), CONTROL) => self.composer.insert("\n"),
            (KeyCode::Tab, NONE) if busy => self.submit(Command::Queue),
            (KeyCode::BackTab, _) => self.send(Command::Submit("/mode next".to_owned().into())),
            (KeyCode::Esc, _) if busy => self.interrupt(),
            (KeyCode::Esc, _) if !self.viewport.is_following() => self.viewport.follow(),
            // Two quick presses can arrive as one, with Alt.
            (KeyCode::Esc, modifiers) if empty && (repeated || modifiers != NONE) => {
                self.send(Command::Submit("/rewind".to_owned().into()))
            }
            (KeyCode::Char('c'), CONTROL) if repeated && empty => {
                self.effects.push(Effect::Quit(None))
            }
            (KeyCode::Char('c'), CONTROL) => {
                if busy {
                    self.send(Command::Interrupt)
                } else {
                    self.keep_draft()
                }
                self.flash = Some(t!("keys.again_to_quit"));
            }
            (KeyCode::Char('d'), CONTROL) if empty => self.effects.push(Effect::Quit(None)),
            (KeyCode::Char('g'), CONTROL) => self.effects.push(Effect::Edit {
                text: self.composer.expanded(),
                file_name: "prompt.md".to_owned(),
            }),
            (KeyCode::Char('o'), CONTROL) if self.composer.unfold() => {}
            (KeyCode::Char('o'), CONTROL) => {
                self.transcript.unfold_all(!self.transcript.is_unfolded())
            }
            (KeyCode::Char('r'), CONTROL) => self.start_search(true, ""),
            (KeyCode::Char('s'), CONTROL) => self.start_search(false, ""),
            (KeyCode::Char('?'), _) if empty => self.shows_keys = true,
            _ if self.composer.key(key) => {}
            (KeyCode::Up, _) if !self.status.waiting.is_empty() => self.send(Command::Withdraw),
            (KeyCode::Up, _) | (KeyCode::Char('p'), CONTROL) => self.recall(true),
            (KeyCode::Down, _) | (KeyCode::Char('n'), CONTROL) => self.recall(false),
            _ => {}
        }
    }

    fn interrupt(&mut self) {
        // A second press is impatience, not a request to rewind.
        self.last_key = self.last_key.map(|(_, at)| (KeyCode::Null.into(), at));
        self.send(Command::Interrupt);
    }

    fn is_command(&self) -> bool {
        let text = self.composer.text();
        is_farewell(text) || (text.starts_with('/') && !text.contains('\n'))
    }

    fn recall(&mut self, back: bool) {
        if let Some(text) = self.history.step(back, &self.composer.expanded()) {
            self.set_draft(&text);
        }
    }

    fn submit(&mut self, command: fn(crate::protocol::Input) -> Command) {
        if self.composer.text().trim().is_empty() {
            return;
        }
        if self.composer.expanded().len() > MAX_INPUT_BYTES {
            return self.transcript.error(t!("prompt.too_large"));
        }
        let text = self.composer.take();
        if is_farewell(&text) {
            return self.effects.push(Effect::Quit(None));
        }
        self.history.add(&text);
        self.viewport.follow();
        match text.trim_end().split_once(' ').unwrap_or((text.trim_end(), "")) {
            ("/copy", what) => self.copy(
                if what == "code" {
                    self.transcript.last_code()
                } else {
                    self.transcript.last_answer()
                }
                .map(str::to_owned),
            ),
            ("/search", query) => self.start_search(false, query),
            ("/mouse", _) => {
                self.mouse = !self.mouse;
                self.flash =
                    Some(if self.mouse { t!("keys.mouse_on") } else { t!("keys.mouse_off") });
                self.effects.push(Effect::Mouse(self.mouse));
            }
            _ => self.send(command(text.into())),
        }
    }

    fn copy(&mut self, text: Option<String>) {
        self.flash = Some(text.as_ref().map_or(t!("keys.nothing_to_copy"), |text| {
            t!("keys.copied", count = text.chars().count())
        }));
        self.effects.extend(text.map(Effect::Copy));
    }

    fn suggest(&mut self) {
        let typed = popup::trigger(self.composer.before_caret()).unwrap_or_default().to_owned();
        if typed == self.popup.typed {
            return;
        }
        if typed.starts_with('/') {
            let own = OWN_COMMANDS.map(|name| SlashCommand {
                name: name.to_owned(),
                description: t!(&format!("command.{name}")),
            });
            self.popup = Popup::commands(&typed, self.commands.iter().chain(&own));
            return;
        }
        // Old suggestions must not be taken for the new text's.
        self.popup.close();
        if typed.starts_with('@') {
            self.send(Command::Complete(popup::split_range(&typed).0.to_owned()));
        }
        self.popup.typed = typed;
    }

    fn popup_key(&mut self, key: KeyEvent) -> bool {
        let Some(chosen) = self.popup.chosen().map(str::to_owned) else { return false };
        match (key.code, key.modifiers) {
            (KeyCode::Up | KeyCode::Down, NONE) => self.popup.advance(key.code == KeyCode::Down),
            (KeyCode::Esc, _) => self.popup.close(),
            (KeyCode::Enter, NONE) if chosen == self.popup.typed => return false,
            (KeyCode::Tab | KeyCode::Enter, NONE) => {
                self.composer.replace_before_caret(self.popup.typed.len(), &format!("{chosen} "));
                return key.code == KeyCode::Tab || chosen.starts_with('@');
            }
            _ => return false,
        }
        true
    }

    pub(super) fn scroll_key(&mut self, key: KeyEvent) -> bool {
        match (key.code, key.modifiers) {
            (KeyCode::PageUp, _) => self.scroll(-self.viewport.page()),
            (KeyCode::PageDown, _) => self.scroll(self.viewport.page()),
            (KeyCode::Up, KeyModifiers::SHIFT | CONTROL) => self.scroll(-1),
            (KeyCode::Down, KeyModifiers::SHIFT | CONTROL) => self.scroll(1),
            (KeyCode::Home, CONTROL) => {
                self.viewport.scroll_to_start();
                self.load_older(false);
            }
            (KeyCode::End, CONTROL) => self.viewport.follow(),
            _ => return false,
        }
        true
    }

    fn scroll(&mut self, by: isize) {
        self.viewport.scroll(&mut self.transcript, by);
        if by < 0 && self.viewport.is_near_start() {
            self.load_older(false);
        }
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        match mouse.kind {
            MouseEventKind::ScrollUp | MouseEventKind::ScrollDown => {
                let by =
                    if mouse.kind == MouseEventKind::ScrollUp { -WHEEL_ROWS } else { WHEEL_ROWS };
                match &mut self.dialog {
                    Some(dialog) if at.y >= self.viewport.bottom() => dialog.scroll(by),
                    _ => self.scroll(by),
                }
            }
            MouseEventKind::Down(MouseButton::Left) => self.viewport.press(at),
            MouseEventKind::Drag(MouseButton::Left) => self.viewport.drag(&mut self.transcript, at),
            MouseEventKind::Up(MouseButton::Left) => {
                if let Some(text) = self.viewport.release(&mut self.transcript) {
                    self.copy(Some(text));
                }
            }
            _ => {}
        }
    }
}
