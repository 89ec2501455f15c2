//! Searching the transcript, or the prompts of the past.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::app::App;
use super::composer::Composer;

/// The composer's row, borrowed for a search.
pub struct Search {
    pub in_history: bool,
    pub query: Composer,
    /// How many matching prompts have been passed over.
    skipped: usize,
    pub failed: bool,
}

impl App {
    pub(super) fn start_search(&mut self, in_history: bool, text: &str) {
        let mut query = Composer::default();
        query.insert(text);
        self.search = Some(Search { in_history, query, skipped: 0, failed: false });
        if !in_history {
            self.load_older(true);
        }
        self.find(None);
    }

    pub(super) fn search_key(&mut self, key: KeyEvent) {
        let Some(search) = &mut self.search else { return };
        match (key.code, key.modifiers) {
            (KeyCode::Enter | KeyCode::Tab, _) if search.in_history => self.search = None,
            (KeyCode::Esc, _) | (KeyCode::Char('c' | 'g'), KeyModifiers::CONTROL) => {
                self.search = None;
                self.viewport.needle.clear();
            }
            (KeyCode::Enter | KeyCode::Up, _)
            | (KeyCode::Char('r' | 's'), KeyModifiers::CONTROL) => self.find(Some(true)),
            (KeyCode::Down, _) => self.find(Some(false)),
            _ if search.query.key(key) => self.find(None),
            _ => _ = self.scroll_key(key),
        }
    }

    /// `further` goes on from the last match, backwards or forwards.
    pub(super) fn find(&mut self, further: Option<bool>) {
        let Some(search) = &mut self.search else { return };
        let needle = search.query.text().to_lowercase();
        if needle.is_empty() {
            search.failed = false;
            return self.viewport.needle.clear();
        }
        if !search.in_history {
            self.viewport.needle = needle;
            search.failed = !self.viewport.find(
                &mut self.transcript,
                further.unwrap_or(true),
                further.is_some(),
            );
            return;
        }
        let skipped = further
            .map_or(0, |back| search.skipped.saturating_add_signed(if back { 1 } else { -1 }));
        let found = self
            .history
            .entries()
            .iter()
            .rev()
            .filter(|entry| entry.to_lowercase().contains(&needle))
            .nth(skipped);
        search.failed = found.is_none();
        if let Some(entry) = found.cloned() {
            search.skipped = skipped;
            self.set_draft(&entry);
        }
    }
}
