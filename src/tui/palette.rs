//! The colours that this terminal can show, on the background that it has.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Modifier};

use super::render::Tint;

/// Asks the terminal for its background. Nothing waits for the reply, which comes as keys.
pub const ASK_BACKGROUND: &str = "\x1b]11;?\x1b\\";
const REPLY_START: &str = "11;rgb";
const LONGEST_REPLY: usize = 32;

/// How many colours the terminal has.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Depth {
    None,
    #[default]
    Sixteen,
    Indexed,
    True,
}

/// What turns tints into colours.
#[derive(Default)]
pub struct Palette {
    depth: Depth,
    /// `None` until the terminal has said, which some never do.
    is_light: Option<bool>,
    /// The terminal's reply so far, while it comes in.
    reply: Option<String>,
}

impl Palette {
    pub fn from_environment() -> Self {
        let variable = |name| std::env::var(name).unwrap_or_default();
        let depth = if !variable("NO_COLOR").is_empty() {
            Depth::None
        } else if matches!(variable("COLORTERM").as_str(), "truecolor" | "24bit") {
            Depth::True
        } else if variable("TERM").contains("256") {
            Depth::Indexed
        } else {
            Depth::Sixteen
        };
        Self { depth, ..Self::default() }
    }

    pub fn needs_background(&self) -> bool {
        matches!(self.depth, Depth::Indexed | Depth::True)
    }

    /// Returns whether the key was part of the terminal's reply. That reads as Alt+], its text,
    /// and Alt+\ or Ctrl+G.
    pub fn takes(&mut self, key: KeyEvent) -> bool {
        let is_alt = key.modifiers.contains(KeyModifiers::ALT);
        let Some(mut reply) = self.reply.take() else {
            if is_alt && key.code == KeyCode::Char(']') {
                self.reply = Some(String::new());
            }
            return self.reply.is_some();
        };
        let KeyCode::Char(letter) = key.code else { return false };
        if is_alt || key.modifiers.contains(KeyModifiers::CONTROL) {
            self.is_light = is_light(&reply).or(self.is_light);
            return reply.starts_with(REPLY_START);
        }
        reply.push(letter);
        let fits = reply.starts_with(REPLY_START) || REPLY_START.starts_with(&reply);
        if fits && reply.len() <= LONGEST_REPLY {
            self.reply = Some(reply);
        }
        self.reply.is_some()
    }

    pub fn apply(&self, buffer: &mut Buffer) {
        for cell in &mut buffer.content {
            if let Some(tint) = Tint::of(cell.bg) {
                self.tint(cell, tint);
            }
            if self.depth == Depth::None {
                cell.fg = Color::Reset;
            }
        }
    }

    fn tint(&self, cell: &mut Cell, tint: Tint) {
        // A prompt's band is a nicety, and not worth a guess at the background.
        if tint == Tint::Prompt && (self.is_light.is_none() || !self.needs_background()) {
            cell.bg = Color::Reset;
            return;
        }
        if !self.needs_background() {
            cell.bg = Color::Reset;
            let is_added = matches!(tint, Tint::Added | Tint::AddedWords);
            cell.fg = if is_added { Color::Green } else { Color::Red };
            if matches!(tint, Tint::AddedWords | Tint::RemovedWords) {
                cell.modifier |= Modifier::REVERSED;
            }
            return;
        }
        let (index, rgb) = match (tint, self.is_light == Some(true)) {
            (Tint::Added, false) => (22, 0x153a22),
            (Tint::AddedWords, false) => (28, 0x1f6a38),
            (Tint::Removed, false) => (52, 0x481c21),
            (Tint::RemovedWords, false) => (88, 0x862932),
            (Tint::Prompt, false) => (237, 0x34363c),
            (Tint::Added, true) => (194, 0xdafbe1),
            (Tint::AddedWords, true) => (157, 0xa0e6af),
            (Tint::Removed, true) => (224, 0xffe6e6),
            (Tint::RemovedWords, true) => (217, 0xffb9b9),
            (Tint::Prompt, true) => (254, 0xe8e8e8),
        };
        cell.bg =
            if self.depth == Depth::True { Color::from_u32(rgb) } else { Color::Indexed(index) };
        // The terminal's own text could be too dark for a dark tint.
        if self.is_light.is_none() {
            cell.fg = Color::Indexed(255);
        }
    }
}

/// Reads a reply such as `11;rgb:ffff/ffff/dddd`.
fn is_light(reply: &str) -> Option<bool> {
    let (_, channels) = reply.strip_prefix(REPLY_START)?.split_once(':')?;
    let mut brightness = 0;
    for (channel, weight) in channels.split('/').zip([3, 6, 1]) {
        brightness += weight * channel.chars().next()?.to_digit(16)?;
    }
    Some(brightness > 75)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tui::testing::keys;

    /// The background that was learnt, and how many keys went on to the UI.
    fn after(script: &str) -> (Option<bool>, usize) {
        let mut palette = Palette::default();
        let passed = keys(script).into_iter().filter(|key| !palette.takes(*key)).count();
        (palette.is_light, passed)
    }

    #[test]
    fn the_terminals_reply_is_read_and_never_typed() {
        assert_eq!(after("a<A-]>11;rgb:fdfd/f6f6/e3e3<A-\\>b"), (Some(true), 2));
        assert_eq!(after("<A-]>11;rgba:00/2b/36/ff<C-g>"), (Some(false), 0));
    }

    #[test]
    fn typing_after_a_stray_start_of_a_reply_gets_through() {
        assert_eq!(after("<A-]>hello<enter>"), (None, 6));
    }
}
