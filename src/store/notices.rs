//! What the user has yet to hear from a database, which has no way to tell them itself.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use crate::protocol::{EntryId, Notice};
use crate::text::{self, t};

/// How many ids a notice lists before it only counts the rest.
const LISTED_IDS: usize = 10;

/// The notices that wait to be taken. What cannot be read is named once, however often it is met.
#[derive(Default)]
pub struct Notices {
    waiting: Vec<Notice>,
    /// Unreadable entries by their session's name. Those of one session share a notice.
    waiting_entries: BTreeMap<String, BTreeSet<EntryId>>,
    met_entries: BTreeSet<(String, EntryId)>,
    met_memories: BTreeSet<String>,
}

impl Notices {
    pub fn add(&mut self, notice: Notice) {
        self.waiting.push(notice);
    }

    pub fn add_unreadable_entry(&mut self, session_name: &str, id: EntryId) {
        if self.met_entries.insert((session_name.to_owned(), id)) {
            self.waiting_entries.entry(session_name.to_owned()).or_default().insert(id);
        }
    }

    pub fn add_unreadable_memory(&mut self, id: &str) {
        if self.met_memories.insert(id.to_owned()) {
            self.add(Notice::new("memory_unreadable", t!("store.unreadable_memory", id = id)));
        }
    }

    pub fn take(&mut self) -> Vec<Notice> {
        for (name, ids) in mem::take(&mut self.waiting_entries) {
            let message = t!("store.unreadable_entries", name = name, ids = list(&ids));
            self.add(Notice::new("entry_unreadable", message));
        }
        mem::take(&mut self.waiting)
    }
}

/// Such as `#2, #5`, with `(+3)` after it if there are more.
fn list(ids: &BTreeSet<EntryId>) -> String {
    let listed: Vec<String> = ids.iter().take(LISTED_IDS).map(|id| format!("#{id}")).collect();
    let mut list = listed.join(&text::separator());
    if ids.len() > LISTED_IDS {
        list += &format!(" (+{})", ids.len() - LISTED_IDS);
    }
    list
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_named_once() {
        let mut notices = Notices::default();
        notices.add_unreadable_entry("one", 2);
        assert_eq!(notices.take().len(), 1);
        notices.add_unreadable_entry("one", 2);
        assert!(notices.take().is_empty());
    }

    #[test]
    fn many_entries_share_one_short_notice() {
        let mut notices = Notices::default();
        for id in 1..=25 {
            notices.add_unreadable_entry("one", id);
        }
        let taken = notices.take();
        assert_eq!(taken.len(), 1);
        assert!(taken[0].message.contains("#9, #10 (+15)"), "{taken:?}");
    }
}
