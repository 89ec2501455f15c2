//! The readline keys, as what they do.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::tui::direction::Direction::{self, Back, Forward};

/// What a key does to the text.
pub enum Action {
    Insert(char),
    Move(Motion),
    /// Move the caret to the row above or below, if there is one.
    MoveRow(Direction),
    Delete(Motion),
    /// Delete, and keep the text for `Yank`.
    Kill(Motion),
    Yank,
    Undo,
}

/// A way from the caret to another place.
#[derive(Clone, Copy)]
pub enum Motion {
    /// Over one grapheme, or one whole folded paste.
    Step(Direction),
    /// Over a word of letters and digits.
    Word(Direction),
    /// Over a word that only white space ends.
    SpacedWord(Direction),
    LineEdge(Direction),
    /// To the edge of the line or, from there, over the line end.
    RestOfLine(Direction),
}

pub fn action_of(key: KeyEvent) -> Option<Action> {
    let control = key.modifiers.contains(KeyModifiers::CONTROL);
    let alt = key.modifiers.contains(KeyModifiers::ALT);
    let plain = !control && !alt;
    let action = match key.code {
        // AltGr arrives as Ctrl and Alt together.
        KeyCode::Char(letter) if control == alt => Action::Insert(letter),
        KeyCode::Char(letter) if control => return control_action(letter),
        KeyCode::Char(letter) => return alt_action(letter),
        KeyCode::Backspace if plain => Action::Delete(Motion::Step(Back)),
        KeyCode::Backspace => Action::Kill(Motion::Word(Back)),
        KeyCode::Delete => Action::Delete(Motion::Step(Forward)),
        KeyCode::Left if plain => Action::Move(Motion::Step(Back)),
        KeyCode::Left => Action::Move(Motion::Word(Back)),
        KeyCode::Right if plain => Action::Move(Motion::Step(Forward)),
        KeyCode::Right => Action::Move(Motion::Word(Forward)),
        KeyCode::Home => Action::Move(Motion::LineEdge(Back)),
        KeyCode::End => Action::Move(Motion::LineEdge(Forward)),
        KeyCode::Up => Action::MoveRow(Back),
        KeyCode::Down => Action::MoveRow(Forward),
        _ => return None,
    };
    Some(action)
}

fn control_action(letter: char) -> Option<Action> {
    let action = match letter {
        'b' => Action::Move(Motion::Step(Back)),
        'f' => Action::Move(Motion::Step(Forward)),
        'a' => Action::Move(Motion::LineEdge(Back)),
        'e' => Action::Move(Motion::LineEdge(Forward)),
        'p' => Action::MoveRow(Back),
        'n' => Action::MoveRow(Forward),
        'h' => Action::Delete(Motion::Step(Back)),
        'd' => Action::Delete(Motion::Step(Forward)),
        'w' => Action::Kill(Motion::SpacedWord(Back)),
        'u' => Action::Kill(Motion::RestOfLine(Back)),
        'k' => Action::Kill(Motion::RestOfLine(Forward)),
        'y' => Action::Yank,
        // Without extended keys, Ctrl+_ arrives as Ctrl+7.
        '_' | '7' | '/' | '-' => Action::Undo,
        _ => return None,
    };
    Some(action)
}

fn alt_action(letter: char) -> Option<Action> {
    match letter {
        'b' => Some(Action::Move(Motion::Word(Back))),
        'f' => Some(Action::Move(Motion::Word(Forward))),
        'd' => Some(Action::Kill(Motion::Word(Forward))),
        _ => None,
    }
}
