//! The slash commands that only make sense in a terminal, and so never reach the session.

use crate::protocol::SlashCommand;
use crate::text::t;
use crate::tui::app::{App, Effect, SearchScope};

pub fn own_commands() -> [SlashCommand; 4] {
    ["copy", "search", "mouse", "quit"].map(|name| SlashCommand {
        name: name.to_owned(),
        description: t!(&format!("command.{name}")),
    })
}

impl App {
    /// Returns whether the text was one of these commands.
    pub(super) fn run_own_command(&mut self, text: &str) -> bool {
        let text = text.trim_end();
        let (name, argument) = text.split_once(' ').unwrap_or((text, ""));
        match name {
            "/copy" => self.copy_last(argument),
            "/search" => self.start_search(SearchScope::Transcript, argument),
            "/mouse" => self.toggle_mouse(),
            _ => return false,
        }
        true
    }

    fn copy_last(&mut self, what: &str) {
        let last = match what {
            "code" => self.transcript.last_code(),
            _ => self.transcript.last_answer(),
        };
        match last {
            Some(text) => self.copy(text.to_owned()),
            None => self.flash = Some(t!("keys.nothing_to_copy")),
        }
    }

    pub(super) fn copy(&mut self, text: String) {
        self.flash = Some(t!("keys.copied", count = text.chars().count()));
        self.effects.push(Effect::Copy(text));
    }

    fn toggle_mouse(&mut self) {
        let on = !self.switches.mouse;
        self.switches.mouse = on;
        self.flash = Some(if on { t!("keys.mouse_on") } else { t!("keys.mouse_off") });
        self.effects.push(Effect::Mouse(on));
    }
}
