//! Searching the transcript, or the prompts of the past.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::tui::app::{App, Loading, Search, SearchScope};
use crate::tui::composer::Composer;
use crate::tui::direction::Direction;

/// Which match to go to.
#[derive(Clone, Copy)]
enum Wanted {
    Latest,
    Next(Direction),
}

impl App {
    pub(super) fn start_search(&mut self, scope: SearchScope, text: &str) {
        let mut query = Composer::default();
        query.insert(text);
        self.search = Some(Search { scope, query, skipped: 0, failed: false });
        if scope == SearchScope::Transcript {
            self.load_older(Loading::Everything);
        }
        self.find_latest();
    }

    pub(super) fn search_key(&mut self, key: KeyEvent) {
        let Some(search) = &mut self.search else { return };
        let in_history = search.scope == SearchScope::History;
        match (key.code, key.modifiers) {
            (KeyCode::Enter | KeyCode::Tab, _) if in_history => self.search = None,
            (KeyCode::Esc, _) | (KeyCode::Char('c' | 'g'), KeyModifiers::CONTROL) => {
                self.search = None;
                self.viewport.needle.clear();
            }
            (KeyCode::Enter | KeyCode::Up, _)
            | (KeyCode::Char('r' | 's'), KeyModifiers::CONTROL) => {
                self.find(Wanted::Next(Direction::Back));
            }
            (KeyCode::Down, _) => self.find(Wanted::Next(Direction::Forward)),
            _ => {
                if search.query.key(key) {
                    self.find_latest();
                } else {
                    self.scroll_key(key);
                }
            }
        }
    }

    /// Starts the open search again from the end.
    pub fn find_latest(&mut self) {
        self.find(Wanted::Latest);
    }

    fn find(&mut self, wanted: Wanted) {
        let Some(mut search) = self.search.take() else { return };
        let needle = search.query.text().to_lowercase();
        if needle.is_empty() {
            search.failed = false;
            self.viewport.needle.clear();
        } else {
            let found = match search.scope {
                SearchScope::Transcript => self.find_in_transcript(needle, wanted),
                SearchScope::History => self.find_in_history(&mut search, &needle, wanted),
            };
            search.failed = !found;
        }
        self.search = Some(search);
    }

    fn find_in_transcript(&mut self, needle: String, wanted: Wanted) -> bool {
        self.viewport.needle = needle;
        match wanted {
            Wanted::Latest => self.viewport.find_last(&mut self.transcript),
            Wanted::Next(direction) => self.viewport.find_next(&mut self.transcript, direction),
        }
    }

    /// A prompt that is found becomes the draft.
    fn find_in_history(&mut self, search: &mut Search, needle: &str, wanted: Wanted) -> bool {
        let skipped = match wanted {
            Wanted::Latest => 0,
            Wanted::Next(Direction::Back) => search.skipped + 1,
            Wanted::Next(Direction::Forward) => search.skipped.saturating_sub(1),
        };
        let newest_first = self.history.entries().iter().rev();
        let mut matches = newest_first.filter(|entry| entry.to_lowercase().contains(needle));
        let Some(entry) = matches.nth(skipped).cloned() else { return false };
        search.skipped = skipped;
        self.set_draft(&entry);
        true
    }
}
