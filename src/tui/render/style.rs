//! The styles. Text has only the terminal's own colours, so light and dark themes both work.
//!
//! Green and red say that something worked or failed, was added or removed. No syntax has them.

use ratatui::style::{Color, Modifier, Style};

use crate::text::highlight::Token;

pub const PLAIN: Style = Style::new();
pub const DIM: Style = PLAIN.add_modifier(Modifier::DIM);
pub const BOLD: Style = PLAIN.add_modifier(Modifier::BOLD);
pub const ACCENT: Style = PLAIN.fg(Color::Cyan);
pub const GOOD: Style = PLAIN.fg(Color::Green);
pub const BAD: Style = PLAIN.fg(Color::Red);
pub const CAUTION: Style = PLAIN.fg(Color::Yellow).add_modifier(Modifier::BOLD);
pub const MARKED: Style = PLAIN.add_modifier(Modifier::REVERSED);

/// The background of a changed line, of its changed words or of a prompt. The `Palette` gives it
/// its colour.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tint {
    Added,
    AddedWords,
    Removed,
    RemovedWords,
    Prompt,
}

impl Tint {
    const ALL: [Self; 5] =
        [Self::Added, Self::AddedWords, Self::Removed, Self::RemovedWords, Self::Prompt];

    pub fn style(self) -> Style {
        PLAIN.bg(Color::Indexed(self as u8))
    }

    /// The tint that a painted background stands for.
    pub fn of(background: Color) -> Option<Self> {
        let Color::Indexed(number) = background else { return None };
        Self::ALL.get(usize::from(number)).copied()
    }
}

pub fn token_style(token: Token) -> Style {
    match token {
        Token::Plain => PLAIN,
        Token::Comment => DIM,
        Token::Literal | Token::Constant => ACCENT,
        Token::Keyword => PLAIN.fg(Color::Magenta),
        Token::Name => BOLD,
        Token::Added => GOOD,
        Token::Removed => BAD,
    }
}
