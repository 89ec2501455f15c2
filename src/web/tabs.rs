//! Which tabs watch a session and which of them sent what, so that input that was not taken goes
//! back to one composer.

use std::collections::VecDeque;

use super::message::PageMessage;
use crate::protocol::Hash;

/// More inputs than anyone has waiting at a time.
const REMEMBERED: usize = 100;

/// The tabs of one session, each by the name that it has given itself.
#[derive(Default)]
pub struct Tabs {
    /// In the order in which they came. A client that gives no name is `None`.
    watching: Vec<Option<String>>,
    /// The latest inputs, and who sent each.
    sent: VecDeque<(Hash, Option<String>)>,
    /// Text that came back while no tab watched.
    pub unclaimed: Vec<String>,
}

impl Tabs {
    /// Returns the messages that hand it the unclaimed text.
    pub fn join(&mut self, tab: Option<String>) -> Vec<PageMessage> {
        self.watching.push(tab.clone());
        let returned = |value| PageMessage::Returned { value, tab: tab.clone() };
        self.unclaimed.drain(..).map(returned).collect()
    }

    pub fn leave(&mut self, tab: &Option<String>) {
        if let Some(at) = self.watching.iter().position(|watching| watching == tab) {
            self.watching.remove(at);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.watching.is_empty()
    }

    pub fn note_sent(&mut self, tab: Option<String>, text: &str) {
        self.sent.push_back((Hash::of(text), tab));
        if self.sent.len() > REMEMBERED {
            self.sent.pop_front();
        }
    }

    pub fn last_sender(&self) -> Option<String> {
        self.sent.back()?.1.clone()
    }

    /// The text goes to its sender or, if that tab has gone, to the latest one. Text that no tab
    /// has just sent, such as the prompt of a rewind, goes to the tab that sent the last command.
    pub fn give_back(&mut self, text: String) -> Option<PageMessage> {
        let hash = Hash::of(&text);
        let sender = match self.sent.iter().rposition(|(sent, _)| *sent == hash) {
            Some(at) => self.sent.remove(at)?.1,
            None => self.last_sender(),
        };
        if self.watching.contains(&sender) {
            return Some(PageMessage::Returned { value: text, tab: sender });
        }
        if let Some(latest) = self.watching.last() {
            return Some(PageMessage::Returned { value: text, tab: latest.clone() });
        }
        self.unclaimed.push(text);
        None
    }
}
