//! The palette. It has only the terminal's own colours, so light and dark themes both work.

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

pub fn token_style(token: Token) -> Style {
    match token {
        Token::Plain => PLAIN,
        Token::Comment => DIM,
        Token::Literal | Token::Added => GOOD,
        Token::Constant => ACCENT,
        Token::Keyword => PLAIN.fg(Color::Magenta),
        Token::Name => BOLD,
        Token::Removed => BAD,
    }
}
