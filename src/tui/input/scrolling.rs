//! Moving through the transcript with keys, and all that the mouse does.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use crate::tui::app::{App, Loading};
use crate::tui::direction::Direction;

const WHEEL_ROWS: isize = 3;

impl App {
    /// Returns whether the key is one that scrolls.
    pub(super) fn scroll_key(&mut self, key: KeyEvent) -> bool {
        match (key.code, key.modifiers) {
            (KeyCode::PageUp, _) => self.scroll(-self.viewport.page()),
            (KeyCode::PageDown, _) => self.scroll(self.viewport.page()),
            (KeyCode::Up, KeyModifiers::SHIFT | KeyModifiers::CONTROL) => self.scroll(-1),
            (KeyCode::Down, KeyModifiers::SHIFT | KeyModifiers::CONTROL) => self.scroll(1),
            (KeyCode::Up, KeyModifiers::ALT) => self.open_step(Direction::Back),
            (KeyCode::Down, KeyModifiers::ALT) => self.open_step(Direction::Forward),
            (KeyCode::Home, KeyModifiers::CONTROL) => {
                self.viewport.scroll_to_start();
                self.load_older(Loading::OnePage);
            }
            (KeyCode::End, KeyModifiers::CONTROL) => self.viewport.follow(),
            _ => return false,
        }
        true
    }

    pub(super) fn mouse(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        match mouse.kind {
            MouseEventKind::ScrollUp => self.wheel(at, -WHEEL_ROWS),
            MouseEventKind::ScrollDown => self.wheel(at, WHEEL_ROWS),
            MouseEventKind::Down(MouseButton::Left) => self.viewport.press(at),
            MouseEventKind::Drag(MouseButton::Left) => self.viewport.drag(&mut self.transcript, at),
            MouseEventKind::Up(MouseButton::Left) => {
                if let Some(text) = self.viewport.release(&mut self.transcript) {
                    self.copy(text);
                }
            }
            _ => {}
        }
    }

    fn open_step(&mut self, direction: Direction) {
        self.viewport.open_step(&mut self.transcript, direction);
        if self.viewport.is_near_start() {
            self.load_older(Loading::OnePage);
        }
    }

    /// Scrolls what is under the mouse.
    fn wheel(&mut self, at: Position, by: isize) {
        match &mut self.dialog {
            Some(dialog) if at.y >= self.viewport.bottom() => dialog.details.scroll(by),
            _ => self.scroll(by),
        }
    }

    fn scroll(&mut self, by: isize) {
        self.viewport.scroll(&mut self.transcript, by);
        if by < 0 && self.viewport.is_near_start() {
            self.load_older(Loading::OnePage);
        }
    }
}
